/* Where a device keeps the past of its cells. Each cell has its own run of memory, in rows of one
 * value for each column: the sums for each lag, and a ring for each *tier*.
 *
 * Tier 0 has the frames, and each further tier the sums of eight rows of the one before. A tier
 * serves three levels. Its rows are correlated in whole groups, but for the end of the series.
 *
 * *Sides* are cells too. Their columns are in pairs: a part's sum in each frame, and whether the
 * frame is live. Correlated with each other, those give the means over the earlier and the later
 * frames of any lag's pairs. */
#ifndef SLABCORR_KERNELS_TRACKS_H
#define SLABCORR_KERNELS_TRACKS_H

#include "base/simd.h"
#include "common/cooperative.h"
#include "series/series.h"

enum { TIER_LEVELS = 3, TIER_FOLD = 1 << TIER_LEVELS, MAX_TIERS = 11, GROUP_ROWS = 32 };
enum { PARTS_PER_SIDE = CELL / 2 };

/* A block of a GPU has a warp for each cell. */
enum { CELLS_PER_INDEX = COOPERATING_THREADS / CELL };

/* A GPU's thread has one column of a cell, and the CPU's has all. */
#define OWN_COLUMNS (CELL / COOPERATIVE_LANES)
#define COLUMN(own) (COOPERATIVE_RANK % COOPERATIVE_LANES + (own))
/* NOLINTBEGIN(bugprone-macro-parentheses): the first is declared */
#define EACH_COLUMN(own) for (int own = 0; (own) < OWN_COLUMNS; (own)++)
#define SHARE_CELLS(cell, index, count)                                                            \
    SHARE_ROWS(cell, (int)(index) * CELLS_PER_INDEX,                                               \
               (int)size_min(((index) + 1) * CELLS_PER_INDEX, count))
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a loop over rows, which index registers on a GPU and memory on the CPU. */
#ifdef __CUDA_ARCH__
#define ROWS_UNROLLED UNROLLED
#else
#define ROWS_UNROLLED
#endif

struct ring {
    size_t offset;
    uint32_t capacity, value_bytes;
    enum pixel_type type;
};

struct cell_layout {
    size_t bytes;
    uint32_t sum_rows; /* they come first */
    uint32_t history;  /* rows that a tier keeps behind those that are still to be correlated */
    int tier_count;
    struct ring tiers[MAX_TIERS];
    struct ring open_block, blocks; /* for two-time; the latter may be tier 0 itself */
};

enum track_role { TRACK_LAGS, TRACK_SIDES, TRACK_FLOATS, TRACK_SURVEYED };

BEGIN_C_DECLARATIONS

/* `stride`, in whole groups, is how many frames gather before they are correlated. */
struct cell_layout layout_of(const struct series_problem *problem, enum track_role role,
                             uint32_t stride);

END_C_DECLARATIONS

struct track_cell {
    uint32_t cell, part; /* the problem's, and the tracks' own */
};

struct track_part {
    uint32_t first_cell, cell_count; /* the tracks' own */
    uint32_t part, region;
};

struct tracks {
    char *base;
    struct cell_layout layout;
    size_t cell_count, part_count;
    const struct track_cell *cells; /* sides have neither of these */
    const struct track_part *parts;
    size_t first_side;
};

SHARED_INLINE char *cell_at(const struct tracks *tracks, size_t cell)
{
    return tracks->base + cell * tracks->layout.bytes;
}

SHARED_INLINE char *ring_row(char *cell, const struct ring *ring, uint32_t row)
{
    return cell + ring->offset + (size_t)(row % ring->capacity) * CELL * ring->value_bytes;
}

/* The first of a part's two columns, in the first row of its side. */
SHARED_INLINE char *side_of(const struct tracks *sides, size_t part)
{
    return cell_at(sides, part / PARTS_PER_SIDE - sides->first_side) +
           part % PARTS_PER_SIDE * 2 * sizeof(double);
}

SHARED_INLINE size_t cell_indices(size_t cells)
{
    return size_divide_up(cells, CELLS_PER_INDEX);
}

SHARED_INLINE size_t thread_indices(size_t count)
{
    return size_divide_up(count, COOPERATING_THREADS);
}

/* How many of `count` things fall to an index that has one for each thread. */
SHARED_INLINE int threads_share(size_t index, size_t count)
{
    return (int)size_min(COOPERATING_THREADS, count - index * COOPERATING_THREADS);
}

#endif
