// Every round is enqueued, since the host does not wait to learn which frames have settled. The
// blocks of those that have return at once.
#include "refine/refine_cuda.cuh"
#include "refine/scatter.h"

namespace
{

struct refine_state {
    const registration_problem *problem;
    const kernel_site *site;
    refine_kernels kernels;
    block refinements, weighted, sums, tiles, variances;
};

__global__ void start_frames(const __grid_constant__ refine_work work, const frame_shift *starts,
                             size_t count)
{
    size_t frame = grid_thread();
    if (frame >= count)
        return;
    refine_start(&work.problem, &work.call, starts, frame, &work.refinements[frame]);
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
}

// A block for each tile and frame.
template <int Axes>
__global__ void __launch_bounds__(COOPERATING_THREADS)
    scatter_tiles(const __grid_constant__ refine_work work, float *variances)
{
    __shared__ float scratch[SCATTER_ARRAYS * (Axes == 3 ? PADDED_VOLUME_TILE : PADDED_IMAGE_TILE)];
    const refinement *own = &work.refinements[blockIdx.y];
    if (!own->frame_shift.status)
        scatter_of_tile(Axes, &work.problem, &work.call, blockIdx.y, own,
                        &work.problem.tiles[blockIdx.x], scratch,
                        variances + (blockIdx.y * MAX_NOISE_TILES + blockIdx.x) * AXIS_COUNT);
}

__global__ void publish_frames(const __grid_constant__ refine_work work, const float *variances,
                               int tiles, size_t count,
                               const __grid_constant__ registration_outputs outputs)
{
    size_t frame = grid_thread();
    if (frame < count)
        scatter_publish(&work.problem, work.refinements[frame].frame_shift,
                        variances + frame * MAX_NOISE_TILES * AXIS_COUNT, tiles, frame, &outputs);
}

auto scatter_for(const registration_problem &problem)
{
    return problem.axis_count == 3 ? scatter_tiles<3> : scatter_tiles<2>;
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
    arena_reserve_constant(site->arena, &state->tiles, state->problem->tiles,
                           state->problem->tile_count * sizeof(noise_tile));
    arena_reserve(site->arena, &state->variances, streams,
                  frames * MAX_NOISE_TILES * AXIS_COUNT * sizeof(float));
    return error_first(preload(start_frames, state->kernels.sum, advance_frames,
                               scatter_for(*state->problem), publish_frames),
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
                        state.kernels.strip_count};
    work.problem.tiles = buffer<const noise_tile>(state.tiles);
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
    int tiles = call->skips_uncertainty ? 0 : work.problem.tile_count;
    auto *variances = buffer<float>(state.variances, stream_index);
    if (tiles)
        scatter_for(
            work.problem)<<<dim3(tiles, call->frame_count), COOPERATING_THREADS, 0, stream>>>(
            work, variances);
    publish_frames<<<stride_blocks(call->frame_count, WARP_SIZE), WARP_SIZE, 0, stream>>>(
        work, variances, tiles, call->frame_count, call->outputs);
    return check_launches("refining shifts");
}

} // namespace

const kernel refine_cuda = {sizeof(refine_state), open_refine, run_refine, nullptr};
