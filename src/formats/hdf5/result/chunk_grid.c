#include "formats/hdf5/result/chunk_grid.h"

/* A reader decodes a whole chunk for any value in it. */
#define LARGEST_CHUNK (16 * MEBIBYTE)

struct chunk_grid chunk_grid_of(const struct result_description *description, size_t output)
{
    const struct output *own = &description->outputs[output];
    struct chunk_grid grid = {.element_bytes = pixel_size(own->type), .chunk_count = 1};
    for (int axis = 0; !own->once && axis < description->leading_count; axis++)
        grid.extents[grid.rank++] = description->leading[axis];
    int first_item_axis = grid.rank;
    for (int axis = 0; axis < own->axis_count; axis++)
        grid.extents[grid.rank++] = own->extents[axis];

    grid.chunk_bytes = grid.element_bytes;
    bool is_split = false;
    for (int axis = grid.rank - 1; axis >= 0; axis--) {
        size_t most = is_split || axis < first_item_axis ? 1 : LARGEST_CHUNK / grid.chunk_bytes;
        size_t parts = size_divide_up(grid.extents[axis], most);
        grid.chunk[axis] = size_divide_up(grid.extents[axis], parts);
        grid.chunk_bytes *= grid.chunk[axis];
        grid.chunk_count = size_multiply(grid.chunk_count, parts);
        is_split |= parts > 1;
    }
    return grid;
}

struct grid_cell chunk_grid_cell(const struct chunk_grid *grid, size_t index)
{
    struct grid_cell cell = {.bytes = grid->element_bytes};
    size_t stride = grid->element_bytes;
    for (int axis = grid->rank - 1; axis >= 0; axis--) {
        size_t parts = size_divide_up(grid->extents[axis], grid->chunk[axis]);
        cell.corner[axis] = index % parts * grid->chunk[axis];
        cell.extents[axis] = size_min(grid->chunk[axis], grid->extents[axis] - cell.corner[axis]);
        cell.offset += cell.corner[axis] * stride;
        cell.bytes *= cell.extents[axis];
        stride *= grid->extents[axis];
        index /= parts;
    }
    return cell;
}
