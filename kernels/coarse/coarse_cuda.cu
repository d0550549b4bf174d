#include "coarse/coarse.h"
#include "common/cufft_library.cuh"
#include "common/pixel_column.cuh"
#include "common/strips.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr int ROWS = 8;
using cover = strips<ROWS>;

struct coarse_state {
    const registration_problem *problem;
    const kernel_site *site;
    coarse_tables tables;
    real_transforms transforms;
    block tapers, weights, fields, spectra, reference_spectra, shared_spectrum, peaks;
};

// The bins of a strip's column from `top`, which must lie among them. Rows past the last repeat it.
__device__ __forceinline__ void add_bins(const coarse_layout &layout, const float *image,
                                         float mean, point top, float (&sums)[ROWS])
{
    const int *bin = layout.bin.size;
    int width = layout.frame.size[AXIS_X], last = layout.binned.size[AXIS_Y] - 1 - top.at[AXIS_Y];
#pragma unroll 1
    for (int line = 0; line < bin[AXIS_Z] * bin[AXIS_Y]; line++) {
        point start = point_make(top.at[AXIS_Z] * bin[AXIS_Z] + (line >> (bin[AXIS_Y] - 1)),
                                 top.at[AXIS_Y] * bin[AXIS_Y] + (line & (bin[AXIS_Y] - 1)),
                                 top.at[AXIS_X] * bin[AXIS_X]);
        pixel_column column(image + shape_index(layout.frame, start), bin[AXIS_Y] * width);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const float *pixels = &column[min(i, last)];
            sums[i] += coarse_deviation(pixels[0], mean);
            if (bin[AXIS_X] > 1)
                sums[i] += coarse_deviation(pixels[1], mean);
        }
    }
}

// Fields past `count` are zeroed.
__global__ void __launch_bounds__(STRIP_THREADS)
    fill_fields(const __grid_constant__ coarse_layout layout, const float *__restrict__ tapers,
                const float *__restrict__ images, const clean_level *levels, size_t count,
                float *__restrict__ fields)
{
    shape field = layout.field;
    point at = cover::top(field);
    if (!shape_contains(field, at))
        return;
    float sums[ROWS] = {};
    if (blockIdx.y < count && shape_contains(layout.binned, at))
        add_bins(layout, images + blockIdx.y * shape_volume(layout.frame), levels[blockIdx.y].mean,
                 at, sums);
    float taper = tapers[at.at[AXIS_Z]] * tapers[coarse_taper_start(field, AXIS_X) + at.at[AXIS_X]];
    tapers += coarse_taper_start(field, AXIS_Y) + at.at[AXIS_Y];
    pixel_column column(fields + blockIdx.y * shape_volume(field) + shape_index(field, at),
                        field.size[AXIS_X]);
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (i < field.size[AXIS_Y] - at.at[AXIS_Y])
            column[i] = taper * tapers[i] * sums[i];
}

__global__ void multiply(complex_float *__restrict__ spectra,
                         const complex_float *__restrict__ references, size_t reference_step,
                         const float *__restrict__ weights, size_t count, coarse_peaks *peaks)
{
    spectra += blockIdx.y * count;
    references += blockIdx.y * reference_step * count;
    for (size_t i = grid_thread(); i < count; i += grid_threads())
        spectra[i] = coarse_product(spectra[i], references[i], weights[i]);
    if (grid_thread() == 0)
        peaks[blockIdx.y] = {0, 0};
}

__device__ void offer_peak(unsigned long long key, unsigned long long *best)
{
    key =
        warp_reduce(key, [](unsigned long long a, unsigned long long b) { return a > b ? a : b; });
    if (threadIdx.x % WARP_SIZE == 0)
        atomicMax(best, key);
}

constexpr int SEARCH_ROWS = 32;

__global__ void __launch_bounds__(STRIP_THREADS)
    find_peaks(const __grid_constant__ coarse_layout layout,
               const __grid_constant__ registration own, const float *__restrict__ maps,
               coarse_peaks *peaks)
{
    shape field = layout.field;
    point at = strips<SEARCH_ROWS>::top(field);
    int rows = shape_contains(field, at) ? field.size[AXIS_Y] - at.at[AXIS_Y] : 0;
    bool is_in_reach = coarse_is_in_reach(&layout, own.reach, AXIS_Z, at.at[AXIS_Z]) &&
                       coarse_is_in_reach(&layout, own.reach, AXIS_X, at.at[AXIS_X]);
    int most = is_in_reach ? coarse_most_lag(&layout, own.reach, AXIS_Y) : -1;
    maps += blockIdx.y * shape_volume(field);
    coarse_peaks best = {0, 0};
#pragma unroll 8
    for (int i = 0; i < min(rows, SEARCH_ROWS); i++) {
        size_t index = shape_index(field, at) + i * static_cast<size_t>(field.size[AXIS_X]);
        unsigned long long key = rank_key(maps[index], index);
        best.anywhere = max(best.anywhere, key);
        if (abs(circular_lag(at.at[AXIS_Y] + i, field.size[AXIS_Y])) <= most)
            best.in_reach = max(best.in_reach, key);
    }
    offer_peak(best.anywhere, &peaks[blockIdx.y].anywhere);
    offer_peak(best.in_reach, &peaks[blockIdx.y].in_reach);
}

