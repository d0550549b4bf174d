// Double is slow on most GPUs, so a frame is first taken in float32, and again if that rounds it
// too much.
#include <cstdlib>
#include <cstring>

#include "common/backend.h"
#include "common/cufft_library.cuh"
#include "phase/phase_kernels.cuh"

namespace
{

struct phase_state {
    const phase_problem *problem;
    const kernel_site *site;
    complex_double *host_spectrum;
    uint8_t *host_trust;
    real_transforms doubles, floats;
    unsigned parts, blocks; // of a frame, for its statistics and for the rest
    block mask, template_spectrum, partial_stats, measured, roundings, trust, fields, spectra;
};

// Pure phase correlation raises the rounding so far that few frames would be trusted.
bool tries_floats(const phase_problem &problem)
{
    return problem.power < 1 && problem.score.frame.type != PIXEL_F64;
}

error *open_phase(void *opaque, const void *given, const kernel_site *site)
{
    constexpr size_t LARGEST_GROUP = 256, GROUP_BYTES = 16 * MEBIBYTE, MOST_PARTS = 64;
    auto *state = static_cast<phase_state *>(opaque);
    const phase_problem &problem = *(state->problem = static_cast<const phase_problem *>(given));
    state->site = site;
    shape field = phase_field_shape(&problem);
    error *error = transforms_open(&state->doubles, field, PIXEL_F64, site, LARGEST_GROUP,
                                   GROUP_BYTES / sizeof(double));
    if (!error && tries_floats(problem))
        error = transforms_open(&state->floats, field, PIXEL_F32, site, LARGEST_GROUP,
                                GROUP_BYTES / sizeof(float));
    if (!error)
        error = phase_template_spectrum(&problem, &state->host_spectrum);
    state->host_trust = static_cast<uint8_t *>(calloc(site->capacity, 1));
    if (error || !state->host_trust)
        return error ? error : error_out_of_memory();

    const frame_format &format = problem.score.frame;
    state->parts = size_min(stride_blocks(shape_volume(field), 64 * PHASE_THREADS), MOST_PARTS);
    state->blocks = stride_blocks(shape_volume(field), 8 * PHASE_THREADS);
    size_t streams = site->stream_count, frames = site->capacity;
    size_t group_bytes =
        size_max(state->doubles.group * sizeof(double), state->floats.group * sizeof(float));
    arena *arena = site->arena;
    arena_reserve_constant(arena, &state->mask, format.mask, shape_volume(format.shape));
    arena_reserve_constant(arena, &state->template_spectrum, state->host_spectrum,
                           phase_frequencies(problem) * sizeof(complex_double));
    arena_reserve(arena, &state->partial_stats, streams,
                  frames * state->parts * sizeof(phase_stats));
    arena_reserve(arena, &state->measured, streams, frames * sizeof(phase_frame));
    arena_reserve(arena, &state->roundings, streams,
                  frames * state->blocks * sizeof(phase_rounding));
    arena_reserve(arena, &state->trust, streams, frames);
    arena_reserve(arena, &state->fields, streams, group_bytes * shape_volume(field));
    arena_reserve(arena, &state->spectra, streams, 2 * group_bytes * phase_frequencies(problem));
    return preload(measure_parts<float>, measure_parts<double>, merge_parts, fill_fields<float>,
                   fill_fields<double>, weigh_floats, weigh_doubles, crop_maps<float>,
                   crop_maps<double>, judge_roundings);
}

// For the frames of the batch that are not trusted yet, and those that share their groups.
template <typename Real>
error *correlate(const phase_state &state, size_t stream_index, phase_group group, size_t count)
{
    constexpr bool IS_FLOAT = std::is_same_v<Real, float>;
    const real_transforms &transforms = IS_FLOAT ? state.floats : state.doubles;
    cudaStream_t stream = stream_of(state.site, stream_index);
    for (; group.first < count; group.first += group.count) {
        group.count = size_min(transforms.group, count - group.first);
        if (group.is_trusted && !memchr(state.host_trust + group.first, 0, group.count))
            continue;
        dim3 grid(state.blocks, group.count);
        fill_fields<Real>
            <<<dim3(state.blocks, transforms.group), PHASE_THREADS, 0, stream>>>(group);
        error *error = transform_forward(transforms, stream_index, group.fields, group.spectra);
        if (error)
            return error;
        if (IS_FLOAT)
            weigh_floats<<<grid, PHASE_THREADS, 0, stream>>>(
                group, static_cast<float>(group.problem.power));
        else
            weigh_doubles<<<grid, PHASE_THREADS, 0, stream>>>(group);
        error = transform_backward(transforms, stream_index, group.spectra, group.fields);
        if (error)
            return error;
        crop_maps<Real><<<grid, PHASE_THREADS, 0, stream>>>(group);
    }
    return check_launches("correlating phases");
}

error *run_phase(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const phase_state *>(opaque);
    const auto *call = static_cast<const phase_arguments *>(arguments);
    size_t count = call->frame_count;
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto *parts = buffer<phase_stats>(state.partial_stats, stream_index);
    auto *measured = buffer<phase_frame>(state.measured, stream_index);
    auto *trust = buffer<uint8_t>(state.trust, stream_index);
    phase_group group = {*state.problem,
                         call->frames,
                         0,
                         0,
                         buffer<complex_double>(state.template_spectrum),
                         block_at(&state.fields, stream_index),
                         block_at(&state.spectra, stream_index),
                         measured,
                         buffer<phase_rounding>(state.roundings, stream_index),
                         nullptr,
                         call->maps};
    frame_format &format = group.problem.score.frame;
    format.mask = buffer<const uint8_t>(state.mask);

    auto measure = format.type == PIXEL_F64 ? measure_parts<double> : measure_parts<float>;
    measure<<<dim3(state.parts, count), PHASE_THREADS, 0, stream>>>(format, call->frames, parts);
    merge_parts<<<stride_blocks(count, WARP_SIZE), WARP_SIZE, 0, stream>>>(parts, state.parts,
                                                                           count, measured);
    if (tries_floats(group.problem)) {
        error *error = correlate<float>(state, stream_index, group, count);
        if (error)
            return error;
        judge_roundings<<<count, WARP_SIZE, 0, stream>>>(
            group.roundings, state.blocks, static_cast<float>(phase_frequencies(group.problem)),
            trust);
        error =
            cuda_backend.fetch(queue_of(state.site, stream_index), state.host_trust, trust, count);
        if (error)
            return error;
        group.is_trusted = trust;
    }
    return correlate<double>(state, stream_index, group, count);
}

void close_phase(void *opaque)
{
    auto *state = static_cast<phase_state *>(opaque);
    transforms_close(&state->doubles);
    transforms_close(&state->floats);
    free(state->host_spectrum);
    free(state->host_trust);
}

} // namespace

const kernel phase_cuda = {sizeof(phase_state), open_phase, run_phase, close_phase};
