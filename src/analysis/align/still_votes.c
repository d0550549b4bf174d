/* Three ways in which a pair of frames shows a still part. */
#include <stdlib.h>

#include "analysis/align/still_votes.h"
#include "base/quantile.h"
#include "base/random.h"

/* Of what moves. Beside a near peak, bending adds up to this much at 0, as a still part does. */
#define MOST_BENDING_SHARE 0.8

/* Of the moving part's slopes, and in standard deviations of chance. */
#define LEAST_STILL_SHARE 0.25
#define SURE_STILL 3

/* A creep is held back if it seems this much shorter, as a share and in pixels of blur. */
#define LEAST_HELD_SHARE 0.3
#define LEAST_HELD_LENGTH 0.15

/* An edge of the mean is so many times as steep as its upper quartile, in squares. Edges hold the
 * frames if they lose this share of what the rest gains by a shift. */
#define LEAST_EDGE_STEEPNESS 8
#define LEAST_EDGE_SHARE 0.12

/* Of the mean curvature. It leaves out a direction without detail. */
#define CREEP_DAMPING 0.03

/* NaN if it has a hole. */
static float box_at(const struct comparison *own, const float *pixel)
{
    ptrdiff_t across = own->reach * own->strides[AXIS_X], down = own->reach * own->strides[AXIS_Y];
    return nan_at_hole(pixel[0]) + nan_at_hole(pixel[across]) + nan_at_hole(pixel[down]) +
           nan_at_hole(pixel[down + across]);
}

static float slope_at(const struct comparison *own, const float *pixel, int axis)
{
    ptrdiff_t step = own->reach * own->strides[axis];
    return box_at(own, pixel + step) - box_at(own, pixel - step);
}

/* Simpson's rule blurs it as much as the wide step does a slope. */
static float level_at(const struct comparison *own, const float *pixel, int axis)
{
    ptrdiff_t step = own->reach * own->strides[axis];
    return (box_at(own, pixel - step) + 4 * box_at(own, pixel) + box_at(own, pixel + step)) / 6;
}

static int first_axis(const struct comparison *own)
{
    return AXIS_COUNT - own->survey->axis_count;
}

/* From where every slope stays inside, also at a lag up to the longest. */
static struct box inner_box(const struct comparison *own, struct point longest)
{
    struct box inner = {{{0}}, own->survey->shape};
    for (int axis = first_axis(own); axis < AXIS_COUNT; axis++) {
        inner.corner.at[axis] = own->reach + int_max(-longest.at[axis], 0);
        inner.shape.size[axis] =
            int_max(inner.shape.size[axis] - 3 * own->reach - abs(longest.at[axis]), 0);
    }
    return inner;
}

static void choose_points(struct comparison *own, struct point longest)
{
    struct box inner = inner_box(own, longest);
    size_t pixels = shape_volume(inner.shape), part = size_divide_up(pixels, POINTS);
    struct random random = {0};
    own->count = 0;
    for (size_t i = 0; i < pixels; i += part)
        own->points[own->count++] = point_add(
            inner.corner,
            shape_point(inner.shape, size_min(i + random_bits(&random) % part, pixels - 1)));
}

static size_t zone_of(const struct comparison *own, struct point at)
{
    const int *size = own->survey->shape.size;
    return (size_t)((int64_t)at.at[AXIS_Y] * ZONES / size[AXIS_Y] * ZONES +
                    (int64_t)at.at[AXIS_X] * ZONES / size[AXIS_X]);
}

/* Of one task. */
enum { RUN_POINTS = 256 };

static void share_points(struct comparison *own, thread_pool_task *task, void *context)
{
    enum { PIXELS_OF_A_POINT = 32 };
    survey_share(own->survey, own->count * PIXELS_OF_A_POINT, task, context,
                 size_divide_up(own->count, RUN_POINTS));
}

struct leap {
    struct comparison *comparison;
    const float *first, *second;
    ptrdiff_t lags[LAGS];
};

