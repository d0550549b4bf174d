// Frames of 8 or 16 bits are moved in float, since double is slow on most GPUs. Taken less their
// level, they are rounded by a share of their contrast.
#ifndef SLABCORR_KERNELS_MOVE_INTEGERS_CUH
#define SLABCORR_KERNELS_MOVE_INTEGERS_CUH

#include <type_traits>

#include "move/move.h"

template <typename Pixel> __device__ __forceinline__ int move_level(const move_problem &problem)
{
    return std::is_integral_v<Pixel> ? static_cast<int>(problem.offset) : 0;
}

// move_taps_of. Returns the lag, and sets the nearest one.
__device__ __forceinline__ int float_taps(interpolation interpolation, float shift,
                                          float (&weights)[MOVE_TAPS], int &nearest)
{
    float lag = floorf(-shift), at = -shift - lag;
    nearest = static_cast<int>(lag) + (at >= 0.5F);
    at = interpolation == INTERPOLATION_NEAREST ? at >= 0.5F : at;
    float sag = interpolation == INTERPOLATION_CUBIC ? at * (1 - at) : 0;
    weights[0] = sag * (at - 2) * (1.0F / 6);
    weights[1] = (1 - at) * (1 + sag / 2);
    weights[2] = at * (1 + sag / 2);
    weights[3] = -sag * (at + 1) * (1.0F / 6);
    return static_cast<int>(lag);
}

// warp_pixel
template <int Axes, typename Pixel>
__device__ __forceinline__ double warp_integer(const move_problem &problem, const void *frames,
                                               size_t frame, const float *shift, point at)
{
    shape image = problem.frame.shape;
    float weights[AXIS_COUNT][MOVE_TAPS];
    unsigned sources[AXIS_COUNT][MOVE_TAPS] = {}, stride = 1;
#pragma unroll
    for (int axis = AXIS_X; axis >= AXIS_COUNT - Axes; axis--) {
        int nearest = 0,
            lag = float_taps(problem.interpolation, shift[axis], weights[axis], nearest);
        if (static_cast<unsigned>(at.at[axis] + nearest) >= static_cast<unsigned>(image.size[axis]))
            return NAN;
#pragma unroll
        for (int tap = 0; tap < MOVE_TAPS; tap++)
            sources[axis][tap] =
                stride * int_clamp(at.at[axis] + lag + tap - 1, 0, image.size[axis] - 1);
        stride *= image.size[axis];
    }
    const Pixel *pixels = static_cast<const Pixel *>(frames) + frame * shape_volume(image);
    const int level = move_level<Pixel>(problem);
    unsigned masked = 0;
    float sum = 0;
#pragma unroll
    for (int row = 0; row < (Axes == 3 ? MOVE_TAPS : 1) * MOVE_TAPS; row++) {
        unsigned start = sources[AXIS_Z][row / MOVE_TAPS] + sources[AXIS_Y][row % MOVE_TAPS];
        float across = 0;
#pragma unroll
        for (int tap = 0; tap < MOVE_TAPS; tap++)
            across += weights[AXIS_X][tap] *
                      static_cast<float>(pixels[start + sources[AXIS_X][tap]] - level);
        for (int tap = 0; problem.frame.mask && tap < MOVE_TAPS; tap++)
            masked |= problem.frame.mask[start + sources[AXIS_X][tap]];
        sum += (Axes == 3 ? weights[AXIS_Z][row / MOVE_TAPS] : 1) *
               weights[AXIS_Y][row % MOVE_TAPS] * across;
    }
    return masked ? move_beside_hole(&problem, frames, frame, shift, at)
                  : static_cast<double>(sum) + level;
}

#endif
