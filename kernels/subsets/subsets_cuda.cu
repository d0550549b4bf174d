// A block fits one subset, and its threads find the terms of a pixel each. Where the sums of their
// products are too many for a thread to hold, the threads share those out.
#include "common/pair_sample.cuh"
#include "subsets/subsets_math.h"

namespace
{

constexpr int THREADS = 128, KEPT_SAMPLES = 48 * 48;
constexpr unsigned PIXELS_IN_FLOATS = 4096; // before their sums go into doubles

// Of a pair, in a later attempt. Most of those have nothing to do, and should cost no more.
constexpr size_t RETRYING_BLOCKS = 256;

struct subsets_state {
    const kernel_site *site;
    void (*function)(subsets_arguments, const float *);
};

// The arrays begin with the frames' first axis.
struct subset_pixel {
    const float *first;
    ptrdiff_t strides[AXIS_COUNT];
    float second; // NaN if the pixel does not count
    float slopes[AXIS_COUNT], powers[MAX_POWERS];
};

// `kept` is the last round's samples, or null to take a new one.
template <pixel_type Type, int Axes, int Powers>
__device__ __forceinline__ subset_pixel read_pixel(const subsets_arguments &own, const float *first,
                                                   point node, const subset &fit, point within,
                                                   const float *kept)
{
    shape window = own.start.grid.window, region = own.region.shape;
    point at = point_add(window_corner(&own.start.grid, node), within);
    const ptrdiff_t strides[] = {static_cast<ptrdiff_t>(region.size[AXIS_Y]) * region.size[AXIS_X],
                                 region.size[AXIS_X], 1};
    subset_pixel pixel;
    pixel.first = first + shape_index(region, point_subtract(at, own.region.corner));
    float offsets[AXIS_COUNT], displacement[AXIS_COUNT], check = *pixel.first;
#pragma unroll
    for (int i = 0; i < Axes; i++)
        offsets[i] = static_cast<float>(within.at[AXIS_COUNT - Axes + i]) -
                     static_cast<float>(window.size[AXIS_COUNT - Axes + i] - 1) / 2;
    subset_powers({Axes, Powers}, offsets, pixel.powers);
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        displacement[AXIS_COUNT - Axes + i] =
            sum_of_powers({Axes, Powers}, fit.map[i], pixel.powers);
        pixel.strides[i] = strides[AXIS_COUNT - Axes + i];
        float slope = subset_slope(pixel.first, pixel.strides[i]);
        if (isnan(slope) && fit.has_scattered_holes)
            slope = subset_narrow_slope(pixel.first, pixel.strides[i]);
        check += pixel.slopes[i] = slope;
    }
    pixel.second = kept ? kept[shape_index(window, within)]
                   : isnan(check)
                       ? NAN
                       : pair_sample<Type, Axes>(own.source, 1, blockIdx.y, at, displacement, 1,
                                                 has_hot_pixels(own.source, blockIdx.y));
    return pixel;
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

// One thread's steps are calls, which keeps their registers out of the loops over pixels.
template <int Axes>
__device__ __noinline__ void start(const subsets_arguments &own, const float *first, point node,
                                   subset *fit)
{
    subset_start(&own, Axes, first, blockIdx.y, node, fit);
}

template <int Axes, int Powers>
__device__ __noinline__ void advance(const subsets_arguments &own, point node, double *sums,
                                     int round, subset *fit)
{
    subset_advance(&own, {Axes, Powers}, blockIdx.y, node, sums, round, fit);
}

template <int Axes, int Powers>
__device__ __noinline__ void find_influences(double *sums, subset *fit)
{
    subset_find_influences(fit, {Axes, Powers}, threadIdx.x, sums);
}

template <int Axes, int Powers>
__device__ __noinline__ void finish(const subsets_arguments &own, point node, const float *judged,
                                    subset *fit)
{
    if (!fit->vector.status)
        subset_judge(fit, {Axes, Powers}, judged);
    subset_store(&own, Axes, blockIdx.y, node, fit);
}

// They are 0 past the subset's last pixel.
template <pixel_type Type, int Axes, int Powers>
__device__ __forceinline__ void find_terms(const subsets_arguments &own, const float *first,
                                           point node, const subset &fit, size_t index, float *kept,
                                           float (&terms)[TERM_SLOPES + Axes * Powers])
{
    size_t pixels = shape_volume(own.start.grid.window);
    subset_pixel pixel = read_pixel<Type, Axes, Powers>(
        own, first, node, fit, shape_point(own.start.grid.window, size_min(index, pixels - 1)),
        nullptr);
    if (kept && index < pixels)
        kept[index] = pixel.second;
    bool counts = index < pixels && !isnan(pixel.second);
    terms[TERM_ONE] = counts;
    terms[TERM_FIRST] = counts ? *pixel.first - fit.means[0] : 0;
    terms[TERM_SECOND] = counts ? pixel.second - fit.means[1] : 0;
#pragma unroll
    for (int i = 0; i < Axes * Powers; i++)
        terms[TERM_SLOPES + i] = (counts ? pixel.slopes[i / Powers] : 0) * pixel.powers[i % Powers];
}

template <pixel_type Type, int Axes, int Powers>
__device__ __forceinline__ void
add_shared_products(const subsets_arguments &own, const float *first, point node, const subset &fit,
                    float (*rows)[THREADS + 4], double *sums, float *kept)
{
    constexpr int TERMS = TERM_SLOPES + Axes * Powers, PRODUCTS = PRODUCT_INDEX(TERMS, 0);
    constexpr int EACH = (PRODUCTS + THREADS - 1) / THREADS;
    int2 mine[EACH];
    double totals[EACH] = {};
#pragma unroll
    for (int i = 0; i < EACH; i++)
        mine[i] = terms_of(min(i * THREADS + static_cast<int>(threadIdx.x), PRODUCTS - 1));
    for (size_t done = 0; done < shape_volume(own.start.grid.window); done += THREADS) {
        float terms[TERMS];
        find_terms<Type, Axes, Powers>(own, first, node, fit, done + threadIdx.x, kept, terms);
#pragma unroll
        for (int i = 0; i < TERMS; i++)
            rows[i][threadIdx.x] = terms[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < EACH; i++)
            if (i * THREADS + threadIdx.x < PRODUCTS)
                sums[i * THREADS + threadIdx.x] = totals[i] +=
                    sum_products(rows[mine[i].x], rows[mine[i].y]);
        __syncthreads();
    }
}

__device__ __forceinline__ float sum_row(const float *row)
{
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < THREADS; i += 4) {
        float4 four = *reinterpret_cast<const float4 *>(row + i);
        sum += (four.x + four.y) + (four.z + four.w);
    }
    return sum;
}

