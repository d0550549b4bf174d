#include "common/pair_tile.cuh"
#include "deform/deform.h"
#include "deform/direct_sample.cuh"

namespace
{

// A thread has a run of pixels along the frames' first axis, and a warp a row of such runs.
constexpr int WARPS = 8, THREADS = WARPS * WARP_SIZE;
template <int Axes> constexpr int RUN = Axes == 3 ? 8 : 16;
constexpr size_t COPYING_BLOCKS = 2048;

template <int Axes> constexpr int TILE_FLOATS = Axes == 3 ? 11 << 10 : 9 << 10;

__host__ __device__ constexpr shape block_shape(int axis_count)
{
    return axis_count == 3 ? shape{{RUN<3>, WARPS, WARP_SIZE}}
                           : shape{{1, WARPS * RUN<2>, WARP_SIZE}};
}

// Blocks lie where they would in any other region, since their tiles must.
__host__ __device__ box blocks_over(box region, int axis_count)
{
    box blocks;
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int side = block_shape(axis_count).size[axis], first = region.corner.at[axis];
        blocks.corner.at[axis] = first & -side;
        blocks.shape.size[axis] =
            int_divide_up(first + region.shape.size[axis] - blocks.corner.at[axis], side);
    }
    return blocks;
}

// The field's taps at each of a block's places along each axis.
struct block_taps {
    alignas(16) field_taps along[AXIS_COUNT][WARPS * RUN<2>];
};

// Sums one layer of nodes over the axes across the runs.
template <int Axes>
__device__ __forceinline__ void sum_layer(const field &own, int layer, const field_taps &by_y,
                                          const field_taps &by_x, float (&sums)[Axes])
{
    const int *nodes = own.grid.nodes.size;
    const vector *vectors = own.vectors + blockIdx.y * own.stride;
#pragma unroll
    for (int i = 0; i < Axes; i++)
        sums[i] = 0;
#pragma unroll
    for (int y = 0; y < (Axes == 3 ? SPLINE_TAPS : 1); y++) {
        const vector *row =
            vectors +
            static_cast<unsigned>((Axes == 3 ? layer * nodes[AXIS_Y] + by_y.nodes[y] : layer) *
                                  nodes[AXIS_X]);
#pragma unroll
        for (int x = 0; x < SPLINE_TAPS; x++)
#pragma unroll
            for (int i = 0; i < Axes; i++)
                sums[i] += (Axes == 3 ? by_y.weights[y] : 1) * by_x.weights[x] *
                           __ldg(row[static_cast<unsigned>(by_x.nodes[x])].displacement +
                                 AXIS_COUNT - Axes + i);
    }
}

// As field_at. The layers are summed again only where the run comes to other nodes.
template <int Axes>
__device__ __forceinline__ void draw_run(const field &own, const block_taps &taps, point top,
                                         float (&run)[RUN<Axes> + 1][Axes])
{
    const field_taps *along = &taps.along[AXIS_COUNT - Axes][top.at[AXIS_COUNT - Axes]];
    float layers[SPLINE_TAPS][Axes];
#pragma unroll 1
    for (int step = 0; step < RUN<Axes>; step++) {
        const field_taps by_run = along[step];
        if (step == 0 || by_run.nodes[1] != along[step - 1].nodes[1]) {
            const field_taps by_y = taps.along[AXIS_Y][top.at[AXIS_Y]],
                             by_x = taps.along[AXIS_X][top.at[AXIS_X]];
#pragma unroll
            for (int tap = 0; tap < SPLINE_TAPS; tap++)
                sum_layer<Axes>(own, by_run.nodes[tap], by_y, by_x, layers[tap]);
        }
#pragma unroll
        for (int i = 0; i < Axes; i++)
            run[step][i] =
                spline_dot(by_run.weights, layers[0][i], layers[1][i], layers[2][i], layers[3][i]);
    }
}

