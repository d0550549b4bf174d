/* The vectors of an ensemble, from its summed correlations. */
#include <stdlib.h>

#include "correlate/plane.h"

/* A peak is a ridge if, over 3/8 of the window, it keeps this much more of its height along one
 * line than along another or than none. */
#define RIDGE_HEIGHT 0.6F
enum { RIDGE_STEPS = 3 };

/* The mean at even steps to `end` and to its opposite, as if the windows overlapped in full. */
static float height_along(const struct correlate_problem *problem, float *plane, struct point peak,
                          struct point end)
{
    float heights = 0, overlaps = 0;
    for (int step = -RIDGE_STEPS; step <= RIDGE_STEPS; step += 1 + (step == -1)) {
        struct point at;
        float overlap = 1;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            int side = problem->window.size[axis],
                lag = (int)lrintf((float)(step * end.at[axis]) / RIDGE_STEPS);
            at.at[axis] = wrapped_once(peak.at[axis] + lag, side);
            overlap *= 1 - (float)abs(lag) / (float)side;
        }
        heights += *plane_at(problem, plane, at);
        overlaps += overlap;
    }
    return heights / overlaps;
}

/* An ensemble has no slopes to tell lines by. In a window under 16, a blob is as long. */
static bool is_ridge(const struct correlate_problem *problem, float *plane,
                     const struct plane_peak *peak)
{
    struct point reach;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        reach.at[axis] = problem->window.size[axis] * RIDGE_STEPS / 8;
    struct shape around = shape_around(reach);
    float highest = 0, lowest = 0;
    for (size_t i = 0; i < shape_volume(around) / 2; i++) {
        struct point end = point_subtract(shape_point(around, i), reach);
        bool is_outermost = false;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            is_outermost |=
                reach.at[axis] >= 2 * RIDGE_STEPS && abs(end.at[axis]) == reach.at[axis];
        if (!is_outermost)
            continue;
        float height = height_along(problem, plane, peak->at, end);
        highest = fmaxf(highest, height);
        lowest = fminf(lowest, height);
    }
    return highest - lowest > RIDGE_HEIGHT * peak->height;
}

/* The peak is widened by the spread of the pairs' motions, so its flanks say nothing of the cusp
 * that peak_vector allows for. This goes by three points alone, each over its share of true pairs
 * of pixels. */
static float top_along(const struct plane_peak *peak, int axis, int side)
{
    int lag = circular_lag(peak->at.at[axis], side);
    return (float)lag + peak_offset(peak->beside[axis][0] / (float)(side - abs(lag - 1)),
                                    peak->height / (float)(side - abs(lag)),
                                    peak->beside[axis][1] / (float)(side - abs(lag + 1)));
}

struct error *ensemble_vectors(const struct correlate_problem *problem, const int64_t *sums,
                               size_t node_count, struct vector *vectors)
{
    float *plane = calloc(plane_floats(problem), sizeof *plane);
    if (!plane)
        return error_out_of_memory();
    size_t pixels = shape_volume(problem->window), width = (size_t)problem->window.size[AXIS_X];
    for (size_t node = 0; node < node_count; node++, sums += ensemble_stride(problem->window)) {
        const int64_t *extras = sums + pixels;
        double norm = sqrt((double)extras[ENSEMBLE_FIRST_VARIANCE] *
                           (double)extras[ENSEMBLE_SECOND_VARIANCE]);
        vectors[node] = vector_unmeasured(extras[ENSEMBLE_UNMASKED] ? FLAG_BLANK : FLAG_MASKED);
        if (!(norm > 0))
            continue;
        for (size_t row = 0; row < shape_rows(problem->window); row++) {
            float *to = plane_at(problem, plane, shape_row_start(problem->window, row));
            for (size_t x = 0; x < width; x++)
                to[x] = (float)((double)sums[row * width + x] / norm);
        }
        struct plane_peak peak = plane_search(problem, plane, true);
        float share =
            (float)extras[ENSEMBLE_COUNTING_VARIANCE] / (float)extras[ENSEMBLE_FIRST_VARIANCE];
        vectors[node] = peak_vector(problem->window, problem->axis_count, &peak, 1, share);
        vectors[node].status &= ~(uint32_t)VECTOR_BROAD; /* it has no pixels to go back to */
        for (int axis = AXIS_COUNT - problem->axis_count;
             !vectors[node].status && axis < AXIS_COUNT; axis++)
            vectors[node].displacement[axis] = top_along(&peak, axis, problem->window.size[axis]);
        if (!vectors[node].status && is_ridge(problem, plane, &peak))
            vectors[node].uncertainty[AXIS_X] = INFINITY;
    }
    free(plane);
    return NULL;
}
