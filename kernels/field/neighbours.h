/* Finding the nodes about a node. */
#ifndef SLABCORR_KERNELS_FIELD_NEIGHBOURS_H
#define SLABCORR_KERNELS_FIELD_NEIGHBOURS_H

#include "field/field.h"

/* The `index`th of the 9 or 27 steps to a node's neighbours and itself. */
SHARED_INLINE struct point neighbour_step(int axis_count, int index)
{
    return point_make(axis_count == 3 ? index / 9 - 1 : 0, index / 3 % 3 - 1, index % 3 - 1);
}

SHARED_INLINE int neighbour_steps(int axis_count)
{
    return axis_count == 3 ? 27 : 9;
}

SHARED_INLINE struct shape shape_around(struct point reach)
{
    struct shape around = {
        {2 * reach.at[AXIS_Z] + 1, 2 * reach.at[AXIS_Y] + 1, 2 * reach.at[AXIS_X] + 1}};
    return around;
}

/* NULL outside the grid. */
SHARED_INLINE const struct vector *vector_at(const struct field_arguments *own,
                                             const struct vector *vectors, struct point node)
{
    return shape_contains(own->grid.nodes, node) ? vectors + shape_index(own->grid.nodes, node)
                                                 : NULL;
}

#endif
