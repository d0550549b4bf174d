#include <string.h>

#include "base/simd.h"
#include "common/bands.h"
#include "count/count_walks.h"

/* A larger table is not worth a copy for each band, and one task then counts a whole frame into it.
 */
enum { MAX_PRIVATE_CELLS = 1 << 16, PIXELS_PER_PRIVATE_CELL = 64 };
enum { RUN = 32, LONG_RUN = 128, MAX_OFFSETS_AT_ONCE = 1 << 14 };

struct count_state {
    const struct count_problem *problem;
    const struct kernel_site *site;
    struct walks walks;
    size_t bands;
    struct block tables, rows; /* for each thread */
    struct block gaps;         /* for each stream: whether a frame has a pixel without a bin */
};

struct count_work {
    const struct count_state *state;
    const struct count_arguments *call;
    bool *gaps;
};

struct counter {
    struct shape shape;
    const uint16_t *plane;
    const struct offset *offsets;
    struct walk walk;
    uint16_t *pixel_counts;
};

/* Adding to one cell over and over waits on each add, so a run of one bin is added at once. */
SIMD_CLONES static void add_by_bin(const uint16_t *bins, const uint16_t *pixel_counts, int width,
                                   uint64_t *table)
{
    for (int first = 0; first < width; first += RUN) {
        int end = int_min(first + RUN, width);
        uint16_t differences = 0;
#pragma omp simd reduction(| : differences)
        for (int x = first; x < end; x++)
            differences |= bins[x] ^ bins[first];
        if (differences) {
            for (int x = first; x < end; x++)
                if (bins[x] != NO_BIN)
                    table[bins[x]] += pixel_counts[x];
        } else if (bins[first] != NO_BIN) {
            uint32_t sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int x = first; x < end; x++)
                sum += pixel_counts[x];
            table[bins[first]] += sum;
        }
    }
}

/* The partners of a row's pixels from `first` to `end`; NULL if none is in the frame. */
static const uint16_t *partners_of(const struct counter *counter, int y, struct offset offset,
                                   int *first, int *end)
{
    int width = counter->shape.size[AXIS_X];
    *first = int_max(0, -offset.dx);
    *end = int_min(width, width - offset.dx);
    struct point at = point_make(0, y + offset.dy, *first + offset.dx);
    return shape_contains(counter->shape, at) ? counter->plane + shape_index(counter->shape, at)
                                              : NULL;
}

SIMD_CLONES static void count_alike_at(const struct counter *counter, int y, struct offset offset)
{
    int first = 0, end = 0;
    const uint16_t *partners = partners_of(counter, y, offset, &first, &end);
    const uint16_t *own = counter->plane + shape_index(counter->shape, point_make(0, y, first));
    uint16_t *pixel_counts = counter->pixel_counts + first;
    int count = partners ? end - first : 0;
#pragma omp simd
    for (int x = 0; x < count; x++)
        pixel_counts[x] += own[x] == partners[x];
}

SIMD_CLONES static void uncount_present(const struct counter *counter, int y, struct offset offset)
{
    int first = 0, end = 0;
    const uint16_t *partners = partners_of(counter, y, offset, &first, &end);
    uint16_t *pixel_counts = counter->pixel_counts + first;
    int count = partners ? end - first : 0;
#pragma omp simd
    for (int x = 0; x < count; x++)
        pixel_counts[x] -= partners[x] != NO_BIN;
}

static void fill_pixel_counts(const struct counter *counter, int value)
{
    uint16_t *pixel_counts = counter->pixel_counts;
#pragma omp simd
    for (int x = 0; x < counter->shape.size[AXIS_X]; x++)
        pixel_counts[x] = (uint16_t)value;
}

static void count_missing_at_edges(const struct counter *counter, int y, const uint16_t *own,
                                   uint64_t *missing)
{
    int width = counter->shape.size[AXIS_X], distance = counter->walk.distance;
    bool is_inner_row = y >= distance && y + distance < counter->shape.size[AXIS_Y];
    for (int x = 0; x < width; x++) {
        if (is_inner_row && x == distance)
            x = int_max(x, width - distance);
        missing[own[x]] += (uint64_t)ring_partners_outside(counter->shape, counter->walk, y, x);
    }
}

