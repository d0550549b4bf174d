// Each block takes whole tiles, one after another, through scratch of its own in device memory.
#include <cstdlib>
#include <cub/block/block_reduce.cuh>
#include <utility>

#include "common/block_fft.cuh"
#include "score/f64_math.h"
#include "score/score_cuda.cuh"

namespace
{

constexpr int THREADS = 512;

// The field, and two arrays of sums.
constexpr size_t SCRATCH_DOUBLES_PER_PIXEL = 2 + 2 * SUM_FIELDS;

struct tile_stats {
    value_range range;
    double energy;
};

struct merge_stats {
    __device__ tile_stats operator()(const tile_stats &a, const tile_stats &b) const
    {
        return {{fmin(a.range.low, b.range.low), fmax(a.range.high, b.range.high)},
                a.energy + b.energy};
    }
};

__device__ tile_stats block_stats(const tile_stats &own)
{
    using reducer = cub::BlockReduce<tile_stats, THREADS>;
    __shared__ reducer::TempStorage storage;
    __shared__ tile_stats total;
    tile_stats result = reducer(storage).Reduce(own, merge_stats{});
    if (threadIdx.x == 0)
        total = result;
    __syncthreads();
    result = total;
    __syncthreads();
    return result;
}

struct tile_work {
    const score_tiling &tiling;
    const void *frames;
    size_t frame;
    tile_place place;
    int size;
};

// Pixels that no score needs are NaN, like the missing ones.
__device__ f64_tile load_pixels(const tile_work &work, double *pixels)
{
    tile_stats stats = {{INFINITY, -INFINITY}, 0};
    bool fractional = false;
    for (int i = static_cast<int>(threadIdx.x); i < work.size; i += THREADS) {
        point offset = shape_point(work.tiling.tile, i);
        double pixel = shape_contains(work.place.pixels, offset)
                           ? frame_pixel(&work.tiling.problem.frame, work.frames, work.frame,
                                         point_add(work.place.in_frame, offset))
                           : NAN;
        pixels[i] = pixel;
        range_include(&stats.range, pixel);
        fractional |= fabs(pixel - rint(pixel)) > 0;
    }
    bool integral = !__syncthreads_or(fractional);
    return f64_tile_make(block_stats(stats).range, integral);
}

// Sets the tile's error, and returns whether it has missing pixels.
__device__ bool fill_inputs(const tile_work &work, const double *pixels, f64_tile *tile,
                            complex_double *field, double *fields)
{
    tile_stats stats = {{0, 0}, 0};
    bool has_gaps = false;
    for (int i = static_cast<int>(threadIdx.x); i < work.size; i += THREADS) {
        bool needed = shape_contains(work.place.pixels, shape_point(work.tiling.tile, i));
        complex_double input = f64_input(tile, pixels[i], needed, fields + SUM_FIELDS * i);
        field[i] = input;
        stats.energy += input.re * input.re + input.im;
        has_gaps |= input.im > 0;
    }
    tile->error = F64_ERROR * sqrt(block_stats(stats).energy);
    return __syncthreads_or(has_gaps);
}

__device__ void slide(const slide_pass &pass, const double *__restrict__ input,
                      double *__restrict__ output)
{
    shape items = {{static_cast<int>(pass.outer), int_divide_up(pass.outputs, pass.window),
                    static_cast<int>(pass.inner)}};
    for (size_t i = threadIdx.x; i < shape_volume(items); i += THREADS) {
        point item = shape_point(items, i);
        size_t sheet = item.at[0] * pass.inner;
        slide_block(input + sheet * pass.inputs + item.at[2],
                    output + sheet * pass.outputs + item.at[2], pass.inner,
                    item.at[1] * pass.window, pass.window, pass.outputs, 1);
    }
    __syncthreads();
}

// `product` may be `field`.
__device__ void correlate(const tile_work &work, const complex_double *field,
                          const complex_double *spectrum, twiddle_table twiddles,
                          complex_double *product)
{
    for (int i = static_cast<int>(threadIdx.x); i < work.size; i += THREADS)
        product[i] = complex_multiply(field[i], spectrum[i]);
    __syncthreads();
    block_fft<true>(product, work.tiling.tile, twiddles);
}

__device__ void score_tile(const tile_work &work, twiddle_table twiddles, double *scratch,
                           float *map)
{
    const score_tiling &tiling = work.tiling;
    auto *field = reinterpret_cast<complex_double *>(scratch);
    double *sums = scratch + 2 * static_cast<size_t>(work.size);
    double *spare = sums + SUM_FIELDS * static_cast<size_t>(work.size);

    f64_tile tile = load_pixels(work, spare);
    bool has_gaps = fill_inputs(work, spare, &tile, field, sums);
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        slide_pass pass = slide_pass_along(&tiling, axis);
        if (pass.window == 1)
            continue;
        slide(pass, sums, spare);
        double *stale = sums;
        sums = spare;
        spare = stale;
    }

