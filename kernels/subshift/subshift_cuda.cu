#include "common/cufft_library.cuh"
#include "subshift/subshift.h"

namespace
{

constexpr int THREADS = 256;

struct subshift_state {
    const subshift_problem *problem;
    const kernel_site *site;
    real_transforms transforms;
    block mask, fields, spectra;
};

// Fields past `count` are zeroed.
__global__ void fill_fields(const __grid_constant__ subshift_problem problem, const void *frames,
                            size_t first, size_t count, double *fields)
{
    shape image = problem.frame.shape;
    for (size_t i = grid_thread(); i < shape_volume(image); i += grid_threads())
        fields[blockIdx.y * shape_volume(image) + i] =
            blockIdx.y < count
                ? subshift_source(&problem, frames, first + blockIdx.y, shape_point(image, i))
                : 0;
}

__global__ void turn_spectra(shape image, const frame_shift *frame_shifts, complex_double *spectra)
{
    shape half = shape_of_half_spectrum(image);
    spectra += blockIdx.y * shape_volume(half);
    for (size_t i = grid_thread(); i < shape_volume(half); i += grid_threads()) {
        point frequency = shape_point(half, i);
        complex_double value = spectra[i];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            value = complex_multiply(value, subshift_turn(frame_shifts[blockIdx.y], axis,
                                                          frequency.at[axis], image.size[axis]));
        spectra[i] = value;
    }
}

__global__ void store_frames(const __grid_constant__ subshift_problem problem, const void *frames,
                             size_t first, const double *fields, double *shifted)
{
    shape image = problem.frame.shape;
    size_t frame = first + blockIdx.y;
    for (size_t i = grid_thread(); i < shape_volume(image); i += grid_threads())
        shifted[frame * shape_volume(image) + i] =
            isnan(frame_pixel(&problem.frame, frames, frame, shape_point(image, i)))
                ? NAN
                : fields[blockIdx.y * shape_volume(image) + i] + problem.level;
}

error *open_subshift(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<subshift_state *>(opaque);
    state->problem = static_cast<const subshift_problem *>(problem);
    state->site = site;
    shape image = state->problem->frame.shape;
    error *error = transforms_open(&state->transforms, image, PIXEL_F64, site);
    if (error)
        return error;
    size_t group = state->transforms.group;
    arena_reserve_constant(site->arena, &state->mask, state->problem->frame.mask,
                           shape_volume(image));
    arena_reserve(site->arena, &state->fields, site->stream_count,
                  group * shape_volume(image) * sizeof(double));
    arena_reserve(site->arena, &state->spectra, site->stream_count,
                  group * shape_volume(shape_of_half_spectrum(image)) * sizeof(complex_double));
    return preload(fill_fields, turn_spectra, store_frames);
}

error *run_group(const subshift_state &state, size_t stream_index, const subshift_arguments *call,
                 size_t first, size_t count)
{
    subshift_problem problem = *state.problem;
    problem.frame.mask = buffer<const uint8_t>(state.mask);
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto *fields = buffer<double>(state.fields, stream_index);
    auto *spectra = buffer<complex_double>(state.spectra, stream_index);
    unsigned blocks = stride_blocks(shape_volume(problem.frame.shape), 4 * THREADS);
    fill_fields<<<dim3(blocks, state.transforms.group), THREADS, 0, stream>>>(problem, call->frames,
                                                                              first, count, fields);
    error *error = transform_forward(state.transforms, stream_index, fields, spectra);
    if (error)
        return error;
    turn_spectra<<<dim3(blocks, count), THREADS, 0, stream>>>(problem.frame.shape,
                                                              call->frame_shifts + first, spectra);
    error = transform_backward(state.transforms, stream_index, spectra, fields);
    if (error)
        return error;
    store_frames<<<dim3(blocks, count), THREADS, 0, stream>>>(problem, call->frames, first, fields,
                                                              call->shifted);
    return check_launches("shifting by fractions of a pixel");
}

error *run_subshift(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const subshift_state *>(opaque);
    const auto *call = static_cast<const subshift_arguments *>(arguments);
    size_t group = state.transforms.group;
    error *error = nullptr;
    for (size_t first = 0; !error && first < call->frame_count; first += group)
        error =
            run_group(state, stream_index, call, first, size_min(group, call->frame_count - first));
    return error;
}

void close_subshift(void *opaque)
{
    transforms_close(&static_cast<subshift_state *>(opaque)->transforms);
}

} // namespace

const kernel subshift_cuda = {sizeof(subshift_state), open_subshift, run_subshift, close_subshift};