template <pixel_type Type, int Axes, int Powers>
__device__ __forceinline__ void
add_own_products(const subsets_arguments &own, const float *first, point node, const subset &fit,
                 float (*rows)[THREADS + 4], double *sums, float *kept)
{
    constexpr int TERMS = TERM_SLOPES + Axes * Powers, PRODUCTS = PRODUCT_INDEX(TERMS, 0);
    unsigned pixels = shape_volume(own.start.grid.window);
    for (unsigned start = 0; start < pixels; start += PIXELS_IN_FLOATS) {
        float products[PRODUCTS] = {};
#pragma unroll 1
        for (unsigned done = start; done < min(start + PIXELS_IN_FLOATS, pixels); done += THREADS) {
            float terms[TERMS];
            find_terms<Type, Axes, Powers>(own, first, node, fit, done + threadIdx.x, kept, terms);
#pragma unroll
            for (int later = 0; later < TERMS; later++)
#pragma unroll
                for (int earlier = 0; earlier <= later; earlier++)
                    products[PRODUCT_INDEX(later, earlier)] += terms[later] * terms[earlier];
        }
#pragma unroll
        for (int i = 0; i < PRODUCTS; i++)
            rows[i][threadIdx.x] = products[i];
        __syncthreads();
        if (threadIdx.x < PRODUCTS)
            sums[threadIdx.x] = (start ? sums[threadIdx.x] : 0) + sum_row(rows[threadIdx.x]);
        __syncthreads();
    }
}

// A thread goes down a column of a cell, so that a warp still reads along rows.
template <pixel_type Type, int Axes, int Powers>
__device__ __forceinline__ void add_judged(const subsets_arguments &own, const float *first,
                                           point node, const subset &fit,
                                           float (*rows)[THREADS + 4], const float *kept)
{
    constexpr int DEPTH = Axes == 3 ? CELL_HEIGHT : 1;
    shape window = own.start.grid.window;
    int spacing = judged_spacing(window);
    shape columns = {{int_divide_up(window.size[AXIS_Z], DEPTH),
                      int_divide_up(window.size[AXIS_Y], spacing * CELL_HEIGHT),
                      int_divide_up(window.size[AXIS_X], CELL_WIDTH) * CELL_WIDTH}};
    float sums[JUDGED_SUMS(Axes)] = {};
    for (size_t done = 0; done < shape_volume(columns); done += THREADS) {
        point column = shape_point(columns, done + threadIdx.x);
        column.at[AXIS_Y] =
            column.at[AXIS_Y] * spacing + (spacing - column.at[AXIS_Z] % spacing) % spacing;
        float pulls[Axes] = {};
#pragma unroll 1
        for (int i = 0; i < DEPTH * CELL_HEIGHT; i++) {
            point within =
                point_make(column.at[AXIS_Z] * DEPTH + i / CELL_HEIGHT,
                           column.at[AXIS_Y] * CELL_HEIGHT + i % CELL_HEIGHT, column.at[AXIS_X]);
            if (!shape_contains(window, within))
                continue;
            subset_pixel pixel =
                read_pixel<Type, Axes, Powers>(own, first, node, fit, within, kept);
            float values[MAX_JUDGED];
            judge_pixel(&fit, {Axes, Powers}, pixel.first, pixel.strides, pixel.second,
                        pixel.slopes, pixel.powers, values);
#pragma unroll
            for (int k = 0; k < JUDGED_PULLS(Axes); k++)
                sums[k] += values[k];
#pragma unroll
            for (int k = 0; k < Axes; k++)
                pulls[k] += values[JUDGED_PULLS(Axes) + k];
        }
#pragma unroll
        for (int i = 0; i < Axes; i++) {
            pulls[i] = group_sum<CELL_WIDTH>(pulls[i]);
#pragma unroll
            for (int j = 0; j <= i; j++)
                sums[JUDGED_PULLS(Axes) + PRODUCT_INDEX(i, j)] += pulls[i] * pulls[j] / CELL_WIDTH;
        }
    }
#pragma unroll
    for (int k = 0; k < JUDGED_SUMS(Axes); k++)
        rows[k][threadIdx.x] = sums[k];
}

