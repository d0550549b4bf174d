#include "search/search.h"

/* By a number of quarters, from one axis towards another. */
static void turn_quarters(int *offset, float degrees, int from, int to)
{
    for (int i = ((int)degrees / 90 % 4 + 4) % 4; i > 0; i--) {
        int old = offset[from];
        offset[from] = -offset[to];
        offset[to] = old;
    }
}

static size_t turned_index(struct shape window, size_t index, const float *angles)
{
    struct point doubled = shape_point(window, index);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        doubled.at[axis] = 2 * doubled.at[axis] - (window.size[axis] - 1);
    turn_quarters(doubled.at, angles[ANGLE_PSI], AXIS_X, AXIS_Y);
    turn_quarters(doubled.at, angles[ANGLE_TILT], AXIS_Z, AXIS_X);
    turn_quarters(doubled.at, angles[ANGLE_ROT], AXIS_X, AXIS_Y);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        doubled.at[axis] = (doubled.at[axis] + window.size[axis] - 1) / 2;
    return shape_index(window, doubled);
}

double search_reference(const struct search_problem *problem, const void *frames,
                        const double *bank, size_t frame, int variant, struct point corner)
{
    struct shape window = problem->parts.window;
    size_t size = shape_volume(window), first = (size_t)(variant / problem->rotation_count) * size;
    const float *angles =
        problem->angles + (ptrdiff_t)(variant % problem->rotation_count) * ANGLE_COUNT;
    /* Sums about the first valid pair are exactly zero where the values are constant. */
    long double total = 0, count = 0, first_x = 0, first_t = 0;
    long double sum_x = 0, sum_t = 0, sum_xx = 0, sum_tt = 0, sum_xt = 0;
    for (size_t i = 0; i < size; i++) {
        size_t turned = first + turned_index(window, i, angles);
        double weight = problem->weights[problem->weights_vary ? turned : i];
        double pixel =
            frame_pixel(&problem->frame, frames, frame, point_add(corner, shape_point(window, i)));
        total += weight;
        if (isnan(pixel) || weight == 0)
            continue;
        if (count == 0) {
            first_x = pixel;
            first_t = bank[turned];
        }
        long double x = pixel - first_x, t = bank[turned] - first_t;
        count += weight;
        sum_x += weight * x;
        sum_t += weight * t;
        sum_xx += weight * x * x;
        sum_tt += weight * t * t;
        sum_xt += weight * x * t;
    }
    if (2 * count < total * (1 - 1e-9) || sum_xx == 0 || sum_tt == 0)
        return NAN;
    long double spreads = (sum_xx - sum_x * sum_x / count) * (sum_tt - sum_t * sum_t / count);
    return (double)((sum_xt - sum_x * sum_t / count) / sqrtl(spreads));
}
