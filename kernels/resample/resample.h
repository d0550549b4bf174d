/* Samples clean images at mapped places, linearly, to bin them by two or to turn them. */
#ifndef SLABCORR_KERNELS_RESAMPLE_H
#define SLABCORR_KERNELS_RESAMPLE_H

#include "clean/clean.h"

BEGIN_C_DECLARATIONS

/* The stage has no problem. */
struct resample_arguments {
    size_t frame_count;
    struct shape from, to;
    float map[AXIS_COUNT][AXIS_COUNT + 1]; /* from (z, y, x, 1) of a result to its source */
    const float *frames;
    float *images;
};

static inline struct error *resample_run(struct open_stage stage, size_t stream,
                                         const struct resample_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* The weighted mean of the pixels about the source that are not holes. It is a hole if they have
 * under half of the weight. `axes` is a constant. */
SHARED_INLINE float resample_pixel(const struct resample_arguments *call, int axes,
                                   const float *frame, int z, int y, int x)
{
    float shares[AXIS_COUNT] = {0, 0, 0}, sum = 0, total = 0, inside = 1;
    int lows[AXIS_COUNT] = {0, 0, 0};
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        const float *row = call->map[axis];
        float place = row[0] * (float)z + row[1] * (float)y + row[2] * (float)x + row[3];
        float held = float_min(float_max(place, 0), (float)(call->from.size[axis] - 1));
        inside = fabsf(place - held) < 0.5F ? inside : 0;
        lows[axis] = int_min((int)held, call->from.size[axis] - 2);
        shares[axis] = held - (float)lows[axis];
    }
    const int corners = 1 << axes;
    UNROLLED
    for (int corner = 0; corner < corners; corner++) {
        float weight = 1;
        int index = 0;
        UNROLLED
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
            int step = corner >> (AXIS_X - axis) & 1;
            weight *= step ? shares[axis] : 1 - shares[axis];
            index = index * call->from.size[axis] + lows[axis] + step;
        }
        float pixel = frame[index];
        sum += weight * zero_at_hole(pixel, pixel);
        total += zero_at_hole(pixel, weight);
    }
    return with_hole_bit(sum / float_max(total, 1e-20F), inside * total < 0.5F);
}

END_C_DECLARATIONS

#endif