// The block's bounds for both images, from each thread's least and greatest displacements.
template <int Axes>
__device__ __forceinline__ void bound_places(const float (&shares)[2], point corner,
                                             const float (&run)[RUN<Axes> + 1][Axes],
                                             place_bounds (&bounds)[2])
{
    __shared__ float extremes[2 * Axes][WARPS];
    auto greater = [](float a, float b) { return fmaxf(a, b); };
#pragma unroll
    for (int i = 0; i < 2 * Axes; i++) {
        float most = -INFINITY;
#pragma unroll
        for (int step = 0; step < RUN<Axes>; step++)
            most = fmaxf(most, i % 2 ? run[step][i / 2] : -run[step][i / 2]);
        most = warp_reduce(most, greater);
        if (threadIdx.x % WARP_SIZE == 0)
            extremes[i][threadIdx.x / WARP_SIZE] = most;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 2 * Axes; i++) {
        int axis = AXIS_COUNT - Axes + i / 2;
        float most = group_reduce<WARPS>(extremes[i][threadIdx.x % WARPS], greater);
#pragma unroll
        for (int image = 0; image < 2; image++)
            bounds[image].add(axis, corner.at[axis], shares[image] * (i % 2 ? most : -most));
    }
#pragma unroll
    for (int axis = AXIS_COUNT - Axes; axis < AXIS_COUNT; axis++)
        for (place_bounds &own : bounds)
            own.high[axis] += block_shape(Axes).size[axis] - 1;
}

template <int Axes>
__device__ __forceinline__ void find_taps(const window_grid &grid, point corner, block_taps &taps)
{
    constexpr int PLACES = Axes == 3 ? WARP_SIZE : THREADS / 2;
    int axis = AXIS_COUNT - Axes + threadIdx.x / PLACES, place = threadIdx.x % PLACES;
    int first = axis == AXIS_Z   ? corner.at[AXIS_Z]
                : axis == AXIS_Y ? corner.at[AXIS_Y]
                                 : corner.at[AXIS_X];
    if (axis < AXIS_X || (axis == AXIS_X && place < WARP_SIZE))
        taps.along[axis][place] =
            field_taps_at(&grid, axis, static_cast<float>(first + place), false);
}

// `out` is past the run's end.
template <int Axes>
__device__ __forceinline__ void blank_outside(const deform_arguments &own, point top,
                                              int first_step, int end_step, float *out,
                                              size_t stride)
{
#pragma unroll 1
    for (int step = end_step - 1; step >= first_step; step--) {
        point at = top;
        at.at[AXIS_COUNT - Axes] += step;
        out -= stride;
        if (is_outside_outline(&own, at))
            *out = NAN;
    }
}

template <int Axes>
__device__ __forceinline__ bool warp_is_needed(const deform_arguments &own, point corner, point top)
{
    box runs = {point_add(corner, point_make(0, top.at[AXIS_Y], 0)), block_shape(Axes)};
    runs.shape.size[AXIS_Y] /= WARPS;
    return __any_sync(WHOLE_WARP, needs_pixels(&own, blockIdx.y, runs, top.at[AXIS_X], WARP_SIZE));
}

// The run is in memory, so each displacement is fetched a step ahead. It leaves `out` past the end.
template <int Axes, typename Sampler>
__device__ __forceinline__ void sample_along(const float *run, float share, point at, int count,
                                             float *&out, size_t stride, Sampler sample)
{
    constexpr int FIRST = AXIS_COUNT - Axes;
    float next[Axes];
#pragma unroll
    for (int i = 0; i < Axes; i++)
        next[i] = run[i];
#pragma unroll 1
    for (; count > 0; count--, at.at[FIRST]++, out += stride) {
        float displacement[AXIS_COUNT] = {};
        run += Axes;
#pragma unroll
        for (int i = 0; i < Axes; i++) {
            displacement[FIRST + i] = share * next[i];
            next[i] = run[i];
        }
        *out = sample(at, displacement);
    }
}

