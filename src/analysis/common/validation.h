/* The field stage's steps in order, on a device or on the host. */
#ifndef SLABCORR_ANALYSIS_VALIDATION_H
#define SLABCORR_ANALYSIS_VALIDATION_H

#include "field/field.h"

struct validation {
    struct open_stage stage; /* zeroed for the host */
    size_t stream;
    struct vector *current, *spare; /* they change places at each step */

    /* The caller sets the frame, the pairs, the shares, any first prediction, and the settings
     * that no step below takes. */
    struct field_arguments arguments;
};

/* From a pass's peaks, which are what the prediction left, to validated vectors. */
struct error *validate_peaks(struct validation *validation, const struct window_grid *grid,
                             float least_peak_ratio, float least_score);

/* Before the next: proposes an attempt for the subsets in doubt. */
struct error *validation_spread(struct validation *validation, const struct gradient *gradients,
                                struct proposals proposals, int attempt);
struct error *validate_subsets(struct validation *validation, const struct gradient *gradients,
                               float least_score);

struct error *validation_fill(struct validation *validation, bool fills_masked);
struct error *validation_smooth(struct validation *validation);

/* Fills the gaps, and makes the field the prediction. Its buffer is swapped for `*buffer`. */
struct error *validation_predict(struct validation *validation, struct vector **buffer);

/* Straight after that, and after a pass whose vectors were judged and `kept`. */
struct error *validation_mark_converged(struct validation *validation);

struct error *validation_publish(struct validation *validation, struct field_outputs outputs,
                                 bool derives);

#endif
