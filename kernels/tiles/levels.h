/* What the pixels of a tile are shifted and scaled by before a transform, and how large its
 * rounding errors can then be. */
#ifndef SLABCORR_KERNELS_LEVELS_H
#define SLABCORR_KERNELS_LEVELS_H

#include "common/backend.h"
#include "tiles/tiling.h"

BEGIN_C_DECLARATIONS

/* A bound on the error of a float32 correlation with a unit template, relative to `loudest`.
 * tests/kernels/test_score.c tries it on spikes, lines, steps and tones at the edge of trust. */
#define WIDE_ERROR (8 * 0x1p-24)

struct tile_level {
    double centre; /* near the mean, and whole if the pixels are */
    double scale;  /* a power of two; the next two are of pixels less the centre, times this */
    double peak;   /* below 1 */

    /* About the greatest norm of a window. Each value on a transform's way is a mean over pixels or
     * over correlations, so its error goes with this and not with the size of the tile. Infinite
     * where squares would leave the range of a double. */
    double loudest;

    double plateau; /* the value that flat parts are likeliest to have */
    bool has_gaps;
    bool is_exact; /* floats hold its pixels less the centre, and doubles all their sums */
};

SHARED_INLINE double level_apply(const struct tile_level *level, double pixel)
{
    return pixel * level->scale - level->centre * level->scale;
}

/* It starts zeroed. */
struct leveller {
    struct shape cell, cells;
    double cells_per_window;
    struct block statistics, levels;
};

/* For up to `capacity` tiles of `span` in a call. */
void leveller_open(struct leveller *leveller, struct shape span, struct shape window,
                   size_t capacity, const struct kernel_site *site);

/* One for each of the set, on the device, until the next call on that stream. */
const struct tile_level *leveller_run(struct queue queue, const struct leveller *leveller,
                                      const struct tile_set *set);

END_C_DECLARATIONS

#endif
