/* Takes each shift from the coarse stage to a small fraction of a pixel, scores it, and judges it.
 *
 * With F the frame and R the shifted reference, both blurred by 1 4 1 and less their means, and one
 * weight w on both that is 0 outside their overlap and at either's holes, it solves
 *
 *     sum of (w R) * smooth gradient of (w F) = 0
 *
 * by Newton's method. The gradient is odd, so the sum vanishes when R is a multiple of F whatever w
 * is: edges and masks cannot bias it. The frame is never interpolated, and no term has the same
 * image twice, so noise does not draw the shift to or from whole pixels. */
#ifndef SLABCORR_KERNELS_REFINE_H
#define SLABCORR_KERNELS_REFINE_H

#include "common/registration.h"

BEGIN_C_DECLARATIONS

enum { REFINE_ROUNDS = 6, LONGEST_TAPER = 8 };

/* For each pixel of blur. What is left after a step this short is under a thousandth of one. */
#define SETTLED_STEP 0.15
#define LONGEST_STEP 1.5

/* In standard deviations: how far the frame's assumed mean may be from that of the overlap. */
#define SETTLED_MEAN 0.05

/* As shares of the system's size. Even the least keeps a direction without detail, as along
 * stripes, where it started. */
#define MIN_DAMPING 1e-5
#define MAX_DAMPING 4

struct refine_arguments {
    size_t frame_count;
    struct registration registration;
    const struct frame_shift *starts; /* with the coarse stage's prominence for a score */
    bool skips_uncertainty;
    struct registration_outputs outputs;
};

static inline struct error *refine_run(struct open_stage stage, size_t stream,
                                       const struct refine_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

struct error *refine_reference(const struct registration_problem *problem,
                               const struct refine_arguments *call);

END_C_DECLARATIONS

#endif
