#include <cstdlib>
#include <cub/block/block_reduce.cuh>

#include "common/cufft_library.cuh"
#include "phase/phase.h"

namespace
{

constexpr int THREADS = 256;
constexpr int STATS_PARTS = 16;

struct phase_state {
    const phase_problem *problem;
    const kernel_site *site;
    complex_double *host_spectrum;
    real_transforms transforms;
    block mask, template_spectrum, partial_stats, fields, spectra;
};

struct merge_stats {
    __device__ phase_stats operator()(const phase_stats &a, const phase_stats &b) const
    {
        return phase_stats_merge(a, b);
    }
};

__global__ void __launch_bounds__(THREADS)
    find_frame_stats(const __grid_constant__ frame_format format, const void *frames, size_t first,
                     phase_stats *parts)
{
    phase_stats own = phase_stats_of(NAN);
    for (size_t i = grid_thread(); i < shape_volume(format.shape); i += grid_threads()) {
        double pixel =
            frame_pixel(&format, frames, first + blockIdx.y, shape_point(format.shape, i));
        own = phase_stats_merge(own, phase_stats_of(pixel));
    }
    using reducer = cub::BlockReduce<phase_stats, THREADS>;
    __shared__ reducer::TempStorage storage;
    own = reducer(storage).Reduce(own, merge_stats{});
    if (threadIdx.x == 0)
        parts[blockIdx.y * STATS_PARTS + blockIdx.x] = own;
}

__device__ phase_stats whole_stats(const phase_stats *parts)
{
    __shared__ phase_stats whole;
    if (threadIdx.x == 0) {
        phase_stats merged = phase_stats_of(NAN);
        for (int part = 0; part < STATS_PARTS; part++)
            merged = phase_stats_merge(merged, parts[blockIdx.y * STATS_PARTS + part]);
        whole = merged;
    }
    __syncthreads();
    return whole;
}

// Fields past `count`, in a short last group, are zeroed.
__global__ void fill_fields(const __grid_constant__ phase_problem problem, const void *frames,
                            size_t first, size_t count, const phase_stats *parts, double *fields)
{
    shape field = phase_field_shape(&problem);
    double mean = blockIdx.y < count ? phase_stats_mean(whole_stats(parts)) : 0;
    for (size_t i = grid_thread(); i < shape_volume(field); i += grid_threads()) {
        point at = point_subtract(shape_point(field, i), problem.score.padding);
        double pixel = blockIdx.y < count
                           ? frame_pixel(&problem.score.frame, frames, first + blockIdx.y, at)
                           : 0;
        fields[blockIdx.y * shape_volume(field) + i] = isnan(pixel) ? 0 : pixel - mean;
    }
}

__global__ void weigh_spectra(const __grid_constant__ phase_problem problem,
                              const phase_stats *parts, const complex_double *template_spectrum,
                              complex_double *spectra)
{
    size_t frequencies = shape_volume(shape_of_half_spectrum(phase_field_shape(&problem)));
    phase_stats stats = whole_stats(parts);
    complex_double *spectrum = spectra + blockIdx.y * frequencies;
    for (size_t i = grid_thread(); i < frequencies; i += grid_threads())
        spectrum[i] = stats.count > 0
                          ? phase_product(&problem, stats, i, spectrum[i], template_spectrum[i])
                          : complex_make(0, 0);
}

__global__ void crop_maps(const __grid_constant__ phase_problem problem, const phase_stats *parts,
                          const double *fields, float *maps)
{
    shape field = phase_field_shape(&problem);
    shape map = score_map_shape(&problem.score);
    bool measured = whole_stats(parts).count > 0;
    const double *values = fields + blockIdx.y * shape_volume(field);
    for (size_t i = grid_thread(); i < shape_volume(map); i += grid_threads())
        maps[blockIdx.y * shape_volume(map) + i] =
            measured ? static_cast<float>(values[shape_index(field, shape_point(map, i))]) : NAN;
}

error *open_phase(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<phase_state *>(opaque);
    state->problem = static_cast<const phase_problem *>(problem);
    state->site = site;
    shape field = phase_field_shape(state->problem);
    error *error = transforms_open(&state->transforms, field, PIXEL_F64, site);
    if (!error)
        error = phase_template_spectrum(state->problem, &state->host_spectrum);
    if (error)
        return error;

    const frame_format &format = state->problem->score.frame;
    size_t spectrum_bytes = shape_volume(shape_of_half_spectrum(field)) * sizeof(complex_double);
    size_t streams = site->stream_count;
    arena_reserve_constant(site->arena, &state->mask, format.mask, shape_volume(format.shape));
    arena_reserve_constant(site->arena, &state->template_spectrum, state->host_spectrum,
                           spectrum_bytes);
    arena_reserve(site->arena, &state->partial_stats, streams,
                  state->transforms.group * STATS_PARTS * sizeof(phase_stats));
    arena_reserve(site->arena, &state->fields, streams,
                  state->transforms.group * shape_volume(field) * sizeof(double));
    arena_reserve(site->arena, &state->spectra, streams, state->transforms.group * spectrum_bytes);
    return preload(find_frame_stats, fill_fields, weigh_spectra, crop_maps);
}

error *run_group(const phase_state &state, size_t stream_index, const phase_arguments *call,
                 size_t first, size_t count)
{
    phase_problem problem = *state.problem;
    problem.score.frame.mask = buffer<const uint8_t>(state.mask);
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto *parts = buffer<phase_stats>(state.partial_stats, stream_index);
    auto *fields = buffer<double>(state.fields, stream_index);
    auto *spectra = buffer<complex_double>(state.spectra, stream_index);
    float *maps = call->maps + first * shape_volume(score_map_shape(&problem.score));
    unsigned blocks = stride_blocks(shape_volume(phase_field_shape(&problem)), 8 * THREADS);

    find_frame_stats<<<dim3(STATS_PARTS, count), THREADS, 0, stream>>>(problem.score.frame,
                                                                       call->frames, first, parts);
    fill_fields<<<dim3(blocks, state.transforms.group), THREADS, 0, stream>>>(
        problem, call->frames, first, count, parts, fields);
    error *error = transform_forward(state.transforms, stream_index, fields, spectra);
    if (error)
        return error;
    weigh_spectra<<<dim3(blocks, count), THREADS, 0, stream>>>(
        problem, parts, buffer<complex_double>(state.template_spectrum), spectra);
    error = transform_backward(state.transforms, stream_index, spectra, fields);
    if (error)
        return error;
    crop_maps<<<dim3(blocks, count), THREADS, 0, stream>>>(problem, parts, fields, maps);
    return check_launches("correlating phases");
}

error *run_phase(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const phase_state *>(opaque);
    const auto *call = static_cast<const phase_arguments *>(arguments);
    error *error = nullptr;
    for (size_t first = 0; !error && first < call->frame_count; first += state.transforms.group)
        error = run_group(state, stream_index, call, first,
                          size_min(state.transforms.group, call->frame_count - first));
    return error;
}

void close_phase(void *opaque)
{
    auto *state = static_cast<phase_state *>(opaque);
    transforms_close(&state->transforms);
    free(state->host_spectrum);
}

} // namespace

const kernel phase_cuda = {sizeof(phase_state), open_phase, run_phase, close_phase};
