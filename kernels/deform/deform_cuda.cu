#include "common/pair_sample.cuh"
#include "deform/deform.h"

namespace
{

// A block's pixels, compact so that their taps share the first cache. A warp takes a row of it in
// each of a few layers, which are planes of a volume and bands of an image.
constexpr int BLOCK_ROWS = 8, BLOCK_LAYERS = 4;
constexpr size_t COPYING_BLOCKS = 2048;

struct deform_state {
    const kernel_site *site;
};

__host__ __device__ shape block_shape(int axis_count)
{
    return axis_count == 3 ? shape{{BLOCK_LAYERS, BLOCK_ROWS, WARP_SIZE}}
                           : shape{{1, BLOCK_LAYERS * BLOCK_ROWS, WARP_SIZE}};
}

__host__ __device__ shape blocks_over(shape region, int axis_count)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        region.size[axis] = int_divide_up(region.size[axis], block_shape(axis_count).size[axis]);
    return region;
}

// As field_at, for a warp's row of pixels. Each lane sums one column of nodes over z and y, and
// then takes the four sums that its own pixel needs from the other lanes.
template <int Axes>
__device__ __forceinline__ void field_along_row(const field &own, size_t pair, point at,
                                                const field_taps &by_x,
                                                float (&displacement)[AXIS_COUNT])
{
    field_taps by_z = field_taps_at(&own.grid, AXIS_Z, static_cast<float>(at.at[AXIS_Z]), false);
    field_taps by_y = field_taps_at(&own.grid, AXIS_Y, static_cast<float>(at.at[AXIS_Y]), false);
    int last = __shfl_sync(WHOLE_WARP, by_x.nodes[SPLINE_TAPS - 1], WARP_SIZE - 1);
#pragma unroll 1
    for (int first = __shfl_sync(WHOLE_WARP, by_x.nodes[0], 0); first <= last; first += WARP_SIZE) {
        const vector *column =
            own.vectors + pair * own.stride + min(first + static_cast<int>(threadIdx.x), last);
        float sums[AXIS_COUNT] = {};
#pragma unroll
        for (int i = 0; i < (Axes == 3 ? SPLINE_TAPS : 1) * SPLINE_TAPS; i++) {
            int z = i / SPLINE_TAPS, y = i % SPLINE_TAPS;
            int row = (Axes == 3 ? by_z.nodes[z] * own.grid.nodes.size[AXIS_Y] : 0) + by_y.nodes[y];
#pragma unroll
            for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++)
                sums[axis] += by_y.weights[y] * (Axes == 3 ? by_z.weights[z] : 1) *
                              column[row * own.grid.nodes.size[AXIS_X]].displacement[axis];
        }
#pragma unroll
        for (int x = 0; x < SPLINE_TAPS; x++)
#pragma unroll
            for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++) {
                unsigned lane = by_x.nodes[x] - first;
                float sum = __shfl_sync(WHOLE_WARP, sums[axis], static_cast<int>(lane % WARP_SIZE));
                displacement[axis] += lane < WARP_SIZE ? by_x.weights[x] * sum : 0;
            }
    }
}

template <pixel_type Type, int Axes>
__global__ void __launch_bounds__(WARP_SIZE *BLOCK_ROWS, 3)
    deform_pixels(const __grid_constant__ deform_arguments own, float *__restrict__ images)
{
    if (!gate_admits(own.gate, blockIdx.y))
        return;
    point local = shape_point(blocks_over(own.region.shape, Axes), blockIdx.x);
#pragma unroll
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        local.at[axis] *= block_shape(Axes).size[axis];
    local = point_add(local, point_make(0, threadIdx.y, threadIdx.x));
    size_t pair = blockIdx.y, pixels = shape_volume(own.region.shape);
    images += pair * own.image_count * pixels;
    bool is_hot = has_hot_pixels(own.source, pair);
    field_taps by_x = {};
    if (own.field.vectors)
        by_x = field_taps_at(&own.field.grid, AXIS_X,
                             static_cast<float>(local.at[AXIS_X] + own.region.corner.at[AXIS_X]),
                             false);
#pragma unroll 1
    for (int layer = 0; layer < BLOCK_LAYERS; layer++,
             local = point_add(local,
                               Axes == 3 ? point_make(1, 0, 0) : point_make(0, BLOCK_ROWS, 0))) {
        point at = point_add(local, own.region.corner);
        float displacement[AXIS_COUNT] = {};
        if (own.field.vectors)
            field_along_row<Axes>(own.field, pair, at, by_x, displacement);
#pragma unroll 1
        for (int image = 0; image < own.image_count && shape_contains(own.region.shape, local);
             image++)
            images[image * pixels + shape_index(own.region.shape, local)] =
                is_outside_outline(&own, at)
                    ? NAN
                    : pair_sample<Type, Axes>(own.source, image, pair, at, displacement,
                                              own.shares[image], is_hot);
    }
}

// A warp takes a row at a time, so that there are few blocks for a closed gate to turn away.
template <pixel_type Type>
__global__ void __launch_bounds__(WARP_SIZE *BLOCK_ROWS)
    copy_pixels(const __grid_constant__ deform_arguments own, float *__restrict__ images)
{
    if (!gate_admits(own.gate, blockIdx.y))
        return;
    shape region = own.region.shape;
    images += blockIdx.y * own.image_count * shape_volume(region);
    for (size_t row = blockIdx.x * BLOCK_ROWS + threadIdx.y; row < shape_rows(region);
         row += gridDim.x * BLOCK_ROWS) {
        point start = point_add(own.region.corner, shape_row_start(region, row));
        for (int image = 0; image < own.image_count; image++)
#pragma unroll 4
            for (int x = threadIdx.x; x < region.size[AXIS_X]; x += WARP_SIZE) {
                point at = point_add(start, point_make(0, 0, x));
                images[image * shape_volume(region) + row * region.size[AXIS_X] + x] =
                    is_outside_outline(&own, at)
                        ? NAN
                        : pair_pixel(&own.source, Type, image, blockIdx.y, at);
            }
    }
}

auto kernel_for(const frame_format &format, bool only_copies)
{
    return for_format(format, [=](auto type, auto axes) {
        return only_copies ? copy_pixels<decltype(type)::value>
                           : deform_pixels<decltype(type)::value, decltype(axes)::value>;
    });
}

error *open_deform(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<deform_state *>(opaque)->site = site;
    const auto &format = *static_cast<const frame_format *>(problem);
    return preload(kernel_for(format, false), kernel_for(format, true));
}

error *run_deform(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const deform_arguments *>(arguments);
    auto deform = kernel_for(own.source.levels.frame, own.only_copies);
    size_t blocks =
        own.only_copies
            ? size_min(size_divide_up(shape_rows(own.region.shape), BLOCK_ROWS), COPYING_BLOCKS)
            : shape_volume(blocks_over(own.region.shape, own.source.levels.frame.axis_count));
    deform<<<dim3(blocks, own.pair_count), dim3(WARP_SIZE, BLOCK_ROWS), 0,
             stream_of(static_cast<const deform_state *>(opaque)->site, stream_index)>>>(
        own, own.images);
    return check_launches("deforming images");
}

} // namespace

const kernel deform_cuda = {sizeof(deform_state), open_deform, run_deform, nullptr};
