/* Which windows need no further pass. A pass sees the one before only through the prediction, so
 * where that has hardly moved it would measure the same again. */
#ifndef SLABCORR_KERNELS_FIELD_CONVERGING_H
#define SLABCORR_KERNELS_FIELD_CONVERGING_H

#include "field/neighbours.h"

/* The prediction may move by this share of a vector's uncertainty. The vector would follow it by
 * about a quarter of that, since a pass measures most of the prediction's error. */
#define CONVERGED_SIGMAS 1.0F

/* In pixels, for vectors so uncertain that a pass may still find a better peak. */
#define CONVERGED_AT_MOST 0.05F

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

/* The nodes about a window's own lie on its edges. */
SHARED_INLINE void field_converge(const struct field_arguments *own, const struct vector *changes,
                                  struct point node, struct vector *kept)
{
    int axis_count = own->frame.axis_count;
    bool is_still = !kept->status;
    for (int i = 0; is_still && i < neighbour_steps(axis_count); i++) {
        const struct vector *change =
            vector_at(own, changes, point_add(node, neighbour_step(axis_count, i)));
        for (int axis = AXIS_COUNT - axis_count; change && axis < AXIS_COUNT; axis++)
            is_still &= fabsf(change->displacement[axis]) <=
                        float_min(CONVERGED_SIGMAS * kept->uncertainty[axis], CONVERGED_AT_MOST);
    }
    if (is_still)
        kept->status = VECTOR_CONVERGED;
}

#endif
