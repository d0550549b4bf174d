/* Evens out brightness and contrast: each pixel loses the mean about it, and is divided by the
 * standard deviation there. The output is each pair's first image and then its second, NaN where a
 * pixel takes no part. */
#ifndef SLABCORR_KERNELS_EQUALISE_H
#define SLABCORR_KERNELS_EQUALISE_H

#include "common/pair_source.h"

BEGIN_C_DECLARATIONS

/* The weights fall off in a straight line along each axis, to 0 just past the reach. */
enum { EQUALISE_REACH = 4 };

/* In clean units. Contrast well below this is left faint, since it is mostly noise. */
#define EQUALISE_FLOOR 0.3F

/* The problem is the frames' frame_format. */
struct equalise_arguments {
    struct pair_source source;
    size_t pair_count;
    float *images;
};

static inline struct error *equalise_run(struct open_stage stage, size_t stream,
                                         const struct equalise_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* The weighted sums of 1, of the pixels and of their squares. */
enum { LOCAL_SUMS = 3 };

SHARED_INLINE float equalise_weight(int step)
{
    return (float)(EQUALISE_REACH + 1 - int_max(step, -step));
}

/* The floor rises with the level, as the rounding of the variance does. */
SHARED_INLINE float equalised(float value, float weight, float sum, float squares, float least)
{
    float mean = sum / weight, variance = float_max(squares / weight - mean * mean, 0);
    float deviation = value - mean;
    deviation = fabsf(deviation) <= 1e-5F * fabsf(mean) ? 0 : deviation;
    return deviation / sqrtf(variance + least * least + 1e-5F * mean * mean);
}

END_C_DECLARATIONS

#endif
