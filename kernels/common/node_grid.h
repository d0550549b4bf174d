/* A field of shifts, given at the nodes of an even grid. It is linear along each axis between them,
 * and constant beyond them. A node has a float for each axis of the image. */
#ifndef SLABCORR_KERNELS_NODE_GRID_H
#define SLABCORR_KERNELS_NODE_GRID_H

#include "base/shape.h"
#include "common/float_bits.h"

/* Each axis of the image has at least two nodes. */
struct node_grid {
    struct shape nodes;
    float first[AXIS_COUNT], spacing[AXIS_COUNT];
};

/* From the first pixel to the last, with nodes no further apart than `spacing`. */
static inline struct node_grid node_grid_over(struct shape frame, const double *spacing)
{
    struct node_grid grid = {{{1, 1, 1}}, {0, 0, 0}, {1, 1, 1}};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int span = frame.size[axis] - 1, cells = (int)ceil(span / spacing[axis]);
        grid.nodes.size[axis] += cells;
        grid.spacing[axis] = cells ? (float)span / (float)cells : 1;
    }
    return grid;
}

SHARED_INLINE float node_place(const struct node_grid *grid, int axis, int node)
{
    return grid->first[axis] + (float)node * grid->spacing[axis];
}

/* Returns the node before a place, and gives the share of the way from there to the next. */
SHARED_INLINE int node_before(const struct node_grid *grid, int axis, float place, float *share)
{
    float nodes = float_max((place - grid->first[axis]) / grid->spacing[axis], 0);
    int node = (int)float_min(nodes, (float)(grid->nodes.size[axis] - 2));
    *share = float_min(nodes - (float)node, 1);
    return node;
}

SHARED_INLINE float blend(float from, float to, float share)
{
    return from + (to - from) * share;
}

/* `axes` is a constant. */
SHARED_INLINE void node_field_at(const struct node_grid *grid, int axes, const float *field,
                                 const float place[AXIS_COUNT], float shift[AXIS_COUNT])
{
    float shares[AXIS_COUNT] = {0, 0, 0};
    struct point node = point_make(0, 0, 0);
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
        node.at[axis] = node_before(grid, axis, place[axis], &shares[axis]);
    ptrdiff_t row = (ptrdiff_t)axes * grid->nodes.size[AXIS_X];
    field += shape_index(grid->nodes, node) * (size_t)axes;
    shift[AXIS_Z] = 0;
    UNROLLED
    for (int i = 0; i < axes; i++) {
        float planes[2] = {0, 0};
        UNROLLED
        for (int plane = 0; plane < axes - 1; plane++) {
            const float *at = field + i + plane * row * grid->nodes.size[AXIS_Y];
            planes[plane] = blend(blend(at[0], at[axes], shares[AXIS_X]),
                                  blend(at[row], at[row + axes], shares[AXIS_X]), shares[AXIS_Y]);
        }
        shift[AXIS_COUNT - axes + i] =
            axes == 3 ? blend(planes[0], planes[1], shares[AXIS_Z]) : planes[0];
    }
}

#endif
