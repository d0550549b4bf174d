#include "background/background.h"
#include "common/launch.cuh"

namespace
{

constexpr int THREADS = 256;

struct background_state {
    const background_problem *problem;
    const kernel_site *site;
};

__global__ void add_pixels(const __grid_constant__ background_problem problem,
                           const __grid_constant__ background_arguments call)
{
    for (size_t pixel = grid_thread(); pixel < shape_volume(problem.levels.frame.shape);
         pixel += grid_threads())
        background_add(&problem, problem.levels.frame.type, &call, pixel);
}

error *open_background(void *opaque, const void *problem, const kernel_site *site)
{
    *static_cast<background_state *>(opaque) = {static_cast<const background_problem *>(problem),
                                                site};
    return preload(add_pixels);
}

error *run_background(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const background_state *>(opaque);
    const auto *call = static_cast<const background_arguments *>(arguments);
    add_pixels<<<stride_blocks(shape_volume(state.problem->levels.frame.shape), THREADS), THREADS,
                 0, stream_of(state.site, stream_index)>>>(*state.problem, *call);
    return check_launches("gathering the background");
}

} // namespace

const kernel background_cuda = {sizeof(background_state), open_background, run_background, nullptr};
