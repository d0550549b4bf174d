#include "common/launch.cuh"
#include "filter/filter.h"

namespace
{

constexpr int THREADS = 256;

// Of a frame, each with its own sums. A lane of a warp then takes one.
constexpr int PARTS = WARP_SIZE;

// A thread blurs this many pixels in a row along its axis, and loads each tap once for all.
constexpr int BLURRED = 4;

struct filter_state {
    const filter_problem *problem;
    const kernel_site *site;
    blur_taps taps;
    block pattern, nuisances, sums, spare;
};

struct nuisance_sums {
    float product, square;
};

__device__ __forceinline__ float less_pattern(const filter_problem &problem, const float *frame,
                                              size_t index)
{
    return problem.pattern ? filter_less(frame[index], problem.pattern[index]) : frame[index];
}

// A block for each part, frame and nuisance.
__global__ void __launch_bounds__(THREADS)
    weigh_nuisances(const __grid_constant__ filter_problem problem,
                    const __grid_constant__ filter_arguments call, nuisance_sums *sums)
{
    size_t pixels = shape_volume(problem.shape);
    const float *nuisance = problem.nuisances + blockIdx.z * pixels;
    float mean = call.levels[blockIdx.y].mean, product = 0, square = 0;
#pragma unroll 4
    for (size_t i = grid_thread(); i < pixels; i += PARTS * THREADS) {
        float pixel = less_pattern(problem, call.frames + blockIdx.y * pixels, i);
        float own = zero_at_hole(pixel, nuisance[i]);
        product += own * (pixel - mean);
        square += own * own;
    }
    nuisance_sums all = {group_sum<THREADS>(product), group_sum<THREADS>(square)};
    if (threadIdx.x == 0)
        sums[(blockIdx.y * MAX_NUISANCES + blockIdx.z) * PARTS + blockIdx.x] = all;
}

__global__ void __launch_bounds__(THREADS)
    subtract(const __grid_constant__ filter_problem problem, const float *__restrict__ frames,
             const nuisance_sums *sums, float *__restrict__ images)
{
    static_assert(MAX_NUISANCES * PARTS <= THREADS, "a warp for each nuisance");
    __shared__ float amounts[MAX_NUISANCES];
    if (static_cast<int>(threadIdx.x) < problem.nuisance_count * PARTS) {
        nuisance_sums own = sums[blockIdx.y * MAX_NUISANCES * PARTS + threadIdx.x];
        float product = warp_sum(own.product), square = warp_sum(own.square);
        if (threadIdx.x % PARTS == 0)
            amounts[threadIdx.x / PARTS] = square > 0 ? product / square : 0;
    }
    __syncthreads();
    size_t pixels = shape_volume(problem.shape), first = blockIdx.y * pixels;
#pragma unroll 4
    for (size_t i = grid_thread(); i < pixels; i += grid_threads()) {
        float pixel = less_pattern(problem, frames + first, i);
        for (int k = 0; k < problem.nuisance_count; k++)
            pixel = filter_less(pixel, amounts[k] * problem.nuisances[k * pixels + i]);
        images[first + i] = pixel;
    }
}

// A block takes `Lines` neighbours: one row or plane, or as many columns as a warp loads at once.
template <int Lines>
__global__ void __launch_bounds__(THREADS)
    level_lines(line_layout layout, const clean_level *levels, float *images)
{
    constexpr int SHARERS = THREADS / Lines;
    size_t line = blockIdx.x * Lines + threadIdx.x % Lines, stride = layout.side * layout.inner;
    size_t sharer = threadIdx.x / Lines, parts = line < layout.side ? layout.outer : 0;
    float *start = images + blockIdx.y * layout.outer * stride + line * layout.inner;
    auto visit_own = [&](auto visit) {
        if constexpr (Lines > 1) {
#pragma unroll 4
            for (size_t part = sharer; part < parts; part += SHARERS)
                visit(start[part * stride]);
        } else {
            for (size_t part = 0; part < parts; part++)
                for (size_t i = sharer; i < layout.inner; i += SHARERS)
                    visit(start[part * stride + i]);
        }
    };
    float mean = levels[blockIdx.y].mean, sum = 0, count = 0;
    visit_own([&](const float &pixel) {
        sum += zero_at_hole(pixel, pixel - mean);
        count += zero_at_hole(pixel, 1);
    });
    __shared__ float sums[THREADS], counts[THREADS];
    for (unsigned half = THREADS / 2; half >= Lines; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) {
            sums[threadIdx.x] = sum;
            counts[threadIdx.x] = count;
        }
        __syncthreads();
        if (threadIdx.x < half) {
            sum += sums[threadIdx.x + half];
            count += counts[threadIdx.x + half];
        }
    }
    if (threadIdx.x < Lines)
        sums[threadIdx.x] = sum / float_max(count, 1);
    __syncthreads();
    float offset = sums[threadIdx.x % Lines];
    visit_own([&](float &pixel) { pixel = filter_less(pixel, offset); });
}

__host__ __device__ shape in_runs(shape image, int axis)
{
    image.size[axis] = int_divide_up(image.size[axis], BLURRED);
    return image;
}