static void count_alike(const struct counter *counter, int y, bool has_gaps, uint64_t *alike,
                        uint64_t *missing)
{
    const uint16_t *own = counter->plane + shape_index(counter->shape, point_make(0, y, 0));
    struct walk walk = counter->walk;
    bool is_by_formula = walk.distance && !has_gaps;
    for (int first = 0; first < walk.count; first += MAX_OFFSETS_AT_ONCE) {
        const struct offset *offsets = counter->offsets + first;
        int count = int_min(MAX_OFFSETS_AT_ONCE, walk.count - first);
        fill_pixel_counts(counter, 0);
        for (int i = 0; i < count; i++)
            count_alike_at(counter, y, offsets[i]);
        add_by_bin(own, counter->pixel_counts, counter->shape.size[AXIS_X], alike);
        if (is_by_formula)
            continue;
        fill_pixel_counts(counter, walk.distance ? 2 * count : count);
        for (int i = 0; i < count; i++) {
            uncount_present(counter, y, offsets[i]);
            if (walk.distance)
                uncount_present(counter, y, (struct offset){-offsets[i].dy, -offsets[i].dx});
        }
        add_by_bin(own, counter->pixel_counts, counter->shape.size[AXIS_X], missing);
    }
    if (is_by_formula && walk.count)
        count_missing_at_edges(counter, y, own, missing);
}

SIMD_CLONES static void count_all(const struct counter *counter, int y, struct offset offset,
                                  uint32_t bins, uint64_t *matrix)
{
    int first = 0, end = 0;
    const uint16_t *partners = partners_of(counter, y, offset, &first, &end);
    const uint16_t *own = counter->plane + shape_index(counter->shape, point_make(0, y, first));
    int count = partners ? end - first : 0;
    for (int length = 0; count > 0; count -= length, own += length, partners += length) {
        length = int_min(LONG_RUN, count);
        uint32_t cells[LONG_RUN], lead = own[0] * bins + partners[0], differences = 0, most = 0;
#pragma omp simd reduction(| : differences, most)
        for (int x = 0; x < length; x++) {
            cells[x] = own[x] * bins + partners[x];
            differences |= cells[x] ^ lead;
            most |= (uint32_t)own[x] | partners[x];
        }
        if (most >= LIMIT_BINS) {
            for (int x = 0; x < length; x++)
                if (own[x] != NO_BIN && partners[x] != NO_BIN)
                    matrix[cells[x]]++;
        } else if (differences) {
#pragma GCC unroll 4
            for (int x = 0; x < length; x++)
                matrix[cells[x]]++;
        } else {
            matrix[lead] += (uint64_t)length;
        }
    }
}

static void add_table(const uint64_t *own, size_t count, uint64_t *shared)
{
    for (size_t i = 0; i < count; i++)
        if (own[i])
            __atomic_add_fetch(&shared[i], own[i], __ATOMIC_RELAXED);
}

static struct counter counter_of(const struct count_work *work, size_t frame, int thread)
{
    const struct count_problem *problem = work->state->problem;
    const struct block *rows = &work->state->rows;
    return (struct counter){
        problem->shape,
        work->call->planes + frame * (size_t)problem->planes * shape_volume(problem->shape),
        .pixel_counts = (uint16_t *)(rows->base + (size_t)thread * rows->stride)};
}

static struct error *count_pixels(void *context, size_t task, int thread)
{
    const struct count_work *work = context;
    const struct count_problem *problem = work->state->problem;
    size_t frame = task / band_count(problem->shape), bins = (size_t)problem->bins,
           width = (size_t)problem->shape.size[AXIS_X];
    struct band band = band_at(problem->shape, task % band_count(problem->shape));
    struct counter counter = counter_of(work, frame, thread);
    uint64_t *table =
        memset(block_at(&work->state->tables, (size_t)thread), 0, bins * sizeof *table);
    fill_pixel_counts(&counter, 1);
    for (int plane = 0; plane < problem->planes;
         plane++, counter.plane += shape_volume(problem->shape))
        for (size_t row = band.first_row; row < band.end_row; row++)
            add_by_bin(counter.plane + row * width, counter.pixel_counts, (int)width, table);
    size_t gaps = (band.end_row - band.first_row) * width * (size_t)problem->planes;
    for (size_t bin = 0; bin < bins; bin++)
        gaps -= table[bin];
    if (gaps)
        __atomic_store_n(&work->gaps[frame], true, __ATOMIC_RELAXED);
    add_table(table, bins, work->call->histograms + frame * bins);
    return NULL;
}

