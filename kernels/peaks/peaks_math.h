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

/* Fills one slot of a frame's outputs: from a peak's key, or with NaN if the key is 0. */
SHARED_INLINE void write_peak(const struct peaks_problem *problem,
                              const struct peaks_arguments *call, size_t frame, size_t rank,
                              uint64_t key)
{
    size_t slot = frame * problem->wanted + rank;
    const float *map = call->maps + frame * shape_volume(problem->map);
    float *position = call->positions + slot * (size_t)problem->axis_count;
    struct point centre = {{0, 0, 0}};
    double offset[AXIS_COUNT] = {NAN, NAN, NAN};
    if (key) {
        centre = shape_point(problem->map, rank_key_index(key));
        refine_peak(problem->map, map, centre, offset);
    }
    call->scores[slot] = key ? map[rank_key_index(key)] : NAN;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (axis >= AXIS_COUNT - problem->axis_count)
            *position++ = (float)(problem->origin[axis] + centre.at[axis] + offset[axis]);
}

#endif
