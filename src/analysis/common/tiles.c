#include "analysis/common/tiles.h"

struct box tiling_region(const struct tiling *tiling, struct box nodes)
{
    struct box region = {
        point_subtract(window_corner(&tiling->grid, nodes.corner), tiling->margin)};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        region.shape.size[axis] = (nodes.shape.size[axis] - 1) * tiling->grid.step.size[axis] +
                                  tiling->grid.window.size[axis] + 2 * tiling->margin.at[axis];
    return region;
}

struct tiling tiling_make(const struct window_grid *grid, int axis_count, int margin, size_t pixels)
{
    struct tiling tiling = {*grid, point_make(axis_count == 3 ? margin : 0, margin, margin),
                            grid->nodes};
    int *tile = tiling.tile.size;
    for (;;) {
        struct shape region = tiling_region(&tiling, (struct box){.shape = tiling.tile}).shape;
        if (shape_volume(region) <= pixels || shape_rows(tiling.tile) == 1)
            break;
        /* The longer side, so that the least is sampled twice where tiles meet. */
        bool cuts_z =
            tile[AXIS_Y] == 1 || (tile[AXIS_Z] > 1 && region.size[AXIS_Z] >= region.size[AXIS_Y]);
        tile[cuts_z ? AXIS_Z : AXIS_Y] = int_divide_up(tile[cuts_z ? AXIS_Z : AXIS_Y], 2);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        tiling.tiles.size[axis] = int_divide_up(grid->nodes.size[axis], tile[axis]);
    return tiling;
}

struct box tiling_nodes(const struct tiling *tiling, size_t index)
{
    struct box nodes = {shape_point(tiling->tiles, index), tiling->tile};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        nodes.corner.at[axis] *= tiling->tile.size[axis];
        nodes.shape.size[axis] =
            int_min(nodes.shape.size[axis], tiling->grid.nodes.size[axis] - nodes.corner.at[axis]);
    }
    return nodes;
}
