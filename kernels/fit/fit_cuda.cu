// Every round is enqueued, since the host does not wait to learn which frames have settled. The
// blocks of those that have return at once.
#include "common/launch.cuh"
#include "fit/fit_round.h"

namespace
{

constexpr int THREADS = COOPERATING_THREADS;

// A thread walks down a column of the strip. The block then shares the columns out among the nodes,
// which only it adds to.
template <int Axes>
__global__ void __launch_bounds__(THREADS)
    sum_strips(const __grid_constant__ fit_work work, int level)
{
    constexpr int TERMS = FIT_TERMS(Axes);
    size_t frame = blockIdx.y;
    if (work.fits[frame].level != level)
        return;
    const fit_problem *problem = &work.problem;
    level_pair pair = fit_pair(&work, level, frame);
    int rows = problem->grid.nodes.size[AXIS_Y] - 1, z = blockIdx.x / rows, row = blockIdx.x % rows;
    float *sums = fit_strip_sums(&work, Axes, frame, blockIdx.x);
    SHARE_OUT(i, static_cast<int>(fit_strip_floats(problem, Axes)))
        sums[i] = 0;
    if (Axes == 3 && (z == 0 || z == pair.shape.size[AXIS_Z] - 1))
        return;
    int top = pixel_from_node(problem, level, AXIS_Y, row);
    int bottom = pixel_from_node(problem, level, AXIS_Y, row + 1);
    int right = pair.shape.size[AXIS_X] - 1;
    __shared__ float columns[2 * TERMS][THREADS + 1];
    for (int first = 1; first < right; first += THREADS) {
        int x = first + static_cast<int>(threadIdx.x), end = min(first + THREADS, right);
        float above[AXIS_COUNT], below[AXIS_COUNT], totals[TERMS] = {}, lower[TERMS] = {};
        shift_at_node_row(&work, Axes, level, frame, z, row, x, above);
        shift_at_node_row(&work, Axes, level, frame, z, row + 1, x, below);
        float share = share_past_node(problem, level, AXIS_Y, row, top);
        float share_step = problem->levels[level].bin.size[AXIS_Y] / problem->grid.spacing[AXIS_Y];
        for (int y = top; x < end && y < bottom; y++, share += share_step) {
            const int at[] = {z, y, x};
            const float shift[] = {blend(above[0], below[0], share),
                                   blend(above[1], below[1], share),
                                   blend(above[2], below[2], share)};
            float terms[TERMS];
            frame_place place = place_in_frame(Axes, pair.shape, at, shift);
            fit_pixel_terms(Axes, &pair,
                            sample_spline(Axes, SPLINE_TAPS, pair.frame, pair.shape, place.first,
                                          place.fractions),
                            sample_reference(Axes, &pair, at), place.weight, terms);
#pragma unroll
            for (int term = 0; term < TERMS; term++) {
                totals[term] += terms[term];
                lower[term] += share * terms[term];
            }
        }
        __syncthreads();
#pragma unroll
        for (int term = 0; term < TERMS; term++) {
            columns[term][threadIdx.x] = totals[term] - lower[term];
            columns[TERMS + term][threadIdx.x] = lower[term];
        }
        __syncthreads();
        const fit_level *own = &problem->levels[level];
        int leftmost = node_before(&problem->grid, AXIS_X, level_place(own, AXIS_X, first), &share);
        int count = node_before(&problem->grid, AXIS_X, level_place(own, AXIS_X, end - 1), &share) +
                    2 - leftmost;
        share_step = own->bin.size[AXIS_X] / problem->grid.spacing[AXIS_X];
        SHARE_OUT(i, count * 2 * TERMS) {
            int node = leftmost + i / (2 * TERMS);
            int from = max(first, pixel_from_node(problem, level, AXIS_X, node - 1));
            int to = min(end, pixel_from_node(problem, level, AXIS_X, node + 1));
            float sum = 0, past = share_past_node(problem, level, AXIS_X, node, from);
            for (int column = from; column < to; column++, past += share_step)
                sum += (1 - fabsf(past)) * columns[i % (2 * TERMS)][column - first];
            sums[leftmost * 2 * TERMS + i] += sum;
        }
    }
}

template <int Axes>
__global__ void __launch_bounds__(THREADS) start_frames(const __grid_constant__ fit_work work)
{
    fit_start(&work, Axes, blockIdx.x);
}

template <int Axes>
__global__ void __launch_bounds__(THREADS)
    advance_frames(const __grid_constant__ fit_work work, int level)
{
    __shared__ stiffness_scratch scratch;
    if (work.fits[blockIdx.x].level == level)
        fit_advance(&work, Axes, blockIdx.x, &scratch);
}

template <int Axes> void enqueue_rounds(const fit_work &work, cudaStream_t stream)
{
    size_t count = work.call.frame_count;
    start_frames<Axes><<<count, THREADS, 0, stream>>>(work);
    for (int level = work.problem.level_count - 1; level >= 0; level--)
        for (int round = 0; round < fit_rounds(&work.problem, level); round++) {
            sum_strips<Axes>
                <<<dim3(fit_strip_count(&work.problem, level), count), THREADS, 0, stream>>>(work,
                                                                                             level);
            advance_frames<Axes><<<count, THREADS, 0, stream>>>(work, level);
        }
}

error *open_fit(void *state, const void *given, const kernel_site *site)
{
    const auto *problem = static_cast<const fit_problem *>(given);
    error *error = fit_open(static_cast<fit_state *>(state), problem, site);
    if (error)
        return error;
    return problem->whole.axis_count == 3
               ? preload(start_frames<3>, sum_strips<3>, advance_frames<3>)
               : preload(start_frames<2>, sum_strips<2>, advance_frames<2>);
}

error *run_fit(void *opaque, size_t stream_index, const void *arguments)
{
    const auto *state = static_cast<const fit_state *>(opaque);
    fit_work work = fit_work_of(state, stream_index, static_cast<const fit_arguments *>(arguments));
    auto enqueue = work.problem.whole.axis_count == 3 ? enqueue_rounds<3> : enqueue_rounds<2>;
    enqueue(work, stream_of(state->site, stream_index));
    return check_launches("fitting frames");
}

} // namespace

const kernel fit_cuda = {sizeof(fit_state), open_fit, run_fit, fit_close};
