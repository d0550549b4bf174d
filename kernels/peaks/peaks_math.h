#ifndef SLABCORR_KERNELS_PEAKS_MATH_H
#define SLABCORR_KERNELS_PEAKS_MATH_H

#include "common/float_bits.h"
#include "common/matrix.h"
#include "peaks/peaks.h"

/* No two peaks lie within the distance of each other. */
SHARED_INLINE size_t most_peaks(const struct peaks_problem *problem)
{
    size_t most = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        most *= (size_t)int_divide_up(problem->map.size[axis], problem->distance + 1);
    return most;
}

SHARED_INLINE bool is_highest_within(struct shape shape, const float *map, struct point centre,
                                     int reach)
{
    size_t own = shape_index(shape, centre);
    float value = map[own];
    struct point low, high;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        low.at[axis] = int_max(centre.at[axis] - reach, 0);
        high.at[axis] = int_min(centre.at[axis] + reach, shape.size[axis] - 1);
    }
    for (int z = low.at[AXIS_Z]; z <= high.at[AXIS_Z]; z++) {
        for (int y = low.at[AXIS_Y]; y <= high.at[AXIS_Y]; y++) {
            size_t index = shape_index(shape, point_make(z, y, low.at[AXIS_X]));
            for (int x = low.at[AXIS_X]; x <= high.at[AXIS_X]; x++, index++)
                if (index < own ? map[index] >= value : map[index] > value)
                    return false;
        }
    }
    return true;
}

/* Looks near first: few values survive each doubling, so a large distance costs little. */
SHARED_INLINE bool is_peak(const struct peaks_problem *problem, const float *map,
                           struct point centre)
{
    for (int reach = 1; reach < problem->distance; reach *= 2)
        if (!is_highest_within(problem->map, map, centre, reach))
            return false;
    return is_highest_within(problem->map, map, centre, problem->distance);
}

/* The value one step along each of two axes, less the centre's; NaN outside the map. */
SHARED_INLINE float rise_at(struct shape shape, const float *map, struct point centre,
                            int first_axis, int first_step, int second_axis, int second_step)
{
    struct point point = centre;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        point.at[axis] += (axis == first_axis) * first_step + (axis == second_axis) * second_step;
    if (!shape_contains(shape, point))
        return NAN;
    return map[shape_index(shape, point)] - map[shape_index(shape, centre)];
}

/* The summit of the quadratic through a peak's neighbours. Its cross terms follow a ridge that
 * lies across the axes. Where it has no summit within a pixel, each axis has its own parabola. An
 * axis that lacks a neighbour keeps the whole pixel. */
SHARED_INLINE void refine_peak(struct shape shape, const float *map, struct point centre,
                               double *offset)
{
    double slope[AXIS_COUNT];
    struct matrix bend;
    bool fitted[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double before = rise_at(shape, map, centre, axis, -1, axis, 0);
        double after = rise_at(shape, map, centre, axis, 1, axis, 0);
        fitted[axis] = before <= 0 && after <= 0 && before + after < 0 && isfinite(before + after);
        slope[axis] = fitted[axis] ? (after - before) / 2 : 0;
        bend.at[axis][axis] = fitted[axis] ? -(before + after) : 1;
    }
    for (int a = 0; a < AXIS_COUNT; a++) {
        for (int b = a + 1; b < AXIS_COUNT; b++) {
            bend.at[a][b] = 0;
            if (fitted[a] && fitted[b])
                bend.at[a][b] = ((double)rise_at(shape, map, centre, a, 1, b, -1) +
                                 rise_at(shape, map, centre, a, -1, b, 1) -
                                 rise_at(shape, map, centre, a, 1, b, 1) -
                                 rise_at(shape, map, centre, a, -1, b, -1)) /
                                4;
        }
    }
    bool near = matrix_solve_definite(&bend, slope, offset);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        near = near && fabs(offset[axis]) < 1;
    if (!near)
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            offset[axis] = slope[axis] / bend.at[axis][axis];
}

SHARED_INLINE void write_position(const struct peaks_problem *problem, struct point centre,
                                  const double *offset, float *positions, size_t slot)
{
    float *position = positions + slot * (size_t)problem->axis_count;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (axis >= AXIS_COUNT - problem->axis_count)
            *position++ = (float)(problem->origin[axis] + centre.at[axis] + offset[axis]);
}

enum { BLUR_REACH = 4, BLUR_TAPS = 2 * BLUR_REACH + 1, SUMMIT_STEPS = 2 };

/* One of Newton's steps to the summit of the map as a Gaussian of one pixel blurs it. Returns false
 * where that has none, or a value is missing. */
