#include "count/count_tiles.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr size_t MAX_PRIVATE_CELLS = 7 << 10;

// Enough to fill a large GPU several times over.
constexpr size_t WANTED_BLOCKS = 8192;

struct count_state {
    const count_problem *problem;
    const kernel_site *site;
    struct walks host;
    block walks, offsets;
};

__device__ unsigned *private_table()
{
    extern __shared__ unsigned cells[];
    return cells;
}

__device__ void clear_table(const count_work &work, unsigned *table, size_t cells)
{
    for (size_t i = threadIdx.x; work.is_private && i < cells; i += COUNT_THREADS)
        table[i] = 0;
}

__device__ void publish_table(const count_work &work, const unsigned *table, size_t cells,
                              unsigned long long *output)
{
    __syncthreads();
    for (size_t i = threadIdx.x; work.is_private && i < cells; i += COUNT_THREADS)
        if (table[i])
            atomicAdd(output + i, static_cast<unsigned long long>(table[i]));
}

template <bool IsNear>
__device__ __forceinline__ void add_by_bin(const count_work &work, const column_view<IsNear> &view,
                                           const unsigned (&pixel_counts)[COLUMN], unsigned *own,
                                           unsigned long long *table)
{
    if (!work.is_private) {
        run_adder adder(false, own, table);
#pragma unroll
        for (int i = 0; i < COLUMN; i++)
            adder.add(view.bins[i], view.bins[i] == NO_BIN ? 0 : pixel_counts[i]);
        adder.finish();
        return;
    }
    // What run_adder does, in fewer instructions.
    unsigned total = 0;
#pragma unroll
    for (int i = 0; i < COLUMN; i++) {
        bool ends_run = i == COLUMN - 1 || view.bins[i] != view.bins[(i + 1) % COLUMN];
        total += pixel_counts[i];
        if (ends_run && view.bins[i] != NO_BIN)
            atomicAdd(own + view.bins[i], total);
        total = ends_run ? 0 : total;
    }
}

template <bool IsNear>
__device__ __forceinline__ void count_missing(const count_work &work,
                                              const column_view<IsNear> &view, walk own,
                                              unsigned (&pixel_counts)[COLUMN])
{
    bool is_by_formula = own.distance && !view.has_gaps;
#pragma unroll
    for (int i = 0; i < COLUMN; i++)
        pixel_counts[i] =
            is_by_formula ? ring_partners_outside(view.image, own, view.y + i, view.x) : 0;
    for (int k = 0; !is_by_formula && k < walk_partners(own); k++) {
        offset by = work.offsets[own.first + (own.distance ? k / 2 : k)];
        if (own.distance && k % 2)
            by = {-by.dy, -by.dx};
#pragma unroll
        for (int i = 0; i < COLUMN; i++)
            pixel_counts[i] += view.partner(i, by) == NO_BIN;
    }
}

// For a full matrix it makes the histogram alone.
template <bool IsNear>
__global__ void __launch_bounds__(COUNT_THREADS)
    count_alike(const __grid_constant__ count_work work, size_t relations)
{
    __shared__ ushort2 copy[IsNear ? PITCH * PITCH : 1];
    unsigned *table = private_table();
    size_t bins = work.problem.bins, cells = relations * bins;
    unsigned *alike = table + bins, *missing = alike + cells;
    unsigned long long *histogram = work.histograms + blockIdx.y * bins;
    unsigned long long *counts = work.counts + blockIdx.y * cells,
                       *pairs = work.pairs + blockIdx.y * cells;
    clear_table(work, table, bins + 2 * cells);
    size_t first = static_cast<size_t>(blockIdx.x) * work.block_tiles;
    for (size_t tile = first;
         tile < size_min(first + work.block_tiles, shape_volume(tiles_over(work.problem)));
         tile++) {
        column_view<IsNear> view(work, tile, copy);
        add_by_bin(work, view, {1, 1, 1, 1, 1, 1, 1, 1}, table, histogram);
        for (size_t row = 0; row < relations; row++) {
            walk own = work.walks[row];
            unsigned pixel_counts[COLUMN];
            view.count_alike(work.offsets + own.first, own.count, pixel_counts);
            add_by_bin(work, view, pixel_counts, alike + row * bins, counts + row * bins);
            if (view.is_inner && !view.has_gaps)
                continue;
            count_missing(work, view, own, pixel_counts);
            add_by_bin(work, view, pixel_counts, missing + row * bins, pairs + row * bins);
        }
    }
    publish_table(work, table, bins, histogram);
    publish_table(work, alike, cells, counts);
    publish_table(work, missing, cells, pairs);
}

