#include <cstring>

#include "common/launch.cuh"
#include "texture/texture.h"

namespace
{

constexpr int THREADS = 256;

struct texture_state {
    const texture_problem *problem;
    const kernel_site *site;
};

struct texture_outputs {
    float *pointers[TEXTURE_COUNT];
};

__global__ void __launch_bounds__(THREADS)
    describe_blocks(const __grid_constant__ texture_problem problem, const uint64_t *matrices,
                    const __grid_constant__ texture_outputs outputs)
{
    texture_block own = texture_block_at(&problem, matrices, blockIdx.x);
    double moments[MOMENT_COUNT] = {};
    texture_walk(own, threadIdx.x, THREADS, false, moments);
#pragma unroll
    for (int i = 0; i < MOMENT_ROW_SPREAD; i++)
        moments[i] = group_sum<THREADS>(moments[i]);
    texture_walk(own, threadIdx.x, THREADS, true, moments);
#pragma unroll
    for (int i = MOMENT_ROW_SPREAD; i < MOMENT_COUNT; i++)
        moments[i] = group_sum<THREADS>(moments[i]);
    if (threadIdx.x == 0)
        texture_publish(moments, blockIdx.x, outputs.pointers);
}

error *open_texture(void *opaque, const void *problem, const kernel_site *site)
{
    *static_cast<texture_state *>(opaque) = {static_cast<const texture_problem *>(problem), site};
    return preload(describe_blocks);
}

error *run_texture(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const texture_state *>(opaque);
    const auto *call = static_cast<const texture_arguments *>(arguments);
    texture_outputs outputs;
    memcpy(outputs.pointers, call->features, sizeof outputs.pointers);
    describe_blocks<<<call->frame_count * state.problem->relation_count *
                          state.problem->block_count,
                      THREADS, 0, stream_of(state.site, stream_index)>>>(*state.problem,
                                                                         call->matrices, outputs);
    return check_launches("describing textures");
}

} // namespace

const kernel texture_cuda = {sizeof(texture_state), open_texture, run_texture, nullptr};
