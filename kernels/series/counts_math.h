/* The usual lags of frames that are bytes: all three levels of tier 0 from one reading, in
 * integers. Those are exact, so tiers_math.h gives the same. */
#ifndef SLABCORR_KERNELS_COUNTS_MATH_H
#define SLABCORR_KERNELS_COUNTS_MATH_H

#include "series/tiers_math.h"

static inline bool suits_counts(const struct tier_call *call)
{
    return call->tier == 0 && call->tracks.layout.tiers[0].type == PIXEL_U8 &&
           call->lags.most == BAND && call->lags.levels > TIER_LEVELS &&
           call->end % GROUP_ROWS == 0;
}

/* A level's last BAND blocks, and then those of the group. */
#define LEVEL_BLOCKS(level) (BAND + (GROUP_ROWS >> (level)))

SHARED_INLINE void add_level(int level, bool adds, uint32_t (*blocks)[OWN_COLUMNS],
                             uint32_t (*sums)[OWN_COLUMNS], uint32_t (*next)[OWN_COLUMNS])
{
    const int count = GROUP_ROWS >> level, least = level ? BAND / 2 : 0;
    ROWS_UNROLLED
    for (int lag = least; lag < BAND; lag++)
        EACH_COLUMN(own)
        {
            uint32_t sum = sums[lag - least][own];
            UNROLLED
            for (int block = 0; block < count; block++)
                sum += blocks[BAND + block][own] * blocks[BAND + block - lag - 1][own];
            sums[lag - least][own] = adds ? sum : 0;
        }
    ROWS_UNROLLED
    for (int block = 0; block < count / 2; block++)
        EACH_COLUMN(own)
    next[block][own] = blocks[BAND + 2 * block][own] + blocks[BAND + 2 * block + 1][own];
    ROWS_UNROLLED
    for (int block = 0; block < BAND; block++)
        EACH_COLUMN(own)
    blocks[block][own] = blocks[count + block][own];
}

/* A stride's sums fit 32 bits. */
SHARED_INLINE void correlate_counts_of(const struct tier_call *call, char *cell)
{
    enum { FOLDED = GROUP_ROWS / TIER_FOLD, SUMS = 2 * BAND };
    const struct ring *rings = call->tracks.layout.tiers;
    uint32_t ones[LEVEL_BLOCKS(0)][OWN_COLUMNS] = {{0}}, twos[LEVEL_BLOCKS(1)][OWN_COLUMNS] = {{0}};
    uint32_t fours[LEVEL_BLOCKS(2)][OWN_COLUMNS] = {{0}}, eights[FOLDED][OWN_COLUMNS],
             sums[SUMS][OWN_COLUMNS] = {{0}};
    /* The group before only fills the levels. */
    for (uint32_t row = call->first ? call->first - GROUP_ROWS : 0; row < call->end;
         row += GROUP_ROWS) {
        const uint8_t *counts = (const uint8_t *)ring_row(cell, rings, row);
        bool adds = row >= call->first;
        ROWS_UNROLLED
        for (int i = 0; i < GROUP_ROWS; i++)
            EACH_COLUMN(own)
        ones[BAND + i][own] = counts[i * CELL + COLUMN(own)];
        add_level(0, adds, ones, sums, twos + BAND);
        add_level(1, adds, twos, sums + BAND, fours + BAND);
        add_level(2, adds, fours, sums + BAND + BAND / 2, eights);
        double *folded = (double *)ring_row(cell, rings + 1, row / TIER_FOLD);
        ROWS_UNROLLED
        for (int i = 0; i < FOLDED; i++)
            if (adds)
                EACH_COLUMN(own)
        folded[i * CELL + COLUMN(own)] = (int32_t)eights[i][own];
    }
    ROWS_UNROLLED
    for (int lag = 0; lag < SUMS; lag++)
        EACH_COLUMN(own)
    ((double *)cell)[lag * CELL + COLUMN(own)] += (int32_t)sums[lag][own];
}

SHARED_INLINE void correlate_counts(const struct tier_call *call, size_t index)
{
    SHARE_CELLS(cell, index, call->tracks.cell_count)
    correlate_counts_of(call, cell_at(&call->tracks, (size_t)cell));
}

#endif
