// One thread's sample of a pair's image, straight from the frames: where a field is too steep for a
// tile.
#ifndef SLABCORR_KERNELS_DIRECT_SAMPLE_CUH
#define SLABCORR_KERNELS_DIRECT_SAMPLE_CUH

#include "base/simd.h"
#include "common/launch.cuh"
#include "common/pair_source.h"

// `corner` is the first tap, and `place` lies between the third and the fourth.
static __device__ __forceinline__ float sample_around_gaps(const pair_source &source, int image,
                                                           size_t pair, point corner, float place_z,
                                                           float place_y, float place_x)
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
#pragma unroll 1
        for (int x = 0; x < SAMPLE_TAPS; x++) {
            float value = pair_pixel(&source, source.levels.frame.type, image, pair,
                                     point_add(corner, point_make(z, y, x)));
            sum += isnan(value) ? 0 : share * by_x[x] * value;
            total_weight += isnan(value) ? 0 : share * by_x[x];
        }
    }
    return total_weight >= MIN_SAMPLE_WEIGHT ? sum / total_weight : NAN;
}

template <bool IsPlain>
__device__ __forceinline__ float
sample_plane(const pair_source &source, pixel_type type, int image, size_t pair, size_t index,
             const float (&by_y)[SAMPLE_TAPS], const float (&by_x)[SAMPLE_TAPS])
{
    // Integers are within the clean bounds whatever they are, so they can be scaled after the sum.
    bool is_raw = IsPlain && (type == PIXEL_U8 || type == PIXEL_U16);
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
                (is_raw ? pixel_load_float(source.frames[image], type, start + index + x) - offset
                 : IsPlain
                     ? clean_load(&source.levels, source.frames[image], type, start + index + x)
                     : pair_load_cool(&source, type, image, pair, index + x));
        sum += by_y[y] * row;
    }
    return is_raw ? sum * static_cast<float>(source.levels.scale) : sum;
}

// `type` is the frames', as a constant, here and above.
template <int Axes>
__device__ __forceinline__ float sample_as(const pair_source &source, pixel_type type, int image,
                                           size_t pair, point at,
                                           const float (&displacement)[AXIS_COUNT])
{
    shape frame = source.levels.frame.shape;
    float places[AXIS_COUNT] = {}, weights[AXIS_COUNT][SAMPLE_TAPS];
    bool is_inside = true;
#pragma unroll
    for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++) {
        float moved = sample_bound(displacement[axis]);
        places[axis] = moved - floorf(moved);
        at.at[axis] += static_cast<int>(floorf(moved)) - SAMPLE_LEAD;
        is_inside &= at.at[axis] >= 0 && at.at[axis] + SAMPLE_TAPS <= frame.size[axis];
        sample_weights(places[axis], weights[axis]);
    }
    bool is_plain = !source.backgrounds[image] && !source.masks[image];
    size_t index = shape_index(frame, at);
    float sum = is_inside && !(Axes == 2 && has_hot_pixels(&source, pair) &&
                               has_hot_mark(&source, pair, index, HOT_TAPS))
                    ? 0
                    : NAN;
#pragma unroll 1
    for (int z = 0; is_inside && z < (Axes == 3 ? SAMPLE_TAPS : 1); z++) {
        float plane = is_plain ? sample_plane<true>(source, type, image, pair, index,
                                                    weights[AXIS_Y], weights[AXIS_X])
                               : sample_plane<false>(source, type, image, pair, index,
                                                     weights[AXIS_Y], weights[AXIS_X]);
        sum += Axes == 3 ? weights[AXIS_Z][0] * plane : plane;
        index += static_cast<size_t>(frame.size[AXIS_Y]) * frame.size[AXIS_X];
        // A register array cannot be indexed by z, so the weights move up instead.
#pragma unroll
        for (int i = 1; Axes == 3 && i < SAMPLE_TAPS; i++)
            weights[AXIS_Z][i - 1] = weights[AXIS_Z][i];
    }
    return isnan(sum) ? sample_around_gaps(source, image, pair, at, places[AXIS_Z], places[AXIS_Y],
                                           places[AXIS_X])
                      : sum;
}

// At a pixel's place plus a displacement.
template <int Axes>
__device__ __forceinline__ float direct_sample(const pair_source &source, int image, size_t pair,
                                               point at, const float (&displacement)[AXIS_COUNT])
{
    float sample = NAN;
    WITH_WORKING_TYPE(source.levels.frame.type, type,
                      sample = sample_as<Axes>(source, type, image, pair, at, displacement));
    return sample;
}

#endif
