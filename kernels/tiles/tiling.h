/* Cuts the places of a window into overlap-save tiles that transforms of lines can take. */
#ifndef SLABCORR_KERNELS_TILING_H
#define SLABCORR_KERNELS_TILING_H

#include "common/frames.h"

BEGIN_C_DECLARATIONS

enum { LONGEST_LINE = 4096 };

struct tiling {
    int axis_count;
    struct point origin; /* of the first place's window, in the frame */
    struct shape map, window;
    struct shape step;  /* the places of one tile */
    struct shape tiles; /* along each axis */
};

struct tile_place {
    struct point in_map;
    struct point in_frame; /* negative under padding */
    struct shape scores;   /* less than a step at the far edges */
    struct shape pixels;   /* the part of the tile that those scores need */
};

/* The pixels of a whole tile. */
SHARED_INLINE struct shape tiling_span(const struct tiling *tiling)
{
    struct shape span = tiling->step;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        span.size[axis] += tiling->window.size[axis] - 1;
    return span;
}

/* A tile beyond the map has no scores and no pixels. */
SHARED_INLINE struct tile_place tiling_place(const struct tiling *tiling, size_t tile)
{
    struct tile_place place;
    struct point cell = shape_point(tiling->tiles, tile);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int start = cell.at[axis] * tiling->step.size[axis];
        int scores = int_clamp(tiling->map.size[axis] - start, 0, tiling->step.size[axis]);
        place.in_map.at[axis] = start;
        place.in_frame.at[axis] = start + tiling->origin.at[axis];
        place.scores.size[axis] = scores;
        place.pixels.size[axis] = scores ? scores + tiling->window.size[axis] - 1 : 0;
    }
    return place;
}

/* Some tiles in a row, of a sequence that has `per_frame` from `first_tile` for each frame. */
struct tile_set {
    struct frame_format format;
    const void *frames;
    struct tiling tiling;
    uint32_t first_tile, per_frame;
    uint32_t first, count;
};

SHARED_INLINE size_t set_frame(const struct tile_set *set, size_t entry)
{
    return (set->first + (uint32_t)entry) / set->per_frame;
}

SHARED_INLINE struct tile_place set_place(const struct tile_set *set, size_t entry)
{
    return tiling_place(&set->tiling,
                        set->first_tile + (set->first + (uint32_t)entry) % set->per_frame);
}

/* From `start` in the tile. What its scores do not need is missing. */
SHARED_INLINE struct pixel_row set_row(const struct tile_set *set, size_t frame,
                                       const struct tile_place *place, struct point start)
{
    int length = place->pixels.size[AXIS_X] - start.at[AXIS_X];
    return pixel_row_at(&set->format, set->frames, frame, point_add(place->in_frame, start),
                        shape_contains(place->pixels, start) ? length : 0);
}

/* The shortest line of at least so many points that every device transforms well. */
int common_line_length(int needed);

/* Sets the step and the tiles so that transforms cost least, with about `most_points` in a tile.
 * They are the same for every device. `paired` tiles share a transform. Returns false if the window
 * is longer than a line can be. */
bool tiling_divide(struct tiling *tiling, size_t most_points, bool paired);

/* Of the transform that takes a tile. */
struct shape tiling_lengths(const struct tiling *tiling, int (*line_length)(int needed));

END_C_DECLARATIONS

#endif
