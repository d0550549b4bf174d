/* flow: displacement fields, by PIV and by digital image or volume correlation. */
#ifndef SLABCORR_ANALYSIS_FLOW_H
#define SLABCORR_ANALYSIS_FLOW_H

#include "analysis/analysis.h"
#include "analysis/common/blanks.h"
#include "analysis/common/measure.h"
#include "analysis/common/sizes.h"
#include "analysis/common/validation.h"
#include "background/background.h"
#include "base/limits.h"
#include "correlate/correlate.h"
#include "features/features.h"
#include "subsets/subsets.h"

struct window_choice {
    size_t count;
    struct size_choice sizes[LIMIT_WINDOWS];
};

#define MIN_SUBSET_SCORE 0.5F

enum pairing { PAIRS_SEQUENCE, PAIRS_AB, PAIRS_FIRST };
enum flow_method { METHOD_PIV, METHOD_DIC };
enum subset_shape { SHAPE_AUTO, SHAPE_AFFINE, SHAPE_QUADRATIC };

struct flow_settings {
    int pairs, method, shape;
    bool pairs_are_given;
    struct window_choice windows;
    struct size_choice step;
    bool mask_moves;
    const char *background;
    bool background_per_pulse, equalise, keep_hot_pixels;
    bool ensemble;
    double median_threshold, least_peak_ratio, least_score;
    bool replace;
    double smooth;
    size_t strain_window;
    struct measure_choice pixel_size, time_step;
    bool statistics, no_uncertainty;
    uint32_t derived; /* a bit for each kind of output from FLOW_VORTICITY on */
};

extern const struct option_spec flow_options[];
extern const struct analysis flow_analysis;

enum {
    FLOW_DISPLACEMENT,
    FLOW_SCORE,
    FLOW_PEAK_RATIO,
    FLOW_STATUS,
    FLOW_VELOCITY,
    FLOW_GRADIENT,
    FLOW_STRAIN,
    FLOW_UNCERTAINTY,
    FLOW_VORTICITY,
    FLOW_DIVERGENCE,
    FLOW_SWIRL,
    FLOW_ROTATION,
    FLOW_PRINCIPAL_STRAIN,
    FLOW_LOG_STRAIN,
    FLOW_FIELD_KINDS, /* the field stage writes those above */
    FLOW_POSITION = FLOW_FIELD_KINDS,
    FLOW_BACKGROUND,
    FLOW_COUNT,
    FLOW_MEAN,
    FLOW_RMS,
    FLOW_MEAN_VELOCITY,
    FLOW_RMS_VELOCITY,
    FLOW_REYNOLDS_STRESS,
    FLOW_REFERENCE,
    FLOW_OUTPUT_KINDS
};

/* Of the outputs from FLOW_VORTICITY on, and of --derive. */
extern const char *const flow_derived_names[FLOW_FIELD_KINDS - FLOW_VORTICITY];

/* What a pass over the file does. An ensemble has a pass for each window. */
enum sweep {
    SWEEP_BACKGROUND,
    SWEEP_INCREMENTS, /* from each frame to the next, to tell --pairs first where to look */
    SWEEP_PAIRS,
    SWEEP_ENSEMBLE
};

/* How far dic has come with --pairs first. The frames are counted among the selected. */
struct series {
    struct item_range next; /* the next pass's pairs */
    size_t reference, last_match, last_member;
    size_t strikes; /* faded pairs since the last match */
};

struct flow_plan {
    const struct flow_settings *settings;
    const struct analysis_input *input;
    struct item_frames pairing;
    size_t pair_count;
    struct clean_problem levels;
    struct frame_format correlated; /* the frames', or that of their equalised copies */
    bool finds_hot_pixels;
    struct measure_choice pixel_size, time_step;
    uint8_t
        *holes; /* for an ensemble of floats: the pixels that take no part in any sampled frame */

    size_t grid_count, most_nodes;
    struct window_grid grids[LIMIT_WINDOWS];
    struct correlate_problem correlating[LIMIT_WINDOWS];
    struct background_problem background_problem;
    struct subsets_problem fitting;
    struct features_problem seeking;
    double ensemble_units;

    int pass_count;
    enum sweep sweeps[LIMIT_WINDOWS + 1];

