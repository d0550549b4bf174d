/* `dynamics`: how fast a series decorrelates. All frames are one series, whose regions are cut into
 * parts. The devices share the parts out, and their scatter gives the errors. */
#ifndef SLABCORR_ANALYSIS_DYNAMICS_H
#define SLABCORR_ANALYSIS_DYNAMICS_H

#include "analysis/analysis.h"
#include "analysis/common/measure.h"
#include "analysis/dynamics/decay.h"
#include "base/limits.h"
#include "series/series.h"

enum dynamics_method { DYNAMICS_G2, DYNAMICS_DDM };
enum decay_shape { DECAY_EXPONENTIAL, DECAY_STRETCHED, DECAY_NONE };

struct lag_choice {
    bool has_levels;
    size_t most; /* 0 for all */
};

struct ring_choice {
    double inner, outer;
    size_t count; /* or 0 */
};

struct centre_choice {
    bool is_given;
    double y, x;
};

struct dynamics_settings {
    int method, fit;
    struct lag_choice lags;
    const char *skipped, *regions, *monitor;
    struct ring_choice rings;
    struct centre_choice centre;
    struct measure_choice pixel_size, distance, wavelength, time_step;
    size_t block_frames;
    bool taper;
};

extern const struct option_spec dynamics_options[];
extern const struct analysis dynamics_analysis;

/* The next of a list such as 3,10:20. The cursor moves past it and its comma. */
bool read_frame_range(const char **cursor, struct item_range *range);

/* Each is a kind of pass. */
enum dynamics_step {
    STEP_FRAMES,   /* a window of a sweep */
    STEP_REACH,    /* how many parts the sweep can take */
    STEP_SAVE,     /* a slice of a checkpoint */
    STEP_PIXELS,   /* a slice of the pixels' sums */
    STEP_LAGS,     /* the sums of some parts */
    STEP_PRODUCTS, /* one region's two-time products */
    DYNAMICS_STEPS
};

enum { REDUCED_RESULTS, REDUCED_VOTES, REDUCED_INTENSITIES, REDUCED_MAGNITUDES, REDUCED_OVERFLOWS };

struct dynamics_progress {
    enum dynamics_step step;
    size_t sweep; /* counts from 1 */
    size_t first_part, end_part;
    size_t frame, window;
    size_t next; /* slice, part or region */
    size_t devices;
    bool surveys, holds_floats;
    bool must_repeat; /* the survey, since its devices saw different frames as dead */
    bool overflows;   /* some block is no small count */
    bool is_checkpoint;
};

enum dynamics_output {
    DYNAMICS_STATUS,
    DYNAMICS_VALUE,
    DYNAMICS_ERROR,
    DYNAMICS_LAG,
    DYNAMICS_TIME,
    DYNAMICS_PAIRS,
    DYNAMICS_LABEL,
    DYNAMICS_PIXELS,
    DYNAMICS_RADIUS,
    DYNAMICS_Q,
    DYNAMICS_INTENSITY,
    DYNAMICS_MEAN,
    DYNAMICS_REGION_MAP,
    DYNAMICS_TWO_TIME,
    DYNAMICS_RATE, /* and the other values of a decay, in their order */
    DYNAMICS_FIT_STATUS = DYNAMICS_RATE + DECAY_VALUES,
    DYNAMICS_OUTPUTS
};

struct region {
    int64_t label;
    size_t first_part, part_count;
    double pixels, radius; /* unmasked; the mean, or that of the frequency */
};

struct part_extent {
    int first_row, end_row;
    double pixels; /* unmasked */
};

struct dynamics_plan {
    const struct dynamics_settings *settings;
    const struct analysis_input *input;
    struct series_problem problem;
    struct region *regions;
    struct part_extent *extents;
    struct series_part *parts;
    uint32_t *sources;
    double *gains, *background, *taper;
    uint8_t *first_mask, *first_verdicts; /* until the carried bytes exist */

