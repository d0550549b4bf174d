// A block fits one subset, and its threads find the terms of a pixel each. Where the sums of their
// products are too many for a thread to hold, the threads share those out.
#include "subsets/subset_pixels.cuh"
#include "subsets/subsets_math.h"

namespace
{

constexpr int KEPT_SAMPLES = 48 * 48;
constexpr int PIXELS_IN_FLOATS = 64; // of a thread, before their sums go into doubles
constexpr int MOST_HELD_TERMS = TERM_SLOPES + 12;

// Of a pair, in a later attempt. Most of those have nothing to do, and should cost no more.
constexpr size_t RETRYING_THREADS = 1 << 15;

struct subsets_state {
    const kernel_site *site;
    void (*function)(subsets_arguments);
    int threads, shared_bytes; // the latter without the samples that it keeps
};

// An image's last samples, if they are few enough, spare the judging its own.
__host__ __device__ int kept_samples(shape window, int axes)
{
    return axes == 2 && shape_volume(window) <= KEPT_SAMPLES
               ? static_cast<int>(shape_volume(window))
               : 0;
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

// A value for each thread.
template <int Axes> using thread_row = float[SUBSET_THREADS<Axes> + 4];

template <int Axes, typename Term> __device__ __forceinline__ float sum_along_row(Term term)
{
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < SUBSET_THREADS<Axes> / 4; i++) {
        float4 four = term(i);
        sum += (four.x + four.y) + (four.z + four.w);
    }
    return sum;
}

// Adds all threads' values to the totals, through the tile's room, and leaves them 0.
template <int Axes, int Count, typename Total>
__device__ __forceinline__ void hand_in(float (&values)[Count], float *room, Total *totals)
{
    auto *rows = reinterpret_cast<thread_row<Axes> *>(room);
#pragma unroll
    for (int first = 0; first < Count; first += WARP_SIZE) {
        __syncthreads();
#pragma unroll
        for (int i = first; i < min(first + WARP_SIZE, Count); i++) {
            rows[i - first][threadIdx.x] = values[i];
            values[i] = 0;
        }
        __syncthreads();
        if (threadIdx.x < min(WARP_SIZE, Count - first))
            totals[first + threadIdx.x] += sum_along_row<Axes>(
                [&](int i) { return reinterpret_cast<const float4 *>(rows[threadIdx.x])[i]; });
    }
}

template <int Axes, int Terms> struct held_products {
    float products[PRODUCT_INDEX(Terms, 0)] = {};
    int pixels = 0;

    __device__ __forceinline__ void add(bool counts, const float (&terms)[Terms], double *)
    {
        pixels++;
        if (!counts)
            return;
#pragma unroll
        for (int later = 0; later < Terms; later++)
#pragma unroll
            for (int earlier = 0; earlier <= later; earlier++)
                products[PRODUCT_INDEX(later, earlier)] += terms[later] * terms[earlier];
    }

    __device__ __forceinline__ void end_piece(bool is_last, float *room, double *sums)
    {
        if (!is_last && pixels < PIXELS_IN_FLOATS)
            return;
        pixels = 0;
        hand_in<Axes>(products, room, sums);
    }
};

template <int Axes, int Terms> struct shared_products {
    __device__ __forceinline__ void add(bool counts, const float (&terms)[Terms], double *sums)
    {
        __shared__ __align__(16) thread_row<Axes> rows[Terms];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Terms; i++)
            rows[i][threadIdx.x] = counts ? terms[i] : 0;
        __syncthreads();
#pragma unroll 1
        for (int product = threadIdx.x, later = 0; product < PRODUCT_INDEX(Terms, 0);
             product += SUBSET_THREADS<Axes>) {
            while (PRODUCT_INDEX(later + 1, 0) <= product)
                later++;
            const auto *one = reinterpret_cast<const float4 *>(rows[later]),
                       *other = reinterpret_cast<const float4 *>(
                           rows[product - PRODUCT_INDEX(later, 0)]);
            sums[product] += sum_along_row<Axes>([&](int i) {
                float4 a = one[i], b = other[i];
                return float4{a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w};
            });
        }
    }

    __device__ void end_piece(bool, float *, double *) {}
};