template <int Axes>
__global__ void __launch_bounds__(THREADS, Axes == 3 ? 3 : 4)
    deform_pixels(const __grid_constant__ deform_arguments own, box blocks)
{
    constexpr int FIRST = AXIS_COUNT - Axes;
    __shared__ union {
        block_taps taps;
        float tile[TILE_FLOATS<Axes>];
    } shared;
    if (!gate_admits(own.gate, blockIdx.y))
        return;
    point corner = shape_point(blocks.shape, blockIdx.x);
#pragma unroll
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        corner.at[axis] = blocks.corner.at[axis] + corner.at[axis] * block_shape(Axes).size[axis];
    point top = point_make(0, threadIdx.x / WARP_SIZE * (Axes == 3 ? 1 : RUN<Axes>),
                           threadIdx.x % WARP_SIZE);
    bool is_needed = !own.measured.vectors || warp_is_needed<Axes>(own, corner, top);
    if (own.measured.vectors && !__syncthreads_or(is_needed))
        return;
    alignas(16) float run[RUN<Axes> + 1][Axes] = {}; // the last is only fetched
    if (own.field.vectors) {
        find_taps<Axes>(own.field.grid, corner, shared.taps);
        __syncthreads();
        draw_run<Axes>(own.field, shared.taps, top, run);
    }
    place_bounds bounds[2];
    bound_places<Axes>(own.shares, corner, run, bounds);

    top = point_add(corner, top);
    shape region = own.region.shape;
    point local = point_subtract(top, own.region.corner), across = local;
    across.at[FIRST] = 0;
    int first_step = int_clamp(-local.at[FIRST], 0, RUN<Axes>);
    int end_step = is_needed && shape_contains(region, across)
                       ? min(region.size[FIRST] - local.at[FIRST], RUN<Axes>)
                       : 0;
    local.at[FIRST] += first_step;
    size_t stride =
        static_cast<size_t>(region.size[AXIS_X]) * (Axes == 3 ? region.size[AXIS_Y] : 1);
#pragma unroll 1
    for (int image = 0; image < own.image_count; image++) {
        pair_tile<Axes, THREADS> tile(own.source, image, blockIdx.y, bounds[0], shared.tile,
                                      TILE_FLOATS<Axes>);
        bounds[0] = bounds[1];
        float *out = own.images + (blockIdx.y * own.image_count + image) * shape_volume(region) +
                     shape_index(region, local);
        float share = own.shares[image];
        auto sample_run = [&](auto sample) {
            point at = top;
            at.at[FIRST] += first_step;
            sample_along<Axes>(run[first_step], share, at, end_step - first_step, out, stride,
                               sample);
        };
        if (tile.is_empty())
            sample_run([&](point at, const auto &moved) {
                return direct_sample<Axes>(own.source, image, blockIdx.y, at, moved);
            });
        else
            sample_run([&](point at, const auto &moved) { return tile.sample(at, moved); });
        if (own.outline)
            blank_outside<Axes>(own, top, first_step, end_step, out, stride);
    }
}

// A warp takes a row at a time, so that there are few blocks for a closed gate to turn away.
template <pixel_type Type>
__global__ void __launch_bounds__(THREADS)
    copy_pixels(const __grid_constant__ deform_arguments own, float *__restrict__ images)
{
    if (!gate_admits(own.gate, blockIdx.y))
        return;
    shape region = own.region.shape;
    images += blockIdx.y * own.image_count * shape_volume(region);
    for (size_t row = blockIdx.x * WARPS + threadIdx.y; row < shape_rows(region);
         row += gridDim.x * WARPS) {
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

auto copier_for(const frame_format &format)
{
    return for_type(format.type, [](auto type) { return copy_pixels<decltype(type)::value>; });
}

auto deformer_for(const frame_format &format)
{
    return format.axis_count == 3 ? deform_pixels<3> : deform_pixels<2>;
}

error *open_deform(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<site_state *>(opaque)->site = site;
    const auto &format = *static_cast<const frame_format *>(problem);
    return preload(copier_for(format), deformer_for(format));
}

error *run_deform(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const deform_arguments *>(arguments);
    const frame_format &format = own.source.levels.frame;
    cudaStream_t stream = stream_of(static_cast<const site_state *>(opaque)->site, stream_index);
    if (own.only_copies) {
        size_t blocks =
            size_min(size_divide_up(shape_rows(own.region.shape), WARPS), COPYING_BLOCKS);
        copier_for(format)<<<dim3(blocks, own.pair_count), dim3(WARP_SIZE, WARPS), 0, stream>>>(
            own, own.images);
    } else {
        box blocks = blocks_over(own.region, format.axis_count);
        deformer_for(
            format)<<<dim3(shape_volume(blocks.shape), own.pair_count), THREADS, 0, stream>>>(
            own, blocks);
    }
    return check_launches("deforming images");
}

} // namespace

const kernel deform_cuda = {sizeof(site_state), open_deform, run_deform, nullptr};
