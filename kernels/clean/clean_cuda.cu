#include "clean/clean.h"
#include "common/pixel_column.cuh"
#include "common/strips.cuh"

namespace
{

constexpr int ROWS = 16;
using cover = strips<ROWS>;

struct clean_state {
    const clean_problem *problem;
    const kernel_site *site;
    block mask, partial_stats;
};

template <pixel_type Type>
__device__ __forceinline__ float load_if(bool is_inside, const clean_problem &problem,
                                         const void *frame, unsigned index)
{
    // A pixel that is there stands in, so that all of a strip's loads can be under way at once.
    index = is_inside ? index : 0;
    float value = clean_load(&problem, frame, Type, index);
    bool is_masked = problem.frame.mask && problem.frame.mask[index];
    return is_inside && !is_masked ? value : NAN;
}

// With a row above the strip and one below.
template <pixel_type Type>
__device__ __forceinline__ void load_column(const clean_problem &problem, const void *frame,
                                            point top, float (&column)[ROWS + 2])
{
    shape image = problem.frame.shape;
    int width = image.size[AXIS_X];
    // A frame has fewer than 2^32 pixels, and 32-bit arithmetic is cheaper.
    unsigned above = shape_index(image, top) - width;
    bool is_beside = top.at[AXIS_X] >= width;
    if (!problem.frame.mask && !is_beside && top.at[AXIS_Y] > 0 &&
        top.at[AXIS_Y] + ROWS < image.size[AXIS_Y]) {
#pragma unroll
        for (int i = 0; i < ROWS + 2; i++)
            column[i] = clean_load(&problem, frame, Type, above + i * width);
        return;
    }
#pragma unroll
    for (int i = 0; i < ROWS + 2; i++) {
        unsigned y = top.at[AXIS_Y] + i - 1;
        column[i] =
            load_if<Type>(!is_beside && y < image.size[AXIS_Y], problem, frame, above + i * width);
    }
}

template <pixel_type Type>
__device__ __forceinline__ float clean_by_neighbours(const clean_problem &problem,
                                                     const void *frame, point at)
{
    shape image = problem.frame.shape;
    int depth = problem.frame.axis_count - 2;
    surround around = surround_start();
    for (int dz = -depth; dz <= depth; dz++)
#pragma unroll
        for (int i = 0; i < 9; i++) {
            point other = point_add(at, point_make(dz, i / 3 - 1, i % 3 - 1));
            surround_add(&around, load_if<Type>((dz || i != 4) && shape_contains(image, other),
                                                problem, frame, shape_index(image, other)));
        }
    return clean_pixel(&around, load_if<Type>(true, problem, frame, shape_index(image, at)),
                       problem.least_spike);
}

__device__ clean_stats warp_stats(clean_stats own)
{
    return {warp_sum(own.count), warp_sum(own.sum),
            warp_reduce(own.least, [](float a, float b) { return fminf(a, b); }),
            warp_reduce(own.most, [](float a, float b) { return fmaxf(a, b); })};
}

template <pixel_type Type>
__global__ void __launch_bounds__(STRIP_THREADS, 8)
    clean_strips(const __grid_constant__ clean_problem problem, const char *frames,
                 size_t frame_bytes, float *__restrict__ images, clean_stats *partial_stats)
{
    shape image = problem.frame.shape;
    if (cover::index() >= cover::count(image))
        return;
    point top = cover::top(image);
    const void *frame = frames + blockIdx.y * frame_bytes;
    images += blockIdx.y * shape_volume(image);
    int width = image.size[AXIS_X], x = top.at[AXIS_X];
    pixel_column cleaned(images + shape_index(image, top), width);
    float column[ROWS + 2];
    load_column<Type>(problem, frame, top, column);
    // Half of the warp fetches the column to the left of the strip, and half that to its right.
    static_assert(2 * ROWS == WARP_SIZE, "a lane for each pixel beside the strip");
    int lane = threadIdx.x % WARP_SIZE;
    point side = point_add(top, point_make(0, lane % ROWS, (lane < ROWS ? -1 : WARP_SIZE) - lane));
    float beside =
        load_if<Type>(shape_contains(image, side), problem, frame, shape_index(image, side));

    float count = 0, sum = 0, least = INFINITY, most = -INFINITY;
    auto add_if = [&](bool counts, float value) {
        count += counts;
        sum += counts ? value : 0;
        least = fminf(least, counts ? value : least);
        most = fmaxf(most, counts ? value : most);
    };
    // One such pixel would hold up its whole warp, so they are all left until last.
    unsigned doubtful = 0;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        float value = column[i + 1],
              outer = __shfl_sync(WHOLE_WARP, beside, lane / ROWS * ROWS + i);
        float left = __shfl_up_sync(WHOLE_WARP, value, 1),
              right = __shfl_down_sync(WHOLE_WARP, value, 1);
        bool is_clean =
            is_plainly_clean(value, lane == 0 ? outer : left, lane == WARP_SIZE - 1 ? outer : right,
                             column[i], column[i + 2], problem.least_spike);
        value = with_hole_bit(value, false);
        if (is_clean)
            cleaned[i] = value;
        add_if(is_clean, value);
        doubtful |= is_clean ? 0 : 1U << i;
    }
    doubtful &= x < width ? (1U << min(image.size[AXIS_Y] - top.at[AXIS_Y], ROWS)) - 1 : 0;
    for (; doubtful; doubtful &= doubtful - 1) {
        int row = __ffs(static_cast<int>(doubtful)) - 1;
        float value =
            clean_by_neighbours<Type>(problem, frame, point_add(top, point_make(0, row, 0)));
        cleaned[row] = value;
        add_if(!is_hole(value), value);
    }
    clean_stats stats = warp_stats({count, sum, least, most});
    if (threadIdx.x % WARP_SIZE == 0)
        partial_stats[static_cast<size_t>(blockIdx.y) * cover::count(image) + cover::index()] =
            stats;
}