__global__ void place_frames(const __grid_constant__ coarse_layout layout, const float *maps,
                             const coarse_peaks *peaks, const clean_level *levels,
                             frame_shift *frame_shifts)
{
    size_t frame = blockIdx.x;
    const float *map = maps + frame * shape_volume(layout.field);
    double squares = group_sum<THREADS>(coarse_squares(&layout, map, threadIdx.x, THREADS));
    if (threadIdx.x == 0)
        frame_shifts[frame] =
            coarse_place(&layout, map, peaks[frame], squares, levels[frame].is_blank);
}

size_t frequency_count(const coarse_state &state)
{
    return shape_volume(shape_of_half_spectrum(state.tables.layout.field));
}

error *open_coarse(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<coarse_state *>(opaque);
    state->problem = static_cast<const registration_problem *>(problem);
    state->site = site;
    error *error = coarse_tables_make(state->problem, &state->tables);
    shape field = state->tables.layout.field;
    if (!error)
        error = transforms_open(&state->transforms, field, PIXEL_F32, site);
    if (error)
        return error;
    size_t group = state->transforms.group, streams = site->stream_count;
    size_t spectrum_bytes = frequency_count(*state) * sizeof(complex_float);
    arena_reserve_constant(site->arena, &state->tapers, state->tables.tapers,
                           coarse_taper_start(field, AXIS_COUNT) * sizeof(float));
    arena_reserve_constant(site->arena, &state->weights, state->tables.weights,
                           frequency_count(*state) * sizeof(float));
    arena_reserve(site->arena, &state->fields, streams,
                  group * shape_volume(field) * sizeof(float));
    arena_reserve(site->arena, &state->spectra, streams, group * spectrum_bytes);
    arena_reserve(site->arena, &state->reference_spectra, streams, group * spectrum_bytes);
    arena_reserve(site->arena, &state->shared_spectrum, streams, spectrum_bytes);
    arena_reserve(site->arena, &state->peaks, streams, group * sizeof(coarse_peaks));
    return preload(fill_fields, multiply, find_peaks, place_frames);
}

error *transform(const coarse_state &state, size_t stream_index, const float *images,
                 const clean_level *levels, size_t first, size_t count, const block &spectra)
{
    const coarse_layout &layout = state.tables.layout;
    auto *fields = buffer<float>(state.fields, stream_index);
    fill_fields<<<cover::grid(layout.field, state.transforms.group), STRIP_THREADS, 0,
                  stream_of(state.site, stream_index)>>>(
        layout, buffer<float>(state.tapers), images + first * shape_volume(layout.frame),
        levels + first, count, fields);
    return transform_forward(state.transforms, stream_index, fields,
                             block_at(&spectra, stream_index));
}

error *run_group(const coarse_state &state, size_t stream_index, const coarse_arguments *call,
                 size_t first, size_t count)
{
    const registration &own = call->registration;
    const coarse_layout &layout = state.tables.layout;
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto *spectra = buffer<complex_float>(state.spectra, stream_index);
    auto *maps = buffer<float>(state.fields, stream_index);
    auto *peaks = buffer<coarse_peaks>(state.peaks, stream_index);
    const block &references = own.reference_step ? state.reference_spectra : state.shared_spectrum;
    error *error =
        transform(state, stream_index, own.frames, own.levels, first, count, state.spectra);
    if (!error && own.reference_step)
        error = transform(state, stream_index, own.references, own.reference_levels, first, count,
                          references);
    if (error)
        return error;
    size_t frequencies = frequency_count(state);
    multiply<<<dim3(stride_blocks(frequencies, 2 * THREADS), count), THREADS, 0, stream>>>(
        spectra, buffer<complex_float>(references, stream_index), own.reference_step,
        buffer<float>(state.weights), frequencies, peaks);
    error = transform_backward(state.transforms, stream_index, spectra, maps);
    if (error)
        return error;
    find_peaks<<<strips<SEARCH_ROWS>::grid(layout.field, count), STRIP_THREADS, 0, stream>>>(
        layout, own, maps, peaks);
    place_frames<<<count, THREADS, 0, stream>>>(layout, maps, peaks, own.levels + first,
                                                call->frame_shifts + first);
    return check_launches("locating frames");
}

error *share_reference(const coarse_state &state, size_t stream_index, const registration &own)
{
    error *error =
        transform(state, stream_index, own.references, own.reference_levels, 0, 1, state.spectra);
    if (error)
        return error;
    return cuda_check(cudaMemcpyAsync(block_at(&state.shared_spectrum, stream_index),
                                      block_at(&state.spectra, stream_index),
                                      frequency_count(state) * sizeof(complex_float),
                                      cudaMemcpyDeviceToDevice,
                                      stream_of(state.site, stream_index)),
                      "keeping the reference's spectrum");
}

error *run_coarse(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const coarse_state *>(opaque);
    const auto *call = static_cast<const coarse_arguments *>(arguments);
    const registration &own = call->registration;
    bool is_new = !own.reference_step && !call->keeps_reference;
    error *error = is_new ? share_reference(state, stream_index, own) : nullptr;
    size_t group = state.transforms.group;
    for (size_t first = 0; !error && first < call->frame_count; first += group)
        error =
            run_group(state, stream_index, call, first, size_min(group, call->frame_count - first));
    return error;
}

void close_coarse(void *opaque)
{
    auto *state = static_cast<coarse_state *>(opaque);
    transforms_close(&state->transforms);
    coarse_tables_release(&state->tables);
}

} // namespace

const kernel coarse_cuda = {sizeof(coarse_state), open_coarse, run_coarse, close_coarse};