static struct error *count_pairs(void *context, size_t task, int thread)
{
    const struct count_work *work = context;
    const struct count_state *state = work->state;
    const struct count_problem *problem = state->problem;
    size_t row = task / state->bands, frame = row / problem->relation_count;
    size_t bins = (size_t)problem->bins, cells = count_cells(problem);
    uint64_t *counts = work->call->counts + row * cells;
    uint64_t *pairs = work->call->pairs + row * bins;
    bool is_alone = state->bands == 1;
    uint64_t *table = is_alone ? counts
                               : memset(block_at(&state->tables, (size_t)thread), 0,
                                        (cells + bins) * sizeof *table);
    size_t rows = shape_rows(problem->shape), part = task % state->bands;
    struct band band = {part * rows / state->bands, (part + 1) * rows / state->bands};
    struct counter counter = counter_of(work, frame, thread);
    counter.walk = state->walks.walks[row % problem->relation_count];
    counter.offsets = state->walks.offsets + counter.walk.first;
    for (int plane = 0; plane < problem->planes;
         plane++, counter.plane += shape_volume(problem->shape))
        for (int y = (int)band.first_row; y < (int)band.end_row; y++) {
            if (!problem->is_full)
                count_alike(&counter, y, work->gaps[frame], table,
                            is_alone ? pairs : table + cells);
            for (int i = 0; problem->is_full && i < counter.walk.count; i++)
                count_all(&counter, y, counter.offsets[i], (uint32_t)bins, table);
        }
    if (!is_alone) {
        add_table(table, cells, counts);
        add_table(table + cells, bins, pairs);
    }
    return NULL;
}

static void finish_matrix(struct walk walk, size_t bins, uint64_t *matrix, uint64_t *pairs,
                          float *probabilities)
{
    /* In squares, since a column of a large matrix misses the cache at every cell. */
    for (size_t top = 0; walk.distance && top < bins; top += RUN)
        for (size_t left = top; left < bins; left += RUN)
            for (size_t row = top; row < size_min(top + RUN, bins); row++)
                for (size_t column = size_max(left, row); column < size_min(left + RUN, bins);
                     column++)
                    mirror_cell(matrix, bins, row, column);
    for (size_t row = 0; row < bins; row++) {
        for (size_t i = row * bins; i < (row + 1) * bins; i++)
            pairs[row] += matrix[i];
        for (size_t i = row * bins; i < (row + 1) * bins; i++)
            probabilities[i] = count_probability(matrix[i], pairs[row]);
    }
}

static struct error *finish_relation(void *context, size_t row, int thread)
{
    (void)thread;
    const struct count_work *work = context;
    const struct count_problem *problem = work->state->problem;
    const struct count_arguments *call = work->call;
    size_t bins = (size_t)problem->bins, cells = count_cells(problem);
    struct walk walk = work->state->walks.walks[row % problem->relation_count];
    const uint64_t *histogram = call->histograms + row / problem->relation_count * bins;
    uint64_t *counts = call->counts + row * cells, *pairs = call->pairs + row * bins;
    float *probabilities = call->probabilities + row * cells;
    if (problem->is_full)
        finish_matrix(walk, bins, counts, pairs, probabilities);
    for (size_t bin = 0; !problem->is_full && bin < bins; bin++)
        finish_same(walk, histogram[bin], &counts[bin], &pairs[bin], &probabilities[bin]);
    return NULL;
}

static struct error *open_count(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct count_state *state = opaque;
    state->problem = problem;
    state->site = site;
    size_t cells = count_cells(problem), threads = (size_t)site->pool->computing;
    size_t worthwhile = shape_volume(state->problem->shape) / (cells * PIXELS_PER_PRIVATE_CELL);
    state->bands = cells <= MAX_PRIVATE_CELLS
                       ? size_clamp(worthwhile, 1, band_count(state->problem->shape))
                       : 1;
    arena_reserve(site->arena, &state->tables, threads,
                  ((state->bands > 1 ? cells : 0) + (size_t)state->problem->bins) *
                      sizeof(uint64_t));
    arena_reserve(site->arena, &state->rows, threads,
                  (size_t)state->problem->shape.size[AXIS_X] * sizeof(uint16_t));
    arena_reserve(site->arena, &state->gaps, site->stream_count, site->capacity * sizeof(bool));
    return walks_make(problem, &state->walks);
}

static struct error *run_count(void *opaque, size_t stream, const void *arguments)
{
    const struct count_arguments *call = arguments;
    const struct count_state *state = opaque;
    const struct count_problem *problem = state->problem;
    size_t rows = call->frame_count * problem->relation_count,
           bin_bytes = (size_t)problem->bins * sizeof(uint64_t);
    struct count_work work = {
        state, call, memset(block_at(&state->gaps, stream), 0, call->frame_count * sizeof(bool))};
    memset(call->histograms, 0, call->frame_count * bin_bytes);
    memset(call->counts, 0, rows * count_cells(problem) * sizeof(uint64_t));
    memset(call->pairs, 0, rows * bin_bytes);
    struct error *error = thread_pool_run(state->site->pool, count_pixels, &work,
                                          call->frame_count * band_count(problem->shape));
    if (!error)
        error = thread_pool_run(state->site->pool, count_pairs, &work, rows * state->bands);
    return error ? error : thread_pool_run(state->site->pool, finish_relation, &work, rows);
}

static void close_count(void *opaque)
{
    walks_release(&((struct count_state *)opaque)->walks);
}

const struct kernel count_cpu = {sizeof(struct count_state), open_count, run_count, close_count};
