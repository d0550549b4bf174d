// One thread's sample of a pair's image, straight from the frames.
#ifndef SLABCORR_KERNELS_PAIR_SAMPLE_CUH
#define SLABCORR_KERNELS_PAIR_SAMPLE_CUH

#include <type_traits>

#include "common/launch.cuh"
#include "common/pair_source.h"

// `corner` is the first tap, and `place` lies between the third and the fourth.
template <pixel_type Type>
__device__ __noinline__ float sample_around_gaps(const pair_source &source, int image, size_t pair,
                                                 point corner, float place_z, float place_y,
                                                 float place_x)
{
    bool is_volume = source.levels.frame.axis_count == 3;
    float by_z[SAMPLE_TAPS], by_y[SAMPLE_TAPS], by_x[SAMPLE_TAPS];
    sample_weights(place_z, by_z);
    sample_weights(place_y, by_y);
    sample_weights(place_x, by_x);
    float sum = 0, total_weight = 0;
#pragma unroll 1
    for (int row = 0; row < (is_volume ? SAMPLE_TAPS : 1) * SAMPLE_TAPS; row++) {
        int z = row / SAMPLE_TAPS, y = row % SAMPLE_TAPS;
        float share = by_y[y] * (is_volume ? by_z[z] : 1);
#pragma unroll
        for (int x = 0; x < SAMPLE_TAPS; x++) {
            float value =
                pair_pixel(&source, Type, image, pair, point_add(corner, point_make(z, y, x)));
            sum += isnan(value) ? 0 : share * by_x[x] * value;
            total_weight += isnan(value) ? 0 : share * by_x[x];
        }
    }
    return total_weight >= MIN_SAMPLE_WEIGHT ? sum / total_weight : NAN;
}

template <pixel_type Type, bool IsPlain>
__device__ __forceinline__ float sample_plane(const pair_source &source, int image, size_t pair,
                                              size_t index, const float (&by_y)[SAMPLE_TAPS],
                                              const float (&by_x)[SAMPLE_TAPS])
{
    // Integers are within the clean bounds whatever they are, so they can be scaled after the sum.
    constexpr bool IS_RAW = IsPlain && (Type == PIXEL_U8 || Type == PIXEL_U16);
    auto offset = static_cast<float>(source.levels.offset);
    size_t start = pair * source.strides[image];
    float sum = 0;
#pragma unroll
    for (int y = 0; y < SAMPLE_TAPS; y++, index += source.levels.frame.shape.size[AXIS_X]) {
        float row = 0;
#pragma unroll
        for (int x = 0; x < SAMPLE_TAPS; x++)
            row +=
                by_x[x] *
                (IS_RAW ? pixel_load_float(source.frames[image], Type, start + index + x) - offset
                 : IsPlain
                     ? clean_load(&source.levels, source.frames[image], Type, start + index + x)
                     : pair_load_cool(&source, Type, image, pair, index + x));
        sum += by_y[y] * row;
    }
    return IS_RAW ? sum * static_cast<float>(source.levels.scale) : sum;
}

// At a pixel's place plus `share` of a displacement.
template <pixel_type Type, int Axes>
__device__ __forceinline__ float pair_sample(const pair_source &source, int image, size_t pair,
                                             point at, const float (&displacement)[AXIS_COUNT],
                                             float share, bool has_hot_pixels)
{
    shape frame = source.levels.frame.shape;
    float places[AXIS_COUNT] = {}, weights[AXIS_COUNT][SAMPLE_TAPS];
    bool is_inside = true;
#pragma unroll
    for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++) {
        float moved = sample_bound(share * displacement[axis]);
        places[axis] = moved - floorf(moved);
        at.at[axis] += static_cast<int>(floorf(moved)) - SAMPLE_LEAD;
        is_inside &= at.at[axis] >= 0 && at.at[axis] + SAMPLE_TAPS <= frame.size[axis];
        sample_weights(places[axis], weights[axis]);
    }
    bool is_plain = !source.backgrounds[image] && !source.masks[image];
    size_t index = shape_index(frame, at);
    float sum =
        is_inside && !(Axes == 2 && has_hot_pixels && has_hot_mark(&source, pair, index, HOT_TAPS))
            ? 0
            : NAN;
#pragma unroll 1
    for (int z = 0; is_inside && z < (Axes == 3 ? SAMPLE_TAPS : 1); z++) {
        float plane = is_plain ? sample_plane<Type, true>(source, image, pair, index,
                                                          weights[AXIS_Y], weights[AXIS_X])
                               : sample_plane<Type, false>(source, image, pair, index,
                                                           weights[AXIS_Y], weights[AXIS_X]);
        sum += Axes == 3 ? weights[AXIS_Z][0] * plane : plane;
        index += static_cast<size_t>(frame.size[AXIS_Y]) * frame.size[AXIS_X];
        // A register array cannot be indexed by z, so the weights move up instead.
#pragma unroll
        for (int i = 1; Axes == 3 && i < SAMPLE_TAPS; i++)
            weights[AXIS_Z][i - 1] = weights[AXIS_Z][i];
    }
    return isnan(sum) ? sample_around_gaps<Type>(source, image, pair, at, places[AXIS_Z],
                                                 places[AXIS_Y], places[AXIS_X])
                      : sum;
}

__device__ __forceinline__ bool has_hot_pixels(const pair_source &source, size_t pair)
{
    return source.hot_marks && source.hot_pairs[pair];
}

// Calls `choose` with the working type and the number of axes as constants, to pick a kernel.
template <typename Chooser> auto for_format(const frame_format &format, Chooser choose)
{
    auto with_type = [&](auto axes) {
        return format.type == PIXEL_U8
                   ? choose(std::integral_constant<pixel_type, PIXEL_U8>{}, axes)
               : format.type == PIXEL_U16
                   ? choose(std::integral_constant<pixel_type, PIXEL_U16>{}, axes)
               : format.type == PIXEL_F32
                   ? choose(std::integral_constant<pixel_type, PIXEL_F32>{}, axes)
                   : choose(std::integral_constant<pixel_type, PIXEL_F64>{}, axes);
    };
    return format.axis_count == 3 ? with_type(std::integral_constant<int, 3>{})
                                  : with_type(std::integral_constant<int, 2>{});
}

#endif