static struct error *take_products(void *context, size_t run, int thread)
{
    (void)thread;
    const struct leap *leap = context;
    struct comparison *own = leap->comparison;
    for (size_t i = run * RUN_POINTS; i < size_min((run + 1) * RUN_POINTS, own->count); i++) {
        ptrdiff_t here = (ptrdiff_t)shape_index(own->survey->shape, own->points[i]),
                  there = here + leap->lags[LAG_ONCE];
        float products[LAGS] = {0};
        for (int axis = first_axis(own); axis < AXIS_COUNT; axis++) {
            float slope = slope_at(own, leap->first + here, axis);
            for (int lag = 0; lag < LAG_UNSHARED; lag++)
                products[lag] += slope * slope_at(own, leap->second + here + leap->lags[lag], axis);
            products[LAG_UNSHARED] += (slope - slope_at(own, own->mean + here, axis)) *
                                      (slope_at(own, leap->second + there, axis) -
                                       slope_at(own, own->mean + there, axis));
        }
        memcpy(own->products[i], products, sizeof products);
    }
    return NULL;
}

/* If all of a frame has moved by d, its correlation with another is the same at 0 and at 2d. A
 * still part adds at 0. */
void vote_on_leap(struct comparison *own, const struct pair_shift *pair, bool is_clear,
                  struct ballot *ballot)
{
    struct leap leap = {own, survey_frame(own->survey, pair->first),
                        survey_frame(own->survey, pair->second)};
    ptrdiff_t *lags = leap.lags;
    struct point over = {{0}};
    for (int axis = first_axis(own); axis < AXIS_COUNT; axis++) {
        int under = (int)trunc(2 * pair->shift[axis]);
        over.at[axis] = under + (pair->shift[axis] < 0 ? -1 : 1);
        lags[LAG_ONCE] += (ptrdiff_t)rint(pair->shift[axis]) * own->strides[axis];
        lags[LAG_UNDER_TWICE] += under * own->strides[axis];
        lags[LAG_OVER_TWICE] += over.at[axis] * own->strides[axis];
    }
    choose_points(own, over);
    share_points(own, take_products, &leap);
    double sums[LAGS] = {0}, squares = 0;
    for (size_t i = 0; i < own->count; i++) {
        const float *products = own->products[i];
        if (isnan(products[LAG_NONE] + products[LAG_UNDER_TWICE] + products[LAG_OVER_TWICE] +
                  products[LAG_UNSHARED]))
            continue;
        for (int lag = 0; lag < LAGS; lag++)
            sums[lag] += products[lag];
        squares += pow(products[LAG_NONE] - products[LAG_OVER_TWICE], 2);
        ballot->moving[zone_of(own, own->points[i])] += products[LAG_UNSHARED];
    }
    double still = sums[LAG_NONE] - fmax(sums[LAG_UNDER_TWICE], sums[LAG_OVER_TWICE]);
    double moving = fmax(sums[LAG_ONCE], sums[LAG_UNSHARED]);
    bool has_still = still > LEAST_STILL_SHARE * moving && still > SURE_STILL * sqrt(squares);
    ballot->votes[has_still] += is_clear || !has_still || still > MOST_BENDING_SHARE * moving;
}

static double steepness_at(const struct comparison *own, size_t pixel)
{
    double squares = 0;
    for (int axis = first_axis(own); axis < AXIS_COUNT; axis++)
        squares += pow(slope_at(own, own->mean + pixel, axis), 2);
    return squares;
}

/* The pull is the curvature times the shift. */
struct creep_sums {
    double pulls[AXIS_COUNT], squared_pulls;
    struct matrix curvature;
};

static struct error *take_steepness(void *context, size_t run, int thread)
{
    (void)thread;
    struct comparison *own = context;
    for (size_t i = run * RUN_POINTS; i < size_min((run + 1) * RUN_POINTS, own->count); i++)
        own->steepness[i] = steepness_at(own, shape_index(own->survey->shape, own->points[i]));
    return NULL;
}

