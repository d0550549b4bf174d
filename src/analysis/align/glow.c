/* Uneven light: a polynomial that is fitted to the frames' mean. */
#include <stdlib.h>

#include "analysis/align/survey.h"
#include "base/host.h"
#include "base/simd.h"
#include "common/cholesky.h"

enum { MOST_DEGREE = 8, MOST_TERMS = 84, PIXELS_PER_DEGREE = 14, LEAST_CELL_SIDE = 4 };

/* A term is more than the specimen's texture if it has so many times the power of its slow waves.
 */
#define LEAST_TERM_POWER 16

static int most_degree(const struct survey *survey)
{
    return survey->axis_count == 3 ? 6 : MOST_DEGREE;
}

/* Legendre's polynomials at a pixel of a side. */
static void legendre(double place, int side, double values[MOST_DEGREE + 1])
{
    double x = 2 * (place + 0.5) / side - 1;
    values[0] = 1;
    values[1] = x;
    for (int n = 1; n < MOST_DEGREE; n++)
        values[n + 1] = ((2 * n + 1) * x * values[n] - n * values[n - 1]) / (n + 1);
}

/* Returns how many there are. `powers` may be NULL. */
static int terms_at(const struct survey *survey, const double *place, double *terms,
                    struct point *powers)
{
    double along[AXIS_COUNT][MOST_DEGREE + 1];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        legendre(place[axis], survey->shape.size[axis], along[axis]);
    const int *size = survey->glow.terms.size;
    int count = 0, most = most_degree(survey);
    for (int z = 0; z < size[AXIS_Z]; z++)
        for (int y = 0; y < size[AXIS_Y]; y++)
            for (int x = 0; x < size[AXIS_X] && z + y + x <= most; x++) {
                if (powers)
                    powers[count] = point_make(z, y, x);
                terms[count++] = along[AXIS_Z][z] * along[AXIS_Y][y] * along[AXIS_X][x];
            }
    return count;
}

double glow_at(const struct survey *survey, const double *place)
{
    double terms[MOST_TERMS], sum = 0;
    for (int i = terms_at(survey, place, terms, NULL); i-- > 0;)
        sum += survey->glow.coefficients[i] * terms[i];
    return sum;
}

/* Along z or y. */
static int cell_start(const struct survey *survey, int axis, int cell)
{
    return (int)size_divide_up((size_t)cell * (size_t)survey->shape.size[axis],
                               (size_t)survey->glow.cells.size[axis]);
}

struct cell_sums {
    const struct survey *survey;
    const float *a, *b;
    float share;
    struct point lag;
    struct cell *cells;
};

static void add_row(const struct cell_sums *work, struct point at, struct cell *cell)
{
    const struct survey *survey = work->survey;
    struct shape shape = survey->shape, grid = survey->glow.cells;
    size_t first = shape_index(shape, at);
    struct row_span span = row_span_of(shape, point_add(at, work->lag), shape.size[AXIS_X]);
    for (size_t i = 0, x = 0; i < (size_t)grid.size[AXIS_X]; i++, cell++) {
        size_t end = (i + 1) * (size_t)shape.size[AXIS_X] / (size_t)grid.size[AXIS_X];
        size_t count = 0, places = 0;
        float sum = 0;
        for (x = size_max(x, (size_t)span.begin); x < size_min(end, (size_t)span.end); x++) {
            size_t other = span.index + x - (size_t)span.begin,
                   counts = survey->valid[first + x] & survey->valid[other];
            count += counts;
            places += counts * x;
            sum += (float)counts * (work->a[first + x] + work->share * work->b[other]);
        }
        cell->count += (double)count;
        cell->sum += sum;
        cell->place[AXIS_Z] += (double)count * at.at[AXIS_Z];
        cell->place[AXIS_Y] += (double)count * at.at[AXIS_Y];
        cell->place[AXIS_X] += (double)places;
    }
}

