// A block fits one subset. Its threads find the terms of a pixel each, and then share out the
// products of those, so that no thread has to hold all of the sums.
#include "common/pair_sample.cuh"
#include "subsets/subsets_math.h"

namespace
{

constexpr int THREADS = 128;

struct subsets_state {
    const kernel_site *site;
};

template <pixel_type Type, int Axes>
__device__ __forceinline__ void find_terms(const subsets_arguments &own, const float *first,
                                           point node, const subset &fit, size_t pixel,
                                           float (&terms)[TERM_COUNT(Axes)])
{
    shape window = own.start.grid.window, region = own.region.shape;
    point within = shape_point(window, pixel),
          at = point_add(window_corner(&own.start.grid, node), within);
    first += shape_index(region, point_subtract(at, own.region.corner));
    const ptrdiff_t strides[] = {static_cast<ptrdiff_t>(region.size[AXIS_Y]) * region.size[AXIS_X],
                                 region.size[AXIS_X], 1};
    float offsets[AXIS_COUNT], displacement[AXIS_COUNT];
#pragma unroll
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        offsets[axis] =
            static_cast<float>(within.at[axis]) - static_cast<float>(window.size[axis] - 1) / 2;
    terms[TERM_ONE] = 1;
    float check = terms[TERM_FIRST] = *first - fit.means[0];
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        int axis = AXIS_COUNT - Axes + i;
        displacement[axis] = subset_displacement(&fit, axis, offsets);
        float slope = subset_slope(first, strides[axis]);
        if (isnan(slope) && fit.has_scattered_holes)
            slope = subset_narrow_slope(first, strides[axis]);
        check += terms[TERM_SLOPES + i * (Axes + 1)] = slope;
#pragma unroll
        for (int j = 0; j < Axes; j++)
            terms[TERM_SLOPES + i * (Axes + 1) + 1 + j] = slope * offsets[AXIS_COUNT - Axes + j];
    }
    terms[TERM_SECOND] =
        isnan(check) ? NAN
                     : pair_sample<Type, Axes>(own.source, 1, blockIdx.y, at, displacement, 1) -
                           fit.means[1];
}

// The product with this index, as its two terms.
__device__ int2 terms_of(int product)
{
    int later = 0;
    while (PRODUCT_INDEX(later + 1, 0) <= product)
        later++;
    return make_int2(later, product - PRODUCT_INDEX(later, 0));
}

__device__ float sum_products(const float *a, const float *b)
{
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < THREADS; i += 4) {
        float4 own = *reinterpret_cast<const float4 *>(a + i),
               other = *reinterpret_cast<const float4 *>(b + i);
        sum += (own.x * other.x + own.y * other.y) + (own.z * other.z + own.w * other.w);
    }
    return sum;
}

template <int Axes>
__device__ __noinline__ void advance(const subsets_arguments &own, point node, const double *sums,
                                     int round, subset *fit)
{
    subset_advance(&own, Axes, blockIdx.y, node, sums, round, fit);
}

template <pixel_type Type, int Axes>
__global__ void __launch_bounds__(THREADS, 4)
    fit_subsets(const __grid_constant__ subsets_arguments own, const float *__restrict__ firsts,
                vector *vectors, gradient *gradients)
{
    constexpr int TERMS = TERM_COUNT(Axes), PRODUCTS = PRODUCT_INDEX(TERMS, 0);
    static_assert(PRODUCTS <= THREADS, "a thread sums one product");
    __shared__ __align__(16) float rows[TERMS][THREADS + 4];
    __shared__ double sums[PRODUCTS];
    __shared__ subset fit;
    point node = point_add(own.nodes.corner, shape_point(own.nodes.shape, blockIdx.x));
    const float *first = firsts + blockIdx.y * shape_volume(own.region.shape);
    size_t pixels = shape_volume(own.start.grid.window);
    int2 mine = terms_of(min(static_cast<int>(threadIdx.x), PRODUCTS - 1));
    if (threadIdx.x == 0)
        subset_start(&own, Axes, first, blockIdx.y, node, &fit);
    __syncthreads();
    for (int round = 0; !fit.is_over; round++) {
        double sum = 0;
        for (size_t done = 0; done < pixels; done += THREADS) {
            float terms[TERMS] = {};
            if (done + threadIdx.x < pixels)
                find_terms<Type, Axes>(own, first, node, fit, done + threadIdx.x, terms);
#pragma unroll
            for (int i = 0; i < TERMS; i++)
                rows[i][threadIdx.x] = isnan(terms[TERM_SECOND]) ? 0 : terms[i];
            __syncthreads();
            if (threadIdx.x < PRODUCTS)
                sums[threadIdx.x] = sum += sum_products(rows[mine.x], rows[mine.y]);
            __syncthreads();
        }
        if (threadIdx.x == 0)
            advance<Axes>(own, node, sums, round, &fit);
        __syncthreads();
    }
    size_t index =
        blockIdx.y * shape_volume(own.start.grid.nodes) + shape_index(own.start.grid.nodes, node);
    if (threadIdx.x == 0) {
        vectors[index] = fit.vector;
        gradients[index] = fit.gradient;
    }
}

auto kernel_for(const frame_format &format)
{
    return for_format(format, [](auto type, auto axes) {
        return fit_subsets<decltype(type)::value, decltype(axes)::value>;
    });
}

error *open_subsets(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<subsets_state *>(opaque)->site = site;
    return preload(kernel_for(*static_cast<const frame_format *>(problem)));
}

error *run_subsets(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const subsets_arguments *>(arguments);
    auto fit = kernel_for(own.source.levels.frame);
    fit<<<dim3(shape_volume(own.nodes.shape), own.pair_count), THREADS, 0,
          stream_of(static_cast<const subsets_state *>(opaque)->site, stream_index)>>>(
        own, own.firsts, own.vectors, own.gradients);
    return check_launches("fitting subsets");
}

} // namespace

const kernel subsets_cuda = {sizeof(subsets_state), open_subsets, run_subsets, nullptr};
