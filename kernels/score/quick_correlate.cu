// Correlates a pair of tiles with the template in one block, without touching device memory
// between the pixels and the dot products. Each thread keeps 64 complex values of one line in
// registers; for a side of 128, two threads share a line, and hold its even and its odd elements.
// Lines are exchanged through one plane of shared memory, real parts first.
#include "common/register_fft.cuh"
#include "score/score_cuda.cuh"

namespace
{

constexpr int HELD = 64;

template <int Side> struct layout {
    static constexpr int SPLIT = Side / HELD;
    static constexpr int THREADS = Side * SPLIT;
    static constexpr int WARPS = THREADS / WARP_SIZE;
    static constexpr int PITCH = Side + 4; // keeps 16-byte accesses free of bank conflicts
    static constexpr size_t SHARED_BYTES = (Side * PITCH + 4 * WARPS) * sizeof(float);

    __device__ static int line() { return static_cast<int>(threadIdx.x) % Side; }
    __device__ static int part() { return SPLIT == 1 ? 0 : static_cast<int>(threadIdx.x) / Side; }
};

struct tile_sums {
    float values, squares, fractions;
};

// Copies the thread's share of its column into its line of the plane, less the pivot.
template <int Side, typename Pixel, bool Whole>
__device__ __forceinline__ tile_sums load_column(const frame_format &format, const Pixel *frame,
                                                 const tile_place &place, Pixel pivot, float *plane)
{
    using tile = layout<Side>;
    using Real = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;
    constexpr int IN_FLIGHT = Whole && sizeof(Pixel) < 8 ? 32 : 16;
    int width = format.shape.size[AXIS_X];
    int x = place.in_frame.at[AXIS_X] + tile::line();
    int top = place.in_frame.at[AXIS_Y];
    bool needed = tile::line() < place.pixels.size[AXIS_X] && x >= 0 && x < width;
    int end = needed ? min(place.pixels.size[AXIS_Y], format.shape.size[AXIS_Y] - top) : 0;

    tile_sums sums = {0, 0, 0};
#pragma unroll 1
    for (int first = tile::part() * HELD; first < (tile::part() + 1) * HELD; first += IN_FLIGHT) {
        ptrdiff_t start = static_cast<ptrdiff_t>(top + first) * width + x;
        const Pixel *column = frame + start;
        Pixel pixels[IN_FLIGHT];
        bool valid[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            valid[i] = i < end - first && (Whole || top + first + i >= 0);
            pixels[i] = valid[i] ? __ldg(column + i * width) : pivot;
            if (!Whole && valid[i] && format.mask)
                valid[i] = !__ldg(format.mask + start + i * width);
        }
        float values[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            Real pixel = Whole || valid[i] ? pixels[i] : pivot;
            auto value = static_cast<float>(pixel - static_cast<Real>(pivot));
            sums.values += value;
            sums.squares += value * value;
            if (std::is_floating_point_v<Pixel> && pixel != rint(pixel))
                sums.fractions = 1;
            values[i] = valid[i] ? value : NAN;
        }
        auto *line = reinterpret_cast<float4 *>(plane + tile::line() * tile::PITCH + first);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i += 4)
            line[i / 4] = {values[i], values[i + 1], values[i + 2], values[i + 3]};
    }
    return sums;
}

// A block of the large side has its multiprocessor to itself, so nothing else would hide the waits
// for one run of rows after another.
template <int Side>
__device__ __forceinline__ void prefetch_tile(const score_tiling &tiling, const score_batch &batch,
                                              unsigned index)
{
    using tile = layout<Side>;
    constexpr int LINE_BYTES = 128;
    const frame_format &format = tiling.problem.frame;
    tile_place place = tile_place_of(&tiling, index);
    point start = point_add(place.in_frame, point_make(0, tile::line(), 0));
    row_span span = row_span_of(format.shape, start, place.pixels.size[AXIS_X]);
    int size = 0;
    with_working_type(format.type, [&](auto sample) { size = sizeof sample; });
    const char *row = static_cast<const char *>(batch.frames) +
                      (blockIdx.y * shape_volume(format.shape) + span.index) * size;
    int bytes = (span.end - span.begin) * size;
    for (int at = tile::part() * LINE_BYTES; bytes && at < bytes + LINE_BYTES;
         at += tile::SPLIT * LINE_BYTES)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(row + min(at, bytes - 1)));
}

