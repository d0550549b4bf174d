#include "search/best.h"

#include "base/simd.h"
#include "tiles/lines_cpu.h"

/* Rows keep the two variants of a pair side by side, as the transform leaves them. Lanes of a fixed
 * number keep the order of the additions the same on every processor. */
enum { LANES = 2 * LINE_MULTIPLE };

struct best_work {
    const struct line_plan *plan;
    const struct best_pass *pass;
    size_t bundles; /* in a frame */
};

struct best_row {
    float *scales, *scores;
    int32_t *members;
    int length; /* a multiple of the lanes */
    int count;  /* of its places that have scores */
};

struct row_sums {
    float sums[2], squares[2];
};

/* A variant without scores has a `bar` that no score reaches. */
SIMD_CLONES static struct row_sums compare_row(const float *dots, struct best_row row, int member,
                                               const float bars[2])
{
    float sums[LANES] = {0}, squares[LANES] = {0}, lowered[LANES];
    for (int lane = 0; lane < LANES; lane++)
        lowered[lane] = bars[lane % 2];
    for (int first = 0; first < row.length; first += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            int i = first + lane;
            float score = float_max(float_min(dots[i] * row.scales[i], 1), -1);
            bool is_better = score - lowered[lane] > row.scores[i];
            sums[lane] += score;
            squares[lane] += score * score;
            row.members[i] = is_better ? member : row.members[i];
            row.scores[i] = is_better ? score : row.scores[i];
        }
    }
    struct row_sums total = {{0}};
    for (int lane = 0; lane < LANES; lane++) {
        total.sums[lane % 2] += sums[lane];
        total.squares[lane % 2] += squares[lane];
    }
    return total;
}

SIMD_CLONES static void start_row(const float *scales, int width, struct best_row *row)
{
    float *restrict doubled = row->scales, *restrict scores = row->scores;
    int count = 0, length = row->length;
#pragma omp simd reduction(+ : count)
    for (ptrdiff_t x = 0; x < width; x++) {
        doubled[2 * x] = doubled[2 * x + 1] = float_max(scales[x], 0);
        count += scales[x] > 0;
    }
    for (int i = 2 * width; i < length; i++)
        doubled[i] = 0;
    for (int i = 0; i < length; i++)
        scores[i] = -INFINITY;
    memset(row->members, 0, (size_t)length * sizeof *row->members);
    row->count = count;
}

SIMD_CLONES static void finish_row(struct best_row row, int width, int first_variant, int64_t *keys)
{
#pragma omp simd
    for (ptrdiff_t x = 0; x < width; x++) {
        float even = row.scores[2 * x], odd = row.scores[2 * x + 1];
        int first = row.members[2 * x], second = row.members[2 * x + 1] + 1;
        bool takes_odd = (odd > even) | ((odd == even) & (second < first));
        float score = takes_odd ? odd : even;
        int64_t key = score_key(score, first_variant + (takes_odd ? second : first));
        bool wins = (row.scales[2 * x] > 0) & (score >= -1) & (key > keys[x]);
        keys[x] = wins ? key : keys[x];
    }
}

static void compare_bundle(const struct best_pass *pass, size_t frame, int member,
                           const float *dots, size_t pitch, const struct best_row *rows, int count)
{
    const struct search_totals *totals = &pass->totals;
    const float bars[2] = {has_scores(pass, frame, member) ? 0 : INFINITY,
                           has_scores(pass, frame, member + 1) ? 0 : INFINITY};
    int64_t sums[2][SCORE_SUMS] = {{0}};
    for (int row = 0; row < count; row++) {
        struct row_sums own = compare_row(dots + (size_t)row * pitch, rows[row], member, bars);
        for (int half = 0; half < 2; half++) {
            sums[half][SCORES_COUNTED] += rows[row].count;
            sums[half][SCORES_SUMMED] += llrint(own.sums[half] * totals->fixed_point);
            sums[half][SCORES_SQUARED] += llrint(own.squares[half] * totals->fixed_point);
        }
    }
    for (int half = 0; half < 2; half++) {
        int pattern = (pass->first_variant + member + half) / totals->rotation_count;
        for (int i = 0; bars[half] == 0 && i < SCORE_SUMS; i++)
            reduce_add_shared(totals_sums(totals, frame, pattern) + i, sums[half][i]);
    }
}

static struct error *keep_best_of_bundle(void *context, size_t index, int thread)
{
    const struct best_work *work = context;
    const struct best_pass *pass = work->pass;
    const struct line_plan *plan = work->plan;
    const struct cpu_lines *lines = plan->own;
    struct shape step = pass->totals.step;
    size_t frame = index / work->bundles, first = index % work->bundles * BUNDLE_LINES;
    size_t pitch = 2 * (size_t)lines->pitch, width = (size_t)step.size[AXIS_X];
    size_t line_bytes = (size_t)plan->length * sizeof(struct complex_float);
    int count = (int)size_min(BUNDLE_LINES, shape_rows(step) - first);

    struct best_row rows[BUNDLE_LINES];
    for (size_t row = 0; row < (size_t)count; row++) {
        rows[row] = (struct best_row){(float *)cpu_bundle(plan, thread, 2) + row * pitch,
                                      (float *)cpu_bundle(plan, thread, 3) + row * pitch,
                                      (int32_t *)cpu_bundle(plan, thread, 4) + row * pitch,
                                      (int)size_round_up(2 * width, LANES)};
        start_row(pass->scales + frame * shape_volume(step) + (first + row) * width, (int)width,
                  &rows[row]);
    }
    float *spectra = cpu_bundle(plan, thread, 0), *dots = cpu_bundle(plan, thread, 1);
    for (size_t pair = 0; pair < pass->pairs.count; pair++) {
        /* A short bundle repeats its last row. */
        for (size_t row = 0; row < BUNDLE_LINES; row++) {
            struct point start = shape_row_start(step, first + size_min(row, (size_t)count - 1));
            memcpy(spectra + row * pitch,
                   (const struct complex_float *)pass->dots.base +
                       field_index(pass->dots, frame * pass->pairs.count + pair, start),
                   line_bytes);
        }
        fft_run(lines->backward, spectra, dots);
        compare_bundle(pass, frame, 2 * (int)pair, dots, pitch, rows, count);
    }
    for (size_t row = 0; row < (size_t)count; row++)
        finish_row(rows[row], (int)width, pass->first_variant,
                   totals_keys(&pass->totals, frame) + (first + row) * width);
    return NULL;
}

void cpu_keep_best(struct queue queue, const struct line_plan *plan, const struct best_pass *pass)
{
    struct best_work work = {plan, pass,
                             size_divide_up(shape_rows(pass->totals.step), BUNDLE_LINES)};
    error_free(thread_pool_run(queue.site->pool, keep_best_of_bundle, &work,
                               pass->frame_count * work.bundles));
}
