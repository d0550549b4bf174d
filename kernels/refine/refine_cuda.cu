// Every round is enqueued, since the host does not wait to learn which frames have settled. The
// blocks of those that have return at once.
#include "refine/refine_cuda.cuh"

namespace
{

struct refine_state {
    const registration_problem *problem;
    const kernel_site *site;
    refine_kernels kernels;
    block refinements, weighted, sums;
};

__global__ void start_frames(const __grid_constant__ refine_work work, const frame_shift *starts,
                             size_t count)
{
    size_t frame = grid_thread();
    if (frame >= count)
        return;
    refine_start(&work.problem, &work.call, starts, frame, &work.refinements[frame]);
    refine_publish(work.problem.axis_count, starts[frame], frame, &work.outputs);
}

// A warp for each sum.
__global__ void __launch_bounds__(SUM_COUNT *WARP_SIZE)
    advance_frames(const __grid_constant__ refine_work work, int round)
{
    size_t frame = blockIdx.x, strip_count = work.strip_count;
    refinement *own = &work.refinements[frame];
    if (own->is_over)
        return;
    __shared__ double sums[SUM_COUNT];
    const float *parts = work.sums + (frame * SUM_COUNT + threadIdx.x / WARP_SIZE) * strip_count;
    double sum = 0;
    for (size_t i = threadIdx.x % WARP_SIZE; i < strip_count; i += WARP_SIZE)
        sum += parts[i];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP_SIZE == 0)
        sums[threadIdx.x / WARP_SIZE] = sum;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    refine_advance(&work.problem, &work.call, sums, round, own);
    refine_publish(work.problem.axis_count, own->frame_shift, frame, &work.outputs);
}

error *open_refine(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<refine_state *>(opaque);
    state->problem = static_cast<const registration_problem *>(problem);
    state->site = site;
    shape image = state->problem->shape;
    state->kernels = state->problem->axis_count == 3 ? refine_volume_kernels(image)
                                                     : refine_image_kernels(image);
    size_t streams = site->stream_count, frames = site->capacity;
    arena_reserve(site->arena, &state->refinements, streams, frames * sizeof(refinement));
    arena_reserve(site->arena, &state->weighted, streams,
                  state->kernels.weigh ? frames * shape_volume(image) * sizeof(float) : 0);
    arena_reserve(site->arena, &state->sums, streams,
                  frames * state->kernels.strip_count * SUM_COUNT * sizeof(float));
    return error_first(preload(start_frames, state->kernels.sum, advance_frames),
                       state->kernels.weigh ? preload(state->kernels.weigh) : nullptr);
}

error *run_refine(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const refine_state *>(opaque);
    const auto *call = static_cast<const refine_arguments *>(arguments);
    refine_work work = {*state.problem,
                        call->registration,
                        buffer<refinement>(state.refinements, stream_index),
                        buffer<float>(state.weighted, stream_index),
                        buffer<float>(state.sums, stream_index),
                        state.kernels.strip_count,
                        call->outputs};
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto weigh = state.kernels.weigh, sum = state.kernels.sum;
    dim3 grid(size_divide_up(work.strip_count, STRIP_THREADS / WARP_SIZE), call->frame_count);
    start_frames<<<stride_blocks(call->frame_count, WARP_SIZE), WARP_SIZE, 0, stream>>>(
        work, call->starts, call->frame_count);
    for (int round = 0; round < REFINE_ROUNDS; round++) {
        if (weigh)
            weigh<<<grid, STRIP_THREADS, 0, stream>>>(work);
        sum<<<grid, STRIP_THREADS, 0, stream>>>(work);
        advance_frames<<<call->frame_count, SUM_COUNT * WARP_SIZE, 0, stream>>>(work, round);
    }
    return check_launches("refining shifts");
}

} // namespace

const kernel refine_cuda = {sizeof(refine_state), open_refine, run_refine, nullptr};
