// One kernel lists each frame's peaks as sort keys, in whatever order its blocks finish. A second
// narrows the list by radix selection to what one block can sort. Keys are unique, so the result
// does not depend on that order.
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>

#include "common/launch.cuh"
#include "common/pixel_column.cuh"
#include "peaks/peaks_math.h"

namespace
{

constexpr int LIST_THREADS = 256;
constexpr int STRIP_ROWS = 16;

constexpr int SELECT_THREADS = 512;
constexpr int KEYS_PER_THREAD = 2;
constexpr unsigned SORT_CAPACITY = SELECT_THREADS * KEYS_PER_THREAD;
constexpr int DIGIT_BITS = 11;
constexpr int BINS_PER_THREAD = (1 << DIGIT_BITS) / SELECT_THREADS;

struct peak_lists {
    uint64_t *keys;
    unsigned *counts;
    size_t capacity; // of a frame's list
};

// A thread searches a strip of one column.
__host__ __device__ shape strips_of(shape map)
{
    map.size[AXIS_Y] = int_divide_up(map.size[AXIS_Y], STRIP_ROWS);
    return map;
}

// Returns a bit for each row of the strip whose value is a peak among its 3 x 3 neighbours. An
// inner strip has two more rows above and below it, so it can load without looking.
template <bool IsInner>
__device__ unsigned search_strip(const peaks_problem &problem, const float *map, point top)
{
    int width = problem.map.size[AXIS_X];
    bool has_left = top.at[AXIS_X] > 0;
    bool has_right = top.at[AXIS_X] + 1 < width;
    pixel_column column(map + shape_index(problem.map, top) - width, width);
    float left[STRIP_ROWS + 2], centre[STRIP_ROWS + 2], right[STRIP_ROWS + 2], most[STRIP_ROWS + 2];
#pragma unroll
    for (int i = 0; i < STRIP_ROWS + 2; i++) {
        int y = top.at[AXIS_Y] + i - 1;
        bool inside = IsInner || (y >= 0 && y < problem.map.size[AXIS_Y]);
        const float *value = &column[i];
        left[i] = inside && (IsInner || has_left) ? __ldg(value - 1) : NAN;
        centre[i] = inside ? __ldg(value) : NAN;
        right[i] = inside && (IsInner || has_right) ? __ldg(value + 1) : NAN;
        left[i] = has_left ? left[i] : NAN;
        right[i] = has_right ? right[i] : NAN;
        most[i] = fmaxf(fmaxf(left[i], right[i]), centre[i]);
    }
    unsigned found = 0;
#pragma unroll
    for (int i = 1; i <= STRIP_ROWS; i++) {
        bool beaten =
            (fmaxf(most[i - 1], left[i]) >= centre[i]) | (fmaxf(most[i + 1], right[i]) > centre[i]);
        if ((centre[i] >= problem.threshold) & !(beaten & (problem.distance > 0)))
            found |= 1U << (i - 1);
    }
    return found;
}

__global__ void __launch_bounds__(LIST_THREADS)
    list_peaks(const __grid_constant__ peaks_problem problem, const float *maps,
               const uint8_t *barred, peak_lists lists)
{
    size_t first = blockIdx.y * shape_volume(problem.map);
    const float *map = maps + first;
    shape strips = strips_of(problem.map);
    point top = shape_point(strips, grid_thread());
    top.at[AXIS_Y] *= STRIP_ROWS;
    bool is_inner =
        top.at[AXIS_Y] >= 2 && top.at[AXIS_Y] + STRIP_ROWS + 2 <= problem.map.size[AXIS_Y];
    unsigned found = grid_thread() >= shape_volume(strips) ? 0
                     : is_inner                            ? search_strip<true>(problem, map, top)
                                                           : search_strip<false>(problem, map, top);
    if (problem.distance > 1 || problem.map.size[AXIS_Z] > 1 || barred) {
        for (unsigned rest = found; rest; rest &= rest - 1) {
            int row = __ffs(static_cast<int>(rest)) - 1;
            point own = point_add(top, point_make(0, row, 0));
            if ((barred && barred[first + shape_index(problem.map, own)]) ||
                !is_peak(&problem, map, own))
                found ^= 1U << row;
        }
    }

    using scanner = cub::BlockScan<unsigned, LIST_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ scanner::TempStorage storage;
    __shared__ unsigned block_start;
    unsigned before = 0, total = 0;
    scanner(storage).ExclusiveSum(__popc(found), before, total);
    if (total == 0)
        return;
    if (threadIdx.x == 0)
        block_start = atomicAdd(lists.counts + blockIdx.y, total);
    __syncthreads();
    uint64_t *key = lists.keys + blockIdx.y * lists.capacity + block_start + before;
    for (; found; found &= found - 1) {
        int row = __ffs(static_cast<int>(found)) - 1;
        size_t index = shape_index(problem.map, point_add(top, point_make(0, row, 0)));
        *key++ = rank_key(map[index], index);
    }
}

using bin_scanner = cub::BlockScan<unsigned, SELECT_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
using key_sorter = cub::BlockMergeSort<uint64_t, SELECT_THREADS, KEYS_PER_THREAD>;

struct select_storage {
    union {
        unsigned bins[1 << DIGIT_BITS];
        uint64_t keys[SORT_CAPACITY];
    };
    bin_scanner::TempStorage scan;
    key_sorter::TempStorage sort;
    unsigned digit, above, within, gathered;
};

struct key_range {
    uint64_t low, high; // both included
};

struct larger_first {
    __device__ bool operator()(uint64_t a, uint64_t b) const { return a > b; }
};

// Finds the bin, counting down, in which the `needed`th key lies.
__device__ void find_bin(select_storage &shared, unsigned needed)
{
    unsigned highest = (1 << DIGIT_BITS) - 1 - threadIdx.x * BINS_PER_THREAD;
    unsigned counts[BINS_PER_THREAD], above[BINS_PER_THREAD];
    for (int i = 0; i < BINS_PER_THREAD; i++)
        counts[i] = shared.bins[highest - i];
    bin_scanner(shared.scan).ExclusiveSum(counts, above);
    for (int i = 0; i < BINS_PER_THREAD; i++) {
        if (above[i] < needed && needed <= above[i] + counts[i]) {
            shared.digit = highest - i;
            shared.above = above[i];
            shared.within = counts[i];
        }
    }
    __syncthreads();
}

// A lower end that, with `ceiling`, takes in at least `needed` keys and at most SORT_CAPACITY.
__device__ uint64_t find_floor(select_storage &shared, const uint64_t *keys, unsigned count,
                               uint64_t ceiling, unsigned needed)
{
    key_range range = {0, UINT64_MAX};
    unsigned above = 0;
    for (int shift = 64 - DIGIT_BITS;; shift = max(shift - DIGIT_BITS, 0)) {
        for (int i = 0; i < BINS_PER_THREAD; i++)
            shared.bins[i * SELECT_THREADS + threadIdx.x] = 0;
        __syncthreads();
#pragma unroll 4
        for (size_t i = threadIdx.x; i < count; i += SELECT_THREADS) {
            uint64_t key = __ldg(keys + i);
            if (key >= range.low && key <= range.high && key <= ceiling)
                atomicAdd(&shared.bins[(key - range.low) >> shift], 1);
        }
        __syncthreads();
        find_bin(shared, needed - above);
        range.low += static_cast<uint64_t>(shared.digit) << shift;
        range.high = range.low + ((uint64_t{1} << shift) - 1);
        above += shared.above;
        if (above + shared.within <= SORT_CAPACITY)
            return range.low;
    }
}

// Returns how many keys lie in the range; `own` gets this thread's share of them, in order.
__device__ unsigned sort_range(select_storage &shared, const uint64_t *keys, unsigned count,
                               key_range range, uint64_t (&own)[KEYS_PER_THREAD])
{
    if (threadIdx.x == 0)
        shared.gathered = 0;
    __syncthreads();
#pragma unroll 4
    for (size_t i = threadIdx.x; i < count; i += SELECT_THREADS) {
        uint64_t key = __ldg(keys + i);
        if (key >= range.low && key <= range.high)
            shared.keys[atomicAdd(&shared.gathered, 1)] = key;
    }
    __syncthreads();
    unsigned gathered = shared.gathered;
    for (int i = 0; i < KEYS_PER_THREAD; i++) {
        unsigned slot = threadIdx.x * KEYS_PER_THREAD + i;
        own[i] = slot < gathered ? shared.keys[slot] : 0;
    }
    key_sorter(shared.sort).Sort(own, larger_first{});
    __syncthreads();
    return gathered;
}

// A block takes a frame, in as many rounds as the number of peaks wanted needs.
__global__ void __launch_bounds__(SELECT_THREADS)
    select_peaks(const __grid_constant__ peaks_problem problem,
                 const __grid_constant__ peaks_arguments call, peak_lists lists)
{
    __shared__ select_storage shared;
    size_t frame = blockIdx.x;
    const uint64_t *keys = lists.keys + frame * lists.capacity;
    unsigned count = lists.counts[frame];
    auto kept = static_cast<unsigned>(size_min(count, problem.wanted));

    key_range range = {0, UINT64_MAX};
    for (unsigned done = 0; done < kept; range.high = range.low - 1) {
        range.low = count - done <= SORT_CAPACITY ? 0
                                                  : find_floor(shared, keys, count, range.high,
                                                               min(kept - done, SORT_CAPACITY / 2));
        uint64_t own[KEYS_PER_THREAD];
        unsigned sorted = sort_range(shared, keys, count, range, own);
#pragma unroll
        for (int i = 0; i < KEYS_PER_THREAD; i++) {
            unsigned slot = threadIdx.x * KEYS_PER_THREAD + i;
            if (slot < sorted && done + slot < kept)
                write_peak(&problem, &call, frame, done + slot, own[i]);
        }
        done += sorted;
    }
    for (size_t rank = kept + threadIdx.x; rank < problem.wanted; rank += SELECT_THREADS)
        write_peak(&problem, &call, frame, rank, 0);
    if (threadIdx.x == 0)
        call.counts[frame] = kept;
}

__global__ void __launch_bounds__(WARP_SIZE)
    place_sharp_peaks(const __grid_constant__ peaks_problem problem,
                      const __grid_constant__ peaks_arguments call)
{
    for (size_t slot = grid_thread(); slot < call.frame_count * problem.wanted;
         slot += grid_threads())
        place_sharp_peak(&problem, &call, slot);
}

struct peaks_state {
    const peaks_problem *problem;
    const kernel_site *site;
    block keys, counts;
};

error *open_peaks(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<peaks_state *>(opaque);
    state->problem = static_cast<const peaks_problem *>(problem);
    state->site = site;
    arena_reserve(site->arena, &state->keys, site->stream_count,
                  site->capacity * most_peaks(state->problem) * sizeof(uint64_t));
    arena_reserve(site->arena, &state->counts, site->stream_count,
                  site->capacity * sizeof(unsigned));
    return preload(list_peaks, select_peaks, place_sharp_peaks);
}

error *run_peaks(void *opaque, size_t stream_index, const void *arguments)
{
    const auto *state = static_cast<const peaks_state *>(opaque);
    const auto *call = static_cast<const peaks_arguments *>(arguments);
    const peaks_problem &problem = *state->problem;
    cudaStream_t stream = stream_of(state->site, stream_index);
    peak_lists lists = {buffer<uint64_t>(state->keys, stream_index),
                        buffer<unsigned>(state->counts, stream_index), most_peaks(&problem)};
    error *error =
        cuda_check(cudaMemsetAsync(lists.counts, 0, call->frame_count * sizeof(unsigned), stream),
                   "finding peaks");
    if (error)
        return error;
    dim3 grid(size_divide_up(shape_volume(strips_of(problem.map)), LIST_THREADS),
              call->frame_count);
    list_peaks<<<grid, LIST_THREADS, 0, stream>>>(problem, call->maps, call->barred, lists);
    select_peaks<<<call->frame_count, SELECT_THREADS, 0, stream>>>(problem, *call, lists);
    if (problem.are_sharp)
        place_sharp_peaks<<<stride_blocks(call->frame_count * problem.wanted, WARP_SIZE), WARP_SIZE,
                            0, stream>>>(problem, *call);
    return check_launches("finding peaks");
}

} // namespace

const kernel peaks_cuda = {sizeof(peaks_state), open_peaks, run_peaks, nullptr};