    struct measure_choice time_step, wavelength;
    double pixels_per_distance; /* or 0, if rings have no q */
    struct short_text rate_unit, q_unit;
    int output_at[DYNAMICS_OUTPUTS]; /* or -1 */
    const struct output *outputs;
    size_t most_window, parts_at_once;

    /* The carried bytes. The other ranks need those up to `block_sums`. */
    char *carried;
    size_t carried_bytes;
    struct dynamics_progress *progress;
    uint8_t *mask, *verdicts;
    double *block_scales, *block_sums; /* [region][block] */
    double *values, *errors;           /* [lag][region] */
    struct decay *decays;
    double *open_region;    /* [part][lag][sum], of the region that is being collected */
    int64_t *open_products; /* of one that a sweep has left unfinished */
    char *saved;

    /* What a resumed run makes anew. */
    double *pairs, *pixel_sums;
    bool is_tallied;
    double pass_began, saving_began, next_checkpoint;
};

static inline bool is_ddm(const struct dynamics_plan *plan)
{
    return plan->settings->method == DYNAMICS_DDM;
}

static inline size_t dynamics_pixels(const struct dynamics_plan *plan)
{
    return shape_volume(plan->problem.frame.shape);
}

static inline size_t lag_frames(const struct dynamics_plan *plan, uint32_t row)
{
    const struct lag_scheme *lags = &plan->problem.lags;
    return ((size_t)lag_blocks(lags, row) << lag_level(lags, row)) * plan->input->frame_step;
}

static inline double lag_time(const struct dynamics_plan *plan, uint32_t row)
{
    return (double)lag_frames(plan, row) * plan->time_step.values[0];
}

/* frames.c: which frames and pixels take part, as far as is known before the run; and the pairs. */
struct error *frames_plan(struct dynamics_plan *plan);
struct error *frames_count_pairs(struct dynamics_plan *plan);

/* regions.c. The second counts the pixels that the mask leaves. */
struct error *regions_plan(struct dynamics_plan *plan);
void regions_tally(struct dynamics_plan *plan);
void regions_warn_of_gaps(const struct dynamics_plan *plan, const double *means);

/* outputs.c */
void outputs_declare(struct dynamics_plan *own, struct analysis_plan *plan);
struct error *outputs_finish(struct dynamics_plan *plan, const struct result_view *result);
/* All of an output, in its own type, if the result has it. */
struct error *dynamics_write(const struct dynamics_plan *plan, const struct result_view *result,
                             enum dynamics_output output, const double *values);
struct error *dynamics_summarise(const void *state, const struct result_view *result,
                                 const struct flag_counts *flags, FILE *stream);

/* sweep.c: the order of the passes. */
struct error *sweep_plan(struct dynamics_plan *own, struct analysis_plan *plan);
struct pass_choice sweep_choose(const void *state, int pass);
struct error *sweep_finish(void *state, int pass, const int64_t *const *reductions,
                           const struct result_view *result, bool *again);
size_t sweep_parts_now(const struct dynamics_plan *plan);

/* batches.c */
struct dynamics_worker {
    const struct dynamics_plan *plan;
    struct series_share share;
    struct open_stage series;
    struct box pixels;
    size_t sweep; /* that it has begun */
};

struct error *batches_open(const void *state, struct workspace *workspace, void *worker);
struct error *batches_enqueue(void *worker, const struct batch *batch);
struct box batches_pixels(const void *worker);

/* curves.c: takes the sums of `count` parts from `first`, and finishes the regions that they end.
 */
void curves_take(struct dynamics_plan *plan, size_t first, size_t count, const void *sums,
                 struct thread_pool *pool);
void curves_finish(struct dynamics_plan *plan); /* the regions without parts */

/* two_time.c. The products are those of the sweep's parts of the region; or NULL if it has none. */
struct error *two_time_check(const struct dynamics_plan *plan);
struct error *two_time_take(struct dynamics_plan *plan, size_t region, const int64_t *products,
                            const struct result_view *result);

#endif
