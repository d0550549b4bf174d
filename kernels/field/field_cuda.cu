#include "common/launch.cuh"
#include "field/field_math.h"

namespace
{

constexpr int THREADS = 128;

template <field_step Step>
__global__ void __launch_bounds__(THREADS, Step == FIELD_VALIDATE ? 8 : 1)
    map_nodes(const __grid_constant__ field_arguments own)
{
    if (grid_thread() < shape_volume(own.grid.nodes))
        field_node(&own, Step, blockIdx.y, grid_thread());
}

void (*const kernels[])(field_arguments) = {map_nodes<FIELD_ADD>,      map_nodes<FIELD_VALIDATE>,
                                            map_nodes<FIELD_FILL>,     map_nodes<FIELD_REGRESS>,
                                            map_nodes<FIELD_SMOOTH>,   map_nodes<FIELD_COMPARE>,
                                            map_nodes<FIELD_CONVERGE>, map_nodes<FIELD_SPREAD>,
                                            map_nodes<FIELD_PUBLISH>,  map_nodes<FIELD_DERIVE>};

error *open_field(void *opaque, const void *, const kernel_site *site)
{
    static_cast<site_state *>(opaque)->site = site;
    error *error = nullptr;
    for (auto kernel : kernels)
        error = error_first(error, preload(kernel));
    return error;
}

error *run_field(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const field_arguments *>(arguments);
    auto map = kernels[own.step];
    map<<<dim3(size_divide_up(shape_volume(own.grid.nodes), THREADS), own.pair_count), THREADS, 0,
          stream_of(static_cast<const site_state *>(opaque)->site, stream_index)>>>(own);
    return check_launches("going over the vectors");
}

} // namespace

const kernel field_cuda = {sizeof(site_state), open_field, run_field, nullptr};
