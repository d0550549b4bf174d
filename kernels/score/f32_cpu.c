#include <string.h>

#include "base/simd.h"
#include "score/f32_math.h"
#include "score/score_cpu.h"

enum {
    /* Rows whose pitch is a power of two would all fall into the same cache sets. */
    ROW_PADDING = 4,
    /* A prefix sum is a chain of additions; those of several rows run side by side. */
    ROW_GROUP = 4,
    /* Lines of doubles: the sums down each column, then a group's sums of values and of squares. */
    LINE_COUNT = 2 + 2 * ROW_GROUP,
};

struct loaded_tile {
    struct tile_place place;
    struct f32_tile numbers;
    float *pixels; /* less the pivot; NaN where missing */
};

SIMD_CLONES static void load_tile(const struct tile_task *task, size_t index, double *line,
                                  struct loaded_tile *tile)
{
    const struct score_tiling *tiling = task->tiling;
    const struct frame_format *format = &tiling->problem.frame;
    struct tile_cover cover = tiling->tile_covers[index];
    tile->place = tile_place_of(tiling, index);
    int side = tiling->tile.size[AXIS_X];
    int width = tile->place.pixels.size[AXIS_X];
    int height = tile->place.pixels.size[AXIS_Y];
    size_t pivot_index = task->frame * shape_volume(format->shape) + cover.pivot;
    double pivot = cover.valid ? pixel_load(task->frames, format->type, pivot_index) : 0;
    bool floating = format->type == PIXEL_F32 || format->type == PIXEL_F64;

    double fractions = 0;
    for (int y = 0; y < height; y++) {
        struct point start = point_add(tile->place.in_frame, point_make(0, y, 0));
        frame_load_row(format, task->frames, task->frame, start, width, line);
        float *row = tile->pixels + (ptrdiff_t)y * side;
#pragma omp simd
        for (int x = 0; x < width; x++)
            row[x] = (float)(line[x] - pivot);
        for (int x = width; x < side; x++)
            row[x] = NAN;
        if (floating) {
#pragma omp simd reduction(+ : fractions)
            for (int x = 0; x < width; x++)
                fractions += fabs(line[x] - rint(line[x])) > 0 ? 1 : 0;
        }
    }
    for (int i = height * side; i < side * side; i++)
        tile->pixels[i] = NAN;

    /* Lanes of a fixed number keep the order of the additions the same on every processor. */
    enum { LANES = 16 };
    float counts[LANES] = {0}, sums[LANES] = {0}, squares[LANES] = {0};
    for (int i = 0; i < height * side; i += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            float value = tile->pixels[i + lane];
            counts[lane] += isnan(value) ? 0.0F : 1.0F;
            value = isnan(value) ? 0 : value;
            sums[lane] += value;
            squares[lane] += value * value;
        }
    }
    for (int lane = 1; lane < LANES; lane++) {
        counts[0] += counts[lane];
        sums[0] += sums[lane];
        squares[0] += squares[lane];
    }
    tile->numbers = f32_tile_make(tiling, pivot, counts[0], sums[0], squares[0], fractions == 0);
    if (counts[0] != (float)cover.valid)
        tile->numbers.usable = false;
}

/* An unusable or absent tile has a scale of 0, and so adds nothing to its partner's error. Missing
 * pixels become 0 in the tiles too, ready for the window sums. */
SIMD_CLONES static void fill_field(const struct loaded_tile tiles[2], int side, int pitch,
                                   struct complex_float *field)
{
    float centres[2] = {tiles[0].numbers.centre, tiles[1].numbers.centre};
    float scales[2] = {f32_tile_scale(&tiles[0].numbers), f32_tile_scale(&tiles[1].numbers)};
    for (int y = 0; y < side; y++) {
        float *a = tiles[0].pixels + (ptrdiff_t)y * side;
        float *b = tiles[1].pixels + (ptrdiff_t)y * side;
        struct complex_float *row = field + (ptrdiff_t)y * pitch;
#pragma omp simd
        for (int x = 0; x < side; x++) {
            float value_a = a[x], value_b = b[x];
            float re = (value_a - centres[0]) * scales[0];
            float im = (value_b - centres[1]) * scales[1];
            row[x].re = isnan(re) ? 0 : re;
            row[x].im = isnan(im) ? 0 : im;
            a[x] = isnan(value_a) ? 0 : value_a;
            b[x] = isnan(value_b) ? 0 : value_b;
        }
    }
}