// Its barrier also completes the plane.
template <int Side> __device__ __forceinline__ tile_sums sum_over_block(tile_sums own, float *plane)
{
    using tile = layout<Side>;
    auto *partial = reinterpret_cast<float4 *>(plane + Side * tile::PITCH);
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
        own.values += __shfl_xor_sync(WHOLE_WARP, own.values, distance);
        own.squares += __shfl_xor_sync(WHOLE_WARP, own.squares, distance);
    }
    own.fractions = static_cast<float>(__any_sync(WHOLE_WARP, own.fractions > 0));
    if (threadIdx.x % WARP_SIZE == 0)
        partial[threadIdx.x / WARP_SIZE] = {own.values, own.squares, own.fractions, 0};
    __syncthreads();
    tile_sums total = {0, 0, 0};
    for (int warp = 0; warp < tile::WARPS; warp++) {
        total.values += partial[warp].x;
        total.squares += partial[warp].y;
        total.fractions += partial[warp].z;
    }
    return total;
}

// Reads the thread's line from the plane. Two threads that share a line take the sum and the
// difference of its halves, which is the first radix-2 step.
template <int Side, typename Adjust>
__device__ __forceinline__ void read_line(const float *plane, float (&held)[HELD], Adjust adjust)
{
    using tile = layout<Side>;
    const auto *line = reinterpret_cast<const float4 *>(plane + tile::line() * tile::PITCH);
    float sign = tile::part() ? -1.0F : 1.0F;
#pragma unroll
    for (int i = 0; i < HELD; i += 4) {
        float4 low = line[i / 4];
        held[i] = adjust(low.x);
        held[i + 1] = adjust(low.y);
        held[i + 2] = adjust(low.z);
        held[i + 3] = adjust(low.w);
        if (tile::SPLIT == 2) {
            float4 high = line[(i + HELD) / 4];
            held[i] += sign * adjust(high.x);
            held[i + 1] += sign * adjust(high.y);
            held[i + 2] += sign * adjust(high.z);
            held[i + 3] += sign * adjust(high.w);
        }
    }
    __syncthreads();
}

// Returns the tile's norm, which the dot products must be multiplied by.
template <int Side>
__device__ __forceinline__ float load_tile(const score_tiling &tiling, const score_batch &batch,
                                           unsigned index, float *plane, float (&held)[HELD])
{
    const frame_format &format = tiling.problem.frame;
    tile_place place = tile_place_of(&tiling, index);
    tile_cover cover = tiling.tile_covers[index];
    double pivot = 0;
    tile_sums sums = {0, 0, 0};
    with_working_type(format.type, [&](auto sample) {
        using Pixel = decltype(sample);
        const Pixel *frame =
            static_cast<const Pixel *>(batch.frames) + blockIdx.y * shape_volume(format.shape);
        Pixel own = cover.valid ? frame[cover.pivot] : Pixel{};
        sums = tiling.window_covers
                   ? load_column<Side, Pixel, false>(format, frame, place, own, plane)
                   : load_column<Side, Pixel, true>(format, frame, place, own, plane);
        pivot = own;
    });
    sums = sum_over_block<Side>(sums, plane);
    quick_tile numbers = quick_tile_make(&tiling, pivot, static_cast<float>(cover.valid),
                                         sums.values, sums.squares, sums.fractions == 0);
    if (threadIdx.x == 0)
        batch.quick_tiles[blockIdx.y * shape_volume(tiling.tiles) + index] = numbers;

    float scale = quick_tile_scale(&numbers);
    read_line<Side>(plane, held, [&](float value) {
        value = (value - numbers.centre) * scale;
        return isnan(value) ? 0 : value;
    });
    return numbers.norm;
}

// With `Turn`, lines become columns; without, two threads regroup the line that they share.
template <int Side, bool Turn>
__device__ __forceinline__ void exchange(float *plane, float (&held)[HELD])
{
    using tile = layout<Side>;
    float *first = plane + (Turn ? tile::part() * tile::PITCH + tile::line()
                                 : tile::line() * tile::PITCH + tile::part());
#pragma unroll
    for (int i = 0; i < HELD; i++)
        first[i * tile::SPLIT * (Turn ? tile::PITCH : 1)] = held[i];
    __syncthreads();
    read_line<Side>(plane, held, [](float value) { return value; });
}

