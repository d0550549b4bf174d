/* Which windows need no further pass. A pass sees the one before only through the prediction. It
 * takes the mean of the prediction's change over its window off again, and so its vector moves by
 * what the centre differs from that mean: the bend. A small bend is added without measuring. To
 * drop it would pass unseen in one pair, but flatten weak structure in the mean of many. */
#ifndef SLABCORR_KERNELS_FIELD_CONVERGING_H
#define SLABCORR_KERNELS_FIELD_CONVERGING_H

#include "field/neighbours.h"

/* Of the vector's uncertainty. Its features lie unevenly, so a pass would find another bend, and a
 * twentieth or so of the whole change besides. */
#define MOST_BEND_SIGMAS 0.3F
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

/* The nodes about a window's own lie on its edges, so Simpson's rule gives its mean. Past the outer
 * nodes the prediction goes on straight. */
SHARED_INLINE float weight_in_mean(struct shape nodes, struct point node, struct point step)
{
    float weight = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        bool is_inner = node.at[axis] > 0 && node.at[axis] + 1 < nodes.size[axis];
        float aside = is_inner ? 1 / 6.0F : 0;
        weight *= step.at[axis] ? aside : 1 - 2 * aside;
    }
    return weight;
}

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
        float weight = weight_in_mean(own->grid.nodes, node, step);
        for (int axis = AXIS_COUNT - axis_count; change && axis < AXIS_COUNT; axis++) {
            bends[axis] += weight * (centre[axis] - change->displacement[axis]);
            is_still &= fabsf(change->displacement[axis]) <=
                        float_min(MOST_CHANGE_SIGMAS * kept->uncertainty[axis], MOST_CHANGE);
        }
    }
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
        is_still &= fabsf(bends[axis]) <= MOST_BEND_SIGMAS * kept->uncertainty[axis];
    if (!is_still)
        return;
    kept->status = VECTOR_CONVERGED;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        kept->displacement[axis] += bends[axis];
}

#endif