SIMD_CLONES static void multiply_spectrum(const struct complex_float *spectrum, int side, int pitch,
                                          struct complex_float *field)
{
    for (int y = 0; y < side; y++) {
        const struct complex_float *factors = spectrum + (ptrdiff_t)y * side;
        struct complex_float *row = field + (ptrdiff_t)y * pitch;
#pragma omp simd
        for (int x = 0; x < side; x++) {
            float re = row[x].re, im = row[x].im;
            row[x].re = re * factors[x].re - im * factors[x].im;
            row[x].im = re * factors[x].im + im * factors[x].re;
        }
    }
}

SHARED_INLINE void add_row(const float *row, int width, double *sums, double *squares)
{
#pragma omp simd
    for (int x = 0; x < width; x++) {
        double value = row[x];
        sums[x] += value;
        squares[x] += value * value;
    }
}

/* Moves the column sums down past a group of rows, and leaves each row's exclusive prefix sums. */
SHARED_INLINE void sum_row_group(const struct score_tiling *tiling, const struct loaded_tile *tile,
                                 int first_row, int rows, ptrdiff_t pitch, double *lines)
{
    ptrdiff_t side = tiling->tile.size[AXIS_X];
    int width = tile->place.pixels.size[AXIS_X];
    int window_height = tiling->problem.pattern.shape.size[AXIS_Y];
    double *sums = lines;
    double *squares = lines + pitch;
    double *group = lines + 2 * pitch;
    for (int row = 0; row < rows; row++) {
        const float *leaving = tile->pixels + (first_row + row) * side;
        const float *entering = leaving + (window_height - 1) * side;
        double *row_sums = group + 2 * pitch * row;
#pragma omp simd
        for (int x = 0; x < width; x++) {
            double in = entering[x], out = leaving[x];
            double sum = sums[x] + in, square = squares[x] + in * in;
            row_sums[x + 1] = sum;
            row_sums[pitch + x + 1] = square;
            sums[x] = sum - out;
            squares[x] = square - out * out;
        }
    }
    double totals[2 * ROW_GROUP] = {0};
    for (int x = 1; x <= width; x++)
        for (int line = 0; line < 2 * ROW_GROUP; line++)
            group[line * pitch + x] = totals[line] += group[line * pitch + x];
}

/* Returns how many scores cannot be trusted. */
SHARED_INLINE int score_row(const struct tile_task *task, const struct loaded_tile *tile,
                            enum score_method method, bool whole, int y, const double *sums,
                            const double *squares, const struct complex_float *dots, int part)
{
    const struct score_tiling tiling = *task->tiling;
    const struct f32_tile numbers = tile->numbers;
    int window_width = tiling.problem.pattern.shape.size[AXIS_X];
    int width = tile->place.scores.size[AXIS_X];
    size_t first = shape_index(tiling.map, point_add(tile->place.in_map, point_make(0, y, 0)));
    float *scores = task->map + first;
    /* Taking only one part of each dot would make gcc leave the last vector's worth scalar. */
    float of_re = part ? 0 : numbers.norm, of_im = part ? numbers.norm : 0;
    int untrusted = 0;
#pragma GCC ivdep
    for (ptrdiff_t x = 0; x < width; x++) {
        struct window_cover cover = {0};
        if (!whole)
            cover = window_cover_at(&tiling, first + (size_t)x);
        double sum = sums[x + window_width] - sums[x];
        float spread =
            window_spread(&tiling, whole, cover, sum, squares[x + window_width] - squares[x]);
        float score = f32_score(&tiling, &numbers, method, whole, cover, sum, spread,
                                dots[x].re * of_re + dots[x].im * of_im);
        scores[x] = score;
        untrusted += score == F32_UNTRUSTED;
    }
    return untrusted;
}

