#include "common/strips.cuh"
#include "move/move.h"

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
    const placing *placings;
    size_t count;
    double units;
    void *images;
    unsigned long long *totals, *counts, *overflows;
};

// Infinity needs no test here, since it leaves no sum finite.
template <typename Pixel, bool HasHoles>
__device__ __forceinline__ double load(const move_problem &problem, const Pixel *row,
                                       const uint8_t *mask_row, int x)
{
    Pixel value = __ldg(row + x);
    if (HasHoles && (problem.is_clean ? is_hole(static_cast<float>(value)) : __ldg(mask_row + x)))
        return NAN;
    return value;
}

__device__ __noinline__ double beside_hole(const move_work &work, size_t frame, point at)
{
    return move_beside_hole(&work.problem, work.frames, frame, work.placings[frame], at);
}

template <typename Pixel, bool HasHoles>
__device__ __forceinline__ void move_column(const move_work &work, size_t frame, point top,
                                            double (&moved)[ROWS])
{
    const move_problem &problem = work.problem;
    shape image = problem.frame.shape;
    const float *shift = work.placings[frame].shift;
    move_taps along_z = move_taps_of(problem.interpolation, shift[AXIS_Z]);
    move_taps along_y = move_taps_of(problem.interpolation, shift[AXIS_Y]);
    move_taps along_x = move_taps_of(problem.interpolation, shift[AXIS_X]);
    int columns[MOVE_TAPS];
#pragma unroll
    for (int i = 0; i < MOVE_TAPS; i++)
        columns[i] = int_clamp(top.at[AXIS_X] + along_x.lag + i - 1, 0, image.size[AXIS_X] - 1);

    const Pixel *pixels = static_cast<const Pixel *>(work.frames) + frame * shape_volume(image);
    bool is_volume = problem.frame.axis_count == 3;
    double rows[ROWS + MOVE_TAPS - 1] = {};
    for (int plane = 0; plane < (is_volume ? MOVE_TAPS : 1); plane++) {
        int z = int_clamp(top.at[AXIS_Z] + along_z.lag + plane - 1, 0, image.size[AXIS_Z] - 1);
        const double *by_z = along_z.weights;
        double share = !is_volume   ? 1
                       : plane < 2  ? (plane ? by_z[1] : by_z[0])
                       : plane == 2 ? by_z[2]
                                    : by_z[3];
#pragma unroll
        for (int i = 0; i < ROWS + MOVE_TAPS - 1; i++) {
            int y = int_clamp(top.at[AXIS_Y] + along_y.lag + i - 1, 0, image.size[AXIS_Y] - 1);
            size_t start = shape_index(image, point_make(z, y, 0));
            double sum = 0;
#pragma unroll
            for (int tap = 0; tap < MOVE_TAPS; tap++)
                sum += along_x.weights[tap] * load<Pixel, HasHoles>(problem, pixels + start,
                                                                    problem.frame.mask + start,
                                                                    columns[tap]);
            rows[i] += share * sum;
        }
    }
    point nearest =
        point_add(top, point_make(move_nearest_lag(&along_z), move_nearest_lag(&along_y),
                                  move_nearest_lag(&along_x)));
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const double *by_y = along_y.weights;
        moved[i] = by_y[0] * rows[i] + by_y[1] * rows[i + 1] + by_y[2] * rows[i + 2] +
                   by_y[3] * rows[i + 3];
        if (!shape_contains(image, point_add(nearest, point_make(0, i, 0))))
            moved[i] = NAN;
        else if ((HasHoles || sizeof(Pixel) > 2) && !isfinite(moved[i]))
            moved[i] = beside_hole(work, frame, point_add(top, point_make(0, i, 0)));
    }
}

__device__ __noinline__ void store(const move_work &work, size_t frame, size_t index, double value)
{
    const move_problem &problem = work.problem;
    size_t place = frame * shape_volume(problem.frame.shape) + index;
    if (problem.whole_mean)
        static_cast<float *>(work.images)[place] = mean_of_others(problem.whole_mean[index], value);
    else
        move_store(work.images, problem.image_type, place, value, problem.fill);
}

template <typename Pixel, bool HasHoles>
__global__ void __launch_bounds__(STRIP_THREADS) move_strips(const __grid_constant__ move_work work)
{
    const move_problem &problem = work.problem;
    shape image = problem.frame.shape;
    point top = cover::top(image);
    if (!shape_contains(image, top))
        return;
    size_t first = shape_index(image, top), width = image.size[AXIS_X];
    int rows = image.size[AXIS_Y] - top.at[AXIS_Y];
    int64_t totals[ROWS] = {};
    int counts[ROWS] = {}, overflows = 0;
    for (size_t frame = blockIdx.y * GROUP; frame < size_min((blockIdx.y + 1) * GROUP, work.count);
         frame++) {
        double moved[ROWS];
        bool is_placed = work.placings[frame].status == 0;
        if (is_placed)
            move_column<Pixel, HasHoles>(work, frame, top, moved);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            double value = is_placed && i < rows ? moved[i] : NAN;
            if (work.images && i < rows)
                store(work, frame, first + i * width, value);
            double scaled = (value - problem.offset) * work.units;
            if (fabs(scaled) <= problem.largest_term) {
                totals[i] += move_term(scaled);
                counts[i]++;
            }
            overflows += fabs(scaled) > problem.largest_term;
        }
    }
    if (!work.totals)
        return;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (counts[i]) {
            atomicAdd(work.totals + first + i * width, static_cast<unsigned long long>(totals[i]));
            atomicAdd(work.counts + first + i * width,
                      static_cast<unsigned long long>(counts[i]) * problem.count_step);
        }
    if (overflows)
        atomicAdd(work.overflows, static_cast<unsigned long long>(overflows));
}

template <bool HasHoles> auto kernel_for(pixel_type type)
{
    return type == PIXEL_U8    ? move_strips<uint8_t, HasHoles>
           : type == PIXEL_U16 ? move_strips<uint16_t, HasHoles>
           : type == PIXEL_F32 ? move_strips<float, HasHoles>
                               : move_strips<double, HasHoles>;
}

auto kernel_for(const move_problem &problem)
{
    return problem.is_clean || problem.frame.mask ? kernel_for<true>(problem.frame.type)
                                                  : kernel_for<false>(problem.frame.type);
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

error *run_move(void *opaque, const kernel_call *call)
{
    const auto &state = *static_cast<const move_state *>(opaque);
    auto sums = [call](int output) {
        return static_cast<unsigned long long *>(call->outputs[output]);
    };
    move_work work = {
        *state.problem,    call->input,       static_cast<const placing *>(call->extras[0]),
        call->count,       call->numbers[0],  call->outputs[MOVE_IMAGES],
        sums(MOVE_TOTALS), sums(MOVE_COUNTS), sums(MOVE_OVERFLOWS)};
    work.problem.frame.mask = buffer<const uint8_t>(state.mask);
    work.problem.whole_mean = buffer<const mean_pixel>(state.whole_mean);
    auto move = kernel_for(work.problem);
    move<<<cover::grid(work.problem.frame.shape, size_divide_up(call->count, GROUP)), STRIP_THREADS,
           0, stream_of(state.site, call)>>>(work);
    return check_launches("moving frames");
}

} // namespace

const kernel move_cuda = {sizeof(move_state), open_move, run_move, nullptr};
