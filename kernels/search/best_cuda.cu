// A thread keeps the best of its places in registers while the pairs go by.
#include "search/best.h"
#include "tiles/lines_cuda.cuh"

namespace
{

struct fixed_sums {
    long long values[SCORE_SUMS];
};

// Through shared memory, since a block need not be whole warps.
__device__ __noinline__ void add_to_totals(fixed_sums own, int64_t *totals)
{
    __shared__ unsigned long long block_sums[SCORE_SUMS];
    if (threadIdx.x < SCORE_SUMS)
        block_sums[threadIdx.x] = 0;
    __syncthreads();
    bool is_in_whole_warp = (threadIdx.x | (WARP_SIZE - 1)) < blockDim.x;
#pragma unroll
    for (int i = 0; i < SCORE_SUMS; i++) {
        long long sum = is_in_whole_warp ? warp_sum(own.values[i]) : own.values[i];
        if (!is_in_whole_warp || threadIdx.x % WARP_SIZE == 0)
            atomicAdd(&block_sums[i], static_cast<unsigned long long>(sum));
    }
    __syncthreads();
    if (threadIdx.x < SCORE_SUMS && block_sums[threadIdx.x])
        reduce_add(totals + threadIdx.x, static_cast<int64_t>(block_sums[threadIdx.x]));
}

template <int Held> struct best_places {
    float scales[Held], scores[Held];
    int members[Held];
    int count;
    fixed_sums sums;

    // Each variant's sums become integers at once, so no grouping of the variants changes them.
    __device__ __forceinline__ void compare(const float (&dots)[Held], int member,
                                            float fixed_point)
    {
        float sum = 0, squares = 0;
#pragma unroll
        for (int i = 0; i < Held; i++) {
            float score = fmaxf(fminf(dots[i] * scales[i], 1), -1);
            sum += score;
            squares += score * score;
            members[i] = score > scores[i] ? member : members[i];
            scores[i] = fmaxf(score, scores[i]);
        }
        sums.values[SCORES_COUNTED] += count;
        sums.values[SCORES_SUMMED] += __float2ll_rn(sum * fixed_point);
        sums.values[SCORES_SQUARED] += __float2ll_rn(squares * fixed_point);
    }
};

template <int Held>
__global__ void __launch_bounds__(MAX_LINE_THREADS)
    keep_best(const __grid_constant__ best_pass pass, const __grid_constant__ line_layout layout)
{
    line_thread<float, Held> own(layout);
    const search_totals &totals = pass.totals;
    point start = point_make(blockIdx.y, (blockIdx.x << layout.width_bits) + own.line, 0);
    bool is_inside = start.at[AXIS_Y] < totals.step.size[AXIS_Y];
    size_t frame = blockIdx.z, first = shape_index(totals.step, start) + own.place;

    best_places<Held> best = {};
#pragma unroll
    for (int i = 0; i < Held; i++) {
        if (is_inside && own.place + i * layout.span < totals.step.size[AXIS_X])
            best.scales[i] = fmaxf(
                __ldg(pass.scales + frame * shape_volume(totals.step) + first + i * layout.span),
                0);
        best.scores[i] = -INFINITY;
        best.count += best.scales[i] > 0;
    }

    const line_array dots = {pass.dots.base, 0, 0, 0, 1};
    int pattern = pass.first_variant / totals.rotation_count;
    int next_pattern = (pattern + 1) * totals.rotation_count - pass.first_variant;
    auto compare = [&](const float(&values)[Held], int member) {
        if (member == next_pattern) {
            add_to_totals(best.sums, totals_sums(&totals, frame, pattern++));
            best.sums = {};
            next_pattern += totals.rotation_count;
        }
        if (has_scores(&pass, frame, member))
            best.compare(values, member, static_cast<float>(totals.fixed_point));
    };
    for (int pair = 0; pair < static_cast<int>(pass.pairs.count); pair++) {
        own.load(dots, field_index(pass.dots, frame * pass.pairs.count + pair, start),
                 is_inside ? INT_MAX : 0);
        __syncthreads();
        own.backward();
        compare(own.re, 2 * pair);
        compare(own.im, 2 * pair + 1);
    }
    add_to_totals(best.sums, totals_sums(&totals, frame, pattern));

    int64_t *keys = totals_keys(&totals, frame) + first;
    int64_t known[Held];
#pragma unroll
    for (int i = 0; i < Held; i++)
        known[i] = best.scales[i] > 0 && best.scores[i] >= -1 ? keys[i * layout.span] : INT64_MAX;
#pragma unroll
    for (int i = 0; i < Held; i++)
        reduce_greatest_shared(keys + i * layout.span, known[i],
                               score_key(best.scores[i], pass.first_variant + best.members[i]));
}

} // namespace

void cuda_keep_best(queue on, const line_plan *plan, const best_pass *pass)
{
    line_layout layout = layout_of(*plan, true);
    const int *step = pass->totals.step.size;
    dim3 grid(int_divide_up(step[AXIS_Y], 1 << layout.width_bits), step[AXIS_Z], pass->frame_count);
    auto *kernel = layout.held == 16 ? keep_best<16> : keep_best<8>;
    kernel<<<grid, block_threads(layout), layout.shared_bytes, stream_of(on.site, on.stream)>>>(
        *pass, layout);
}