constexpr int LEVEL_THREADS = 1024;

// All but the first warp are only for the rare frame that has its level taken off.
__global__ void __launch_bounds__(LEVEL_THREADS)
    find_levels(const clean_stats *partial_stats, size_t count, size_t pixels, float *images,
                clean_level *levels)
{
    __shared__ clean_level level;
    if (threadIdx.x < WARP_SIZE) {
        clean_stats own = {0, 0, INFINITY, -INFINITY};
        for (size_t i = threadIdx.x; i < count; i += WARP_SIZE)
            own = clean_stats_merge(own, partial_stats[blockIdx.x * count + i]);
        own = warp_stats(own);
        if (threadIdx.x == 0)
            level = clean_stats_level(own);
    }
    __syncthreads();
    bool is_far = fabsf(level.mean) > CLEAN_LARGEST_LEVEL;
    if (threadIdx.x == 0)
        levels[blockIdx.x] = {is_far ? 0 : level.mean, level.is_blank};
    if (!is_far)
        return;
    float *image = images + blockIdx.x * pixels, mean = level.mean;
#pragma unroll 8
    for (size_t i = threadIdx.x; i < pixels; i += LEVEL_THREADS)
        image[i] = clean_levelled(image[i], mean);
}

auto kernel_for(pixel_type type)
{
    return type == PIXEL_U8    ? clean_strips<PIXEL_U8>
           : type == PIXEL_U16 ? clean_strips<PIXEL_U16>
           : type == PIXEL_F32 ? clean_strips<PIXEL_F32>
                               : clean_strips<PIXEL_F64>;
}

error *open_clean(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<clean_state *>(opaque);
    state->problem = static_cast<const clean_problem *>(problem);
    state->site = site;
    const frame_format &format = state->problem->frame;
    arena_reserve_constant(site->arena, &state->mask, format.mask, shape_volume(format.shape));
    // One more, for a batch that comes with the frame before it.
    arena_reserve(site->arena, &state->partial_stats, site->stream_count,
                  (site->capacity + 1) * cover::count(format.shape) * sizeof(clean_stats));
    return preload(kernel_for(format.type), find_levels);
}

error *run_clean(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const clean_state *>(opaque);
    const auto *call = static_cast<const clean_arguments *>(arguments);
    clean_problem problem = *state.problem;
    problem.frame.mask = buffer<const uint8_t>(state.mask);
    shape image = problem.frame.shape;
    cudaStream_t stream = stream_of(state.site, stream_index);
    auto *partial_stats = buffer<clean_stats>(state.partial_stats, stream_index);
    auto clean = kernel_for(problem.frame.type);
    clean<<<cover::grid(image, call->frame_count), STRIP_THREADS, 0, stream>>>(
        problem, static_cast<const char *>(call->frames),
        shape_volume(image) * pixel_size(problem.frame.type), call->images, partial_stats);
    find_levels<<<call->frame_count, LEVEL_THREADS, 0, stream>>>(
        partial_stats, cover::count(image), shape_volume(image), call->images, call->levels);
    return check_launches("cleaning frames");
}

} // namespace

const kernel clean_cuda = {sizeof(clean_state), open_clean, run_clean, nullptr};
