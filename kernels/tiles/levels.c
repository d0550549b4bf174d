#include "tiles/levels_math.h"

void leveller_open(struct leveller *leveller, struct shape span, struct shape window,
                   size_t capacity, const struct kernel_site *site)
{
    /* About a window, where that suits a block of threads. */
    const int least[] = {8, 8, 32}, thickest = span.size[AXIS_Z] > 1 ? 16 : 64;
    const int most[] = {thickest, thickest, 64};
    leveller->cells_per_window = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int side = int_clamp(window.size[axis], least[axis], most[axis]);
        leveller->cell.size[axis] = int_min(side, span.size[axis]);
        leveller->cells.size[axis] = int_divide_up(span.size[axis], side);
        leveller->cells_per_window *= fmax((double)window.size[axis] / side, 1);
    }
    arena_reserve(site->arena, &leveller->statistics, site->stream_count,
                  capacity * shape_volume(leveller->cells) * sizeof(struct cell_statistics));
    arena_reserve(site->arena, &leveller->levels, site->stream_count,
                  capacity * sizeof(struct tile_level));
}

const struct tile_level *leveller_run(struct queue queue, const struct leveller *leveller,
                                      const struct tile_set *set)
{
    struct levels_call call = {*set,
                               leveller->cell,
                               leveller->cells,
                               leveller->cells_per_window,
                               block_at(&leveller->statistics, queue.stream),
                               block_at(&leveller->levels, queue.stream)};
    queue.run->measure_cells(queue, &call, set->count * shape_volume(call.cells));
    queue.run->merge_all_cells(queue, &call, set->count);
    return call.levels;
}
