// A box of a pair's image in shared memory, in clean units, from which a block takes its samples.
#ifndef SLABCORR_KERNELS_PAIR_TILE_CUH
#define SLABCORR_KERNELS_PAIR_TILE_CUH

#include <climits>

#include "base/simd.h"
#include "common/launch.cuh"
#include "common/pair_source.h"

// Divides small numbers by a multiplication. Their product with the divisor must be under 2^31.
class small_divisor
{
  public:
    __device__ explicit small_divisor(unsigned divisor)
        : divisor(divisor), inverse((0x7FFFFFFFU + divisor) / divisor)
    {
    }

    // Leaves the quotient, and returns the remainder.
    __device__ unsigned split(unsigned &number) const
    {
        unsigned whole = number;
        number = __umulhi(2 * whole, inverse);
        return whole - number * divisor;
    }

  private:
    unsigned divisor, inverse;
};

// The least and the greatest of the pixels that some places lie after.
struct place_bounds {
    int low[AXIS_COUNT] = {INT_MAX, INT_MAX, INT_MAX},
        high[AXIS_COUNT] = {INT_MIN, INT_MIN, INT_MIN};

    __device__ void add(int axis, int at, float displacement)
    {
        at += __float2int_rd(sample_bound(displacement));
        low[axis] = min(low[axis], at);
        high[axis] = max(high[axis], at);
    }
};