// Also conjugates, so that the next two forward passes make the inverse transform's conjugate.
template <int Side>
__device__ __forceinline__ void multiply_spectrum(const complex_float *spectrum, float (&re)[HELD],
                                                  float (&im)[HELD])
{
    using tile = layout<Side>;
    const auto *factors = reinterpret_cast<const float2 *>(spectrum) + threadIdx.x;
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        float2 factor = __ldg(factors + i * tile::THREADS);
        float old_re = re[i];
        re[i] = old_re * factor.x - im[i] * factor.y;
        im[i] = -old_re * factor.y - im[i] * factor.x;
    }
}

template <int Side>
__device__ __forceinline__ void store_dots(const score_tiling &tiling, const score_batch &batch,
                                           unsigned index, float norm, const float (&held)[HELD])
{
    using tile = layout<Side>;
    tile_place place = tile_place_of(&tiling, index);
    if (tile::line() >= place.scores.size[AXIS_X])
        return;
    point first = point_add(place.in_map, point_make(0, tile::part(), tile::line()));
    float *column =
        batch.maps + blockIdx.y * shape_volume(tiling.map) + shape_index(tiling.map, first);
    int rows = place.scores.size[AXIS_Y] - tile::part();
    int stride = tile::SPLIT * tiling.map.size[AXIS_X];
#pragma unroll
    for (int i = 0; i < HELD; i++)
        if (i * tile::SPLIT < rows)
            column[i * stride] = held[i] * norm;
}

template <int Side>
__global__ void __launch_bounds__(layout<Side>::THREADS, Side == QUICK_SMALL_SIDE ? 6 : 1)
    correlate_tile_pairs(const __grid_constant__ score_tiling tiling,
                         const __grid_constant__ score_batch batch)
{
    using tile = layout<Side>;
    extern __shared__ float4 shared[];
    auto *plane = reinterpret_cast<float *>(shared);
    unsigned first = 2 * blockIdx.x;
    bool paired = first + 1 < shape_volume(tiling.tiles);
    if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x == 0)
        *batch.careful_count = 0;

    if (Side == QUICK_LARGE_SIDE) {
        prefetch_tile<Side>(tiling, batch, first);
        prefetch_tile<Side>(tiling, batch, first + paired);
    }
    float re[HELD], im[HELD] = {};
    float first_norm = load_tile<Side>(tiling, batch, first, plane, re);
    float second_norm = paired ? load_tile<Side>(tiling, batch, first + 1, plane, im) : 0;

    // Along y, x, x and y. A loop, because four copies would overflow the instruction cache.
#pragma unroll 1
    for (int pass = 0;; pass++) {
        if (tile::part())
            turn_half_steps(re, im);
        register_fft(re, im);
        if (pass == 3)
            break;
        if (pass != 1) {
            exchange<Side, true>(plane, re);
            exchange<Side, true>(plane, im);
            continue;
        }
        multiply_spectrum<Side>(tiling.quick_spectrum, re, im);
        if (tile::SPLIT == 2) {
            exchange<Side, false>(plane, re);
            exchange<Side, false>(plane, im);
        }
    }

    store_dots<Side>(tiling, batch, first, first_norm, re);
    if (paired)
        store_dots<Side>(tiling, batch, first + 1, -second_norm, im);
}

template <int Side>
void launch(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream)
{
    dim3 grid(size_divide_up(shape_volume(tiling.tiles), 2), batch.frame_count);
    correlate_tile_pairs<Side>
        <<<grid, layout<Side>::THREADS, layout<Side>::SHARED_BYTES, stream>>>(tiling, batch);
}

} // namespace

error *quick_correlate_sides(quick_sides *sides)
{
    int shared_bytes = 0;
    error *error = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, &shared_bytes);
    bool roomy = static_cast<size_t>(shared_bytes) >= layout<QUICK_LARGE_SIDE>::SHARED_BYTES;
    *sides = {QUICK_SMALL_SIDE, roomy ? QUICK_LARGE_SIDE : QUICK_SMALL_SIDE};
    return error;
}

error *quick_correlate_prepare(int side)
{
    if (side == QUICK_SMALL_SIDE)
        return preload(correlate_tile_pairs<QUICK_SMALL_SIDE>);
    return cuda_check(cudaFuncSetAttribute(correlate_tile_pairs<QUICK_LARGE_SIDE>,
                                           cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           layout<QUICK_LARGE_SIDE>::SHARED_BYTES),
                      "asking for shared memory");
}

void quick_correlate(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream)
{
    if (tiling.tile.size[AXIS_X] == QUICK_SMALL_SIDE)
        launch<QUICK_SMALL_SIDE>(tiling, batch, stream);
    else
        launch<QUICK_LARGE_SIDE>(tiling, batch, stream);
}