static struct error *sum_row_of_cells(void *context, size_t row, int thread)
{
    (void)thread;
    const struct cell_sums *work = context;
    const struct survey *survey = work->survey;
    struct point own = shape_row_start(survey->glow.cells, row);
    struct cell *cells = work->cells + shape_index(survey->glow.cells, own);
    for (int z = cell_start(survey, AXIS_Z, own.at[AXIS_Z]);
         z < cell_start(survey, AXIS_Z, own.at[AXIS_Z] + 1); z++)
        for (int y = cell_start(survey, AXIS_Y, own.at[AXIS_Y]);
             y < cell_start(survey, AXIS_Y, own.at[AXIS_Y] + 1); y++)
            add_row(work, point_make(z, y, 0), cells);
    return NULL;
}

void glow_take_cells(const struct survey *survey, const float *a, const float *b, float share,
                     struct point lag, struct cell *cells)
{
    struct shape grid = survey->glow.cells;
    memset(cells, 0, shape_volume(grid) * sizeof *cells);
    survey_share(survey, survey->pixels, sum_row_of_cells,
                 &(struct cell_sums){survey, a, b, share, lag, cells}, shape_rows(grid));
    for (struct cell *cell = cells; cell < cells + shape_volume(grid); cell++) {
        cell->sum /= fmax(cell->count, 1);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            cell->place[axis] /= fmax(cell->count, 1);
    }
}

/* The triangle is summed in rows of whole vectors. */
SIMD_CLONES static void solve_terms(struct survey *survey, const struct cell *cells)
{
    enum { LANES = 8, COLUMNS = (MOST_TERMS + LANES - 1) / LANES * LANES };
    double normal[PRODUCT_INDEX(MOST_TERMS, 0)], rows[MOST_TERMS][COLUMNS] = {0};
    double terms[COLUMNS] = {0}, *coefficients = survey->glow.coefficients;
    int count = 0;
    for (size_t i = 0; i < shape_volume(survey->glow.cells); i++) {
        count = terms_at(survey, cells[i].place, terms, NULL);
        for (int p = 0; p < count; p++) {
            double weighted = cells[i].count * terms[p];
            coefficients[p] += weighted * cells[i].sum / 2;
            for (int first = 0; first <= p; first += LANES)
#pragma omp simd
                for (int q = 0; q < LANES; q++)
                    rows[p][first + q] += weighted * terms[first + q];
        }
    }
    for (int p = 0; p < count; p++)
        memcpy(normal + PRODUCT_INDEX(p, 0), rows[p], (size_t)(p + 1) * sizeof *normal);
    /* It keeps the polynomial tame under a mask. */
    for (int p = 0; p < count; p++)
        normal[PRODUCT_INDEX(p, p)] += 1e-7 * (double)survey->pixels;
    cholesky_factor(normal, 0, count, 0);
    cholesky_solve(normal, 0, count, coefficients);
}

/* `across` has each polynomial along x in turn. */
SIMD_CLONES static void draw_row(const double *weights, const float *restrict across, size_t width,
                                 float *restrict line)
{
    for (size_t x = 0; x < width; x++) {
        float sum = 0;
        for (size_t n = 0; n <= MOST_DEGREE; n++)
            sum += (float)weights[n] * across[n * width + x];
        line[x] = sum;
    }
}

struct error *glow_draw(const struct survey *survey)
{
    size_t width = (size_t)survey->shape.size[AXIS_X];
    float *across = calloc(width, (MOST_DEGREE + 1) * sizeof *across);
    if (!across)
        return error_out_of_memory();
    for (size_t x = 0; x < width; x++) {
        double values[MOST_DEGREE + 1];
        legendre((double)x, (int)width, values);
        for (size_t n = 0; n <= MOST_DEGREE; n++)
            across[n * width + x] = (float)values[n];
    }
    for (size_t row = 0; row < shape_rows(survey->shape); row++) {
        struct point at = shape_row_start(survey->shape, row);
        /* Every polynomial is 1 at the far end of its side. */
        const double place[] = {at.at[AXIS_Z], at.at[AXIS_Y], (double)width - 0.5};
        double terms[MOST_TERMS], weights[MOST_DEGREE + 1] = {0};
        struct point powers[MOST_TERMS];
        for (int i = terms_at(survey, place, terms, powers); i-- > 0;)
            weights[powers[i].at[AXIS_X]] += survey->glow.coefficients[i] * terms[i];
        draw_row(weights, across, width, survey->glow.image + row * width);
    }
    free(across);
    return NULL;
}