// A gap anywhere in a volume's tile changes the rounding of all its samples. So a caller's bounds
// must not depend on how the frame was cut to fit the memory.
template <int Axes, int Threads> class pair_tile
{
  public:
    // By the whole block, whose threads all give the same bounds. If `room`, of fewer than 2^15
    // floats, is too small, the tile stays empty.
    __device__ __forceinline__ pair_tile(const pair_source &source, int image, size_t pair,
                                         const place_bounds &bounds, float *room, int capacity)
        : source(source), image(image), pair(pair), values(room)
    {
        box taps = {{{0, 0, 0}}, {{1, 1, 1}}};
        float volume = 1;
#pragma unroll
        for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++) {
            first[axis] = bounds.low[axis];
            last[axis] = bounds.high[axis] - bounds.low[axis];
            taps.corner.at[axis] = first[axis] - SAMPLE_LEAD;
            taps.shape.size[axis] = static_cast<int>(last[axis]) + SAMPLE_TAPS;
            volume *= static_cast<float>(taps.shape.size[axis]);
        }
        if (volume > static_cast<float>(capacity))
            return;
        // With strides of whole rounds of the banks, lanes on different rows miss each other.
        int depth = taps.shape.size[AXIS_Z], height = taps.shape.size[AXIS_Y];
        auto padded = [=](int stride, int count) {
            int whole = int_divide_up(stride, WARP_SIZE) * WARP_SIZE;
            return whole * count <= capacity ? whole : stride;
        };
        pitch = padded(taps.shape.size[AXIS_X], depth * height);
        layer = padded(pitch * height, depth);
        __syncthreads();
        has_gaps = __syncthreads_or(load(taps, room));
    }

    __device__ bool is_empty() const { return pitch == 0; }

    // At a pixel's place plus a displacement. That is within the bounds, or else it is no number or
    // far outside the frame.
    __device__ __forceinline__ float sample(point at, const float (&displacement)[AXIS_COUNT]) const
    {
        float weights[AXIS_COUNT][SAMPLE_TAPS];
        unsigned within[AXIS_COUNT] = {};
#pragma unroll
        for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++) {
            int whole = __float2int_rd(displacement[axis]);
            within[axis] =
                min(static_cast<unsigned>(at.at[axis] - first[axis]) + whole, last[axis]);
            sample_weights(displacement[axis] - static_cast<float>(whole), weights[axis]);
        }
        const float *corner =
            values + (within[AXIS_Z] * layer + within[AXIS_Y] * pitch + within[AXIS_X]);
        // Most samples of a tile with a gap miss it. A volume's are too long to take twice.
        if (Axes == 3)
            return has_gaps ? sum_taps<true>(corner, weights) : sum_taps<false>(corner, weights);
        float value = sum_taps<false>(corner, weights);
        // Unless they are loaded again, all the taps are kept in registers for it.
        return isnan(value) ? sum_taps<true>(static_cast<const volatile float *>(corner), weights)
                            : value;
    }

  private:
    // A thread keeps to one place in each slice, which is a plane of a volume or a band of an
    // image, and has the loads of several under way. `load_at` takes a point and its offset in the
    // frame. Returns whether this thread met a gap.
    template <int AtOnce, typename Loader>
    __device__ __forceinline__ bool fill(shape size, float *room, Loader load_at) const
    {
        constexpr int ALONG = AXIS_COUNT - Axes;
        const int *frame = source.levels.frame.shape.size;
        int rows = Axes == 3 ? size.size[AXIS_Y] : int_divide_up(size.size[AXIS_Y], AtOnce);
        int step = Axes == 3 ? 1 : rows, to_step = Axes == 3 ? layer : rows * pitch;
        unsigned from_step =
            static_cast<unsigned>(Axes == 3 ? frame[AXIS_Y] : rows) * frame[AXIS_X];
        small_divisor width(size.size[AXIS_X]), by_step(step);
        bool met_gap = false;
#pragma unroll 1
        for (unsigned place = threadIdx.x; place < rows * size.size[AXIS_X]; place += Threads) {
            unsigned y = place, x = width.split(y), from = y * frame[AXIS_X] + x,
                     to = y * pitch + x;
            unsigned last_slice = size.size[ALONG] - 1 - (Axes == 3 ? 0 : y), start = 0;
            if (Axes == 2)
                by_step.split(last_slice);
#pragma unroll 1
            do {
                float loaded[AtOnce];
#pragma unroll
                for (int i = 0; i < AtOnce; i++) {
                    unsigned slice = min(start + i, last_slice);
                    point at = point_make(0, y, x);
                    at.at[ALONG] += slice * step;
                    loaded[i] = load_at(at, from + slice * from_step);
                }
#pragma unroll
                for (int i = 0; i < AtOnce; i++) {
                    met_gap |= isnan(loaded[i]);
                    room[to + min(start + i, last_slice) * to_step] = loaded[i];
                }
                start += AtOnce;
            } while (Axes == 3 && start <= last_slice);
        }
        return met_gap;
    }

    __device__ __forceinline__ bool load(box taps, float *room) const
    {
        const frame_format &frame = source.levels.frame;
        bool is_plain =
            !source.backgrounds[image] && !source.masks[image] && !has_hot_pixels(&source, pair);
#pragma unroll
        for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++)
            is_plain &= taps.corner.at[axis] >= 0 &&
                        taps.corner.at[axis] + taps.shape.size[axis] <= frame.shape.size[axis];
        bool met_gap = false;
        WITH_WORKING_TYPE(frame.type, type,
                          met_gap =
                              is_plain ? load_plain(taps, room, type) : load_any(taps, room, type));
        return met_gap;
    }

    __device__ __forceinline__ bool load_plain(box taps, float *room, pixel_type type) const
    {
        // So many make slices that nearly fill the threads, for the usual tiles.
        constexpr int AT_ONCE = Axes == 3 ? 8 : Threads == WARP_SIZE ? 10 : 12;
        const clean_problem levels = source.levels;
        const char *corner =
            static_cast<const char *>(source.frames[image]) +
            (pair * source.strides[image] + shape_index(levels.frame.shape, taps.corner)) *
                working_size(type);
        // Integers are within the clean bounds whatever they are.
        bool is_integer = type == PIXEL_U8 || type == PIXEL_U16;
        return fill<AT_ONCE>(taps.shape, room,
                             [&](point, unsigned offset) {
                                 return is_integer ? (pixel_load_float(corner, type, offset) -
                                                      static_cast<float>(levels.offset)) *
                                                         static_cast<float>(levels.scale)
                                                   : clean_load(&levels, corner, type, offset);
                             }) &&
               !is_integer;
    }

    // Its loads do not wait for each other, as those of pair_pixel do.
    __device__ __forceinline__ bool load_any(box taps, float *room, pixel_type type) const
    {
        shape frame = source.levels.frame.shape;
        auto corner = static_cast<unsigned>(shape_index(frame, taps.corner));
        bool is_hot = has_hot_pixels(&source, pair);
        return fill<4>(taps.shape, room, [&](point at, unsigned offset) {
            at = point_add(taps.corner, at);
            bool exists = true;
#pragma unroll
            for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++)
                exists &=
                    static_cast<unsigned>(at.at[axis]) < static_cast<unsigned>(frame.size[axis]);
            unsigned index = exists ? corner + offset : 0;
            float value = pair_load_cool(&source, type, image, pair, index);
            bool is_lost = is_hot && has_hot_mark(&source, pair, index, HOT_PIXEL);
            return exists && !is_lost ? value : NAN;
        });
    }

    template <bool HasGaps, typename Value>
    __device__ __forceinline__ float sum_taps(const Value *plane,
                                              float (&weights)[AXIS_COUNT][SAMPLE_TAPS]) const
    {
        float sum = 0, total_weight = 0;
#pragma unroll 1
        for (int z = 0; z < (Axes == 3 ? SAMPLE_TAPS : 1); z++, plane += layer) {
            float of_plane = 0, plane_weight = 0;
#pragma unroll
            for (int y = 0; y < SAMPLE_TAPS; y++) {
                float of_row = 0, row_weight = 0;
#pragma unroll
                for (int x = 0; x < SAMPLE_TAPS; x++) {
                    float value = plane[y * pitch + x];
                    if (!HasGaps || !isnan(value)) {
                        of_row = fmaf(weights[AXIS_X][x], value, of_row);
                        row_weight += weights[AXIS_X][x];
                    }
                }
                of_plane = fmaf(weights[AXIS_Y][y], of_row, of_plane);
                plane_weight = fmaf(weights[AXIS_Y][y], row_weight, plane_weight);
            }
            sum = Axes == 3 ? fmaf(weights[AXIS_Z][0], of_plane, sum) : of_plane;
            total_weight =
                Axes == 3 ? fmaf(weights[AXIS_Z][0], plane_weight, total_weight) : plane_weight;
            // A register array cannot be indexed by z, so the weights move up instead.
#pragma unroll
            for (int i = 1; Axes == 3 && i < SAMPLE_TAPS; i++)
                weights[AXIS_Z][i - 1] = weights[AXIS_Z][i];
        }
        return !HasGaps ? sum : total_weight >= MIN_SAMPLE_WEIGHT ? sum / total_weight : NAN;
    }

    const pair_source &source;
    int image;
    size_t pair;
    const float *values;
    int first[AXIS_COUNT] = {};
    unsigned last[AXIS_COUNT] = {}; // from the first
    int pitch = 0, layer = 0;
    bool has_gaps = false;
};

#endif