template <int Axis>
__global__ void __launch_bounds__(THREADS)
    blur(shape image, const __grid_constant__ blur_taps taps, const float *__restrict__ frames,
         float *__restrict__ images)
{
    if (grid_thread() >= shape_volume(in_runs(image, Axis)))
        return;
    point at = shape_point(in_runs(image, Axis), grid_thread());
    int place = at.at[Axis] *= BLURRED, side = image.size[Axis];
    size_t first = blockIdx.y * shape_volume(image) + shape_index(image, at);
    ptrdiff_t stride =
        shape_index(image, point_make(Axis == AXIS_Z, Axis == AXIS_Y, Axis == AXIS_X));
    float sums[BLURRED] = {}, totals[BLURRED] = {}, weights[BLURRED] = {};
    for (int step = -taps.reach; step < taps.reach + BLURRED; step++) {
#pragma unroll
        for (int i = BLURRED - 1; i > 0; i--)
            weights[i] = weights[i - 1];
        weights[0] = step <= taps.reach ? taps.weights[abs(step)] : 0;
        bool is_inside = place + step >= 0 && place + step < side;
        float pixel = is_inside ? frames[first + step * stride] : with_hole_bit(0, true);
#pragma unroll
        for (int i = 0; i < BLURRED; i++) {
            sums[i] += weights[i] * zero_at_hole(pixel, pixel);
            totals[i] += weights[i] * zero_at_hole(pixel, 1);
        }
    }
#pragma unroll
    for (int i = 0; i < BLURRED; i++)
        if (place + i < side)
            images[first + i * stride] =
                blurred_pixel(frames[first + i * stride], sums[i], totals[i]);
}

error *open_filter(void *opaque, const void *given, const kernel_site *site)
{
    auto *state = static_cast<filter_state *>(opaque);
    const auto *problem = state->problem = static_cast<const filter_problem *>(given);
    state->site = site;
    state->taps = blur_taps_of(problem->sigma);
    // One more, for a batch that comes with the frame before it.
    size_t bytes = shape_volume(problem->shape) * sizeof(float), frames = site->capacity + 1;
    arena_reserve_constant(site->arena, &state->pattern, problem->pattern, bytes);
    arena_reserve_constant(site->arena, &state->nuisances, problem->nuisances,
                           problem->nuisance_count * bytes);
    arena_reserve(site->arena, &state->sums, site->stream_count,
                  frames * MAX_NUISANCES * PARTS * sizeof(nuisance_sums));
    if (filter_blur_passes(problem))
        arena_reserve(site->arena, &state->spare, site->stream_count, frames * bytes);
    return preload(weigh_nuisances, subtract, level_lines<1>, level_lines<WARP_SIZE>, blur<AXIS_Z>,
                   blur<AXIS_Y>, blur<AXIS_X>);
}

error *run_filter(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const filter_state *>(opaque);
    const auto &call = *static_cast<const filter_arguments *>(arguments);
    filter_problem problem = *state.problem;
    problem.pattern = call.keeps_pattern ? nullptr : buffer<const float>(state.pattern);
    problem.nuisances = buffer<const float>(state.nuisances);
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto *sums = buffer<nuisance_sums>(state.sums, stream_index);
    float *targets[] = {call.images, buffer<float>(state.spare, stream_index)};
    const float *from = call.frames;
    int passes = filter_blur_passes(&problem);
    if (problem.nuisance_count)
        weigh_nuisances<<<dim3(PARTS, call.frame_count, problem.nuisance_count), THREADS, 0,
                          stream>>>(problem, call, sums);
    if (filter_subtracts(state.problem)) {
        subtract<<<dim3(stride_blocks(shape_volume(problem.shape), 8 * THREADS), call.frame_count),
                   THREADS, 0, stream>>>(problem, from, sums, targets[passes % 2]);
        from = targets[passes % 2];
    }
    for (int step = 0; step < (1 + problem.further_sweeps) * AXIS_COUNT; step++) {
        int axis = step % AXIS_COUNT;
        auto along = axis == AXIS_X ? level_lines<WARP_SIZE> : level_lines<1>;
        int blocks = int_divide_up(problem.shape.size[axis], axis == AXIS_X ? WARP_SIZE : 1);
        if (problem.levels_lines[axis])
            along<<<dim3(blocks, call.frame_count), THREADS, 0, stream>>>(
                line_layout_of(problem.shape, axis), call.levels, targets[passes % 2]);
    }
    for (; passes-- > 0; from = targets[passes % 2]) {
        int axis = AXIS_X - passes;
        auto along = axis == AXIS_Z ? blur<AXIS_Z> : axis == AXIS_Y ? blur<AXIS_Y> : blur<AXIS_X>;
        size_t blocks = size_divide_up(shape_volume(in_runs(problem.shape, axis)), THREADS);
        along<<<dim3(blocks, call.frame_count), THREADS, 0, stream>>>(problem.shape, state.taps,
                                                                      from, targets[passes % 2]);
    }
    return check_launches("filtering frames");
}

} // namespace

const kernel filter_cuda = {sizeof(filter_state), open_filter, run_filter, nullptr};
