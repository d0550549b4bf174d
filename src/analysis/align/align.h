/* align: how each frame drifted, turned or bent. */
#ifndef SLABCORR_ANALYSIS_ALIGN_H
#define SLABCORR_ANALYSIS_ALIGN_H

#include "analysis/analysis.h"
#include "analysis/common/sizes.h"
#include "base/limits.h"
#include "filter/filter.h"
#include "fit/fit.h"
#include "subshift/subshift.h"

enum reference_kind { ONTO_MEAN, ONTO_FIRST, ONTO_PREVIOUS, ONTO_FRAME, ONTO_IMAGE };

struct reference_choice {
    enum reference_kind kind;
    size_t frame;
    const char *text;
};

enum image_type { IMAGES_AS_INPUT, IMAGES_AS_FLOAT32 };

struct align_settings {
    struct reference_choice reference;
    double max_shift;
    bool keep_spikes;
    const char *shifts;
    bool write_images, compress;
    int interpolation;
    double fill;
    int model, image_type;
    double max_angle; /* in degrees */
    struct size_choice block;
    double blur; /* 0 for "auto" */
    bool keep_patterns;
};

enum { MAX_BLUR = MAX_BLUR_REACH / 3 };

extern const struct option_spec align_options[];
extern const struct analysis align_analysis;

/* Those from ALIGN_POSITION on are a non-rigid model's. The images, if any, come last. */
enum {
    ALIGN_SHIFT,
    ALIGN_SCORE,
    ALIGN_STATUS,
    ALIGN_UNCERTAINTY,
    ALIGN_MATRIX,
    ALIGN_REFERENCE,
    ALIGN_MEAN,
    ALIGN_COVERAGE,
    ALIGN_MODEL,
    ALIGN_POSITION,
    ALIGN_LOCAL_SHIFT,
    ALIGN_LOCAL_STATUS,
    ALIGN_INTERIM_SHIFT,
};

/* What a pass does. An interim mean is a mean of clean frames, for the next pass to measure
 * against. */
enum step {
    STEP_NONE,
    STEP_FIXED,        /* measures against one image; makes the mean and the images */
    STEP_PREVIOUS,     /* measures against the frame before */
    STEP_SEED,         /* measures against one frame; makes an interim mean, of translations */
    STEP_INTERIM_MEAN, /* makes an interim mean from known shifts */
    STEP_OTHERS, /* measures against the interim mean less the frame itself; makes an interim mean
                    and the mean */
    STEP_APPLY,  /* makes the mean and the images from known shifts */
    STEP_LOCATE, /* measures a lattice as the first of those would, but into any of its cells */
    STEP_COPY,   /* does nothing, so that the host can then copy an earlier result's fields */
    STEP_COUNT
};

static inline bool measures(enum step step)
{
    return step != STEP_INTERIM_MEAN && step != STEP_APPLY && step != STEP_COPY;
}

enum { ALIGN_MAX_PASSES = 16 };

/* What goes from pass to pass, and into checkpoints, so its layout is part of the format. A
 * shift for each frame follows it, for a lattice then a start for each, and for --reference mean
 * then the interim mean. */
struct pass_state {
    uint8_t steps[ALIGN_MAX_PASSES];
    double units; /* of the mean's totals, for each of the input's */
    float least_score;
    uint8_t has_coarse_units, is_unsettled, unused[2];
    uint64_t values_left_out;
    struct noise_tile tiles[MAX_NOISE_TILES];
};

/* The reductions, in the journal's order. All but the first have a value for each pixel. The counts
 * have the mean's in their low half and the interim mean's in their high half. */
enum { SUMS_OVERFLOWS, SUMS_TOTALS, SUMS_COUNTS, SUMS_INTERIM };
#define INTERIM_COUNT_STEP ((int64_t)1 << 32)

/* The shifts that take the scene onto itself are the whole combinations of these, shortest first.
 */
struct lattice {
    int rank;
    double generators[AXIS_COUNT][AXIS_COUNT];
};

/* What the survey found fixed to the detector, or laid over the frames. */
enum { FOUND_GLOW = 1, FOUND_LINES = 2, FOUND_PIXELS = 4, FOUND_RIPPLE = 8 };

struct align_plan {
    const struct align_settings *settings;
    const struct analysis_input *input;
    size_t pixels;
    enum model model;

    uint8_t *mask; /* the input's, and the pixels that are stuck */
    size_t stuck_count;
    float *reference;       /* in clean units, or NULL */
    float *given_reference; /* in its own, for the result */
    size_t reference_item;  /* the frame that is, or is nearest to, the first pass's reference */
    struct clean_problem cleaning, reference_cleaning, others_cleaning;

    unsigned found;
    bool is_held_still; /* by a pattern that could not be taken out */
    struct lattice lattice;
    float *pattern, *nuisances;
    struct filter_problem filtering;

    struct registration_problem registration, turn_search;
    struct fit_problem fitting;
    struct node_grid grid; /* of a non-rigid model */
    struct subshift_problem subshifting;
    struct move_problem moving, interim_summing, leaving_out;
    double interim_units;

    struct pass_state *pass_state;
    struct frame_shift *frame_shifts, *starts;
    struct mean_pixel *interim_mean;
};

static inline bool measures_frames(const struct align_plan *plan)
{
    return !plan->settings->shifts && !plan->is_held_still;
}

/* The first step that measures, but for STEP_LOCATE. */
static inline enum step first_measurement(const struct align_plan *plan)
{
    enum reference_kind kind = plan->settings->reference.kind;
    return !measures_frames(plan)  ? STEP_NONE
           : kind == ONTO_PREVIOUS ? STEP_PREVIOUS
           : kind == ONTO_MEAN     ? STEP_SEED
                                   : STEP_FIXED;
}

