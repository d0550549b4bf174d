#include "base/simd.h"
#include "common/bands.h"
#include "move/warp.h"

/* The source rows that are at hand, then one filtered across them, then the result. */
enum { RING_ROWS = MOVE_TAPS * MOVE_TAPS, ROW_ACROSS = RING_ROWS, ROW_MOVED, ROW_COUNT };
enum { MARGIN = MOVE_TAPS / 2 };

/* Each row starts a line of the cache, so that no vector straddles two. Its margins lie between. */
enum { LINE = SIMD_LINE_BYTES / sizeof(double) };

static size_t row_pitch(struct shape shape)
{
    return size_round_up((size_t)shape.size[AXIS_X] + MARGIN, LINE) + LINE;
}

struct move_state {
    const struct move_problem *problem;
    const struct kernel_site *site;
    struct block rows;
};

struct move_work {
    const struct move_state *state;
    const struct move_arguments *call;
    size_t parts; /* of the rows */
};

struct mover {
    const struct move_problem *problem;
    const struct move_arguments *call;
    size_t frame;
    struct frame_shift frame_shift;
    struct move_taps taps[AXIS_COUNT];
    double *rows[ROW_COUNT];
    size_t held[RING_ROWS];
};

SIMD_CLONES static void blank_holes(const float *pixels, int width, double *row)
{
#pragma omp simd
    for (int x = 0; x < width; x++)
        row[x] = nan_at_hole(pixels[x]);
}

static const double *source_row(struct mover *mover, int z, int y)
{
    const struct frame_format *format = &mover->problem->frame;
    const int *size = format->shape.size;
    struct point start =
        point_make(int_clamp(z, 0, size[AXIS_Z] - 1), int_clamp(y, 0, size[AXIS_Y] - 1), 0);
    int slot = start.at[AXIS_Z] % MOVE_TAPS * MOVE_TAPS + start.at[AXIS_Y] % MOVE_TAPS;
    size_t index = mover->frame * shape_volume(format->shape) + shape_index(format->shape, start);
    if (mover->held[slot] != index && mover->problem->is_clean)
        blank_holes((const float *)mover->call->frames + index, size[AXIS_X], mover->rows[slot]);
    else if (mover->held[slot] != index)
        frame_load_row(format, mover->call->frames, mover->frame, start, size[AXIS_X],
                       mover->rows[slot]);
    mover->held[slot] = index;
    return mover->rows[slot];
}

SIMD_CLONES static void filter_across_rows(struct mover *mover, struct point start)
{
    int width = mover->problem->frame.shape.size[AXIS_X];
    bool is_volume = mover->problem->frame.axis_count == 3;
    double *across = mover->rows[ROW_ACROSS];
    for (int plane = 0; plane < (is_volume ? MOVE_TAPS : 1); plane++) {
        const double *rows[MOVE_TAPS];
        double weights[MOVE_TAPS];
        for (int i = 0; i < MOVE_TAPS; i++) {
            rows[i] = source_row(mover, start.at[AXIS_Z] + mover->taps[AXIS_Z].lag + plane - 1,
                                 start.at[AXIS_Y] + mover->taps[AXIS_Y].lag + i - 1);
            weights[i] = mover->taps[AXIS_Y].weights[i] *
                         (is_volume ? mover->taps[AXIS_Z].weights[plane] : 1);
        }
#pragma omp simd
        for (int x = 0; x < width; x++) {
            double part = (weights[0] * rows[0][x] + weights[1] * rows[1][x]) +
                          (weights[2] * rows[2][x] + weights[3] * rows[3][x]);
            across[x] = plane ? across[x] + part : part;
        }
    }
    for (int i = 1; i <= MARGIN; i++) {
        across[-i] = across[0];
        across[width - 1 + i] = across[width - 1];
    }
}

SIMD_CLONES static void move_row(struct mover *mover, struct point start)
{
    struct shape shape = mover->problem->frame.shape;
    const struct move_taps *taps = mover->taps;
    int width = shape.size[AXIS_X], nearest = move_nearest_lag(&taps[AXIS_X]);
    struct point source = point_add(
        start, point_make(move_nearest_lag(&taps[AXIS_Z]), move_nearest_lag(&taps[AXIS_Y]), 0));
    int first = int_clamp(-nearest, 0, width), end = int_clamp(width - nearest, 0, width);
    if (mover->frame_shift.status || !shape_contains(shape, source))
        first = end = 0;
    double *moved = mover->rows[ROW_MOVED];
    for (int x = 0; x < first; x++)
        moved[x] = NAN;
    for (int x = end; x < width; x++)
        moved[x] = NAN;
    if (first == end)
        return;

    filter_across_rows(mover, start);
    const double *across = mover->rows[ROW_ACROSS];
    const struct move_taps own = taps[AXIS_X];
    int64_t holes = 0;
#pragma omp simd reduction(+ : holes)
    for (int x = first; x < end; x++) {
        const double *from = across + (x + own.lag);
        moved[x] = (own.weights[0] * from[-1] + own.weights[1] * from[0]) +
                   (own.weights[2] * from[1] + own.weights[3] * from[2]);
        holes += fabs(moved[x]) < INFINITY ? 0 : 1;
    }
    if (!holes)
        return;
    const double *nearest_row = source_row(mover, source.at[AXIS_Z], source.at[AXIS_Y]);
    for (int x = first; x < end; x++)
        if (!isfinite(moved[x]) && !isnan(nearest_row[x + nearest]))
            moved[x] =
                move_beside_hole(mover->problem, mover->call->frames, mover->frame,
                                 mover->frame_shift.shift, point_add(start, point_make(0, 0, x)));
}

