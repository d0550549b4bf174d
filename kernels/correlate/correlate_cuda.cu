// Picks a fused kernel, or takes windows that are too large for any through cuFFT.
#include "common/cufft_library.cuh"
#include "correlate/correlate_cuda.cuh"

namespace
{

constexpr int THREADS = 256, FITTING_THREADS = 64;
constexpr size_t LARGEST_GROUP = 4096;

// Of a stream. The most keep a GPU busy for long enough that the gap between launches is nothing.
constexpr size_t LEAST_FINDINGS = 256, MOST_FINDINGS = 1 << 18, SPARE_FINDINGS = 8;

struct correlate_state {
    const correlate_problem *problem;
    const kernel_site *site;
    fused_kernel fused;
    direct_kernel direct;
    direct_turns host_turns[AXIS_COUNT];
    block turns;
    real_transforms transforms;
    block fields[2], spectra[2], moments, findings;
    size_t at_once; // windows
};

// Windows past `count` are zeroed.
__global__ void __launch_bounds__(THREADS)
    gather_windows(const __grid_constant__ correlate_arguments own, size_t first_window,
                   size_t count, float *firsts, float *seconds, window_moments *all_moments)
{
    shape window = own.grid.window;
    size_t pixels = shape_volume(window);
    firsts += blockIdx.x * pixels;
    seconds += blockIdx.x * pixels;
    if (blockIdx.x >= count) {
        for (size_t i = threadIdx.x; i < pixels; i += THREADS)
            firsts[i] = seconds[i] = 0;
        return;
    }
    double counted = 0, sums[2] = {};
    window_place place = window_place_of(own, first_window + blockIdx.x);
    with_window(place, [&](auto *first, auto *second) {
        for (size_t i = threadIdx.x; i < pixels; i += THREADS) {
            float a = 0, b = 0;
            bool counts =
                load_both(first, second,
                          shape_index(place.images->region.shape, shape_point(window, i)), a, b);
            firsts[i] = counts ? a : NAN;
            seconds[i] = b;
            counted += counts;
            sums[0] += a;
            sums[1] += b;
        }
    });
    counted = group_sum<THREADS>(counted);
    window_moments moments = {static_cast<float>(counted),
                              {static_cast<float>(group_sum<THREADS>(sums[0]) / counted),
                               static_cast<float>(group_sum<THREADS>(sums[1]) / counted)},
                              {0, 0},
                              {0, 0}};
    for (size_t i = threadIdx.x; i < pixels; i += THREADS) {
        bool counts = !isnan(firsts[i]);
        float a = firsts[i] = counts ? firsts[i] - moments.means[0] : 0;
        float b = seconds[i] = counts ? seconds[i] - moments.means[1] : 0;
        moments.energies[0] += a * a;
        moments.energies[1] += b * b;
        moments.fourths[0] += (a * a) * (a * a);
        moments.fourths[1] += (b * b) * (b * b);
    }
    for (int image = 0; image < 2; image++) {
        moments.energies[image] = group_sum<THREADS>(moments.energies[image]);
        moments.fourths[image] = group_sum<THREADS>(moments.fourths[image]);
    }
    if (threadIdx.x == 0)
        all_moments[blockIdx.x] = moments;
}

__global__ void multiply(complex_float *__restrict__ firsts,
                         const complex_float *__restrict__ seconds, size_t count)
{
    for (size_t i = grid_thread(); i < count; i += grid_threads()) {
        complex_float a = firsts[i], b = seconds[i];
        firsts[i] = {a.re * b.re + a.im * b.im, a.re * b.im - a.im * b.re};
    }
}

// Whether no neighbour is higher, and none is the highest peak.
__device__ bool is_other_peak(shape window, int axis_count, const float *plane, size_t index,
                              size_t top)
{
    point at = shape_point(window, index);
    for (int i = 0; i < neighbour_steps(axis_count); i++) {
        point other = point_add(at, neighbour_step(axis_count, i));
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            int place = other.at[axis];
            other.at[axis] = place < 0                    ? window.size[axis] - 1
                             : place == window.size[axis] ? 0
                                                          : place;
        }
        if (shape_index(window, other) == top || plane[shape_index(window, other)] > plane[index])
            return false;
    }
    return true;
}

