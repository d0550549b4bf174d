#include <assert.h>

#include "base/simd.h"
#include "fit/fit_round.h"

enum { RUN = 64 };

struct round_work {
    struct fit_work work;
    int level;
};

/* Of some columns of a strip: the shifts on the rows of nodes above and below, and each term's sum
 * as it is and times the share of the way down. */
struct run_columns {
    float shifts[2][AXIS_COUNT][RUN];
    float sums[2][FIT_TERMS(3)][RUN];
};

typedef float four_floats __attribute__((vector_size(SPLINE_TAPS * sizeof(float))));
typedef uint32_t four_words __attribute__((vector_size(SPLINE_TAPS * sizeof(float))));

/* Each pixel's taps lie elsewhere, which no vector across the pixels could load quickly. So they
 * are first summed down their four columns, with those in one vector. */
struct run_taps {
    int firsts[RUN];
    float fades[RUN], weights[AXIS_COUNT][SPLINE_TAPS][RUN], slopes[AXIS_COUNT][SPLINE_TAPS][RUN];
    float columns[AXIS_COUNT]
                 [RUN * SPLINE_TAPS]; /* the slopes by z and y, and in x's place the values */
    uint32_t hole_bits[RUN];
};

SHARED_INLINE void place_taps(int axes, struct shape shape, struct point start, int count,
                              float share, const struct run_columns *run, struct run_taps *taps)
{
#pragma GCC ivdep
    for (int i = 0; i < count; i++) {
        float shift[AXIS_COUNT], weights[SPLINE_TAPS], slopes[SPLINE_TAPS];
        UNROLLED
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            shift[axis] = blend(run->shifts[0][axis][i], run->shifts[1][axis][i], share);
        const int at[] = {start.at[AXIS_Z], start.at[AXIS_Y], start.at[AXIS_X] + i};
        struct frame_place place = place_in_frame(axes, shape, at, shift);
        taps->firsts[i] = place.first;
        taps->fades[i] = place.weight;
        UNROLLED
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
            spline_weights(place.fractions[axis], weights);
            spline_slopes(place.fractions[axis], slopes);
            UNROLLED
            for (int tap = 0; tap < SPLINE_TAPS; tap++) {
                taps->weights[axis][tap][i] = weights[tap];
                taps->slopes[axis][tap][i] = slopes[tap];
            }
        }
    }
}

SHARED_INLINE void sum_columns(int axes, const struct level_pair *pair, ptrdiff_t i,
                               struct run_taps *taps)
{
    const ptrdiff_t width = pair->shape.size[AXIS_X], planes = axes == 3 ? SPLINE_TAPS : 1;
    four_floats sums[AXIS_COUNT] = {{0}};
    four_words hole_bits = {0};
    for (ptrdiff_t z = 0; z < planes; z++) {
        four_floats value = {0}, by_y = {0};
        UNROLLED
        for (int y = 0; y < SPLINE_TAPS; y++) {
            four_words bits;
            memcpy(&bits,
                   pair->frame + taps->firsts[i] + (z * pair->shape.size[AXIS_Y] + y) * width,
                   sizeof bits);
            if (y % 3 && (axes == 2 || z % 3))
                hole_bits |= bits;
            value += (four_floats)(bits & ~1U) * taps->weights[AXIS_Y][y][i];
            by_y += (four_floats)(bits & ~1U) * taps->slopes[AXIS_Y][y][i];
        }
        sums[AXIS_X] = axes == 3 ? sums[AXIS_X] + value * taps->weights[AXIS_Z][z][i] : value;
        sums[AXIS_Y] = axes == 3 ? sums[AXIS_Y] + by_y * taps->weights[AXIS_Z][z][i] : by_y;
        if (axes == 3)
            sums[AXIS_Z] += value * taps->slopes[AXIS_Z][z][i];
    }
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
        memcpy(&taps->columns[axis][i * SPLINE_TAPS], &sums[axis], sizeof *sums);
    taps->hole_bits[i] = hole_bits[1] | hole_bits[2];
}

SHARED_INLINE struct sloped_value sum_across(int axes, const struct run_taps *taps, int i)
{
    struct sloped_value own = {0, {0, 0, 0}, taps->hole_bits[i]};
    UNROLLED
    for (int tap = 0; tap < SPLINE_TAPS; tap++) {
        float weight = taps->weights[AXIS_X][tap][i],
              value = taps->columns[AXIS_X][i * SPLINE_TAPS + tap];
        own.value += weight * value;
        own.slopes[AXIS_X] += taps->slopes[AXIS_X][tap][i] * value;
        own.slopes[AXIS_Y] += weight * taps->columns[AXIS_Y][i * SPLINE_TAPS + tap];
        own.slopes[AXIS_Z] += axes == 3 ? weight * taps->columns[AXIS_Z][i * SPLINE_TAPS + tap] : 0;
    }
    return own;
}