/* It leaves each point's in `steepness`. */
static double usual_steepness(struct comparison *own)
{
    share_points(own, take_steepness, own);
    size_t known = 0;
    for (size_t i = 0; i < own->count; i++) {
        own->sorted[known] = own->steepness[i];
        known += !isnan(own->steepness[i]);
    }
    return value_at_rank(own->sorted, known, known * 3 / 4) + 1e-20;
}

/* Returns false beside a hole. The mean's slope has little of the frames' noise. */
static bool take_creep_terms(const struct comparison *own, const struct pair_shift *pair,
                             size_t pixel, struct creep_sums *terms)
{
    const float *first = survey_frame(own->survey, pair->first) + pixel,
                *second = survey_frame(own->survey, pair->second) + pixel;
    double of_mean[AXIS_COUNT] = {0}, of_pair[AXIS_COUNT] = {0};
    *terms = (struct creep_sums){0};
    for (int axis = first_axis(own); axis < AXIS_COUNT; axis++) {
        of_mean[axis] = slope_at(own, own->mean + pixel, axis);
        of_pair[axis] = (slope_at(own, first, axis) + slope_at(own, second, axis)) / 2;
        terms->pulls[axis] = 2 * own->reach * of_mean[axis] *
                             (level_at(own, first, axis) - level_at(own, second, axis));
        terms->squared_pulls += terms->pulls[axis] * terms->pulls[axis] / own->survey->axis_count;
    }
    for (int i = 0; i < AXIS_COUNT * AXIS_COUNT; i++)
        terms->curvature.at[i / 3][i % 3] =
            (of_mean[i / 3] * of_pair[i % 3] + of_mean[i % 3] * of_pair[i / 3]) / 2;
    return !isnan(terms->squared_pulls);
}

static void add_creep_terms(const struct creep_sums *terms, double weight, struct creep_sums *sums)
{
    sums->squared_pulls += weight * weight * terms->squared_pulls;
    for (int i = 0; i < AXIS_COUNT; i++) {
        sums->pulls[i] += weight * terms->pulls[i];
        for (int j = 0; j < AXIS_COUNT; j++)
            sums->curvature.at[i][j] += weight * terms->curvature.at[i][j];
    }
}

/* Of a shift, what the sums bear out. */
static double share_borne_out(const struct creep_sums *sums, const double *shift)
{
    double work = 0, whole = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        work += shift[i] * sums->pulls[i];
        for (int j = 0; j < AXIS_COUNT; j++)
            whole += shift[i] * sums->curvature.at[i][j] * shift[j];
    }
    return work / whole;
}

/* A still part that matters is steeper than the specimen. So the shift seems longer if steep places
 * count for little. */
void vote_on_creep(struct comparison *own, const struct pair_shift *pair, struct ballot *ballot)
{
    choose_points(own, (struct point){{0}});
    double usual = usual_steepness(own), shift[AXIS_COUNT];
    struct creep_sums plain = {0}, even = {0}, zones[ZONES * ZONES] = {0}, terms;
    for (size_t i = 0; i < own->count; i++) {
        size_t here = shape_index(own->survey->shape, own->points[i]);
        if (!take_creep_terms(own, pair, here, &terms))
            continue;
        double weight = pow(usual / (usual + own->steepness[i]), 2);
        add_creep_terms(&terms, 1, &plain);
        add_creep_terms(&terms, weight, &even);
        add_creep_terms(&terms, weight, &zones[zone_of(own, own->points[i])]);
    }
    double curvature = matrix_trace(&even.curvature) / own->survey->axis_count;
    struct matrix damped = matrix_scaled(&even.curvature, 1, CREEP_DAMPING * curvature);
    double least = LEAST_HELD_LENGTH * own->blur;
    bool is_solved = matrix_solve_definite(&damped, even.pulls, shift);
    double length = hypot(hypot(shift[0], shift[1]), shift[2]);
    /* A pair that has hardly moved has no say. */
    if (!is_solved || length < 2 * least)
        return;
    for (int i = 0; i < ZONES * ZONES * AXIS_COUNT; i++)
        ballot->moving[i / AXIS_COUNT] +=
            zones[i / AXIS_COUNT].pulls[i % AXIS_COUNT] * shift[i % AXIS_COUNT] / length;
    double held = length * (1 - share_borne_out(&plain, shift));
    ballot->votes[held > fmax(fmax(least, LEAST_HELD_SHARE * length),
                              2 * SURE_STILL * sqrt(even.squared_pulls) / curvature)]++;
}

