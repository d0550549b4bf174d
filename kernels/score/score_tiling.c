#include "score/score_tiling.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "common/backend.h"
#include "common/fft.h"

enum {
    MIN_F64_WIDTH = 4,
    /* Larger f64 tiles leave the cache; they are taken only where the template needs them. */
    ROOMY_SIDE_2D = 128,
    ROOMY_SIDE_3D = 64,
    /* Work on a pixel besides the transform, in units of one radix-2 pass. */
    PASSES_BESIDE_TRANSFORM = 4,
    /* The f32 path is taken unless its smaller tiles waste more than it gains. */
    F32_ADVANTAGE = 8,
    /* A point of a wide tile passes through memory, and costs this many of one in the cache. */
    WIDE_COST = 5,
    WIDE_POINTS = 1 << 26,
};

static double tiling_points(const struct score_tiling *tiling, struct shape tile)
{
    double pixels = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int step = tile.size[axis] - tiling->problem.pattern.shape.size[axis] + 1;
        if (step < 1)
            return INFINITY;
        pixels *= (double)int_divide_up(tiling->map.size[axis], step) * tile.size[axis];
    }
    return pixels;
}

static double tiling_cost(const struct score_tiling *tiling, struct shape tile)
{
    /* The square reflects that larger tiles also lie in slower caches. */
    double passes = log2((double)shape_volume(tile)) + PASSES_BESIDE_TRANSFORM;
    return tiling_points(tiling, tile) * passes * passes;
}

static struct shape choose_f64_tile(const struct score_tiling *tiling)
{
    int roomy = tiling->problem.frame.axis_count == 3 ? ROOMY_SIDE_3D : ROOMY_SIDE_2D;
    const struct shape *window = &tiling->problem.pattern.shape;
    struct shape best = {{1, 1, MIN_F64_WIDTH}};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        while (best.size[axis] < window->size[axis])
            best.size[axis] *= 2;
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        int most = int_max(roomy, 3 * window->size[axis]);
        for (struct shape tile = best; tile.size[axis] <= most; tile.size[axis] *= 2)
            if (shape_volume(tile) <= LIMIT_TEMPLATE_PIXELS &&
                tiling_cost(tiling, tile) <= tiling_cost(tiling, best))
                best = tile;
    }
    return best;
}

/* Returns whether the tiles suit the f32 path. */
static bool choose_tile(struct score_tiling *tiling, struct f32_sides sides)
{
    tiling->tile = choose_f64_tile(tiling);
    if (tiling->problem.frame.axis_count != 2)
        return false;
    bool f32 = false;
    double least_cost = F32_ADVANTAGE * tiling_cost(tiling, tiling->tile);
    for (int side = sides.least; side <= sides.most; side *= 2) {
        struct shape tile = {{1, side, side}};
        if (tiling_cost(tiling, tile) < least_cost) {
            least_cost = tiling_cost(tiling, tile);
            tiling->tile = tile;
            f32 = true;
        }
    }
    return f32;
}

/* It needs more memory than the other paths, so it gives way when there is none to spare. */
static bool choose_wide(struct score_tiling *tiling, bool f32, const struct kernel_site *site)
{
    const struct score_problem *problem = &tiling->problem;
    struct tiling *wide = &tiling->wide;
    *wide = (struct tiling){problem->frame.axis_count,
                            point_subtract(point_make(0, 0, 0), problem->padding), tiling->map,
                            problem->pattern.shape};
    if (site->spare_bytes == 0 || !tiling_divide(wide, WIDE_POINTS, true))
        return false;
    double points = (double)size_round_up(shape_volume(wide->tiles), 2) *
                    (double)shape_volume(tiling_lengths(wide, site->backend->line_length));
    return WIDE_COST * points < (f32 ? 1 : 2 * F32_ADVANTAGE) * tiling_points(tiling, tiling->tile);
}

/* Long double has the range for the squares; summing about a pixel spares an offset's digits. */
struct pattern_level score_unit_pattern(const struct image *pattern, double *unit)
{
    const double *pixels = pattern->pixels;
    size_t size = shape_volume(pattern->shape);
    long double first = pixels[0];
    long double mean = 0;
    for (size_t i = 0; i < size; i++)
        mean += pixels[i] - first;
    mean /= size;
    long double squares = 0;
    for (size_t i = 0; i < size; i++)
        squares += (pixels[i] - first - mean) * (pixels[i] - first - mean);
    long double norm = sqrtl(squares);
    for (size_t i = 0; i < size; i++)
        unit[i] = norm > 0 ? (double)((pixels[i] - first - mean) / norm) : 0;
    return (struct pattern_level){(double)(first + mean), (double)norm};
}

