#include "base/simd.h"
#include "score/f64_math.h"
#include "score/score_cpu.h"

static struct point row_start(struct shape shape, int row)
{
    return point_make(row / shape.size[AXIS_Y], row % shape.size[AXIS_Y], 0);
}

static int row_count(struct shape shape)
{
    return shape.size[AXIS_Z] * shape.size[AXIS_Y];
}

/* Pixels that no score needs are NaN, like the missing ones. */
SIMD_CLONES static struct f64_tile load_pixels(const struct tile_task *task,
                                               const struct tile_place *place, double *pixels)
{
    struct shape tile = task->tiling->tile;
    double low = INFINITY, high = -INFINITY, fractions = 0;
    for (int row = 0; row < row_count(tile); row++) {
        struct point start = row_start(tile, row);
        double *line = pixels + shape_index(tile, start);
        int width = shape_contains(place->pixels, start) ? place->pixels.size[AXIS_X] : 0;
        frame_load_row(&task->tiling->problem.frame, task->frames, task->frame,
                       point_add(place->in_frame, start), width, line);
        for (int x = width; x < tile.size[AXIS_X]; x++)
            line[x] = NAN;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : fractions)
        for (int x = 0; x < width; x++) {
            low = line[x] < low ? line[x] : low;
            high = line[x] > high ? line[x] : high;
            fractions += fabs(line[x] - rint(line[x])) > 0 ? 1 : 0;
        }
    }
    return f64_tile_make((struct value_range){low, high}, fractions == 0);
}

/* Sets the tile's error, and returns whether it has missing pixels. */
SIMD_CLONES static bool fill_inputs(const struct f64_cpu *f64, struct shape shape,
                                    const struct tile_place *place, const double *pixels,
                                    struct f64_tile *tile, struct complex_double *field,
                                    double *fields)
{
    const struct f64_tile numbers = *tile;
    double energy = 0, gaps = 0;
    for (int row = 0; row < row_count(shape); row++) {
        struct point start = row_start(shape, row);
        size_t first = shape_index(shape, start);
        struct complex_double *line = field + shape_index(f64->storage, start);
        int width = shape_contains(place->pixels, start) ? place->pixels.size[AXIS_X] : 0;
        for (int x = 0; x < shape.size[AXIS_X]; x++) {
            size_t at = first + (size_t)x;
            line[x] = f64_input(&numbers, pixels[at], x < width, fields + SUM_FIELDS * at);
            energy += line[x].re * line[x].re;
            gaps += line[x].im;
        }
    }
    tile->error = F64_ERROR * sqrt(energy + gaps);
    return gaps > 0;
}

SIMD_CLONES static void slide(struct slide_pass pass, const double *restrict input,
                              double *restrict output)
{
    for (size_t sheet = 0; sheet < pass.outer; sheet++) {
        const double *from = input + sheet * (size_t)pass.inputs * pass.inner;
        double *to = output + sheet * (size_t)pass.outputs * pass.inner;
        for (int first = 0; first < pass.outputs; first += pass.window) {
            size_t line = 0;
            for (; line + SLIDE_MAX_WIDTH <= pass.inner; line += SLIDE_MAX_WIDTH)
                slide_block(from + line, to + line, pass.inner, first, pass.window, pass.outputs,
                            SLIDE_MAX_WIDTH);
            for (; line < pass.inner; line += SUM_FIELDS)
                slide_block(from + line, to + line, pass.inner, first, pass.window, pass.outputs,
                            SUM_FIELDS);
        }
    }
}

/* `product` may be `field`. */
SIMD_CLONES static void correlate(const struct f64_cpu *f64, struct shape shape,
                                  const struct complex_double *field,
                                  const struct complex_double *spectrum,
                                  struct complex_double *product)
{
    for (int row = 0; row < row_count(shape); row++) {
        struct point start = row_start(shape, row);
        size_t first = shape_index(f64->storage, start);
        const struct complex_double *factors = spectrum + shape_index(shape, start);
        for (size_t x = 0; x < (size_t)shape.size[AXIS_X]; x++)
            product[first + x] = complex_multiply(field[first + x], factors[x]);
    }
    fft_run(f64->backward, product, product);
}

