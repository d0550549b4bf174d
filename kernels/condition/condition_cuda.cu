#include "common/launch.cuh"
#include "condition/condition.h"

namespace
{

constexpr int THREADS = 256;

// Of a thread. They share its pixel's place, dark and gain.
constexpr int FRAMES = 8;

struct condition_state {
    const condition_problem *problem;
    const kernel_site *site;
    block dark, gain, channel_masks;
};

// `Stored` is the problem's type, or PIXEL_TYPE_COUNT for any.
template <pixel_type Stored>
__global__ void condition_frames(condition_problem problem, condition_arguments call)
{
    if (Stored != PIXEL_TYPE_COUNT)
        problem.stored_type = Stored;
    size_t size = shape_volume(call.pixels.shape), first = blockIdx.y * FRAMES;
    int count = static_cast<int>(size_min(FRAMES, call.frame_count - first));
    __shared__ const uint8_t *masks[FRAMES];
    if (threadIdx.x < FRAMES)
        masks[threadIdx.x] =
            condition_channel_mask(&problem, condition_frame_number(&call, first + threadIdx.x));
    __syncthreads();
    for (size_t pixel = grid_thread(); pixel < size; pixel += grid_threads()) {
        size_t place = condition_place(problem.frame, call.pixels, pixel),
               index = first * size + pixel;
        double values[FRAMES];
        for (int i = 0; i < FRAMES; i++)
            values[i] = condition_load(&problem, call.stored, index + min(i, count - 1) * size);
        for (int i = 0; problem.dark && i < FRAMES; i++)
            values[i] -= problem.dark[place];
        for (int i = 0; problem.gain && i < FRAMES; i++)
            values[i] *= problem.gain[place];
        for (int i = 0; i < FRAMES; i++)
            if (i < count)
                condition_store(&problem, values[i], index + i * size, call.working);
#pragma unroll 1
        for (int i = 0; (call.masks || problem.channel_masks) && i < count; i++, index += size) {
            if (masks[i] && masks[i][place])
                condition_store(&problem, NAN, index, call.working);
            if (call.masks)
                condition_mask_pixel(&problem, call.masks, index, call.working);
        }
    }
}

auto kernel_for(pixel_type stored)
{
    return pixel_working_type(stored) != stored
               ? condition_frames<PIXEL_TYPE_COUNT>
               : for_type(stored,
                          [](auto type) { return condition_frames<decltype(type)::value>; });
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
    return preload(kernel_for(state->problem->stored_type));
}

error *run_condition(void *opaque, size_t stream_index, const void *arguments)
{
    const auto *state = static_cast<const condition_state *>(opaque);
    const auto *call = static_cast<const condition_arguments *>(arguments);
    condition_problem problem = *state->problem;
    problem.dark = buffer<const double>(state->dark);
    problem.gain = buffer<const double>(state->gain);
    problem.channel_masks = buffer<const uint8_t>(state->channel_masks);
    dim3 grid(stride_blocks(shape_volume(call->pixels.shape), THREADS),
              size_divide_up(call->frame_count, FRAMES));
    kernel_for(problem.stored_type)<<<grid, THREADS, 0, stream_of(state->site, stream_index)>>>(
        problem, *call);
    return check_launches("converting pixels");
}

} // namespace

const kernel condition_cuda = {sizeof(condition_state), open_condition, run_condition, nullptr};
