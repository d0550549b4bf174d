/* A specimen's own broad features fit a polynomial as well as a glow does. But they move with it.
 */
#include <stdlib.h>

#include "analysis/align/survey.h"
#include "common/orthonormal.h"

/* Of the detail's slopes. A glow with fewer pulls a shift by less than this share of it. */
#define LEAST_GLOW_SHARE 0.003

/* Of the polynomial, and in standard deviations of chance. */
#define LEAST_STILL_SHARE 0.4
#define SURE_STILL 4

/* Where the detail's motion cannot be measured, it must have this share of the glow's slopes, and
 * the glow must move by under so many pixels. */
#define LEAST_DETAIL_SHARE 0.01
#define LONGEST_STILL_SHIFT 0.5

/* Vectors over the cells, each times the root of its count. The first two are what a change of the
 * frames' level and gain would make. */
enum { ROW_LEVEL, ROW_GAIN, ROW_FREE, ROWS = ROW_FREE + AXIS_COUNT + 1 };

struct glow_motion {
    const struct survey *survey;
    size_t count;
    struct cell *cells;
    float *rows;
    float *slopes; /* of the frames' mean in each cell, for z, y and x in turn */
};

static float *row_at(const struct glow_motion *own, size_t row)
{
    return own->rows + row * own->count;
}

static double dot(const struct glow_motion *own, size_t a, size_t b)
{
    double product = 0;
    for (size_t i = 0; i < own->count; i++)
        product += (double)row_at(own, a)[i] * row_at(own, b)[i];
    return product;
}

/* Leaves of a row what the orthonormal ones before `end` do not explain. */
static void project_out(const struct glow_motion *own, size_t row, size_t end)
{
    for (size_t other = 0; other < end; other++) {
        float product = (float)dot(own, row, other);
        for (size_t i = 0; i < own->count; i++)
            row_at(own, row)[i] -= product * row_at(own, other)[i];
    }
}

/* For the cells as they are. */
static void take_level_and_gain(const struct glow_motion *own)
{
    for (size_t i = 0; i < own->count; i++) {
        row_at(own, ROW_LEVEL)[i] = (float)sqrt(own->cells[i].count);
        row_at(own, ROW_GAIN)[i] =
            row_at(own, ROW_LEVEL)[i] * (float)glow_at(own->survey, own->cells[i].place);
    }
    for (size_t row = 0; row < ROW_FREE; row++)
        orthonormalise_row(own->rows, own->count, row);
}

/* Into the free rows. Returns their mean square. */
static double take_glow_slopes(const struct glow_motion *own)
{
    const double step = 0.01;
    double squares = 0, pixels = 0;
    for (size_t i = 0; i < own->count; i++) {
        double here = glow_at(own->survey, own->cells[i].place);
        for (size_t axis = 0; axis < AXIS_COUNT; axis++) {
            struct cell next = own->cells[i];
            next.place[axis] += step;
            double slope = sqrt(next.count) * (glow_at(own->survey, next.place) - here) / step;
            row_at(own, ROW_FREE + axis)[i] = (float)slope;
            squares += slope * slope;
        }
        pixels += own->cells[i].count;
    }
    return squares / pixels;
}

/* `image` is room. */
static void take_mean_slopes(const struct glow_motion *own, float *image)
{
    const struct survey *survey = own->survey;
    const float *halves[] = {survey->halves, survey->halves + survey->pixels};
    for (size_t axis = AXIS_X, stride = 1; stride < survey->pixels;
         stride *= (size_t)survey->shape.size[axis--]) {
        size_t span = stride * (size_t)survey->shape.size[axis];
        for (size_t first = 0; first < survey->pixels; first += span)
            for (size_t i = first; i < first + span; i++) {
                size_t from = i + stride < first + span ? i : i - stride, to = from + stride;
                image[i] = (halves[0][to] - halves[0][from] + halves[1][to] - halves[1][from]) / 2;
            }
        glow_take_cells(survey, image, image, 0, (struct point){{0}}, own->cells);
        for (size_t i = 0; i < own->count; i++)
            own->slopes[axis * own->count + i] = (float)own->cells[i].sum;
    }
}

