#include "common/launch.cuh"
#include "resample/resample.h"

namespace
{

constexpr int THREADS = 256;

__global__ void resample_pixels(const __grid_constant__ resample_arguments call)
{
    const float *frame = call.frames + blockIdx.y * shape_volume(call.from);
    float *image = call.images + blockIdx.y * shape_volume(call.to);
    for (size_t i = grid_thread(); i < shape_volume(call.to); i += grid_threads()) {
        point to = shape_point(call.to, i);
        image[i] =
            call.from.size[AXIS_Z] > 1
                ? resample_pixel(&call, 3, frame, to.at[AXIS_Z], to.at[AXIS_Y], to.at[AXIS_X])
                : resample_pixel(&call, 2, frame, 0, to.at[AXIS_Y], to.at[AXIS_X]);
    }
}

error *open_resample(void *state, const void *problem, const kernel_site *site)
{
    return error_first(open_site(state, problem, site), preload(resample_pixels));
}

error *run_resample(void *state, size_t stream_index, const void *arguments)
{
    const auto &call = *static_cast<const resample_arguments *>(arguments);
    resample_pixels<<<dim3(stride_blocks(shape_volume(call.to), 2 * THREADS), call.frame_count),
                      THREADS, 0,
                      stream_of(static_cast<site_state *>(state)->site, stream_index)>>>(call);
    return check_launches("resampling frames");
}

} // namespace

const kernel resample_cuda = {sizeof(site_state), open_resample, run_resample, nullptr};
