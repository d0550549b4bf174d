#include "common/pair_sample.cuh"
#include "deform/deform.h"

namespace
{

// A block's pixels, compact so that their taps share the first cache.
constexpr int BLOCK_WIDTH = 32, BLOCK_ROWS = 8, BLOCK_DEPTH = 4;

struct deform_state {
    const kernel_site *site;
};

__host__ __device__ shape blocks_over(shape region)
{
    return {{int_divide_up(region.size[AXIS_Z], BLOCK_DEPTH),
             int_divide_up(region.size[AXIS_Y], BLOCK_ROWS),
             int_divide_up(region.size[AXIS_X], BLOCK_WIDTH)}};
}

template <pixel_type Type, int Axes>
__global__ void __launch_bounds__(BLOCK_WIDTH *BLOCK_ROWS)
    deform_pixels(const __grid_constant__ deform_arguments own, float *__restrict__ images)
{
    point corner = shape_point(blocks_over(own.region.shape), blockIdx.x);
    point local =
        point_make(corner.at[AXIS_Z] * BLOCK_DEPTH, corner.at[AXIS_Y] * BLOCK_ROWS + threadIdx.y,
                   corner.at[AXIS_X] * BLOCK_WIDTH + threadIdx.x);
    size_t pair = blockIdx.y;
#pragma unroll 1
    for (int z = 0; z < BLOCK_DEPTH && shape_contains(own.region.shape, local);
         z++, local.at[AXIS_Z]++) {
        point at = point_add(local, own.region.corner);
        float place[] = {static_cast<float>(at.at[AXIS_Z]), static_cast<float>(at.at[AXIS_Y]),
                         static_cast<float>(at.at[AXIS_X])};
        float displacement[AXIS_COUNT];
        field_at(&own.field, Axes, pair, place, AXIS_COUNT, displacement);
#pragma unroll 1
        for (int image = 0; image < own.image_count; image++)
            images[(pair * own.image_count + image) * shape_volume(own.region.shape) +
                   shape_index(own.region.shape, local)] =
                own.only_copies ? pair_pixel(&own.source, Type, image, pair, at)
                                : pair_sample<Type, Axes>(own.source, image, pair, at, displacement,
                                                          own.shares[image]);
    }
}

auto kernel_for(const frame_format &format)
{
    return for_format(format, [](auto type, auto axes) {
        return deform_pixels<decltype(type)::value, decltype(axes)::value>;
    });
}

error *open_deform(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<deform_state *>(opaque)->site = site;
    return preload(kernel_for(*static_cast<const frame_format *>(problem)));
}

error *run_deform(void *opaque, const kernel_call *call)
{
    const auto &own = *static_cast<const deform_arguments *>(call->arguments);
    auto deform = kernel_for(own.source.levels.frame);
    deform<<<dim3(shape_volume(blocks_over(own.region.shape)), call->count),
             dim3(BLOCK_WIDTH, BLOCK_ROWS), 0,
             stream_of(static_cast<const deform_state *>(opaque)->site, call)>>>(
        own, static_cast<float *>(call->outputs[0]));
    return check_launches("deforming images");
}

} // namespace

const kernel deform_cuda = {sizeof(deform_state), open_deform, run_deform, nullptr};
