/* Finding the nodes about a node. */
#ifndef SLABCORR_KERNELS_FIELD_NEIGHBOURS_H
#define SLABCORR_KERNELS_FIELD_NEIGHBOURS_H

#include "field/field.h"

/* NULL outside the grid. */
SHARED_INLINE const struct vector *vector_at(const struct field_arguments *own,
                                             const struct vector *vectors, struct point node)
{
    return shape_contains(own->grid.nodes, node) ? vectors + shape_index(own->grid.nodes, node)
                                                 : NULL;
}

#endif