/* The tile is the real `part` of the field, 0, or the imaginary, 1. */
SIMD_CLONES static bool score_tile(const struct tile_task *task, const struct loaded_tile *tile,
                                   const struct complex_float *field, int part, ptrdiff_t pitch,
                                   double *lines)
{
    const struct score_tiling *tiling = task->tiling;
    ptrdiff_t side = tiling->tile.size[AXIS_X];
    int height = tile->place.scores.size[AXIS_Y];
    bool zncc = tiling->problem.method == SCORE_ZNCC;
    memset(lines, 0, LINE_COUNT * (size_t)pitch * sizeof *lines);
    for (int y = 0; y < tiling->problem.pattern.shape.size[AXIS_Y] - 1; y++)
        add_row(tile->pixels + y * side, tile->place.pixels.size[AXIS_X], lines, lines + pitch);

    int untrusted = 0;
    for (int y = 0; y < height && !untrusted; y++) {
        if (y % ROW_GROUP == 0)
            sum_row_group(tiling, tile, y, int_min(ROW_GROUP, height - y), pitch, lines);
        const double *sums = lines + 2 * pitch * (1 + y % ROW_GROUP);
        const double *squares = sums + pitch;
        const struct complex_float *row = field + pitch * y;
        if (zncc && !tiling->window_covers)
            untrusted = score_row(task, tile, SCORE_ZNCC, true, y, sums, squares, row, part);
        else if (zncc)
            untrusted = score_row(task, tile, SCORE_ZNCC, false, y, sums, squares, row, part);
        else if (!tiling->window_covers)
            untrusted = score_row(task, tile, SCORE_PLAIN, true, y, sums, squares, row, part);
        else
            untrusted = score_row(task, tile, SCORE_PLAIN, false, y, sums, squares, row, part);
    }
    return !untrusted;
}

static void transform(const struct fft_plan *pass, struct complex_float *field,
                      struct complex_float *turned)
{
    fft_run(pass, field, turned);
    fft_run(pass, turned, field);
}

void f32_cpu_score(const struct f32_cpu *f32, const struct tile_task *task, size_t first_tile,
                   int count, bool *trusted)
{
    const struct score_tiling *tiling = task->tiling;
    size_t thread = (size_t)task->thread;
    int side = tiling->tile.size[AXIS_X];
    float *pixels = block_at(&f32->pixels, thread);
    double *lines = block_at(&f32->lines, thread);
    struct complex_float *field = block_at(&f32->field, thread);
    struct complex_float *turned = block_at(&f32->turned, thread);

    struct loaded_tile tiles[2] = {{.pixels = pixels},
                                   {.pixels = pixels + shape_volume(tiling->tile)}};
    for (int i = 0; i < count; i++)
        load_tile(task, first_tile + (size_t)i, lines, &tiles[i]);
    if (!tiles[0].numbers.usable && !tiles[1].numbers.usable)
        return;

    fill_field(tiles, side, f32->pitch, field);
    transform(f32->forward, field, turned);
    multiply_spectrum(tiling->f32_spectrum, side, f32->pitch, field);
    transform(f32->backward, field, turned);
    for (int i = 0; i < count; i++)
        trusted[i] =
            tiles[i].numbers.usable && score_tile(task, &tiles[i], field, i, f32->pitch, lines);
}

struct error *f32_cpu_open(struct f32_cpu *f32, const struct score_tiling *tiling,
                           const struct kernel_site *site)
{
    size_t threads = (size_t)site->pool->computing;
    int side = tiling->tile.size[AXIS_X];
    f32->pitch = side + ROW_PADDING;
    size_t pitch = (size_t)f32->pitch;
    size_t field_bytes = (size_t)side * pitch * sizeof(struct complex_float);
    arena_reserve(site->arena, &f32->pixels, threads,
                  2 * shape_volume(tiling->tile) * sizeof(float));
    arena_reserve(site->arena, &f32->field, threads, field_bytes);
    arena_reserve(site->arena, &f32->turned, threads, field_bytes);
    arena_reserve(site->arena, &f32->lines, threads, LINE_COUNT * pitch * sizeof(double));
    f32->forward = fft_plan_columns_to_rows(side, f32->pitch, FFT_FORWARD);
    f32->backward = fft_plan_columns_to_rows(side, f32->pitch, FFT_BACKWARD);
    return f32->forward && f32->backward ? NULL : error_out_of_memory();
}

void f32_cpu_close(struct f32_cpu *f32)
{
    fft_destroy(f32->forward);
    fft_destroy(f32->backward);
}