template <pixel_type Type, int Axes, int Powers>
__global__ void __launch_bounds__(THREADS, 4)
    fit_subsets(const __grid_constant__ subsets_arguments own, const float *__restrict__ firsts)
{
    constexpr int TERMS = TERM_SLOPES + Axes * Powers, JUDGED = JUDGED_SUMS(Axes);
    constexpr bool HOLDS_PRODUCTS = Powers == AFFINE_POWERS(2);
    __shared__ __align__(16) float rows[HOLDS_PRODUCTS   ? PRODUCT_INDEX(TERMS, 0)
                                        : TERMS > JUDGED ? TERMS
                                                         : JUDGED][THREADS + 4];
    __shared__ double sums[PRODUCT_INDEX(TERMS, 0)];
    __shared__ float judged[JUDGED];
    __shared__ subset fit;
    __shared__ float samples[Axes == 2 ? KEPT_SAMPLES : 1];
    float *kept =
        Axes == 2 && shape_volume(own.start.grid.window) <= KEPT_SAMPLES ? samples : nullptr;
    if (own.attempt && own.proposals.latest[blockIdx.y] < own.attempt)
        return;
    const float *first = firsts + blockIdx.y * shape_volume(own.region.shape);
    for (size_t index = blockIdx.x; index < shape_volume(own.nodes.shape); index += gridDim.x) {
        point node = point_add(own.nodes.corner, shape_point(own.nodes.shape, index));
        if (!subset_is_due(&own, blockIdx.y, node))
            continue;
        if (threadIdx.x == 0)
            start<Axes>(own, first, node, &fit);
        __syncthreads();
        for (int round = 0; !fit.is_over; round++) {
            if constexpr (HOLDS_PRODUCTS)
                add_own_products<Type, Axes, Powers>(own, first, node, fit, rows, sums, kept);
            else
                add_shared_products<Type, Axes, Powers>(own, first, node, fit, rows, sums, kept);
            if (threadIdx.x == 0)
                advance<Axes, Powers>(own, node, sums, round, &fit);
            __syncthreads();
        }
        if (!fit.vector.status) {
            if (threadIdx.x < Axes)
                find_influences<Axes, Powers>(sums, &fit);
            __syncthreads();
            add_judged<Type, Axes, Powers>(own, first, node, fit, rows, kept);
            __syncthreads();
            if (threadIdx.x < JUDGED)
                judged[threadIdx.x] = sum_row(rows[threadIdx.x]);
        }
        __syncthreads();
        if (threadIdx.x == 0)
            finish<Axes, Powers>(own, node, judged, &fit);
    }
}

error *open_subsets(void *opaque, const void *given, const kernel_site *site)
{
    const auto &problem = *static_cast<const subsets_problem *>(given);
    auto &state = *static_cast<subsets_state *>(opaque);
    state.site = site;
    state.function = for_format(problem.frame, [&](auto type, auto axes) {
        constexpr pixel_type TYPE = decltype(type)::value;
        constexpr int AXES = decltype(axes)::value;
        return problem.is_quadratic ? fit_subsets<TYPE, AXES, QUADRATIC_POWERS(AXES)>
                                    : fit_subsets<TYPE, AXES, AFFINE_POWERS(AXES)>;
    });
    return preload(state.function);
}

error *run_subsets(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const subsets_state *>(opaque);
    const auto &own = *static_cast<const subsets_arguments *>(arguments);
    size_t blocks =
        size_min(shape_volume(own.nodes.shape), own.attempt ? RETRYING_BLOCKS : SIZE_MAX);
    state.function<<<dim3(blocks, own.pair_count), THREADS, 0,
                     stream_of(state.site, stream_index)>>>(own, own.firsts);
    return check_launches("fitting subsets");
}

} // namespace

const kernel subsets_cuda = {sizeof(subsets_state), open_subsets, run_subsets, nullptr};