static void find_edges(struct comparison *own)
{
    choose_points(own, (struct point){{0}});
    double least = LEAST_EDGE_STEEPNESS * usual_steepness(own);
    size_t last = own->place_count = own->count;
    for (size_t i = 0; i < own->count; i++) {
        bool is_edge = own->steepness[i] > least;
        own->places[is_edge ? own->edge_count++ : --last] = own->points[i];
    }
}

/* How much better a pair matches at its shift, taken both ways, than at rest. It is 0 if chance
 * could do as much. `zones` may be NULL. */
static double gain_by_shift(const struct comparison *own, const struct pair_shift *pair,
                            size_t first_place, size_t end, double *zones)
{
    const float *first = survey_frame(own->survey, pair->first),
                *second = survey_frame(own->survey, pair->second);
    struct box inner = inner_box(own, (struct point){{0}});
    ptrdiff_t lag = 0;
    for (int axis = first_axis(own); axis < AXIS_COUNT; axis++) {
        int step = (int)rint(pair->shift[axis]);
        lag += step * own->strides[axis];
        inner.corner.at[axis] += abs(step);
        inner.shape.size[axis] = int_max(inner.shape.size[axis] - 2 * abs(step), 0);
    }
    double sum = 0, squares = 0;
    for (const struct point *at = own->places + first_place; at < own->places + end; at++) {
        if (!shape_contains(inner.shape, point_subtract(*at, inner.corner)))
            continue;
        size_t here = shape_index(own->survey->shape, *at);
        double gain = 0;
        for (int axis = first_axis(own); axis < AXIS_COUNT; axis++) {
            float one = slope_at(own, first + here, axis),
                  other = slope_at(own, second + here, axis);
            gain += one * (slope_at(own, second + here + lag, axis) - other) +
                    other * (slope_at(own, first + here - lag, axis) - one);
        }
        gain = isnan(gain) ? 0 : gain;
        sum += gain;
        squares += gain * gain;
        if (zones)
            zones[zone_of(own, *at)] += gain;
    }
    return fabs(sum) > SURE_STILL * sqrt(squares) ? sum : 0;
}

/* In a frame that moves as one, no choice of places loses by the shift. An aperture's edges do. */
void vote_on_edges(const struct comparison *own, const struct pair_shift *pair,
                   struct ballot *ballot)
{
    double loss = -gain_by_shift(own, pair, 0, own->edge_count, NULL);
    if (loss <= 0) {
        ballot->votes[false]++;
        return;
    }
    double gain = gain_by_shift(own, pair, own->edge_count, own->place_count, ballot->moving);
    ballot->votes[loss > LEAST_EDGE_SHARE * gain] += gain > 0;
}

void comparison_start(struct comparison *own, struct survey *survey, float blur)
{
    const int *size = survey->shape.size;
    own->survey = survey;
    own->blur = blur;
    own->reach = (int)roundf(blur);
    memcpy(own->strides,
           (const ptrdiff_t[]){(ptrdiff_t)size[AXIS_Y] * size[AXIS_X], size[AXIS_X], 1},
           sizeof own->strides);
    /* No remedy is left that needs the halves apart. */
    own->mean = survey->halves;
    for (size_t i = 0; i < survey->pixels; i++)
        survey->halves[i] = with_hole_bit(
            (survey->halves[i] + survey->halves[survey->pixels + i]) / 2, !survey->valid[i]);
    find_edges(own);
}
