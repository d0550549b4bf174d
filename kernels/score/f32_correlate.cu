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

// The thread's share of its column of the tile.
struct column_share {
    ptrdiff_t start; // in the frame
    uint64_t valid;  // a bit for each row
};

template <int Side>
__device__ __forceinline__ column_share share_of(const frame_format &format,
                                                 const tile_place &place)
{
    using tile = layout<Side>;
    int width = format.shape.size[AXIS_X], first = tile::part() * HELD;
    int x = place.in_frame.at[AXIS_X] + tile::line(), top = place.in_frame.at[AXIS_Y] + first;
    int begin = max(-top, 0);
    int end = min(HELD, min(place.pixels.size[AXIS_Y] - first, format.shape.size[AXIS_Y] - top));
    column_share share = {static_cast<ptrdiff_t>(top) * width + x, 0};
    if (tile::line() >= place.pixels.size[AXIS_X] || x < 0 || x >= width || begin >= end)
        return share;
    share.valid = UINT64_MAX >> (HELD - (end - begin)) << begin;
    if (format.mask) {
        pixel_column<const uint8_t> mask(format.mask + share.start, width);
#pragma unroll 16
        for (int i = begin; i < end; i++)
            share.valid &= ~(static_cast<uint64_t>(__ldg(&mask[i]) != 0) << i);
    }
    return share;
}

// Less the pivot, and NaN where a pixel is not valid.
template <typename Pixel>
__device__ __forceinline__ tile_sums load_column(pixel_column<const Pixel> column, uint64_t valid,
                                                 Pixel pivot, float (&held)[HELD])
{
    using Real = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;
    tile_sums sums = {0, 0, 0};
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        Real pixel = valid >> i & 1 ? __ldg(&column[i]) : pivot;
        auto value = static_cast<float>(pixel - static_cast<Real>(pivot));
        sums.values += value;
        sums.squares += value * value;
        if (std::is_floating_point_v<Pixel> && pixel != rint(pixel))
            sums.fractions = 1;
        held[i] = valid >> i & 1 ? value : NAN;
    }
    return sums;
}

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
template <int Side>
__device__ __forceinline__ void read_line(const float *plane, float (&held)[HELD])
{
    using tile = layout<Side>;
    const auto *line = reinterpret_cast<const float4 *>(plane + tile::line() * tile::PITCH);
    float sign = tile::part() ? -1.0F : 1.0F;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < HELD; i += 4) {
        float4 low = line[i / 4];
        held[i] = low.x;
        held[i + 1] = low.y;
        held[i + 2] = low.z;
        held[i + 3] = low.w;
        if (tile::SPLIT == 2) {
            float4 high = line[(i + HELD) / 4];
            held[i] += sign * high.x;
            held[i + 1] += sign * high.y;
            held[i + 2] += sign * high.z;
            held[i + 3] += sign * high.w;
        }
    }
    __syncthreads();
}

// Returns the tile's norm, which the dot products must be multiplied by.
template <int Side, typename Pixel>
__device__ __forceinline__ float load_tile(const score_tiling &tiling, const score_batch &batch,
                                           unsigned index, float *plane, float (&held)[HELD])
{
    using tile = layout<Side>;
    const frame_format &format = tiling.problem.frame;
    tile_place place = tile_place_of(&tiling, index);
    tile_cover cover = tiling.tile_covers[index];
    const Pixel *frame =
        static_cast<const Pixel *>(batch.frames) + blockIdx.y * shape_volume(format.shape);
    Pixel pivot = cover.valid ? frame[cover.pivot] : Pixel{};
    column_share share = share_of<Side>(format, place);
    pixel_column<const Pixel> column(frame + share.start, format.shape.size[AXIS_X]);
    // As a constant, the usual case takes half of the instructions.
    tile_sums sums = __all_sync(WHOLE_WARP, share.valid == UINT64_MAX)
                         ? load_column(column, UINT64_MAX, pivot, held)
                         : load_column(column, share.valid, pivot, held);
    sums = sum_over_block<Side>(sums, plane);
    f32_tile numbers = f32_tile_make(&tiling, pivot, static_cast<float>(cover.valid), sums.values,
                                     sums.squares, sums.fractions == 0);
    if (threadIdx.x == 0)
        batch.f32_tiles[blockIdx.y * shape_volume(tiling.tiles) + index] = numbers;

    float scale = f32_tile_scale(&numbers);
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        float value = (held[i] - numbers.centre) * scale;
        held[i] = isnan(value) ? 0 : value;
    }
    if (tile::SPLIT == 1) {
        __syncthreads(); // before the next tile's partial sums
        return numbers.norm;
    }
    auto *line =
        reinterpret_cast<float4 *>(plane + tile::line() * tile::PITCH + tile::part() * HELD);