/* The step whose reference a step measures against. */
static inline enum step referred_step(const struct align_plan *plan, enum step step)
{
    return step == STEP_LOCATE ? first_measurement(plan) : step;
}

static inline bool filters_frames(const struct align_plan *plan)
{
    return filter_subtracts(&plan->filtering) || filter_blur_passes(&plan->filtering);
}

static inline size_t images_output(const struct align_plan *plan)
{
    return plan->model == MODEL_NONRIGID ? ALIGN_INTERIM_SHIFT + 1 : ALIGN_POSITION;
}

/* Of one frame; 0 unless the model is non-rigid. */
static inline size_t field_floats(const struct align_plan *plan)
{
    return shape_volume(plan->grid.nodes) * (size_t)plan->input->frame.axis_count;
}

/* Frames that have nothing to measure, whatever the reference. */
static inline bool is_empty(struct frame_shift frame_shift)
{
    return frame_shift.status & (FLAG_BLANK | FLAG_UNREADABLE);
}

static inline struct error *align_read_frame(const struct align_plan *plan, size_t item,
                                             void *frame)
{
    const struct analysis_input *input = plan->input;
    return input->read_frames(input->context, input->first_frame + item * input->frame_step, 1,
                              frame);
}

/* For a loop over so many pixels. Fewer are done in the time that a team takes to start. */
static inline int threads_for(const struct align_plan *plan, size_t pixels)
{
    enum { LEAST_SHARED_PIXELS = 1 << 17 };
    return pixels < LEAST_SHARED_PIXELS ? 1 : plan->input->threads;
}

/* prescan.c: looks at a few frames, and sets the mask, the cleaning and the reference. */
struct error *align_prescan(struct align_plan *plan);

/* Leaves a pixel out of the measurement, though not out of the mean and the images. */
struct error *align_mask_stuck_pixel(struct align_plan *plan, size_t index);

/* steady_values.c: masks the gaps and the padding that hold one value in every frame. */
struct error *align_mask_steady_values(struct align_plan *plan);

/* survey.c: looks at some more frames, and sets the filtering, the blur and the lattice. `typical`
 * gets one of them, clean and filtered, to free; or NULL if all are blank. */
struct error *align_survey(struct align_plan *plan, float **typical);

/* models.c: sets the fit's levels and nodes, and the search for turns. */
struct error *align_pose_fit(struct align_plan *plan);

/* noise_tiles.c: chooses them where an image has its slopes. Its pixels are `stride` floats apart.
 * Without an image they lie evenly. */
struct error *align_pick_tiles(struct align_plan *plan, const float *image, size_t stride);

/* outputs.c: the datasets, and which passes fill and read them. */
void align_declare(const struct align_plan *align, struct analysis_plan *plan);

/* The dataset in which a step finds its known fields, and the one that it fills. */
size_t known_field_output(enum step step);
size_t measured_field_output(enum step step);

/* passes.c */
struct error *align_finish_pass(void *state, int pass, const int64_t *const *sums,
                                const struct result_view *result, bool *again);

/* shifts.c: between the plan's shifts and the result. */
struct error *shifts_read(const struct align_plan *plan, const struct result_view *result,
                          struct frame_shift *frame_shifts);
struct error *shifts_write(const struct align_plan *plan, const struct result_view *result);

/* Over the good frames; NaN if there are none. `axis` is AXIS_COUNT for the score. */
struct error *shifts_median(const struct frame_shift *frame_shifts, size_t count, int axis,
                            float *median);

/* earlier.c: --shifts. The first sets the model and the grid. */
struct error *earlier_load_model(struct align_plan *plan);
struct error *earlier_load_shifts(struct align_plan *plan);
struct error *earlier_copy_fields(const struct align_plan *plan, const struct result_view *result);

/* fields.c: the field that does `inner` to a frame, and then `outer`. */
void field_compose(const struct align_plan *plan, const float *outer, const float *inner,
                   float *both);
void field_take_mean(const struct align_plan *plan, const float *field, float shift[AXIS_COUNT]);

/* Writes the positions, and makes the fields of flagged frames say so. */
struct error *fields_finish(const struct align_plan *plan, const struct result_view *result);

/* Makes the interim fields from the measured ones and `outer`, or all 0 without `keeps`. */
struct error *fields_pass_on(const struct align_plan *plan, const struct result_view *result,
                             const float *outer, bool keeps);

/* centre.c: puts the frames' maps or fields onto their typical place and shape. */
struct error *align_centre(struct align_plan *plan, const struct result_view *result);

/* lattice.c: sets the starts, from shifts that may each be some cells off. */
void lattice_unwrap(struct align_plan *plan);

/* Sets them to the shifts. A flagged frame starts from the last good one's. */
void lattice_start_again(struct align_plan *plan);

/* Moves a shift by whole cells, to be nearest to another. */
void lattice_move_near(const struct lattice *lattice, const float *goal, float *shift);

/* Whether the scores, of the best match and of one some cells away, differ by more than noise. */
bool lattice_prefers(const struct align_plan *plan, struct frame_shift best,
                     struct frame_shift other);

/* chain.c: turns the maps of each frame on the one before into those on the first good one. */
struct error *align_chain(struct align_plan *plan, const struct result_view *result,
                          size_t *origin);

/* images.c: the interim mean, and the result's images. */
struct error *align_take_interim_mean(struct align_plan *plan, const int64_t *const *sums);
struct error *align_write_images(const struct align_plan *plan, const int64_t *const *sums,
                                 const struct result_view *result);
struct error *align_write_origin(const struct align_plan *plan, size_t origin,
                                 const struct result_view *result);

/* summary.c */
struct error *align_summarise(const void *state, const struct result_view *result,
                              const struct flag_counts *flags, FILE *stream);

#endif