struct error *glow_fit(struct survey *survey)
{
    struct glow *glow = &survey->glow;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int side = survey->shape.size[axis];
        glow->cells.size[axis] =
            int_clamp(side / LEAST_CELL_SIDE, 1, survey->axis_count == 3 ? 12 : 24);
        glow->terms.size[axis] = 1 + int_min(side / PIXELS_PER_DEGREE, most_degree(survey));
    }
    glow->coefficients = calloc(MOST_TERMS, sizeof *glow->coefficients);
    glow->image = host_allocate(survey->pixels * sizeof *glow->image);
    struct cell *cells = calloc(shape_volume(glow->cells), sizeof *cells);
    bool has_room = glow->coefficients && glow->image && cells;
    if (has_room) {
        glow_take_cells(survey, survey->halves, survey->halves + survey->pixels, 1,
                        (struct point){{0}}, cells);
        solve_terms(survey, cells);
    }
    free(cells);
    return has_room ? glow_draw(survey) : error_out_of_memory();
}

struct error *glow_drop_profile(struct survey *survey, int axis)
{
    double terms[MOST_TERMS];
    struct point powers[MOST_TERMS];
    for (int i = terms_at(survey, (const double[AXIS_COUNT]){0}, terms, powers); i-- > 1;) {
        const int *power = powers[i].at;
        if (power[axis] == power[AXIS_Z] + power[AXIS_Y] + power[AXIS_X])
            survey->glow.coefficients[i] = 0;
    }
    return glow_draw(survey);
}

/* Of the three slowest rings, the middle one's: the glow may leak into the first. */
static double slow_power(const struct spectra *spectra)
{
    int ring = 0;
    while (ring < RINGS - 3 && spectra->ring_bins[ring] == 0)
        ring++;
    const double *powers = spectra->ring_power + ring;
    return fmax(fmin(powers[0], powers[1]), fmin(fmax(powers[0], powers[1]), powers[2]));
}

/* The texture's own slow waves move with it, so they must stay. Returns whether any term is left.
 */
static bool drop_weak_terms(struct survey *survey)
{
    double terms[MOST_TERMS], least = LEAST_TERM_POWER * slow_power(&survey->spectra);
    struct point powers[MOST_TERMS];
    bool has_any = false;
    for (int i = terms_at(survey, (const double[AXIS_COUNT]){0}, terms, powers); i-- > 1;) {
        double *coefficient = &survey->glow.coefficients[i];
        double power = *coefficient * *coefficient * (double)survey->pixels;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            power /= 2 * powers[i].at[axis] + 1;
        *coefficient = power > least ? *coefficient : 0;
        has_any |= power > least;
    }
    return has_any;
}

/* Lines that are levelled beside holes would make steps of any glow, be it harmless or moving. */
struct error *glow_remove(struct survey *survey)
{
    if (!drop_weak_terms(survey))
        return NULL;
    bool is_still = false;
    struct error *error = glow_is_still(survey, &is_still);
    if (!error && !is_still && survey->levels_beside_holes)
        error = glow_draw(survey);
    if (error || !(is_still || survey->levels_beside_holes))
        return error;
    float *nuisance = survey_new_nuisance(survey);
    if (!nuisance)
        return error_out_of_memory();
    memcpy(nuisance, survey->glow.image, survey->pixels * sizeof *nuisance);
    survey_keep_nuisance(survey);
    survey_subtract(survey, NULL);
    survey->plan->found |= is_still ? FOUND_GLOW : 0;
    return NULL;
}