#pragma unroll
    for (int i = 0; i < HELD; i += 4)
        line[i / 4] = {held[i], held[i + 1], held[i + 2], held[i + 3]};
    read_line<Side>(plane, held);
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
    read_line<Side>(plane, held);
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
    pixel_column<float> column(batch.maps + blockIdx.y * shape_volume(tiling.map) +
                                   shape_index(tiling.map, first),
                               tile::SPLIT * tiling.map.size[AXIS_X]);
    int rows = place.scores.size[AXIS_Y] - tile::part();
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        if (i % 8 == 0 && i * tile::SPLIT >= rows)
            return;
        float *to = &column[i];
        float dot = held[i] * norm;
        if (i * tile::SPLIT < rows)
            *to = dot;
    }
}

template <int Side, typename Pixel>
__global__ void __launch_bounds__(layout<Side>::THREADS, Side == F32_SMALL_SIDE ? 6 : 1)
    correlate_tile_pairs(const __grid_constant__ score_tiling tiling,
                         const __grid_constant__ score_batch batch)
{
    using tile = layout<Side>;
    extern __shared__ float4 shared[];
    auto *plane = reinterpret_cast<float *>(shared);
    unsigned first = 2 * blockIdx.x;
    bool paired = first + 1 < shape_volume(tiling.tiles);
    if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x == 0)
        *batch.f64_count = 0;

    // Loops, here and below, because code that runs only once waits for its instructions.
    float re[HELD], im[HELD] = {}, re_norm = 0, im_norm = 0;
#pragma unroll 1
    for (unsigned index = first + paired;; index--) {
        re_norm = load_tile<Side, Pixel>(tiling, batch, index, plane, re);
        if (index == first)
            break;
        im_norm = re_norm;
#pragma unroll
        for (int i = 0; i < HELD; i++)
            im[i] = re[i];
    }

    // Along y, x, x and y.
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
        multiply_spectrum<Side>(tiling.f32_spectrum, re, im);
        if (tile::SPLIT == 2) {
            exchange<Side, false>(plane, re);
            exchange<Side, false>(plane, im);
        }
    }

    store_dots<Side>(tiling, batch, first, re_norm, re);
    if (paired)
        store_dots<Side>(tiling, batch, first + 1, -im_norm, im);
}

struct correlator {
    void (*function)(score_tiling, score_batch);
    int threads;
    size_t shared_bytes;
};

template <int Side> correlator choose_type(pixel_type type)
{
    correlator chosen = {nullptr, layout<Side>::THREADS, layout<Side>::SHARED_BYTES};
    with_working_type(
        type, [&](auto sample) { chosen.function = correlate_tile_pairs<Side, decltype(sample)>; });
    return chosen;
}

correlator choose_kernel(const score_tiling &tiling)
{
    return tiling.tile.size[AXIS_X] == F32_SMALL_SIDE
               ? choose_type<F32_SMALL_SIDE>(tiling.problem.frame.type)
               : choose_type<F32_LARGE_SIDE>(tiling.problem.frame.type);
}

} // namespace

error *f32_correlate_sides(f32_sides *sides)
{
    int shared_bytes = 0;
    error *error = shared_memory_limit(&shared_bytes);
    bool roomy = static_cast<size_t>(shared_bytes) >= layout<F32_LARGE_SIDE>::SHARED_BYTES;
    *sides = {F32_SMALL_SIDE, roomy ? F32_LARGE_SIDE : F32_SMALL_SIDE};
    return error;
}

error *f32_correlate_prepare(const score_tiling &tiling)
{
    correlator own = choose_kernel(tiling);
    return cuda_check(cudaFuncSetAttribute(own.function,
                                           cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           static_cast<int>(own.shared_bytes)),
                      "asking for shared memory");
}

void f32_correlate(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream)
{
    correlator own = choose_kernel(tiling);
    dim3 grid(size_divide_up(shape_volume(tiling.tiles), 2), batch.frame_count);
    own.function<<<grid, own.threads, own.shared_bytes, stream>>>(tiling, batch);
}