SHARED_INLINE void store_run(const double *moved, int width, double fill, enum pixel_type type,
                             size_t first, void *images)
{
#pragma omp simd
    for (int x = 0; x < width; x++)
        move_store(images, type, first + (size_t)x, moved[x], fill);
}

SIMD_CLONES static void store_row(const struct mover *mover, size_t index)
{
    const struct move_problem *problem = mover->problem;
    const double *moved = mover->rows[ROW_MOVED];
    int width = problem->frame.shape.size[AXIS_X];
    size_t first = mover->frame * shape_volume(problem->frame.shape) + index;
    void *images = mover->call->images;
    if (problem->whole_mean) {
        const struct mean_pixel *whole = problem->whole_mean + index;
#pragma omp simd
        for (int x = 0; x < width; x++)
            ((float *)images + first)[x] =
                mean_of_others((struct mean_pixel){whole[x].mean, whole[x].count}, (float)moved[x]);
    } else if (pixel_working_type(problem->image_type) == problem->image_type) {
        WITH_WORKING_TYPE(problem->image_type, type,
                          store_run(moved, width, problem->fill, type, first, images));
    } else {
        for (int x = 0; x < width; x++)
            move_store(images, problem->image_type, first + (size_t)x, moved[x], problem->fill);
    }
}

/* Returns how many terms were too large. */
SIMD_CLONES static int64_t add_row(const struct mover *mover, size_t index)
{
    const struct move_problem problem = *mover->problem;
    const double *moved = mover->rows[ROW_MOVED];
    int64_t *totals = mover->call->totals + index;
    int64_t *counts = mover->call->counts + index;
    double units = mover->call->units;
    int64_t overflows = 0;
#pragma omp simd reduction(+ : overflows)
    for (int x = 0; x < problem.frame.shape.size[AXIS_X]; x++) {
        double scaled = (moved[x] - problem.offset) * units;
        /* A mask, since gcc would turn a choice into branches around masked stores. */
        int64_t fits = -(int64_t)(fabs(scaled) <= problem.largest_term);
        totals[x] += move_term(scaled) & fits;
        counts[x] += problem.count_step & fits;
        overflows += fabs(scaled) > problem.largest_term ? 1 : 0;
    }
    return overflows;
}

/* A task takes its rows of every frame, so that no two add to one pixel. */
static struct error *move_band(void *context, size_t task, int thread)
{
    const struct move_work *work = context;
    const struct move_arguments *call = work->call;
    struct mover mover = {work->state->problem, call};
    struct shape shape = mover.problem->frame.shape;
    for (size_t i = 0; i < ROW_COUNT; i++)
        mover.rows[i] =
            (double *)block_at(&work->state->rows, (size_t)thread) + i * row_pitch(shape) + LINE;
    memset(mover.held, 0xFF, sizeof mover.held);
    size_t first_row = task * shape_rows(shape) / work->parts;
    size_t end_row = (task + 1) * shape_rows(shape) / work->parts;
    int64_t overflows = 0;
    for (; mover.frame < call->frame_count; mover.frame++) {
        mover.frame_shift = call->frame_shifts[mover.frame];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            mover.taps[axis] =
                move_taps_of(mover.problem->interpolation,
                             mover.frame_shift.status ? 0 : mover.frame_shift.shift[axis]);
        for (size_t row = first_row; row < end_row; row++) {
            struct point start = shape_row_start(shape, row);
            if (mover.problem->model == MODEL_TRANSLATION || mover.frame_shift.status)
                move_row(&mover, start);
            else
                warp_row(mover.problem, call, mover.frame, start, mover.rows[ROW_MOVED]);
            if (call->images)
                store_row(&mover, shape_index(shape, start));
            if (call->totals)
                overflows += add_row(&mover, shape_index(shape, start));
        }
    }
    if (overflows)
        __atomic_add_fetch(call->overflows, overflows, __ATOMIC_RELAXED);
    return NULL;
}

static struct error *open_move(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct move_state *state = opaque;
    state->problem = problem;
    state->site = site;
    arena_reserve(site->arena, &state->rows, (size_t)site->pool->computing,
                  ROW_COUNT * row_pitch(state->problem->frame.shape) * sizeof(double));
    return NULL;
}

static struct error *run_move(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct move_state *state = opaque;
    struct shape shape = state->problem->frame.shape;
    /* Narrower than a band, so that its sums stay in the second cache from frame to frame. */
    size_t parts =
        size_clamp(4 * band_count(shape), 1, size_divide_up(shape_rows(shape), MIN_BAND_ROWS));
    return thread_pool_run(state->site->pool, move_band,
                           &(struct move_work){state, arguments, parts}, parts);
}

const struct kernel move_cpu = {sizeof(struct move_state), open_move, run_move};
