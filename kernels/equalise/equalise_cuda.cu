// A block takes a square of one plane. It sums along z as it loads, and then along x and y.
#include "common/launch.cuh"
#include "equalise/equalise.h"

namespace
{

constexpr int THREADS = 256, SIDE = 32, BORDERED = SIDE + 2 * EQUALISE_REACH;

__host__ __device__ shape squares_over(shape frame)
{
    return {{frame.size[AXIS_Z], int_divide_up(frame.size[AXIS_Y], SIDE),
             int_divide_up(frame.size[AXIS_X], SIDE)}};
}

__device__ __forceinline__ float weighted_sum(const float *first, int stride)
{
    float sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * EQUALISE_REACH; i++)
        sum += equalise_weight(i - EQUALISE_REACH) * first[i * stride];
    return sum;
}

template <pixel_type Type, int Axes>
__global__ void __launch_bounds__(THREADS)
    equalise_squares(const __grid_constant__ equalise_arguments own)
{
    constexpr int DEPTH = Axes == 3 ? EQUALISE_REACH : 0;
    __shared__ float columns[LOCAL_SUMS][BORDERED * BORDERED], rows[LOCAL_SUMS][BORDERED * SIDE];
    shape frame = own.source.levels.frame.shape;
    point corner = shape_point(squares_over(frame), blockIdx.x);
    corner.at[AXIS_Y] *= SIDE;
    corner.at[AXIS_X] *= SIDE;
    int image = blockIdx.z;
    for (int i = threadIdx.x; i < BORDERED * BORDERED; i += THREADS) {
        float sums[LOCAL_SUMS] = {};
#pragma unroll
        for (int z = -DEPTH; z <= DEPTH; z++) {
            point step =
                point_make(z, i / BORDERED - EQUALISE_REACH, i % BORDERED - EQUALISE_REACH);
            float value = pair_pixel(&own.source, Type, image, blockIdx.y, point_add(corner, step));
            if (isnan(value))
                continue;
            sums[0] += equalise_weight(z);
            sums[1] += equalise_weight(z) * value;
            sums[2] += equalise_weight(z) * value * value;
        }
        for (int k = 0; k < LOCAL_SUMS; k++)
            columns[k][i] = sums[k];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < BORDERED * SIDE; i += THREADS)
        for (int k = 0; k < LOCAL_SUMS; k++)
            rows[k][i] = weighted_sum(columns[k] + i / SIDE * BORDERED + i % SIDE, 1);
    __syncthreads();
    float *output = own.images + (2 * size_t{blockIdx.y} + image) * shape_volume(frame);
    for (int i = threadIdx.x; i < SIDE * SIDE; i += THREADS) {
        point at = point_add(corner, point_make(0, i / SIDE, i % SIDE));
        if (shape_contains(frame, at))
            output[shape_index(frame, at)] =
                equalised(pair_pixel(&own.source, Type, image, blockIdx.y, at),
                          weighted_sum(rows[0] + i, SIDE), weighted_sum(rows[1] + i, SIDE),
                          weighted_sum(rows[2] + i, SIDE), EQUALISE_FLOOR);
    }
}

auto kernel_for(const frame_format &format)
{
    return for_type(format.type, [&](auto type) {
        constexpr pixel_type TYPE = decltype(type)::value;
        return format.axis_count == 3 ? equalise_squares<TYPE, 3> : equalise_squares<TYPE, 2>;
    });
}

error *open_equalise(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<site_state *>(opaque)->site = site;
    return preload(kernel_for(*static_cast<const frame_format *>(problem)));
}

error *run_equalise(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const equalise_arguments *>(arguments);
    const frame_format &frame = own.source.levels.frame;
    auto equalise = kernel_for(frame);
    equalise<<<dim3(shape_volume(squares_over(frame.shape)), own.pair_count, 2), THREADS, 0,
               stream_of(static_cast<const site_state *>(opaque)->site, stream_index)>>>(own);
    return check_launches("equalising images");
}

} // namespace

const kernel equalise_cuda = {sizeof(site_state), open_equalise, run_equalise, nullptr};
