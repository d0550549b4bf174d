#include "backdrop/backdrop.h"
#include "common/launch.cuh"

namespace
{

constexpr int THREADS = 256;

struct backdrop_state {
    const backdrop_problem *problem;
    const kernel_site *site;
};

// The sums are the stream's own, so they need no atomics.
__global__ void add_pixels(const __grid_constant__ backdrop_problem problem, const void *frames,
                           size_t count, int64_t *sums)
{
    for (size_t pixel = grid_thread(); pixel < shape_volume(problem.levels.frame.shape);
         pixel += grid_threads())
        backdrop_add(&problem, problem.levels.frame.type, frames, count, pixel, sums);
}

error *open_backdrop(void *opaque, const void *problem, const kernel_site *site)
{
    *static_cast<backdrop_state *>(opaque) = {static_cast<const backdrop_problem *>(problem), site};
    return preload(add_pixels);
}

error *run_backdrop(void *opaque, const kernel_call *call)
{
    const auto &state = *static_cast<const backdrop_state *>(opaque);
    add_pixels<<<stride_blocks(shape_volume(state.problem->levels.frame.shape), THREADS), THREADS,
                 0, stream_of(state.site, call)>>>(*state.problem, call->input, call->count,
                                                   static_cast<int64_t *>(call->outputs[0]));
    return check_launches("gathering the background");
}

} // namespace

const kernel backdrop_cuda = {sizeof(backdrop_state), open_backdrop, run_backdrop, nullptr};
