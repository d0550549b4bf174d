#include "common/launch.cuh"
#include "condition/condition.h"

namespace
{

constexpr int THREADS = 256;
constexpr int PIXELS_PER_THREAD = 4;

struct condition_state {
    const condition_problem *problem;
    const kernel_site *site;
    block dark, gain, channel_masks;
};

__global__ void condition_frames(condition_problem problem, condition_arguments call)
{
    size_t size = shape_volume(call.pixels.shape), first = blockIdx.y * size;
    const uint8_t *mask =
        condition_channel_mask(&problem, condition_frame_number(&call, blockIdx.y));
    for (size_t pixel = grid_thread(); pixel < size; pixel += grid_threads())
        condition_pixel(&problem, mask, call.stored, first + pixel,
                        condition_place(problem.frame, call.pixels, pixel), call.working);
    /* Each thread comes back to its own pixels. */
    for (size_t pixel = grid_thread(); call.masks && pixel < size; pixel += grid_threads())
        condition_mask_pixel(&problem, call.masks, first + pixel, call.working);
}

error *open_condition(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<condition_state *>(opaque);
    state->problem = static_cast<const condition_problem *>(problem);
    state->site = site;
    size_t bytes = shape_volume(state->problem->frame) * sizeof(double);
    arena_reserve_constant(site->arena, &state->dark, state->problem->dark, bytes);
    arena_reserve_constant(site->arena, &state->gain, state->problem->gain, bytes);
    arena_reserve_constant(site->arena, &state->channel_masks, state->problem->channel_masks,
                           state->problem->channel_count * shape_volume(state->problem->frame));
    return preload(condition_frames);
}

error *run_condition(void *opaque, size_t stream_index, const void *arguments)
{
    const auto *state = static_cast<const condition_state *>(opaque);
    const auto *call = static_cast<const condition_arguments *>(arguments);
    condition_problem problem = *state->problem;
    problem.dark = buffer<const double>(state->dark);
    problem.gain = buffer<const double>(state->gain);
    problem.channel_masks = buffer<const uint8_t>(state->channel_masks);
    dim3 grid(stride_blocks(shape_volume(call->pixels.shape), THREADS * PIXELS_PER_THREAD),
              call->frame_count);
    condition_frames<<<grid, THREADS, 0, stream_of(state->site, stream_index)>>>(problem, *call);
    return check_launches("converting pixels");
}

} // namespace

const kernel condition_cuda = {sizeof(condition_state), open_condition, run_condition, nullptr};