static void write_scores(const struct f64_cpu *f64, const struct tile_task *task,
                         const struct tile_place *place, const struct f64_tile *tile,
                         const double *sums, const struct complex_double *dots,
                         const struct complex_double *gap_squares)
{
    const struct score_tiling *tiling = task->tiling;
    for (int row = 0; row < row_count(place->scores); row++) {
        struct point offset = row_start(place->scores, row);
        const double *window = sums + SUM_FIELDS * shape_index(tiling->step, offset);
        size_t at = shape_index(f64->storage, offset);
        float *score = task->map + shape_index(tiling->map, point_add(place->in_map, offset));
        for (; offset.at[AXIS_X] < place->scores.size[AXIS_X]; offset.at[AXIS_X]++) {
            if (!f64_score(tiling, tile, window, dots[at], &gap_squares[at].im, score))
                *score = direct_score(&tiling->problem, task->frames, task->frame,
                                      point_add(place->in_frame, offset));
            window += SUM_FIELDS;
            at++;
            score++;
        }
    }
}

void f64_cpu_score(const struct f64_cpu *f64, const struct tile_task *task, size_t tile)
{
    const struct score_tiling *tiling = task->tiling;
    size_t thread = (size_t)task->thread;
    struct complex_double *field = block_at(&f64->field, thread);
    double *sums = block_at(&f64->sums[0], thread);
    double *spare = block_at(&f64->sums[1], thread);

    struct tile_place place = tile_place_of(tiling, tile);
    struct f64_tile numbers = load_pixels(task, &place, spare);
    bool has_gaps = fill_inputs(f64, tiling->tile, &place, spare, &numbers, field, sums);
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        struct slide_pass pass = slide_pass_along(tiling, axis);
        if (pass.window == 1)
            continue;
        slide(pass, sums, spare);
        double *stale = sums;
        sums = spare;
        spare = stale;
    }

    struct complex_double *gap_squares = (struct complex_double *)spare;
    fft_run(f64->forward, field, field);
    if (has_gaps && tiling->problem.method == SCORE_ZNCC)
        correlate(f64, tiling->tile, field, tiling->square_spectrum, gap_squares);
    correlate(f64, tiling->tile, field, tiling->spectrum, field);
    write_scores(f64, task, &place, &numbers, sums, field, gap_squares);
}

struct error *f64_cpu_open(struct f64_cpu *f64, const struct score_tiling *tiling,
                           const struct kernel_site *site)
{
    /* Strides that are powers of two would put a whole column into a few cache sets. */
    f64->storage = tiling->tile;
    f64->storage.size[AXIS_X] += 4;
    f64->storage.size[AXIS_Y] += tiling->tile.size[AXIS_Z] > 1;

    size_t threads = (size_t)site->pool->computing;
    size_t field_bytes = shape_volume(f64->storage) * sizeof(struct complex_double);
    size_t sums_bytes = shape_volume(tiling->tile) * SUM_FIELDS * sizeof(double);
    arena_reserve(site->arena, &f64->field, threads, field_bytes);
    for (size_t i = 0; i < ARRAY_LENGTH(f64->sums); i++)
        arena_reserve(site->arena, &f64->sums[i], threads, size_max(field_bytes, sums_bytes));
    f64->forward = fft_plan_complex(tiling->tile, f64->storage, FFT_FORWARD);
    f64->backward = fft_plan_complex(tiling->tile, f64->storage, FFT_BACKWARD);
    return f64->forward && f64->backward ? NULL : error_out_of_memory();
}

void f64_cpu_close(struct f64_cpu *f64)
{
    fft_destroy(f64->forward);
    fft_destroy(f64->backward);
}