template <int Axes, int Powers>
__device__ __forceinline__ void sum_products(const subsets_arguments &own, point node,
                                             const subset &fit, float *room, double *sums)
{
    constexpr int TERMS = TERM_SLOPES + Axes * Powers, THREADS = SUBSET_THREADS<Axes>;
    std::conditional_t<TERMS <= MOST_HELD_TERMS, held_products<Axes, TERMS>,
                       shared_products<Axes, TERMS>>
        products;
    for (int i = threadIdx.x; i < PRODUCT_INDEX(TERMS, 0); i += THREADS)
        sums[i] = 0;
    const subset_pixels<Axes, Powers> pixels(own, node, fit);
    const float means[] = {fit.means[0], fit.means[1]};
    shape window = own.start.grid.window, whole = pixels.piece_shape();
    bool keeps = kept_samples(window, Axes);
    for (point corner = {}; shape_contains(window, corner);) {
        box piece = piece_at(window, whole, corner);
        subset_tile<Axes> tile = pixels.load(piece, room);
        small_shape<Axes> points(piece.shape);
        unsigned count = shape_volume(piece.shape);
#pragma unroll 1
        for (unsigned done = 0; done < count; done += THREADS) {
            bool exists = done + threadIdx.x < count;
            point within = point_add(corner, points[min(done + threadIdx.x, count - 1)]);
            subset_pixel pixel = pixels.read(within, [&](point at, const auto &displacement) {
                return tile.is_empty() ? NAN : tile.sample(at, displacement);
            });
            if (keeps && exists)
                room[SUBSET_TILE_FLOATS<Axes> + within.at[AXIS_Y] * window.size[AXIS_X] +
                     within.at[AXIS_X]] = pixel.second;
            float terms[TERMS] = {1, pixel.value - means[0], pixel.second - means[1]};
#pragma unroll
            for (int i = 0; i < Axes * Powers; i++)
                terms[TERM_SLOPES + i] = pixel.slopes[i / Powers] * pixel.powers[i % Powers];
            products.add(exists && !isnan(pixel.second), terms, sums);
        }
        next_piece(window, whole, corner);
        products.end_piece(!shape_contains(window, corner), room, sums);
    }
    __syncthreads();
}

// Of a row of cells. A warp has a layer of it, and each lane goes down a column.
template <int Axes, int Powers, typename Sampler>
__device__ __forceinline__ void judge_cells(const subset_pixels<Axes, Powers> &pixels,
                                            const subset &fit, box cells, Sampler sample,
                                            float (&sums)[JUDGED_SUMS(Axes)])
{
    point top = point_make(threadIdx.x / WARP_SIZE, 0, threadIdx.x % WARP_SIZE);
    float pulls[Axes] = {};
#pragma unroll 1
    for (; shape_contains(cells.shape, top); top.at[AXIS_Y]++) {
        point within = point_add(cells.corner, top);
        subset_pixel pixel = pixels.read(within, [&](point at, const auto &displacement) {
            return sample(within, at, displacement);
        });
        float values[MAX_JUDGED];
        judge_pixel(&fit, {Axes, Powers}, pixel.first, pixels.strides, pixel.second, pixel.slopes,
                    pixel.powers, values);
#pragma unroll
        for (int k = 0; k < JUDGED_PULLS(Axes); k++)
            sums[k] += values[k];
#pragma unroll
        for (int k = 0; k < Axes; k++)
            pulls[k] += values[JUDGED_PULLS(Axes) + k];
    }
    if constexpr (Axes == 3) {
        __shared__ float layers[Axes][CELL_HEIGHT][WARP_SIZE];
        __syncthreads();
        for (int i = 0; i < Axes; i++)
            layers[i][top.at[AXIS_Z]][top.at[AXIS_X]] = pulls[i];
        __syncthreads();
        for (int i = 0; i < Axes; i++) {
            pulls[i] = 0;
            for (int z = 0; z < CELL_HEIGHT; z++)
                pulls[i] += layers[i][z][top.at[AXIS_X]];
        }
    }
    constexpr int CELL_THREADS = CELL_WIDTH * SUBSET_THREADS<Axes> / WARP_SIZE;
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        pulls[i] = group_sum<CELL_WIDTH>(pulls[i]);
#pragma unroll
        for (int j = 0; j <= i; j++)
            sums[JUDGED_PULLS(Axes) + PRODUCT_INDEX(i, j)] += pulls[i] * pulls[j] / CELL_THREADS;
    }
}

