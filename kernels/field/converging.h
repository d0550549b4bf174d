/* Which windows need no further pass. A pass sees the one before only through the prediction, so
 * where that has hardly changed it would measure the same again. */
#ifndef SLABCORR_KERNELS_FIELD_CONVERGING_H
#define SLABCORR_KERNELS_FIELD_CONVERGING_H

#include "field/neighbours.h"

/* A pass takes the mean of the prediction's change over its window off again, and the vector keeps
 * what the centre differs from that by. This much of its uncertainty is too little to matter. */
#define MOST_BEND_SIGMAS 0.3F

/* It also keeps about a twentieth of the whole change, since its features lie unevenly. */
#define MOST_CHANGE_SIGMAS 3.0F

/* In pixels, for a vector so uncertain that a pass may still find a better peak. */
#define MOST_CHANGE 0.15F

SHARED_INLINE struct vector field_compare(const struct field_arguments *own, size_t pair,
                                          struct point node)
{
    struct vector change = vector_unmeasured(0);
    float place[AXIS_COUNT], earlier[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] = window_centre(&own->grid, axis, node.at[axis]);
    field_at(&own->prediction, own->frame.axis_count, pair, place, AXIS_COUNT, change.displacement);
    field_at(&own->earlier_prediction, own->frame.axis_count, pair, place, AXIS_COUNT, earlier);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        change.displacement[axis] -= earlier[axis];
    return change;
}

/* The nodes about a window's own lie on its edges, so the trapezoid rule gives its mean. A node
 * counts only with its opposite, since the prediction goes on straight past the outer ones. */
SHARED_INLINE void field_converge(const struct field_arguments *own, const struct vector *changes,
                                  struct point node, struct vector *kept)
{
    int axis_count = own->frame.axis_count;
    const float *centre = vector_at(own, changes, node)->displacement;
    float bends[AXIS_COUNT] = {0};
    bool is_still = !kept->status;
    for (int i = 0; is_still && i < neighbour_steps(axis_count); i++) {
        struct point step = neighbour_step(axis_count, i);
        const struct vector *change = vector_at(own, changes, point_add(node, step));
        int edges = (step.at[AXIS_Z] != 0) + (step.at[AXIS_Y] != 0) + (step.at[AXIS_X] != 0);
        float weight = vector_at(own, changes, point_subtract(node, step))
                           ? 1 / (float)(1 << (axis_count + edges))
                           : 0;
        for (int axis = AXIS_COUNT - axis_count; change && axis < AXIS_COUNT; axis++) {
            bends[axis] += weight * (change->displacement[axis] - centre[axis]);
            is_still &= fabsf(change->displacement[axis]) <=
                        float_min(MOST_CHANGE_SIGMAS * kept->uncertainty[axis], MOST_CHANGE);
        }
    }
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
        is_still &= fabsf(bends[axis]) <= MOST_BEND_SIGMAS * kept->uncertainty[axis];
    if (is_still)
        kept->status = VECTOR_CONVERGED;
}

#endif
