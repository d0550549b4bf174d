/* Reading a peak off a circular correlation. */
#ifndef SLABCORR_KERNELS_PEAK_FIT_H
#define SLABCORR_KERNELS_PEAK_FIT_H

#include "common/float_bits.h"

SHARED_INLINE int circular_lag(int index, int side)
{
    return 2 * index > side ? index - side : index;
}

/* The top of the Gaussian through three values, or failing that of the parabola. */
SHARED_INLINE float peak_offset(float before, float at, float after)
{
    if (before > 0 && after > 0 && at > 0) {
        before = logf(before / at);
        after = logf(after / at);
        at = 0;
    }
    float curvature = 2 * at - before - after;
    return curvature > 0 ? float_min(float_max((after - before) / (2 * curvature), -1), 1) : 0;
}

#endif
