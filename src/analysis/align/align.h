/* align: how each frame drifted. */
#ifndef SLABCORR_ANALYSIS_ALIGN_H
#define SLABCORR_ANALYSIS_ALIGN_H

#include "analysis/analysis.h"
#include "analysis/common/blanks.h"
#include "base/limits.h"
#include "subshift/subshift.h"

enum reference_kind { ONTO_MEAN, ONTO_FIRST, ONTO_PREVIOUS, ONTO_FRAME, ONTO_IMAGE };

struct reference_choice {
    enum reference_kind kind;
    size_t frame;
    const char *text;
};

struct align_settings {
    struct reference_choice reference;
    double max_shift;
    bool keep_spikes;
    const char *shifts;
    bool write_images, compress;
    int interpolation;
    double fill;
};

extern const struct option_spec align_options[];
extern const struct analysis align_analysis;

enum { ALIGN_SHIFT, ALIGN_SCORE, ALIGN_STATUS, ALIGN_REFERENCE, ALIGN_MEAN, ALIGN_IMAGES };

/* What a pass does. An interim mean is a mean of clean frames, for the next pass to measure
 * against. */
enum step {
    STEP_NONE,
    STEP_FIXED,        /* measures against one image; makes the mean and the images */
    STEP_PREVIOUS,     /* measures against the frame before */
    STEP_SEED,         /* measures against one frame; makes an interim mean */
    STEP_INTERIM_MEAN, /* makes an interim mean from known shifts */
    STEP_OTHERS, /* measures against the interim mean less the frame itself; makes an interim mean
                    and the mean */
    STEP_APPLY,  /* makes the mean and the images from known shifts */
};

static inline bool measures(enum step step)
{
    return step != STEP_INTERIM_MEAN && step != STEP_APPLY;
}

enum { ALIGN_MAX_PASSES = 16 };

/* What goes from pass to pass, and into checkpoints, so its layout is part of the format. A
 * shift for each frame follows it, and for --reference mean then the interim mean. */
struct pass_state {
    uint8_t steps[ALIGN_MAX_PASSES];
    double units; /* of the mean's totals, for each of the input's */
    float least_score;
    uint8_t has_coarse_units, is_unsettled, unused[2];
    uint64_t values_left_out;
};

/* The reductions, in the journal's order. All but the first have a value for each pixel. The counts
 * have the mean's in their low half and the interim mean's in their high half. */
enum { SUMS_OVERFLOWS, SUMS_TOTALS, SUMS_COUNTS, SUMS_INTERIM };
#define INTERIM_COUNT_STEP ((int64_t)1 << 32)

struct align_plan {
    const struct align_settings *settings;
    const struct analysis_input *input;
    size_t pixels;

    uint8_t *mask; /* the input's, and the pixels that are stuck */
    size_t stuck_count;
    bool has_new_levels;    /* that the first version of the method may not have chosen */
    float *reference;       /* in clean units, or NULL */
    float *given_reference; /* in its own, for the result */
    struct clean_problem cleaning, reference_cleaning, others_cleaning;

    struct registration_problem registration;
    struct subshift_problem subshifting;
    struct move_problem moving, interim_summing, leaving_out;
    double interim_units;

    struct pass_state *pass_state;
    struct frame_shift *frame_shifts;
    struct mean_pixel *interim_mean;
};

static inline bool has_interim_mean(const struct align_plan *plan)
{
    return !plan->settings->shifts && plan->settings->reference.kind == ONTO_MEAN;
}

/* Frames that have nothing to measure, whatever the reference. */
static inline bool is_empty(struct frame_shift frame_shift)
{
    return frame_shift.status & (FLAG_BLANK | FLAG_UNREADABLE);
}

/* prescan.c: looks at a few frames, and sets the mask, the cleaning and the reference. */
struct error *align_prescan(struct align_plan *plan);

/* range_ends.c: masks the pixels that hold an end of their type's range in every frame. */
struct error *align_mask_range_ends(struct align_plan *plan);

/* Leaves a pixel out of the measurement, though not out of the mean and the images. */
struct error *align_mask_stuck_pixel(struct align_plan *plan, size_t index);

/* batches.c */
struct align_worker {
    const struct align_plan *plan;
    struct device *device;
    struct open_stage clean, clean_reference, clean_others, coarse, refine;
    struct open_stage subshift, move, interim_mean, leave_out;
    struct blank_finder blanks;           /* for corrected frames */
    struct block reference, known_shifts; /* constants */
    struct block images, levels, shared_image, shared_level, others, other_images, other_levels;
    struct block starts, frame_shifts, subshifted;
    bool has_shared[LIMIT_THREADS]; /* for each stream */
};

struct error *align_open(const void *state, struct workspace *workspace, void *worker);
struct error *align_enqueue(void *worker, const struct batch *batch);

/* passes.c */
struct error *align_finish_pass(void *state, int pass, const int64_t *const *sums,
                                const struct result_view *result, bool *again);

/* shifts.c: between the plan's shifts and results. */
struct error *shifts_read(const struct align_plan *plan, const struct result_view *result,
                          struct frame_shift *frame_shifts);
struct error *shifts_write(const struct align_plan *plan, const struct result_view *result);
struct error *shifts_load(struct align_plan *plan);

/* Over the good frames; NaN if there are none. `axis` is AXIS_COUNT for the score. */
struct error *shifts_median(const struct frame_shift *frame_shifts, size_t count, int axis,
                            float *median);

/* chain.c: turns the shifts of each frame on the one before into those on the first good one.
 */
struct error *align_chain(struct align_plan *plan, size_t *origin);

#endif
