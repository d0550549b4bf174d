#include "base/simd.h"
#include "clean/clean.h"
#include "common/bands.h"

/* Three rows of each of three planes, each with a NaN at either end. */
enum { RING_ROWS = 9 };

struct clean_state {
    const struct clean_problem *problem;
    const struct kernel_site *site;
    struct block rings, partial_stats;
};

struct clean_work {
    const struct clean_state *state;
    const struct clean_arguments *call;
    size_t stream;
};

SHARED_INLINE void load_run(struct clean_problem problem, const void *frames, enum pixel_type type,
                            size_t first, int width, float *row)
{
#pragma omp simd
    for (int x = 0; x < width; x++)
        row[x] = clean_load(&problem, frames, type, first + (size_t)x);
}

SIMD_CLONES void clean_load_row(const struct clean_problem *problem, const void *frames,
                                size_t first_pixel, struct point start, int length, float *row)
{
    struct row_span span = row_span_of(problem->frame.shape, start, length);
    for (int x = 0; x < span.begin; x++)
        row[x] = NAN;
    for (int x = span.end; x < length; x++)
        row[x] = NAN;
    float *run = row + span.begin;
    int run_length = span.end - span.begin;
    WITH_WORKING_TYPE(problem->frame.type, type,
                      load_run(*problem, frames, type, first_pixel + span.index, run_length, run));
    if (problem->frame.mask) {
        const uint8_t *mask = problem->frame.mask + span.index;
#pragma omp simd
        for (int x = 0; x < run_length; x++)
            run[x] = mask[x] ? NAN : run[x];
    }
}

/* `rows` has three for each plane. */
static float clean_by_neighbours(float *const *rows, int row_count, int x, float least_spike)
{
    struct surround around = surround_start();
    for (int row = 0; row < row_count; row++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || row != row_count / 2)
                surround_add(&around, rows[row][x + dx]);
    return clean_pixel(&around, rows[row_count / 2][x], least_spike);
}

SIMD_CLONES static struct clean_stats clean_row(float *const *rows, int row_count, int width,
                                                float least_spike, float *out)
{
    enum { RUN = 32 };
    const float *up = rows[row_count / 2 - 1], *own = rows[row_count / 2];
    const float *down = rows[row_count / 2 + 1];
#pragma omp simd
    for (int x = 0; x < width; x++)
        out[x] = with_hole_bit(
            own[x], !is_plainly_clean(own[x], own[x - 1], own[x + 1], up[x], down[x], least_spike));
    for (int first = 0; first < width; first += RUN) {
        int end = int_min(first + RUN, width);
        uint32_t bits = 0;
#pragma omp simd reduction(| : bits)
        for (int x = first; x < end; x++)
            bits |= float_bits(out[x]);
        for (int x = first; bits & 1 && x < end; x++)
            if (is_hole(out[x]))
                out[x] = clean_by_neighbours(rows, row_count, x, least_spike);
    }
    float count = 0, sum = 0, least = INFINITY, most = -INFINITY;
#pragma omp simd reduction(+ : count, sum) reduction(min : least) reduction(max : most)
    for (int x = 0; x < width; x++) {
        count += zero_at_hole(out[x], 1);
        sum += zero_at_hole(out[x], out[x]);
        least = float_min(nan_at_hole(out[x]), least);
        most = float_max(nan_at_hole(out[x]), most);
    }
    return (struct clean_stats){count, sum, least, most};
}

static struct error *clean_band(void *context, size_t task, int thread)
{
    const struct clean_work *work = context;
    const struct clean_problem *problem = work->state->problem;
    struct shape shape = problem->frame.shape;
    int width = shape.size[AXIS_X], planes = problem->frame.axis_count == 3 ? 3 : 1;
    size_t frame = task / band_count(shape);
    struct band band = band_at(shape, task % band_count(shape));
    float *ring = block_at(&work->state->rings, (size_t)thread);
    float *image = work->call->images + frame * shape_volume(shape);
    struct clean_stats stats = {0, 0, INFINITY, -INFINITY};
    for (size_t row = band.first_row; row < band.end_row; row++) {
        struct point start = shape_row_start(shape, row);
        bool is_fresh = row == band.first_row || start.at[AXIS_Y] == 0;
        float *rows[RING_ROWS] = {0};
        for (int i = 0; i < 3 * planes; i++) {
            struct point from = point_add(start, point_make(i / 3 - planes / 2, i % 3 - 1, -1));
            rows[i] =
                ring + (size_t)(i / 3 * 3 + (from.at[AXIS_Y] + 1) % 3) * (size_t)(width + 2) + 1;
            if (is_fresh || i % 3 == 2)
                clean_load_row(problem, work->call->frames, frame * shape_volume(shape), from,
                               width + 2, rows[i] - 1);
        }
        stats = clean_stats_merge(stats, clean_row(rows, 3 * planes, width, problem->least_spike,
                                                   image + row * (size_t)width));
    }
    ((struct clean_stats *)block_at(&work->state->partial_stats, work->stream))[task] = stats;
    return NULL;
}

SIMD_CLONES static void take_level_off(float *image, size_t pixels, struct clean_level *level)
{
    float mean = level->mean;
#pragma omp simd
    for (size_t i = 0; i < pixels; i++)
        image[i] = clean_levelled(image[i], mean);
    level->mean = 0;
}

static struct error *open_clean(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct clean_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct shape shape = state->problem->frame.shape;
    arena_reserve(site->arena, &state->rings, (size_t)site->pool->computing,
                  RING_ROWS * (size_t)(shape.size[AXIS_X] + 2) * sizeof(float));
    /* One more, for a batch that comes with the frame before it. */
    arena_reserve(site->arena, &state->partial_stats, site->stream_count,
                  (site->capacity + 1) * band_count(shape) * sizeof(struct clean_stats));
    return NULL;
}

static struct error *run_clean(void *opaque, size_t stream, const void *arguments)
{
    const struct clean_arguments *call = arguments;
    const struct clean_state *state = opaque;
    size_t bands = band_count(state->problem->frame.shape);
    struct error *error =
        thread_pool_run(state->site->pool, clean_band, &(struct clean_work){state, call, stream},
                        call->frame_count * bands);
    const struct clean_stats *partial_stats = block_at(&state->partial_stats, stream);
    for (size_t frame = 0; !error && frame < call->frame_count; frame++) {
        struct clean_stats stats = partial_stats[frame * bands];
        for (size_t band = 1; band < bands; band++)
            stats = clean_stats_merge(stats, partial_stats[frame * bands + band]);
        call->levels[frame] = clean_stats_level(stats);
        size_t pixels = shape_volume(state->problem->frame.shape);
        if (fabsf(call->levels[frame].mean) > CLEAN_LARGEST_LEVEL)
            take_level_off(call->images + frame * pixels, pixels, &call->levels[frame]);
    }
    return error;
}

const struct kernel clean_cpu = {sizeof(struct clean_state), open_clean, run_clean};