template <int Axes, int Powers>
__device__ __forceinline__ void sum_judged(const subsets_arguments &own, point node,
                                           const subset &fit, float *room, float *judged)
{
    const subset_pixels<Axes, Powers> pixels(own, node, fit);
    shape window = own.start.grid.window, row = pixels.row_shape();
    int spacing = judged_spacing(window);
    float sums[JUDGED_SUMS(Axes)] = {};
    for (point corner = {}; shape_contains(window, corner); next_piece(window, row, corner)) {
        if (spacing > 1 && (corner.at[AXIS_Z] + corner.at[AXIS_Y]) / CELL_HEIGHT % spacing)
            continue;
        box cells = piece_at(window, row, corner);
        if (kept_samples(window, Axes)) {
            judge_cells(
                pixels, fit, cells,
                [&](point within, point, const auto &) {
                    return room[SUBSET_TILE_FLOATS<Axes> + within.at[AXIS_Y] * window.size[AXIS_X] +
                                within.at[AXIS_X]];
                },
                sums);
            continue;
        }
        subset_tile<Axes> tile = pixels.load(cells, room);
        judge_cells(
            pixels, fit, cells,
            [&](point, point at, const auto &displacement) {
                return tile.is_empty() ? NAN : tile.sample(at, displacement);
            },
            sums);
    }
    if (threadIdx.x < JUDGED_SUMS(Axes))
        judged[threadIdx.x] = 0;
    hand_in<Axes>(sums, room, judged);
}

template <int Axes, int Powers>
__global__ void __launch_bounds__(SUBSET_THREADS<Axes>, Axes == 3                    ? 2
                                                        : Powers == AFFINE_POWERS(2) ? 16
                                                                                     : 8)
    fit_subsets(const __grid_constant__ subsets_arguments own)
{
    extern __shared__ __align__(16) float room[];
    __shared__ double sums[PRODUCT_INDEX(TERM_SLOPES + Axes * Powers, 0)];
    __shared__ float judged[JUDGED_SUMS(Axes)];
    __shared__ subset fit;
    if (own.attempt && own.proposals.latest[blockIdx.y] < own.attempt)
        return;
    const float *first = own.firsts + blockIdx.y * shape_volume(own.region.shape);
    for (size_t index = blockIdx.x; index < shape_volume(own.nodes.shape); index += gridDim.x) {
        point node = point_add(own.nodes.corner, shape_point(own.nodes.shape, index));
        if (!subset_is_due(&own, blockIdx.y, node))
            continue;
        if (threadIdx.x == 0)
            start<Axes>(own, first, node, &fit);
        __syncthreads();
        for (int round = 0; !fit.is_over; round++) {
            sum_products<Axes, Powers>(own, node, fit, room, sums);
            if (threadIdx.x == 0)
                advance<Axes, Powers>(own, node, sums, round, &fit);
            __syncthreads();
        }
        if (!fit.vector.status) {
            if (threadIdx.x < Axes)
                find_influences<Axes, Powers>(sums, &fit);
            __syncthreads();
            sum_judged<Axes, Powers>(own, node, fit, room, judged);
        }
        __syncthreads();
        if (threadIdx.x == 0)
            finish<Axes, Powers>(own, node, judged, &fit);
    }
}

template <int Axes> subsets_state state_of(const kernel_site *site, bool is_quadratic)
{
    return {site,
            is_quadratic ? fit_subsets<Axes, QUADRATIC_POWERS(Axes)>
                         : fit_subsets<Axes, AFFINE_POWERS(Axes)>,
            SUBSET_THREADS<Axes>, SUBSET_TILE_FLOATS<Axes> * sizeof(float)};
}

error *open_subsets(void *opaque, const void *given, const kernel_site *site)
{
    const auto &problem = *static_cast<const subsets_problem *>(given);
    auto &state = *static_cast<subsets_state *>(opaque) =
        (problem.frame.axis_count == 3 ? state_of<3> : state_of<2>)(site, problem.is_quadratic);
    int most_bytes = 0;
    return grant_shared_memory(state.function, &most_bytes);
}

error *run_subsets(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const subsets_state *>(opaque);
    const auto &own = *static_cast<const subsets_arguments *>(arguments);
    size_t blocks = size_min(shape_volume(own.nodes.shape),
                             own.attempt ? RETRYING_THREADS / state.threads : SIZE_MAX);
    size_t kept = kept_samples(own.start.grid.window, own.source.levels.frame.axis_count);
    state.function<<<dim3(blocks, own.pair_count), state.threads,
                     state.shared_bytes + kept * sizeof(float),
                     stream_of(state.site, stream_index)>>>(own);
    return check_launches("fitting subsets");
}

} // namespace

const kernel subsets_cuda = {sizeof(subsets_state), open_subsets, run_subsets, nullptr};