SHARED_INLINE bool step_to_summit(const struct peaks_problem *problem, const float *map,
                                  struct point centre, double *offset)
{
    float weights[AXIS_COUNT][BLUR_TAPS];
    for (int i = 0; i < AXIS_COUNT * BLUR_TAPS; i++) {
        float away = (float)(i % BLUR_TAPS - BLUR_REACH - offset[i / BLUR_TAPS]);
        weights[i / BLUR_TAPS][i % BLUR_TAPS] = expf(-away * away / 2);
    }
    int depth = problem->axis_count == 3 ? BLUR_REACH : 0;
    struct shape around = shape_around(point_make(depth, BLUR_REACH, BLUR_REACH));
    struct point corner = point_subtract(centre, point_make(depth, BLUR_REACH, BLUR_REACH));
    if (!shape_contains(problem->map, corner) ||
        !shape_contains(problem->map, point_add(centre, point_subtract(centre, corner))))
        return false;

    /* About a distant value, so that the cut tails of a pedestal do not pull. */
    float pedestal = map[shape_index(problem->map, corner)];
    double slope[AXIS_COUNT] = {0, 0, 0}, step[AXIS_COUNT];
    struct matrix bend = {{{depth ? 0.0 : 1.0}}};
    for (size_t row = 0; row < shape_rows(around); row++) {
        struct point start = shape_row_start(around, row);
        const float *values = map + shape_index(problem->map, point_add(corner, start));
        double moments[3] = {0, 0, 0};
        for (int x = 0; x < BLUR_TAPS; x++) {
            double away = x - BLUR_REACH - offset[AXIS_X];
            double term = (values[x] - pedestal) * weights[AXIS_X][x];
            moments[0] += term;
            moments[1] += term * away;
            moments[2] += term * (1 - away * away);
        }
        double weight =
            weights[AXIS_Y][start.at[AXIS_Y]] * (depth ? weights[AXIS_Z][start.at[AXIS_Z]] : 1);
        double z = start.at[AXIS_Z] - depth - offset[AXIS_Z];
        double y = start.at[AXIS_Y] - BLUR_REACH - offset[AXIS_Y];
        slope[AXIS_Z] += weight * z * moments[0];
        slope[AXIS_Y] += weight * y * moments[0];
        slope[AXIS_X] += weight * moments[1];
        bend.at[AXIS_Z][AXIS_Z] += depth ? weight * (1 - z * z) * moments[0] : 0;
        bend.at[AXIS_Y][AXIS_Y] += weight * (1 - y * y) * moments[0];
        bend.at[AXIS_X][AXIS_X] += weight * moments[2];
        bend.at[AXIS_Z][AXIS_Y] -= weight * z * y * moments[0];
        bend.at[AXIS_Z][AXIS_X] -= weight * z * moments[1];
        bend.at[AXIS_Y][AXIS_X] -= weight * y * moments[1];
    }
    bool is_near = matrix_solve_definite(&bend, slope, step);
    for (int axis = 0; is_near && axis < AXIS_COUNT; axis++) {
        offset[axis] += step[axis];
        is_near = fabs(offset[axis]) < 1;
    }
    return is_near;
}

/* Moves a written peak to that summit, if there is one. A blur moves no symmetric peak. */
SHARED_INLINE void place_sharp_peak(const struct peaks_problem *problem,
                                    const struct peaks_arguments *call, size_t slot)
{
    if (call->places[slot] == NO_PLACE)
        return;
    const float *map = call->maps + slot / problem->wanted * shape_volume(problem->map);
    struct point centre = shape_point(problem->map, call->places[slot]);
    double offset[AXIS_COUNT];
    refine_peak(problem->map, map, centre, offset);
    for (int i = 0; i < SUMMIT_STEPS; i++)
        if (!step_to_summit(problem, map, centre, offset))
            return;
    write_position(problem, centre, offset, call->positions, slot);
}

/* Fills one slot of a frame's outputs: from a peak's key, or with NaN if the key is 0. */
SHARED_INLINE void write_peak(const struct peaks_problem *problem,
                              const struct peaks_arguments *call, size_t frame, size_t rank,
                              uint64_t key)
{
    size_t slot = frame * problem->wanted + rank;
    const float *map = call->maps + frame * shape_volume(problem->map);
    struct point centre = {{0, 0, 0}};
    double offset[AXIS_COUNT] = {NAN, NAN, NAN};
    if (key) {
        centre = shape_point(problem->map, rank_key_index(key));
        refine_peak(problem->map, map, centre, offset);
    }
    call->scores[slot] = key ? map[rank_key_index(key)] : NAN;
    call->places[slot] = key ? (uint32_t)rank_key_index(key) : NO_PLACE;
    write_position(problem, centre, offset, call->positions, slot);
}

#endif