// blockIdx.z is the relation.
template <bool IsNear>
__global__ void __launch_bounds__(COUNT_THREADS) count_all(const __grid_constant__ count_work work)
{
    __shared__ ushort2 copy[IsNear ? PITCH * PITCH : 1];
    unsigned *table = private_table();
    size_t cells = count_cells(&work.problem);
    unsigned long long *matrix =
        work.counts + (static_cast<size_t>(blockIdx.y) * gridDim.z + blockIdx.z) * cells;
    walk own = work.walks[blockIdx.z];
    clear_table(work, table, cells);
    run_adder adder(work.is_private, table, matrix);
    size_t first = static_cast<size_t>(blockIdx.x) * work.block_tiles;
    for (size_t tile = first;
         tile < size_min(first + work.block_tiles, shape_volume(tiles_over(work.problem)));
         tile++) {
        column_view<IsNear> view(work, tile, copy);
        for (int k = 0; k < own.count; k++) {
            offset by = work.offsets[own.first + k];
#pragma unroll
            for (int i = 0; i < COLUMN; i++) {
                unsigned other = view.partner(i, by);
                if (view.bins[i] != NO_BIN && other != NO_BIN)
                    adder.add(view.bins[i] * work.problem.bins + other, 1);
            }
        }
    }
    adder.finish();
    publish_table(work, table, cells, matrix);
}

__global__ void finish_alike(const __grid_constant__ count_work work, size_t count)
{
    size_t bins = work.problem.bins, relations = work.problem.relation_count;
    for (size_t i = grid_thread(); i < count; i += grid_threads())
        finish_same(work.walks[i / bins % relations],
                    work.histograms[i / bins / relations * bins + i % bins],
                    reinterpret_cast<uint64_t *>(work.counts + i),
                    reinterpret_cast<uint64_t *>(work.pairs + i), work.probabilities + i);
}

// In these two, a warp takes a row of a matrix.
__global__ void mirror_matrices(const __grid_constant__ count_work work, size_t rows)
{
    size_t bins = work.problem.bins;
    for (size_t row = grid_thread() / WARP_SIZE; row < rows; row += grid_threads() / WARP_SIZE)
        if (work.walks[row / bins % work.problem.relation_count].distance)
            for (size_t column = row % bins + threadIdx.x % WARP_SIZE; column < bins;
                 column += WARP_SIZE)
                mirror_cell(reinterpret_cast<uint64_t *>(work.counts) + row / bins * bins * bins,
                            bins, row % bins, column);
}

__global__ void finish_matrices(const __grid_constant__ count_work work, size_t rows)
{
    size_t bins = work.problem.bins, lane = threadIdx.x % WARP_SIZE;
    for (size_t row = grid_thread() / WARP_SIZE; row < rows; row += grid_threads() / WARP_SIZE) {
        unsigned long long pairs = 0;
        for (size_t i = row * bins + lane; i < (row + 1) * bins; i += WARP_SIZE)
            pairs += work.counts[i];
        pairs = warp_sum(pairs);
        if (lane == 0)
            work.pairs[row] = pairs;
        for (size_t i = row * bins + lane; i < (row + 1) * bins; i += WARP_SIZE)
            work.probabilities[i] = count_probability(work.counts[i], pairs);
    }
}