SHARED_INLINE void add_row(int axes, const struct level_pair *given, struct point start, int count,
                           float share, struct run_columns *run)
{
    const struct level_pair pair = *given;
    struct run_taps taps;
    place_taps(axes, pair.shape, start, count, share, run, &taps);
    for (int i = 0; i < count; i++)
        sum_columns(axes, &pair, i, &taps);
#pragma GCC ivdep
    for (int i = 0; i < count; i++) {
        float terms[FIT_TERMS(3)];
        const int at[] = {start.at[AXIS_Z], start.at[AXIS_Y], start.at[AXIS_X] + i};
        fit_pixel_terms(axes, &pair, sum_across(axes, &taps, i), sample_reference(axes, &pair, at),
                        taps.fades[i], terms);
        const int term_count = FIT_TERMS(axes);
        UNROLLED
        for (int term = 0; term < term_count; term++) {
            run->sums[0][term][i] += terms[term];
            run->sums[1][term][i] += share * terms[term];
        }
    }
}

/* Column by column, so that no order of additions depends on the width of the vectors. */
SHARED_INLINE void add_to_nodes(const struct fit_problem *problem, int axes, int level, int first,
                                int count, const struct run_columns *run, float *sums)
{
    for (int i = 0; i < count; i++) {
        float share = 0, column[2 * FIT_TERMS(3)];
        int node = node_before(&problem->grid, AXIS_X,
                               level_place(&problem->levels[level], AXIS_X, first + i), &share);
        for (int term = 0; term < FIT_TERMS(axes); term++) {
            column[term] = run->sums[0][term][i] - run->sums[1][term][i];
            column[FIT_TERMS(axes) + term] = run->sums[1][term][i];
        }
        float *before = sums + (ptrdiff_t)node * 2 * FIT_TERMS(axes);
#pragma omp simd
        for (int k = 0; k < 2 * FIT_TERMS(axes); k++) {
            before[k] += (1 - share) * column[k];
            before[2 * FIT_TERMS(axes) + k] += share * column[k];
        }
    }
}

SHARED_INLINE void sum_strip(const struct fit_work *work, int axes, int level, size_t frame,
                             int strip)
{
    const struct fit_problem *problem = &work->problem;
    struct level_pair pair = fit_pair(work, level, frame);
    int rows = problem->grid.nodes.size[AXIS_Y] - 1, z = strip / rows, row = strip % rows;
    float *sums = fit_strip_sums(work, axes, frame, strip);
    memset(sums, 0, fit_strip_floats(problem, axes) * sizeof *sums);
    if (axes == 3 && (z == 0 || z == pair.shape.size[AXIS_Z] - 1))
        return;
    for (int first = 1; first < pair.shape.size[AXIS_X] - 1; first += RUN) {
        int count = int_min(RUN, pair.shape.size[AXIS_X] - 1 - first);
        struct run_columns run = {0};
        for (int i = 0; i < 2 * count; i++) {
            float shift[AXIS_COUNT];
            shift_at_node_row(work, axes, level, frame, z, row + i % 2, first + i / 2, shift);
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                run.shifts[i % 2][axis][i / 2] = shift[axis];
        }
        int end = pixel_from_node(problem, level, AXIS_Y, row + 1);
        for (int y = pixel_from_node(problem, level, AXIS_Y, row); y < end; y++)
            add_row(axes, &pair, point_make(z, y, first), count,
                    share_past_node(problem, level, AXIS_Y, row, y), &run);
        add_to_nodes(problem, axes, level, first, count, &run, sums);
    }
}

SIMD_CLONES static struct error *sum_task(void *context, size_t task, int thread)
{
    (void)thread;
    const struct round_work *round = context;
    size_t strips = (size_t)fit_strip_count(&round->work.problem, round->level);
    if (round->work.fits[task / strips].level != round->level)
        return NULL;
    if (round->work.problem.whole.axis_count == 3)
        sum_strip(&round->work, 3, round->level, task / strips, (int)(task % strips));
    else
        sum_strip(&round->work, 2, round->level, task / strips, (int)(task % strips));
    return NULL;
}

static struct error *advance_task(void *context, size_t frame, int thread)
{
    (void)thread;
    const struct round_work *round = context;
    struct stiffness_scratch scratch;
    if (round->work.fits[frame].level != round->level)
        return NULL;
    if (round->work.problem.whole.axis_count == 3)
        fit_advance(&round->work, 3, frame, &scratch);
    else
        fit_advance(&round->work, 2, frame, &scratch);
    return NULL;
}

static int highest_level(const struct fit_work *work)
{
    int level = -1;
    for (size_t frame = 0; frame < work->call.frame_count; frame++)
        level = int_max(level, work->fits[frame].level);
    return level;
}

static struct error *open_fit(void *state, const void *problem, const struct kernel_site *site)
{
    return fit_open(state, problem, site);
}

static struct error *run_fit(void *opaque, size_t stream, const void *arguments)
{
    const struct fit_state *state = opaque;
    struct round_work round = {fit_work_of(state, stream, arguments)};
    size_t count = round.work.call.frame_count;
    assert(round.work.fits);
    for (size_t frame = 0; frame < count; frame++)
        fit_start(&round.work, state->problem->whole.axis_count, frame);
    struct error *error = NULL;
    while (!error && (round.level = highest_level(&round.work)) >= 0) {
        error = thread_pool_run(state->site->pool, sum_task, &round,
                                count * (size_t)fit_strip_count(state->problem, round.level));
        if (!error)
            error = thread_pool_run(state->site->pool, advance_task, &round, count);
    }
    return error;
}

const struct kernel fit_cpu = {sizeof(struct fit_state), open_fit, run_fit, fit_close};
