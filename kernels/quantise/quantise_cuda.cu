#include <cstdlib>

#include "common/launch.cuh"
#include "quantise/quantise.h"

namespace
{

constexpr int THREADS = 256, PIXELS_EACH = 4;

struct quantise_state {
    const quantise_problem *problem;
    const kernel_site *site;
    uint16_t *host_table;
    block mask, table;
};

// `TableType` is the frames', or PIXEL_F64 if there is no table.
template <pixel_type TableType>
__global__ void __launch_bounds__(THREADS)
    quantise_pixels(const __grid_constant__ quantise_problem problem,
                    const uint16_t *__restrict__ table, const void *__restrict__ frames,
                    uint16_t *__restrict__ bins)
{
    size_t pixels = shape_volume(problem.frame.shape), frame = blockIdx.y;
    size_t first = static_cast<size_t>(blockIdx.x) * THREADS * PIXELS_EACH + threadIdx.x;
    bins += (frame * gridDim.z + blockIdx.z) * pixels;
    int own[PIXELS_EACH];
#pragma unroll
    for (int i = 0; i < PIXELS_EACH; i++) {
        size_t pixel = size_min(first + i * THREADS, pixels - 1);
        own[i] =
            TableType == PIXEL_F64
                ? quantise_pixel(&problem, problem.frame.type, frames, frame, blockIdx.z, pixel)
                : quantise_by_table(&problem, TableType, table, frames, frame, blockIdx.z, pixel);
        if (problem.frame.mask && problem.frame.mask[pixel])
            own[i] = NO_BIN;
    }
#pragma unroll
    for (int i = 0; i < PIXELS_EACH; i++)
        if (first + i * THREADS < pixels)
            bins[first + i * THREADS] = own[i];
}

auto kernel_for(const quantise_state &state)
{
    if (!state.host_table)
        return quantise_pixels<PIXEL_F64>;
    return state.problem->frame.type == PIXEL_U8 ? quantise_pixels<PIXEL_U8>
                                                 : quantise_pixels<PIXEL_U16>;
}

error *open_quantise(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<quantise_state *>(opaque);
    state->problem = static_cast<const quantise_problem *>(problem);
    state->site = site;
    size_t table_bytes = 0;
    error *error = quantise_table(state->problem, &state->host_table, &table_bytes);
    const frame_format &format = state->problem->frame;
    arena_reserve_constant(site->arena, &state->mask, format.mask, shape_volume(format.shape));
    arena_reserve_constant(site->arena, &state->table, state->host_table, table_bytes);
    return error ? error : preload(kernel_for(*state));
}

error *run_quantise(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const quantise_state *>(opaque);
    const auto *call = static_cast<const quantise_arguments *>(arguments);
    quantise_problem problem = *state.problem;
    problem.frame.mask = buffer<const uint8_t>(state.mask);
    dim3 grid(size_divide_up(shape_volume(problem.frame.shape), THREADS * PIXELS_EACH),
              call->frame_count, quantise_planes(&problem));
    auto quantise = kernel_for(state);
    quantise<<<grid, THREADS, 0, stream_of(state.site, stream_index)>>>(
        problem, buffer<const uint16_t>(state.table), call->frames, call->planes);
    return check_launches("quantising colours");
}

void close_quantise(void *opaque)
{
    free(static_cast<quantise_state *>(opaque)->host_table);
}

} // namespace

const kernel quantise_cuda = {sizeof(quantise_state), open_quantise, run_quantise, close_quantise};