error *open_count(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<count_state *>(opaque);
    state->problem = static_cast<const count_problem *>(problem);
    state->site = site;
    error *error = walks_make(state->problem, &state->host);
    if (error)
        return error;
    arena_reserve_constant(site->arena, &state->walks, state->host.walks,
                           state->problem->relation_count * sizeof(walk));
    arena_reserve_constant(site->arena, &state->offsets, state->host.offsets,
                           (state->host.offset_count + 1) * sizeof(offset));
    return preload(count_alike<true>, count_alike<false>, count_all<true>, count_all<false>,
                   finish_alike, mirror_matrices, finish_matrices);
}

// Sets how the work is cut for tables of so many cells, and returns the grid.
dim3 cut_work(count_work *work, size_t frames, size_t layers, size_t cells)
{
    size_t tiles = shape_volume(tiles_over(work->problem));
    work->is_private = work->reach <= NEAR_REACH && cells <= MAX_PRIVATE_CELLS;
    // A block should count several times as many pixels as it has cells to clear and to publish.
    size_t least = work->is_private ? size_divide_up(4 * cells, TILE * TILE) : 1;
    work->block_tiles = size_clamp(tiles * frames * layers / WANTED_BLOCKS, least, MAX_BLOCK_TILES);
    return dim3(size_divide_up(tiles, work->block_tiles), frames, layers);
}

void launch_alike(count_work work, size_t frames, cudaStream_t stream)
{
    size_t relations = work.problem.is_full ? 0 : work.problem.relation_count;
    size_t cells = (1 + 2 * relations) * work.problem.bins;
    work.reach = relations ? work.reach : 0;
    dim3 grid = cut_work(&work, frames, 1, cells);
    auto count = work.reach <= NEAR_REACH ? count_alike<true> : count_alike<false>;
    count<<<grid, COUNT_THREADS, work.is_private ? cells * sizeof(unsigned) : 0, stream>>>(
        work, relations);
    size_t all = frames * relations * work.problem.bins;
    if (all)
        finish_alike<<<stride_blocks(all, THREADS), THREADS, 0, stream>>>(work, all);
}

void launch_all(count_work work, size_t frames, cudaStream_t stream)
{
    size_t cells = count_cells(&work.problem),
           rows = frames * work.problem.relation_count * work.problem.bins;
    dim3 grid = cut_work(&work, frames, work.problem.relation_count, cells);
    auto count = work.reach <= NEAR_REACH ? count_all<true> : count_all<false>;
    count<<<grid, COUNT_THREADS, work.is_private ? cells * sizeof(unsigned) : 0, stream>>>(work);
    mirror_matrices<<<stride_blocks(rows * WARP_SIZE, THREADS), THREADS, 0, stream>>>(work, rows);
    finish_matrices<<<stride_blocks(rows * WARP_SIZE, THREADS), THREADS, 0, stream>>>(work, rows);
}

error *run_count(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const count_state *>(opaque);
    const auto *call = static_cast<const count_arguments *>(arguments);
    const count_problem &problem = *state.problem;
    cudaStream_t stream = stream_of(state.site, stream_index);
    size_t rows = call->frame_count * problem.relation_count;
    const size_t sizes[] = {call->frame_count * problem.bins, rows * count_cells(&problem),
                            rows * problem.bins};
    uint64_t *const tables[] = {call->histograms, call->counts, call->pairs};
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
        if (error *error =
                cuda_check(cudaMemsetAsync(tables[i], 0, sizes[i] * sizeof(uint64_t), stream),
                           "clearing counts"))
            return error;
    }
    count_work work = {problem,
                       buffer<const walk>(state.walks),
                       buffer<const offset>(state.offsets),
                       state.host.reach,
                       1,
                       false,
                       call->planes,
                       for_atomics(call->histograms),
                       for_atomics(call->counts),
                       for_atomics(call->pairs),
                       call->probabilities};
    launch_alike(work, call->frame_count, stream);
    if (problem.is_full)
        launch_all(work, call->frame_count, stream);
    return check_launches("counting pairs");
}

void close_count(void *opaque)
{
    walks_release(&static_cast<count_state *>(opaque)->host);
}

} // namespace

const kernel count_cuda = {sizeof(count_state), open_count, run_count, close_count};
