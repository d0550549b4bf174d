#include "common/pixel_column.cuh"
#include "common/strips.cuh"
#include "move/move_integers.cuh"
#include "move/warp.h"

namespace
{

constexpr int ROWS = 8;
using cover = strips<ROWS>;

// A thread sums this many frames in its registers before it adds to memory.
constexpr size_t GROUP = 16;

struct move_state {
    const move_problem *problem;
    const kernel_site *site;
    block mask, whole_mean;
};

struct move_work {
    move_problem problem;
    const void *frames;
    const frame_shift *frame_shifts;
    const float *fields;
    size_t count;
    double units;
    void *images;
    unsigned long long *totals, *counts, *overflows;
};

// Which pixels take no part, besides those that are not finite and so leave no sum finite.
enum holes { NO_HOLES, MASKED_HOLES, CLEAN_HOLES };

// Floats round no more than the stored images do, for integers that are taken less the offset.
// Clean frames are floats of about 1, and make only the images that frames are measured against.
template <typename Pixel, holes Holes>
using real_for =
    std::conditional_t<Holes == CLEAN_HOLES || std::is_integral_v<Pixel>, float, double>;

// Adds one plane's share to the column. `IsInside` says that no tap is left or right of the frame.
template <typename Pixel, holes Holes, bool IsInside, typename Real>
__device__ __forceinline__ void add_plane(const move_problem &problem, const Pixel *pixels,
                                          const move_taps *taps, point source, Real share,
                                          Real (&moved)[ROWS])
{
    const int *size = problem.frame.shape.size;
    const int level = move_level<Pixel>(problem);
    Real by_x[MOVE_TAPS], by_y[MOVE_TAPS];
    int columns[MOVE_TAPS];
#pragma unroll
    for (int tap = 0; tap < MOVE_TAPS; tap++) {
        by_x[tap] = taps[AXIS_X].weights[tap];
        by_y[tap] = share * static_cast<Real>(taps[AXIS_Y].weights[tap]);
        columns[tap] = IsInside ? tap : int_clamp(source.at[AXIS_X] + tap, 0, size[AXIS_X] - 1);
    }
#pragma unroll
    for (int i = 0; i < ROWS + MOVE_TAPS - 1; i++) {
        // A frame has fewer than 2^32 pixels, and 32-bit arithmetic is cheaper.
        unsigned row = static_cast<unsigned>(source.at[AXIS_Z]) * size[AXIS_Y] +
                       int_clamp(source.at[AXIS_Y] + i, 0, size[AXIS_Y] - 1);
        unsigned start = row * size[AXIS_X] + (IsInside ? source.at[AXIS_X] : 0);
        Real sum = 0;
        uint32_t marks = 0;
#pragma unroll
        for (int tap = 0; tap < MOVE_TAPS; tap++) {
            Pixel value = __ldg(pixels + start + columns[tap]);
            sum += by_x[tap] * static_cast<Real>(value - level);
            marks |= Holes == CLEAN_HOLES    ? float_bits(static_cast<float>(value))
                     : Holes == MASKED_HOLES ? __ldg(problem.frame.mask + start + columns[tap])
                                             : 0;
        }
        if (Holes == CLEAN_HOLES ? is_hole(float_from_bits(marks)) : marks != 0)
            sum = NAN;
#pragma unroll
        for (int tap = 0; tap < MOVE_TAPS; tap++)
            if (i - tap >= 0 && i - tap < ROWS)
                moved[i - tap] += by_y[tap] * sum;
    }
}

// Returns a bit for each pixel that the frame covers, but for its holes.
template <typename Pixel, holes Holes, typename Real>
__device__ __forceinline__ unsigned move_column(const move_work &work, size_t frame,
                                                const move_taps *taps, point top,
                                                Real (&moved)[ROWS])
{
    const move_problem &problem = work.problem;
    shape image = problem.frame.shape;
    const Pixel *pixels = static_cast<const Pixel *>(work.frames) + frame * shape_volume(image);
    point source = point_add(top, point_make(0, taps[AXIS_Y].lag - 1, taps[AXIS_X].lag - 1));
    int leftmost = source.at[AXIS_X] - static_cast<int>(threadIdx.x % WARP_SIZE);
    bool is_volume = problem.frame.axis_count == 3;
#pragma unroll 1
    for (int plane = 0; plane < (is_volume ? MOVE_TAPS : 1); plane++) {
        source.at[AXIS_Z] =
            int_clamp(top.at[AXIS_Z] + taps[AXIS_Z].lag + plane - 1, 0, image.size[AXIS_Z] - 1);
        Real share = is_volume ? taps[AXIS_Z].weights[plane] : 1;
        if (leftmost >= 0 && leftmost + WARP_SIZE + MOVE_TAPS - 1 <= image.size[AXIS_X])
            add_plane<Pixel, Holes, true>(problem, pixels, taps, source, share, moved);
        else
            add_plane<Pixel, Holes, false>(problem, pixels, taps, source, share, moved);
    }
    int y = top.at[AXIS_Y] + move_nearest_lag(&taps[AXIS_Y]);
    if (!shape_contains(image, point_make(top.at[AXIS_Z] + move_nearest_lag(&taps[AXIS_Z]), 0,
                                          top.at[AXIS_X] + move_nearest_lag(&taps[AXIS_X]))))
        return 0;
    return (1U << int_clamp(image.size[AXIS_Y] - y, 0, ROWS)) - (1U << int_clamp(-y, 0, ROWS));
}

__device__ __forceinline__ void store(const move_work &work, size_t frame, size_t index,
                                      double value)
{
    const move_problem &problem = work.problem;
    size_t place = frame * shape_volume(problem.frame.shape) + index;
    if (problem.whole_mean)
        static_cast<float *>(work.images)[place] = mean_of_others(problem.whole_mean[index], value);
    else
        move_store(work.images, problem.image_type, place, value, problem.fill);
}

// What is rare or long goes through shared memory, so that it is compiled once and not for each
// row.
template <typename Real>
__device__ __forceinline__ void mend_and_store(const move_work &work, size_t frame, point top,
                                               unsigned covered, double level, Real (&moved)[ROWS])
{
    __shared__ Real columns[ROWS][STRIP_THREADS];
    shape image = work.problem.frame.shape;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        columns[i][threadIdx.x] = moved[i];
#pragma unroll 1
    for (int i = 0; i < min(ROWS, image.size[AXIS_Y] - top.at[AXIS_Y]); i++) {
        point at = point_add(top, point_make(0, i, 0));
        Real &own = columns[i][threadIdx.x];
        if (covered >> i & 1 && !isfinite(own))
            own = move_beside_hole(&work.problem, work.frames, frame,
                                   work.frame_shifts[frame].shift, at) -
                  level;
        if (work.images)
            store(work, frame, shape_index(image, at), covered >> i & 1 ? own + level : NAN);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        moved[i] = columns[i][threadIdx.x];
}

template <typename Real>
__device__ __forceinline__ void leave_out(const move_work &work, size_t frame, point top,
                                          unsigned in_frame, unsigned covered,
                                          const Real (&moved)[ROWS])
{
    shape image = work.problem.frame.shape;
    size_t first = shape_index(image, top);
    pixel_column means(work.problem.whole_mean + first, image.size[AXIS_X]);
    pixel_column others(static_cast<float *>(work.images) + frame * shape_volume(image) + first,
                        image.size[AXIS_X]);
    mean_pixel whole[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        whole[i] = in_frame >> i & 1 ? means[i] : mean_pixel{};
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (in_frame >> i & 1)
            others[i] = mean_of_others(whole[i], covered >> i & 1 ? moved[i] : NAN);
}

struct column_sums {
    int64_t totals[ROWS];
    int counts[ROWS], overflows;
};

__device__ __forceinline__ void publish(const move_work &work, point top, const column_sums &sums)
{
    shape image = work.problem.frame.shape;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        size_t index = shape_index(image, point_add(top, point_make(0, i, 0)));
        if (!sums.counts[i])
            continue;
        atomicAdd(work.totals + index, static_cast<unsigned long long>(sums.totals[i]));
        atomicAdd(work.counts + index,
                  static_cast<unsigned long long>(sums.counts[i]) * work.problem.count_step);
    }
    if (sums.overflows)
        atomicAdd(work.overflows, static_cast<unsigned long long>(sums.overflows));
}

template <typename Pixel, holes Holes>
__global__ void __launch_bounds__(STRIP_THREADS, 4)
    move_strips(const __grid_constant__ move_work work)
{
    const move_problem &problem = work.problem;
    size_t first_frame = blockIdx.y * GROUP, count = size_min(GROUP, work.count - first_frame);
    __shared__ move_taps taps[GROUP][AXIS_COUNT];
    if (threadIdx.x < count * AXIS_COUNT) {
        const frame_shift &own = work.frame_shifts[first_frame + threadIdx.x / AXIS_COUNT];
        taps[threadIdx.x / AXIS_COUNT][threadIdx.x % AXIS_COUNT] = move_taps_of(
            problem.interpolation, own.status ? 0 : own.shift[threadIdx.x % AXIS_COUNT]);
    }
    __syncthreads();
    point top = cover::top(problem.frame.shape);
    if (!shape_contains(problem.frame.shape, top))
        return;
    unsigned in_frame = (1U << min(ROWS, problem.frame.shape.size[AXIS_Y] - top.at[AXIS_Y])) - 1;
    using Real = real_for<Pixel, Holes>;
    const int level = move_level<Pixel>(problem);
    auto offset = static_cast<Real>(problem.offset - level), units = static_cast<Real>(work.units),
         largest_term = static_cast<Real>(problem.largest_term);
    column_sums sums = {};
    for (size_t i = 0, frame = first_frame; i < count; i++, frame++) {
        Real moved[ROWS] = {}, all = 0;
        unsigned covered = in_frame & move_column<Pixel, Holes>(work, frame, taps[i], top, moved);
        covered = work.frame_shifts[frame].status ? 0 : covered;
#pragma unroll
        for (int row = 0; (Holes || sizeof(Pixel) > 2) && row < ROWS; row++)
            all += moved[row];
        if (Holes == CLEAN_HOLES && problem.whole_mean && isfinite(all))
            leave_out(work, frame, top, in_frame, covered, moved);
        else if (work.images || !isfinite(all))
            mend_and_store(work, frame, top, covered, level, moved);
        if (!work.totals)
            continue;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            Real scaled = (moved[row] - offset) * units;
            if (covered >> row & 1 && fabs(scaled) <= largest_term) {
                sums.totals[row] +=
                    std::is_same_v<Real, float> ? llrint(scaled) : move_term(scaled);
                sums.counts[row]++;
            }
            sums.overflows += covered >> row & 1 && fabs(scaled) > largest_term;
        }
    }
    if (work.totals)
        publish(work, top, sums);
}

// A thread for each pixel.
template <int Axes, pixel_type Type>
__global__ void __launch_bounds__(STRIP_THREADS) warp_pixels(const __grid_constant__ move_work work)
{
    const move_problem &problem = work.problem;
    size_t first_frame = blockIdx.y * GROUP, count = size_min(GROUP, work.count - first_frame);
    __shared__ affine_map backs[GROUP];
    if (threadIdx.x < count) {
        affine_map map = map_of_frame(&work.frame_shifts[first_frame + threadIdx.x]);
        backs[threadIdx.x] = map_inverse(&map);
    }
    __syncthreads();
    size_t index = grid_thread();
    if (index >= shape_volume(problem.frame.shape))
        return;
    point at = shape_point(problem.frame.shape, index);
    unsigned long long total = 0, covering = 0;
    for (size_t i = 0, frame = first_frame; i < count; i++, frame++) {
        double value = NAN;
        if (!work.frame_shifts[frame].status) {
            float shift[AXIS_COUNT];
            warp_shift(&problem, Axes, &backs[i], warp_field(&problem, work.fields, frame), at,
                       shift);
            if constexpr (Type == PIXEL_U8)
                value = warp_integer<Axes, uint8_t>(problem, work.frames, frame, shift, at);
            else if constexpr (Type == PIXEL_U16)
                value = warp_integer<Axes, uint16_t>(problem, work.frames, frame, shift, at);
            else
                value = warp_pixel(&problem, Axes, Type, work.frames, frame, shift, at);
        }
        if (work.images)
            store(work, frame, index, value);
        double scaled = (value - problem.offset) * work.units;
        if (fabs(scaled) <= problem.largest_term) {
            total += move_term(scaled);
            covering++;
        } else if (work.totals && !isnan(scaled)) {
            atomicAdd(work.overflows, 1ULL);
        }
    }
    if (work.totals && covering) {
        atomicAdd(work.totals + index, total);
        atomicAdd(work.counts + index, covering * problem.count_step);
    }
}

template <int Axes> auto warp_for(pixel_type type)
{
    return type == PIXEL_U8    ? warp_pixels<Axes, PIXEL_U8>
           : type == PIXEL_U16 ? warp_pixels<Axes, PIXEL_U16>
           : type == PIXEL_F32 ? warp_pixels<Axes, PIXEL_F32>
                               : warp_pixels<Axes, PIXEL_F64>;
}

template <holes Holes> auto kernel_for(pixel_type type)
{
    return type == PIXEL_U8    ? move_strips<uint8_t, Holes>
           : type == PIXEL_U16 ? move_strips<uint16_t, Holes>
           : type == PIXEL_F32 ? move_strips<float, Holes>
                               : move_strips<double, Holes>;
}

auto kernel_for(const move_problem &problem)
{
    if (problem.model != MODEL_TRANSLATION)
        return problem.frame.axis_count == 3 ? warp_for<3>(problem.frame.type)
                                             : warp_for<2>(problem.frame.type);
    if (problem.is_clean)
        return move_strips<float, CLEAN_HOLES>;
    return problem.frame.mask ? kernel_for<MASKED_HOLES>(problem.frame.type)
                              : kernel_for<NO_HOLES>(problem.frame.type);
}

error *open_move(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<move_state *>(opaque);
    state->problem = static_cast<const move_problem *>(problem);
    state->site = site;
    size_t pixels = shape_volume(state->problem->frame.shape);
    arena_reserve_constant(site->arena, &state->mask, state->problem->frame.mask, pixels);
    arena_reserve_constant(site->arena, &state->whole_mean, state->problem->whole_mean,
                           pixels * sizeof(mean_pixel));
    return preload(kernel_for(*state->problem));
}

error *run_move(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const move_state *>(opaque);
    const auto *call = static_cast<const move_arguments *>(arguments);
    move_work work = {*state.problem,
                      call->frames,
                      call->frame_shifts,
                      call->fields,
                      call->frame_count,
                      call->units,
                      call->images,
                      for_atomics(call->totals),
                      for_atomics(call->counts),
                      for_atomics(call->overflows)};
    work.problem.frame.mask = buffer<const uint8_t>(state.mask);
    work.problem.whole_mean = buffer<const mean_pixel>(state.whole_mean);
    auto move = kernel_for(work.problem);
    dim3 grid = cover::grid(work.problem.frame.shape, size_divide_up(call->frame_count, GROUP));
    if (work.problem.model != MODEL_TRANSLATION)
        grid.x = size_divide_up(shape_volume(work.problem.frame.shape), STRIP_THREADS);
    move<<<grid, STRIP_THREADS, 0, stream_of(state.site, stream_index)>>>(work);
    return check_launches("moving frames");
}

} // namespace

const kernel move_cuda = {sizeof(move_state), open_move, run_move, nullptr};
