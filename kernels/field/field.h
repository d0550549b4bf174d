/* The steps between passes and after the last, node by node over a grid of vectors. */
#ifndef SLABCORR_KERNELS_FIELD_H
#define SLABCORR_KERNELS_FIELD_H

#include "common/frames.h"
#include "common/kernel.h"
#include "common/proposal.h"

BEGIN_C_DECLARATIONS

enum field_step {
    FIELD_ADD,      /* adds the field that the images were deformed by */
    FIELD_VALIDATE, /* flags weak peaks, outliers, chance matches, and windows that are centred in
                       the mask */
    FIELD_FILL,     /* gives flagged vectors a displacement from the nearest good ones */
    FIELD_REGRESS,  /* along one axis, turns vectors into the coefficients of a prediction */
    FIELD_SMOOTH,   /* of the good and the filled */
    FIELD_COMPARE,  /* gives how far the prediction has moved from the earlier one */
    FIELD_CONVERGE, /* marks the windows in which that is too little to be worth a pass */
    FIELD_SPREAD,   /* proposes their neighbours' maps to the subsets in doubt */
    FIELD_PUBLISH,  /* writes what a result holds */
    FIELD_DERIVE    /* and what follows from the gradient */
};

/* Any may be NULL. */
struct derived_outputs {
    float *vorticities, *divergences, *swirls, *rotations, *principal_strains, *log_strains;
};

/* For each pair and node. Those after the statuses may be NULL, the gradients with the strains. */
struct field_outputs {
    float *displacements, *scores, *peak_ratios;
    uint16_t *statuses;
    float *velocities, *gradients, *strains, *uncertainties;
    struct derived_outputs derived;
};

/* There is no problem. */
struct field_arguments {
    enum field_step step;
    struct frame_format frame;
    const void *firsts;  /* each pair's first image, whose NaNs count as masked; may be NULL */
    size_t first_stride; /* in pixels */
    struct window_grid grid;

    struct field prediction, earlier_prediction;
    float shares[2]; /* as the deform stage had them */

    float least_peak_ratio, least_score, median_threshold;
    bool weighs_chance, fills_masked;
    int axis;
    float sigma; /* in pixels */

    const struct vector *origin; /* of a later reference frame, whose flags and errors carry on */
    int attempt;

    const struct gradient *gradients;
    int strain_reach; /* in nodes */
    float pixel_size[AXIS_COUNT];
    size_t first_pair;                    /* of the call, in the whole stack */
    double first_interval, interval_step; /* the time between a pair's images, and its growth */

    size_t pair_count;
    const struct vector *vectors;
    const struct vector *measured; /* `kept`, once FIELD_CONVERGE has marked it; or NULL */
    struct vector *next;           /* what the steps before FIELD_CONVERGE write */
    struct vector *kept;           /* if not NULL, FIELD_ADD writes here too */
    struct proposals proposals;
    struct field_outputs published;
};

static inline struct error *field_run(struct open_stage stage, size_t stream,
                                      const struct field_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* The time between the images of a pair of the call. */
SHARED_INLINE double pair_interval(const struct field_arguments *own, size_t pair)
{
    return own->first_interval + (double)(own->first_pair + pair) * own->interval_step;
}

/* On the calling thread. Its maths is shared with every device, so it is also the reference. */
void field_on_host(const struct field_arguments *call);

END_C_DECLARATIONS

#endif
