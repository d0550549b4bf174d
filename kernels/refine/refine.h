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

/* The problem is a registration_problem, and EXTRA_STARTS has the coarse shifts. The outputs
 * after the first are its fields as a result holds them: a float for each axis of the image, a
 * float, and a uint16. */
enum { REFINE_FRAME_SHIFTS, REFINE_SHIFTS, REFINE_SCORES, REFINE_STATUSES };

extern const struct kernel refine_cpu;
extern const struct kernel refine_cuda;
struct error *refine_reference(const struct registration_problem *problem,
                               const struct kernel_call *call);

END_C_DECLARATIONS

#endif