struct error *score_tiling_spectrum(const struct score_tiling *tiling, const double *values,
                                    struct complex_double **spectrum)
{
    size_t size = shape_volume(tiling->tile);
    *spectrum = calloc(size, sizeof **spectrum);
    if (!*spectrum)
        return error_out_of_memory();
    struct shape window = tiling->problem.pattern.shape;
    for (size_t i = 0; i < shape_volume(window); i++)
        (*spectrum)[shape_index(tiling->tile, shape_point(window, i))].re =
            values[i] / (double)size;
    /* The backward transform of real values is the conjugate of the forward one. */
    return fft_transform(*spectrum, tiling->tile, FFT_BACKWARD);
}

static struct error *make_spectra(struct score_tiling *tiling)
{
    size_t size = shape_volume(tiling->problem.pattern.shape);
    double *unit = calloc(size, sizeof *unit);
    if (!unit)
        return error_out_of_memory();
    struct pattern_level level = score_unit_pattern(&tiling->problem.pattern, unit);
    tiling->pattern_mean = level.mean;
    tiling->pattern_norm = level.norm;
    struct error *error = score_tiling_spectrum(tiling, unit, &tiling->spectrum);
    for (size_t i = 0; i < size; i++)
        unit[i] *= unit[i];
    if (!error)
        error = score_tiling_spectrum(tiling, unit, &tiling->square_spectrum);
    free(unit);
    return error;
}

/* The covers of a volume would take longer to find than it does to score. */
static struct error *prepare_wide_path(struct score_tiling *tiling)
{
    tiling->unit_pattern = calloc(shape_volume(tiling->wide.window), sizeof(double));
    if (!tiling->unit_pattern)
        return error_out_of_memory();
    score_unit_pattern(&tiling->problem.pattern, tiling->unit_pattern);
    return tiling->wide.axis_count == 2 ? score_tiling_find_covers(tiling) : NULL;
}

static struct error *prepare_f32_path(struct score_tiling *tiling)
{
    size_t size = shape_volume(tiling->tile);
    tiling->f32_spectrum = calloc(size, sizeof *tiling->f32_spectrum);
    if (!tiling->f32_spectrum)
        return error_out_of_memory();
    for (size_t i = 0; i < size; i++)
        tiling->f32_spectrum[i] =
            (struct complex_float){(float)tiling->spectrum[i].re, (float)tiling->spectrum[i].im};
    return score_tiling_find_covers(tiling);
}

struct error *score_tiling_create(struct score_tiling *tiling, const struct score_problem *problem,
                                  struct f32_sides sides, const struct kernel_site *site)
{
    *tiling = (struct score_tiling){
        .problem = *problem,
        .map = score_map_shape(problem),
        .window_pixels = (double)shape_volume(problem->pattern.shape),
    };
    bool f32 = choose_tile(tiling, sides), is_wide = choose_wide(tiling, f32, site);
    if (is_wide)
        tiling->tile = choose_f64_tile(tiling);
    if (shape_volume(tiling->tile) > LIMIT_TEMPLATE_PIXELS)
        return error_refused("the template is too large: its transform would have %zu points",
                             shape_volume(tiling->tile));
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        tiling->step.size[axis] = tiling->tile.size[axis] - problem->pattern.shape.size[axis] + 1;
        tiling->tiles.size[axis] = int_divide_up(tiling->map.size[axis], tiling->step.size[axis]);
    }
    struct error *error = make_spectra(tiling);
    if (!error && is_wide)
        return prepare_wide_path(tiling);
    return error || !f32 ? error : prepare_f32_path(tiling);
}

void score_tiling_release(struct score_tiling *tiling)
{
    free(tiling->spectrum);
    free(tiling->square_spectrum);
    free(tiling->f32_spectrum);
    free(tiling->tile_covers);
    free(tiling->window_covers);
    free(tiling->unit_pattern);
    memset(tiling, 0, sizeof *tiling);
}