/* Of a(x) - b(x + shift), with the shift's fraction taken from the mean's slopes. */
static void take_difference(const struct glow_motion *own, const float *a, const float *b,
                            const double *shift, size_t row)
{
    struct point lag = point_make((int)rint(shift[0]), (int)rint(shift[1]), (int)rint(shift[2]));
    glow_take_cells(own->survey, a, b, -1, lag, own->cells);
    for (size_t i = 0; i < own->count; i++) {
        double difference = own->cells[i].sum;
        for (size_t axis = 0; axis < AXIS_COUNT; axis++)
            difference += (lag.at[axis] - shift[axis]) * own->slopes[axis * own->count + i];
        row_at(own, row)[i] = (float)(difference * sqrt(own->cells[i].count));
    }
}

/* With the pairs aligned, what is left of them is fitted with what a still glow would leave.
 * Returns false if no pair could be aligned. */
static bool compare_aligned(const struct glow_motion *own, struct spectra *spectra, bool *is_still)
{
    enum { ROW_EXPECTED = ROW_FREE, ROW_LEFT };
    const struct survey *survey = own->survey;
    double product = 0, square = 0, variance = 0;
    bool has_found = false;
    struct pair_shift pair;
    for (size_t i = 0; spectra_choose_pair(spectra, i, &pair); i++) {
        spectra_correlate(spectra, 1, false, &pair);
        if (!pair.is_found)
            continue;
        has_found = true;
        take_difference(own, survey->glow.image, survey->glow.image, pair.shift, ROW_EXPECTED);
        take_difference(own, survey_frame(survey, pair.first), survey_frame(survey, pair.second),
                        pair.shift, ROW_LEFT);
        take_level_and_gain(own);
        project_out(own, ROW_EXPECTED, ROW_FREE);
        project_out(own, ROW_LEFT, ROW_FREE);
        double both = dot(own, ROW_EXPECTED, ROW_LEFT),
               expected = dot(own, ROW_EXPECTED, ROW_EXPECTED);
        product += both;
        square += expected;
        variance += (dot(own, ROW_LEFT, ROW_LEFT) * expected - both * both) / (double)own->count;
    }
    *is_still = product > LEAST_STILL_SHARE * square &&
                product * product > SURE_STILL * SURE_STILL * variance;
    return has_found;
}

/* By the part of the pairs' differences that its slopes explain, beyond chance. */
static bool is_at_rest(const struct glow_motion *own, const struct spectra *spectra)
{
    enum { ROW_CHANGE = ROW_FREE + AXIS_COUNT };
    const struct survey *survey = own->survey;
    const double none[AXIS_COUNT] = {0};
    double seen = 0, allowed = 0;
    struct pair_shift pair;
    for (size_t i = 0; spectra_choose_pair(spectra, i, &pair); i++) {
        take_difference(own, survey_frame(survey, pair.first), survey_frame(survey, pair.second),
                        none, ROW_CHANGE);
        take_level_and_gain(own);
        take_glow_slopes(own);
        for (size_t row = ROW_FREE; row < ROW_CHANGE; row++) {
            project_out(own, row, ROW_FREE);
            allowed +=
                dot(own, row, row) * LONGEST_STILL_SHIFT * LONGEST_STILL_SHIFT / survey->axis_count;
            orthonormalise_row(own->rows, own->count, row);
            seen += pow(dot(own, row, ROW_CHANGE), 2);
        }
        project_out(own, ROW_CHANGE, ROW_CHANGE);
        seen -= survey->axis_count * dot(own, ROW_CHANGE, ROW_CHANGE) / (double)own->count;
    }
    return allowed > fmax(seen, 0);
}

static struct error *judge(const struct glow_motion *own, struct survey *survey, bool *is_still)
{
    glow_take_cells(survey, survey->halves, survey->halves, 0, (struct point){{0}}, own->cells);
    double slopes = take_glow_slopes(own), detail = spectra_slope_energy(&survey->spectra);
    if (!(slopes > LEAST_GLOW_SHARE * detail))
        return NULL;
    take_mean_slopes(own, survey->glow.image);
    struct error *error = glow_draw(survey);
    if (!error && !compare_aligned(own, &survey->spectra, is_still))
        *is_still = detail > LEAST_DETAIL_SHARE * slopes && is_at_rest(own, &survey->spectra);
    return error;
}

struct error *glow_is_still(struct survey *survey, bool *is_still)
{
    size_t count = shape_volume(survey->glow.cells);
    struct glow_motion own = {survey, count, calloc(count, sizeof(struct cell)),
                              calloc(count, ROWS * sizeof(float)),
                              calloc(count, AXIS_COUNT * sizeof(float))};
    struct error *error =
        own.cells && own.rows && own.slopes ? judge(&own, survey, is_still) : error_out_of_memory();
    free(own.slopes);
    free(own.rows);
    free(own.cells);
    return error;
}
