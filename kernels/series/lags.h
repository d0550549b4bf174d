/* The lags of a series, as rows from the shortest. Level L has blocks of 2^L frames. */
#ifndef SLABCORR_KERNELS_LAGS_H
#define SLABCORR_KERNELS_LAGS_H

#include "base/size.h"

struct lag_scheme {
    uint32_t frames;
    uint32_t most; /* a level's longest lag, in its blocks */
    uint32_t count;
    int levels;
    bool is_every; /* all lags of level 0, by transforms along time */
};

SHARED_INLINE uint32_t lag_least(const struct lag_scheme *lags, int level)
{
    return level ? lags->most / 2 + 1 : 1;
}

/* The scheme's count for a lag that it does not have. */
SHARED_INLINE uint32_t lag_row(const struct lag_scheme *lags, int level, uint32_t blocks)
{
    size_t row = (size_t)level * (lags->most / 2) + blocks - 1;
    bool has_it = blocks >= lag_least(lags, level) && blocks <= lags->most && row < lags->count;
    return has_it ? (uint32_t)row : lags->count;
}

static inline int lag_level(const struct lag_scheme *lags, uint32_t row)
{
    return row < lags->most || lags->most < 2 ? 0 : (int)(row / (lags->most / 2)) - 1;
}

static inline uint32_t lag_blocks(const struct lag_scheme *lags, uint32_t row)
{
    return row + 1 - (uint32_t)lag_level(lags, row) * (lags->most / 2);
}

/* A `most` of 0 means every lag. Levels need an even one. */
static inline struct lag_scheme lag_scheme_of(uint32_t frames, size_t most, bool has_levels)
{
    uint32_t first = (uint32_t)size_min(most ? most : SIZE_MAX, frames - 1);
    struct lag_scheme lags = {frames, first, first, 1, most == 0};
    for (; has_levels && frames >> lags.levels > most / 2 + 1; lags.levels++)
        lags.count += (uint32_t)(size_min(most, (frames >> lags.levels) - 1) - most / 2);
    return lags;
}

#endif
