/* Each band of rows keeps its best peaks in a heap, whose weakest soon rules out nearly every value
 * in a vector comparison. A frame's heaps are then merged. */
#include "base/simd.h"
#include "peaks/peaks_math.h"

enum { BAND_PIXELS = 1 << 18, RUN_LENGTH = 512 };

/* The smallest key is first. */
struct heap {
    size_t count;
    uint64_t keys[];
};

struct peaks_state {
    const struct peaks_problem *problem;
    struct thread_pool *pool;
    size_t band_rows, band_count;
    size_t band_capacity, frame_capacity;
    struct block band_heaps, frame_heaps;
    size_t capacity;
};

struct peaks_work {
    const struct peaks_state *state;
    const struct peaks_arguments *call;
    size_t first_frame; /* among those of all streams */
};

static void heap_replace_least(struct heap *heap, uint64_t key)
{
    size_t hole = 0;
    for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
        child += child + 1 < heap->count && heap->keys[child + 1] < heap->keys[child];
        if (key < heap->keys[child])
            break;
        heap->keys[hole] = heap->keys[child];
        hole = child;
    }
    heap->keys[hole] = key;
}

static void heap_offer(struct heap *heap, size_t capacity, uint64_t key)
{
    if (heap->count == capacity) {
        if (key > heap->keys[0])
            heap_replace_least(heap, key);
        return;
    }
    size_t hole = heap->count++;
    for (; hole > 0 && key < heap->keys[(hole - 1) / 2]; hole = (hole - 1) / 2)
        heap->keys[hole] = heap->keys[(hole - 1) / 2];
    heap->keys[hole] = key;
}

/* Flags the values from `begin` that reach the cutoff and that no adjacent one exceeds. */
SIMD_CLONES static void flag_candidates(const struct peaks_problem *problem, const float *row,
                                        int y, int begin, int length, float cutoff, uint8_t *flags)
{
    int width = problem->map.size[AXIS_X];
    const float *values = row + begin;
    int hits = 0;
#pragma omp simd reduction(+ : hits)
    for (int x = 0; x < length; x++) {
        flags[x] = values[x] >= cutoff;
        hits += values[x] >= cutoff;
    }
    if (hits == 0 || problem->distance == 0)
        return;
    const float *above = y > 0 ? values - width : values;
    const float *below = y + 1 < problem->map.size[AXIS_Y] ? values + width : values;
    int end = int_min(length, width - begin - 1);
#pragma omp simd
    for (int x = begin == 0; x < end; x++) {
        float value = values[x];
        flags[x] &= !((values[x - 1] >= value) | (values[x + 1] > value) | (above[x] > value) |
                      (below[x] > value));
    }
}

static struct error *search_band(void *context, size_t index, int thread)
{
    (void)thread;
    const struct peaks_work *work = context;
    const struct peaks_state *state = work->state;
    const struct peaks_problem *problem = state->problem;
    size_t width = (size_t)problem->map.size[AXIS_X];
    size_t size = shape_volume(problem->map);
    const float *map = work->call->maps + index / state->band_count * size;
    const uint8_t *barred =
        work->call->barred ? work->call->barred + (map - work->call->maps) : NULL;
    struct heap *heap = block_at(&state->band_heaps, work->first_frame * state->band_count + index);
    heap->count = 0;

    float cutoff = problem->threshold;
    size_t first = index % state->band_count * state->band_rows * width;
    size_t end = size_min(first + state->band_rows * width, size);
    for (size_t row = first; row < end; row += width) {
        struct point point = shape_point(problem->map, row);
        for (size_t begin = 0; begin < width; begin += RUN_LENGTH) {
            uint8_t flags[RUN_LENGTH];
            size_t length = size_min(RUN_LENGTH, width - begin);
            flag_candidates(problem, map + row, point.at[AXIS_Y], (int)begin, (int)length, cutoff,
                            flags);
            for (const uint8_t *flag = memchr(flags, 1, length); flag;
                 flag = memchr(flag + 1, 1, length - (size_t)(flag + 1 - flags))) {
                size_t x = begin + (size_t)(flag - flags);
                point.at[AXIS_X] = (int)x;
                if (!(barred && barred[row + x]) && is_peak(problem, map, point))
                    heap_offer(heap, state->band_capacity, rank_key(map[row + x], row + x));
            }
            if (heap->count == problem->wanted)
                cutoff = map[rank_key_index(heap->keys[0])];
        }
    }
    return NULL;
}

static struct error *merge_bands(void *context, size_t frame, int thread)
{
    (void)thread;
    const struct peaks_work *work = context;
    const struct peaks_state *state = work->state;
    size_t own = work->first_frame + frame;
    struct heap *best = block_at(&state->frame_heaps, own);
    best->count = 0;
    for (size_t band = 0; band < state->band_count; band++) {
        const struct heap *heap = block_at(&state->band_heaps, own * state->band_count + band);
        for (size_t i = 0; i < heap->count; i++)
            heap_offer(best, state->frame_capacity, heap->keys[i]);
    }

    work->call->counts[frame] = best->count;
    for (size_t rank = best->count; rank < state->problem->wanted; rank++)
        write_peak(state->problem, work->call, frame, rank, 0);
    while (best->count > 0) {
        size_t rank = --best->count;
        write_peak(state->problem, work->call, frame, rank, best->keys[0]);
        if (state->problem->are_sharp)
            place_sharp_peak(state->problem, work->call, frame * state->problem->wanted + rank);
        heap_replace_least(best, best->keys[rank]);
    }
    return NULL;
}

static struct error *open_peaks(void *opaque, const void *opaque_problem,
                                const struct kernel_site *site)
{
    struct peaks_state *state = opaque;
    const struct peaks_problem *problem = opaque_problem;
    size_t width = (size_t)problem->map.size[AXIS_X];
    size_t frames = site->stream_count * site->capacity;
    state->problem = problem;
    state->pool = site->pool;
    state->capacity = site->capacity;
    state->band_rows = size_divide_up(BAND_PIXELS, width);
    state->band_count = size_divide_up(shape_volume(problem->map) / width, state->band_rows);
    state->frame_capacity = size_min(problem->wanted, most_peaks(problem));
    state->band_capacity = size_min(state->frame_capacity, state->band_rows * width);
    arena_reserve(site->arena, &state->band_heaps, frames * state->band_count,
                  sizeof(struct heap) + state->band_capacity * sizeof(uint64_t));
    arena_reserve(site->arena, &state->frame_heaps, frames,
                  sizeof(struct heap) + state->frame_capacity * sizeof(uint64_t));
    return NULL;
}

static struct error *run_peaks(void *opaque, size_t stream, const void *arguments)
{
    const struct peaks_arguments *call = arguments;
    const struct peaks_state *state = opaque;
    struct peaks_work work = {state, call, stream * state->capacity};
    struct error *error =
        thread_pool_run(state->pool, search_band, &work, call->frame_count * state->band_count);
    return error ? error : thread_pool_run(state->pool, merge_bands, &work, call->frame_count);
}

const struct kernel peaks_cpu = {sizeof(struct peaks_state), open_peaks, run_peaks, NULL};
