/* Cuts a grid of windows into boxes of whole rows of nodes, to be resampled one at a time. */
#ifndef SLABCORR_ANALYSIS_TILES_H
#define SLABCORR_ANALYSIS_TILES_H

#include "common/vectors.h"

struct tiling {
    struct window_grid grid;
    struct point margin;
    struct shape tile, tiles;
};

/* A tile's windows and the margin around them fit in `pixels`, unless it is a single row. */
struct tiling tiling_make(const struct window_grid *grid, int axis_count, int margin,
                          size_t pixels);
struct box tiling_nodes(const struct tiling *tiling, size_t index);

/* Of the frame: the windows of the nodes, and the margin. */
struct box tiling_region(const struct tiling *tiling, struct box nodes);

#endif