    int outputs[FLOW_OUTPUT_KINDS]; /* their places in the result; -1 if absent */
    char *velocity_units, *stress_units, *rate_units;

    /* Carried from pass to pass, in this order, so their layout is part of the format. */
    void *carried;
    struct series *series; /* these three may be NULL */
    struct vector *origin; /* the field from the first frame to a later reference */
    float *first_scores;   /* against the reference */
    size_t guess_count;
    struct window_grid guess_grid;
    struct vector *guesses; /* for each pair, or an ensemble's prediction */
    float *background;
};

static inline const struct window_grid *last_grid(const struct flow_plan *plan)
{
    return &plan->grids[plan->grid_count - 1];
}

/* Otherwise a window that is constant as stored still is when it is correlated. */
static inline bool flow_corrects(const struct flow_plan *plan)
{
    return plan->input->is_corrected || plan->settings->background;
}

static inline size_t background_count(const struct flow_plan *plan)
{
    return plan->settings->background_per_pulse ? 2 : plan->settings->background != NULL;
}

/* The last sweep is repeated for each. */
static inline bool has_later_reference(const struct flow_plan *plan, int pass)
{
    return pass >= plan->pass_count && plan->series;
}

static inline enum sweep sweep_of(const struct flow_plan *plan, int pass)
{
    return plan->sweeps[int_min(pass, plan->pass_count - 1)];
}

/* Of the window that an ensemble's pass has. */
static inline size_t ensemble_window(const struct flow_plan *plan, int pass)
{
    return (size_t)pass - (plan->sweeps[0] == SWEEP_BACKGROUND);
}

/* grids.c */
struct error *flow_plan_grids(struct flow_plan *plan);
void flow_settle_grids(const struct flow_plan *flow, struct analysis_plan *plan);

/* Whether a pass may be a window's last: it deforms, and only passes like it follow. */
bool flow_may_converge(const struct flow_plan *plan, size_t window);

/* scale.c: the pixel size and the time step, from the options or else the file. */
struct error *flow_plan_scale(struct flow_plan *flow, struct analysis_plan *plan);
void flow_mention_scale(const struct flow_plan *plan, FILE *stream);

/* levels.c */
struct error *flow_find_levels(struct flow_plan *plan);

/* Whether a pass without a prediction needs no copy of the frames, and whether any step does. */
bool flow_takes_frames_as_they_are(const struct flow_plan *plan);
bool flow_resamples(const struct flow_plan *plan);

/* outputs.c */
struct error *flow_declare_outputs(struct flow_plan *flow, struct analysis_plan *plan);

/* fields.c: the steps of a validation, as the settings and the sweep have them. */
struct field_arguments flow_field_arguments(const struct flow_plan *plan, enum sweep sweep,
                                            const uint8_t *mask, size_t first_pair,
                                            size_t pair_count);
double flow_pair_interval(const struct flow_plan *plan, size_t pair);
struct error *flow_validate_peaks(const struct flow_plan *plan, enum sweep sweep,
                                  struct validation *validation, size_t window, bool is_last);
struct error *flow_validate_subsets(const struct flow_plan *plan, struct validation *validation,
                                    const struct gradient *gradients);
struct error *flow_publish(const struct flow_plan *plan, enum sweep sweep,
                           struct validation *validation, void *const outputs[FLOW_FIELD_KINDS]);

/* The steps on the host: passes.c, and what it calls in tracking.c, references.c, origin.c and
 * statistics.c.
 */
struct error *flow_finish_pass(void *state, int pass, const int64_t *const *reductions,
                               const struct result_view *result, bool *again);
struct error *flow_track(struct flow_plan *plan, const struct result_view *result);
bool flow_follows_last(const struct flow_plan *plan,
                       size_t pair); /* whether its increment was measured */
struct error *flow_follow_references(struct flow_plan *plan, int pass,
                                     const struct result_view *result, bool *again);
struct error *flow_take_origin(const struct flow_plan *plan, const struct result_view *result,
                               size_t pair);
struct pass_choice flow_choose_pass(const void *state, int pass);
struct error *flow_write_statistics(const struct flow_plan *plan, const struct result_view *result);
struct error *flow_summarise(const void *state, const struct result_view *result,
                             const struct flag_counts *flags, FILE *stream);

#endif