    auto *gap_squares = reinterpret_cast<complex_double *>(spare);
    block_fft<false>(field, tiling.tile, twiddles);
    if (has_gaps && tiling.problem.method == SCORE_ZNCC)
        correlate(work, field, tiling.square_spectrum, twiddles, gap_squares);
    correlate(work, field, tiling.spectrum, twiddles, field);

    for (size_t i = threadIdx.x; i < shape_volume(work.place.scores); i += THREADS) {
        point offset = shape_point(work.place.scores, i);
        size_t at = shape_index(tiling.tile, offset);
        float score = NAN;
        if (!f64_score(&tiling, &tile, sums + SUM_FIELDS * shape_index(tiling.step, offset),
                       field[at], &gap_squares[at].im, &score))
            score = direct_score(&tiling.problem, work.frames, work.frame,
                                 point_add(work.place.in_frame, offset));
        map[shape_index(tiling.map, point_add(work.place.in_map, offset))] = score;
    }
    __syncthreads();
}

__global__ void __launch_bounds__(THREADS)
    score_tiles_f64(const __grid_constant__ score_tiling tiling, score_batch batch,
                    twiddle_table twiddles, double *scratch)
{
    auto per_frame = static_cast<unsigned>(shape_volume(tiling.tiles));
    unsigned count = batch.f64_list ? *batch.f64_count : batch.frame_count * per_frame;
    size_t size = shape_volume(tiling.tile);
    for (unsigned entry = blockIdx.x; entry < count; entry += gridDim.x) {
        unsigned index = batch.f64_list ? batch.f64_list[entry] : entry;
        if (batch.redo && !batch.redo[index])
            continue;
        tile_work work = {tiling, batch.frames, index / per_frame,
                          tile_place_of(&tiling, index % per_frame), static_cast<int>(size)};
        score_tile(work, twiddles, scratch + blockIdx.x * size * SCRATCH_DOUBLES_PER_PIXEL,
                   batch.maps + work.frame * shape_volume(tiling.map));
    }
}

void reorder(complex_double *spectrum, shape tile)
{
    for (size_t i = 0; i < shape_volume(tile); i++) {
        size_t position = block_fft_position(tile, i);
        if (position < i)
            std::swap(spectrum[i], spectrum[position]);
    }
}

error *make_twiddles(f64_cuda *f64, shape tile, arena *arena)
{
    int count = int_max(tile.size[AXIS_Z], int_max(tile.size[AXIS_Y], tile.size[AXIS_X])) / 2;
    f64->twiddle_count = count;
    f64->host_twiddles = static_cast<complex_double *>(calloc(count, sizeof(complex_double)));
    if (!f64->host_twiddles)
        return error_out_of_memory();
    for (int i = 0; i < count; i++)
        f64->host_twiddles[i] = complex_make(cos(M_PI * i / count), -sin(M_PI * i / count));
    arena_reserve_constant(arena, &f64->twiddles, f64->host_twiddles,
                           count * sizeof(complex_double));
    return nullptr;
}

} // namespace

error *f64_cuda_open(f64_cuda *f64, score_tiling *tiling, const kernel_site *site)
{
    reorder(tiling->spectrum, tiling->tile);
    reorder(tiling->square_spectrum, tiling->tile);
    int multiprocessors = 0;
    error *error = device_attribute(cudaDevAttrMultiProcessorCount, &multiprocessors);
    if (error)
        return error;

    size_t block_bytes = shape_volume(tiling->tile) * SCRATCH_DOUBLES_PER_PIXEL * sizeof(double);
    size_t useful = size_min(multiprocessors, site->capacity * shape_volume(tiling->tiles));
    f64->block_count = size_clamp(site->spare_bytes / size_max(block_bytes, 1), 1, useful);
    arena_reserve(site->arena, &f64->scratch, site->stream_count, f64->block_count * block_bytes);
    error = make_twiddles(f64, tiling->tile, site->arena);
    return error ? error : preload(score_tiles_f64);
}

void f64_cuda_close(f64_cuda *f64)
{
    free(f64->host_twiddles);
}

void f64_cuda_score(const f64_cuda &f64, const score_tiling &tiling, const score_batch &batch,
                    size_t stream_index, cudaStream_t stream)
{
    twiddle_table twiddles = {buffer<complex_double>(f64.twiddles), f64.twiddle_count};
    score_tiles_f64<<<f64.block_count, THREADS, 0, stream>>>(
        tiling, batch, twiddles, buffer<double>(f64.scratch, stream_index));
}