__global__ void __launch_bounds__(THREADS)
    search_planes(const __grid_constant__ correlate_arguments own, int axis_count, float *planes,
                  const window_moments *all_moments, finding *findings)
{
    shape window = own.grid.window;
    size_t pixels = shape_volume(window);
    float *plane = planes + blockIdx.x * pixels;
    unsigned long long key = 0;
    // The plane is not scaled, and its squares might exceed a float.
    window_moments moments = all_moments[blockIdx.x];
    float scale =
        rsqrtf(moments.energies[0]) * rsqrtf(moments.energies[1]) / static_cast<float>(pixels);
    float squares = 0;
    for (size_t i = threadIdx.x; i < pixels; i += THREADS) {
        float value = plane[i] *= scale;
        key = max(key, static_cast<unsigned long long>(rank_key(value, i)));
        squares += value * value;
    }
    size_t top = rank_key_index(group_max<THREADS>(key));
    // A peak below zero gives the largest ratio whatever its height.
    float runner_up = 0;
    for (size_t i = threadIdx.x; i < pixels; i += THREADS)
        if (plane[i] > runner_up && is_other_peak(window, axis_count, plane, i, top))
            runner_up = plane[i];
    runner_up = group_max<THREADS>(runner_up);
    const int *size = window.size;
    plane_view view = {plane, window, {size[AXIS_Y] * size[AXIS_X], size[AXIS_X], 1}};
    finding *found = findings + blockIdx.x;
    if (axis_count == 3)
        record_peak<THREADS, 3>(view, top, own.judges, squares, found);
    else
        record_peak<THREADS, 2>(view, top, own.judges, squares, found);
    if (threadIdx.x > 0)
        return;
    found->moments = moments;
    found->scale = 1;
    found->peak.runner_up = runner_up;
}

template <int Axes>
__global__ void __launch_bounds__(FITTING_THREADS)
    fit_peaks(const __grid_constant__ correlate_arguments own, size_t first_window, size_t count,
              const finding *__restrict__ findings)
{
    if (grid_thread() >= count)
        return;
    size_t index = window_place_of(own, first_window + grid_thread()).vector;
    if (has_converged(own.measured, index))
        return;
    finding found = findings[grid_thread()];
    uint32_t status = window_status(&found.moments, shape_volume(own.grid.window));
    own.vectors[index] = status ? vector_unmeasured(status)
                                : peak_vector(own.grid.window, Axes, &found.peak, found.scale,
                                              window_share(&found.moments));
}

__global__ void add_to_ensemble(const __grid_constant__ correlate_arguments own,
                                size_t first_window, const float *__restrict__ planes,
                                const window_moments *all_moments, void *sums)
{
    size_t pixels = shape_volume(own.grid.window);
    window_moments moments = all_moments[blockIdx.x];
    ensemble_node node =
        ensemble_node_of(own, window_place_of(own, first_window + blockIdx.x), moments, sums);
    for (size_t i = threadIdx.x; !window_status(&moments, pixels) && i < pixels; i += THREADS)
        node.add(i, planes[blockIdx.x * pixels + i] / static_cast<double>(pixels));
}

fused_kernel fused_kernel_of(const correlate_problem &problem, int shared_bytes)
{
    const int *size = problem.window.size;
    if (problem.is_ensemble || size[AXIS_Y] != size[AXIS_X] ||
        (problem.axis_count == 3 && size[AXIS_Z] != size[AXIS_X]))
        return {};
    return problem.axis_count == 3 ? fused_cube_kernel(size[AXIS_X], shared_bytes)
                                   : fused_square_kernel(size[AXIS_X]);
}

// Leaves the kernel no function if the GPU lacks the shared memory. The limit that it sets is the
// function's, which windows of several sizes may share.
template <typename Kernel> error *admit(Kernel *kernel)
{
    int most_bytes = 0;
    error *error = kernel->function ? grant_shared_memory(kernel->function, &most_bytes) : nullptr;
    if (kernel->shared_bytes > most_bytes)
        kernel->function = nullptr;
    return error;
}

error *open_transforms(correlate_state *state, const void *problem, const kernel_site *site)
{
    state->problem = static_cast<const correlate_problem *>(problem);
    state->site = site;
    int shared_bytes = 0;
    error *error = shared_memory_limit(&shared_bytes);
    state->fused = fused_kernel_of(*state->problem, shared_bytes);
    error = error_first(error, admit(&state->fused));
    if (error || state->fused.function)
        return error;
    state->direct = direct_kernel_of(*state->problem, state->host_turns);
    error = admit(&state->direct);
    if (error || state->direct.function) {
        arena_reserve_constant(site->arena, &state->turns, state->host_turns,
                               sizeof state->host_turns);
        return error;
    }
    shape window = state->problem->window;
    error = transforms_open(&state->transforms, window, PIXEL_F32, site, LARGEST_GROUP);
    if (error)
        return error;
    size_t group = state->transforms.group, streams = site->stream_count;
    for (int image = 0; image < 2; image++) {
        arena_reserve(site->arena, &state->fields[image], streams,
                      group * shape_volume(window) * sizeof(float));
        arena_reserve(site->arena, &state->spectra[image], streams,
                      group * shape_volume(shape_of_half_spectrum(window)) * sizeof(complex_float));
    }
    arena_reserve(site->arena, &state->moments, streams, group * sizeof(window_moments));
    return preload(gather_windows, multiply, search_planes, add_to_ensemble);
}

