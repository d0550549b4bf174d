/* The steps between passes and after the last, each of which maps a grid of vectors to another. */
#ifndef SLABCORR_KERNELS_FIELD_H
#define SLABCORR_KERNELS_FIELD_H

#include "common/frames.h"
#include "common/kernel.h"
#include "common/vectors.h"

BEGIN_C_DECLARATIONS

enum field_step {
    FIELD_ADD,      /* adds the field that the images were deformed by */
    FIELD_VALIDATE, /* flags weak peaks, outliers, and windows that are centred in the mask */
    FIELD_FILL,     /* gives flagged vectors a displacement from the nearest good ones */
    FIELD_REGRESS,  /* along one axis, turns vectors into the coefficients of a prediction */
    FIELD_SMOOTH,   /* of the good and the filled */
    FIELD_PUBLISH   /* writes what a result holds */
};

/* What FIELD_PUBLISH writes for each pair and node. Those after the statuses may be NULL, the last
 * two together. */
struct field_outputs {
    float *displacements, *scores, *peak_ratios;
    uint16_t *statuses;
    float *velocities, *gradients, *strains;
};

/* du_i/dx_j, in pixels. */
struct gradient {
    float of[AXIS_COUNT][AXIS_COUNT];
};

/* There is no problem. */
struct field_arguments {
    enum field_step step;
    struct frame_format frame;
    const void *firsts;  /* each pair's first image, whose NaNs count as masked; may be NULL */
    size_t first_stride; /* in pixels */
    struct window_grid grid;

    struct field prediction;
    float shares[2]; /* as the deform stage had them */

    float least_peak_ratio, least_score, median_threshold;
    bool fills_masked;
    int axis;
    float sigma; /* in pixels */

    const struct gradient *gradients;
    int strain_reach; /* in nodes */
    float pixel_size[AXIS_COUNT];
    size_t first_pair;                    /* of the call, in the whole stack */
    double first_interval, interval_step; /* the time between a pair's images, and its growth */

    size_t pair_count;
    const struct vector *vectors;
    struct vector *next; /* what every step but the last writes */
    struct field_outputs published;
};

static inline struct error *field_run(struct open_stage stage, size_t stream,
                                      const struct field_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* On the calling thread. Its maths is shared with every device, so it is also the reference. */
void field_on_host(const struct field_arguments *call);

END_C_DECLARATIONS

#endif