error *open_correlate(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<correlate_state *>(opaque);
    error *error = open_transforms(state, problem, site);
    state->at_once =
        state->transforms.group ? state->transforms.group
        : state->problem->is_ensemble
            ? INT32_MAX
            : size_clamp(site->spare_bytes / 4 / sizeof(finding), LEAST_FINDINGS, MOST_FINDINGS);
    if (error || state->problem->is_ensemble)
        return error;
    arena_reserve(site->arena, &state->findings, site->stream_count,
                  (state->at_once + SPARE_FINDINGS) * sizeof(finding));
    return preload(fit_peaks<2>, fit_peaks<3>);
}

error *run_group(const correlate_state &state, size_t stream_index, const correlate_arguments &own,
                 size_t first, size_t count)
{
    cudaStream_t stream = stream_of(state.site, stream_index);
    float *fields[] = {buffer<float>(state.fields[0], stream_index),
                       buffer<float>(state.fields[1], stream_index)};
    complex_float *spectra[] = {buffer<complex_float>(state.spectra[0], stream_index),
                                buffer<complex_float>(state.spectra[1], stream_index)};
    auto *moments = buffer<window_moments>(state.moments, stream_index);
    gather_windows<<<state.transforms.group, THREADS, 0, stream>>>(own, first, count, fields[0],
                                                                   fields[1], moments);
    error *error = nullptr;
    for (int image = 0; !error && image < 2; image++)
        error = transform_forward(state.transforms, stream_index, fields[image], spectra[image]);
    if (error)
        return error;
    size_t frequencies = count * shape_volume(shape_of_half_spectrum(own.grid.window));
    multiply<<<stride_blocks(frequencies, 2 * THREADS), THREADS, 0, stream>>>(
        spectra[0], spectra[1], frequencies);
    error = transform_backward(state.transforms, stream_index, spectra[0], fields[0]);
    if (error)
        return error;
    if (state.problem->is_ensemble)
        add_to_ensemble<<<count, THREADS, 0, stream>>>(own, first, fields[0], moments, own.sums);
    else
        search_planes<<<count, THREADS, 0, stream>>>(own, state.problem->axis_count, fields[0],
                                                     moments,
                                                     buffer<finding>(state.findings, stream_index));
    return nullptr;
}

error *run_correlate(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const correlate_state *>(opaque);
    const auto &own = *static_cast<const correlate_arguments *>(arguments);
    cudaStream_t stream = stream_of(state.site, stream_index);
    bool is_ensemble = state.problem->is_ensemble;
    auto *findings = buffer<finding>(state.findings, stream_index);
    auto fit = state.problem->axis_count == 3 ? fit_peaks<3> : fit_peaks<2>;
    size_t windows = own.pair_count * shape_volume(own.nodes.shape);
    error *error = nullptr;
    for (size_t first = 0; !error && first < windows; first += state.at_once) {
        size_t count = size_min(state.at_once, windows - first);
        if (auto fused = state.fused.function)
            fused<<<size_divide_up(count, state.fused.windows), state.fused.threads,
                    state.fused.shared_bytes, stream>>>(own, first, count, findings);
        else if (auto direct = state.direct.function)
            direct<<<count, state.direct.threads, state.direct.shared_bytes, stream>>>(
                own, first, buffer<direct_turns>(state.turns), is_ensemble,
                is_ensemble ? static_cast<void *>(own.sums) : findings);
        else
            error = run_group(state, stream_index, own, first, count);
        if (!error && !is_ensemble)
            fit<<<size_divide_up(count, FITTING_THREADS), FITTING_THREADS, 0, stream>>>(
                own, first, count, findings);
    }
    return error_first(error, check_launches("correlating windows"));
}

void close_correlate(void *opaque)
{
    transforms_close(&static_cast<correlate_state *>(opaque)->transforms);
}

} // namespace

const kernel correlate_cuda = {sizeof(correlate_state), open_correlate, run_correlate,
                               close_correlate};
