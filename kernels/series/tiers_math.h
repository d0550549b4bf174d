/* Correlating the rows of a tier, and what becomes of the sums. */
#ifndef SLABCORR_KERNELS_TIERS_MATH_H
#define SLABCORR_KERNELS_TIERS_MATH_H

#include "series/tracks.h"

/* So many lags share their loads, and so many blocks are loaded at once. */
enum { BAND = 8 };

struct tier_call {
    struct tracks tracks;
    struct lag_scheme lags;
    int tier;
    uint32_t first, end; /* rows; the first is that of a group */
    bool are_sides;
};

/* The sides are few, and a GPU does them beside the cells. */
struct tier_calls {
    struct tier_call sides, cells;
};

SHARED_INLINE void load_blocks_of(const void *rows, enum pixel_type type, int fold, int swap,
                                  double (*blocks)[OWN_COLUMNS])
{
    ROWS_UNROLLED
    for (int block = 0; block < BAND; block++)
        EACH_COLUMN(own)
        {
            int count = 0;
            double sum = 0;
            UNROLLED
            for (int i = 0; i < fold; i++) {
                size_t at = (size_t)(block * fold + i) * CELL + (size_t)(COLUMN(own) ^ swap);
                if (type < PIXEL_F16)
                    count += type == PIXEL_U8 ? ((const uint8_t *)rows)[at]
                                              : ((const uint16_t *)rows)[at];
                else
                    sum = i ? sum + pixel_load(rows, type, at) : pixel_load(rows, type, at);
            }
            blocks[block][own] = type < PIXEL_F16 ? count : sum;
        }
}

SHARED_INLINE void load_folded(const void *rows, enum pixel_type type, int fold, int swap,
                               double (*blocks)[OWN_COLUMNS])
{
    if (fold == 1)
        load_blocks_of(rows, type, 1, swap, blocks);
    else if (fold == 2)
        load_blocks_of(rows, type, 2, swap, blocks);
    else
        load_blocks_of(rows, type, 4, swap, blocks);
}

/* The window has the band's worth of blocks before its shortest lag's, and then those. */
SHARED_INLINE void add_half_band(int half, double (*later)[OWN_COLUMNS],
                                 double (*window)[OWN_COLUMNS], double (*sums)[OWN_COLUMNS])
{
    EACH_COLUMN(own)
    {
        UNROLLED
        for (int lag = half * BAND / 2; lag < (half + 1) * BAND / 2; lag++) {
            double sum = sums[lag][own];
            UNROLLED
            for (int block = 0; block < BAND; block++)
                sum += later[block][own] * window[BAND + block - lag - 1][own];
            sums[lag][own] = sum;
        }
    }
}

SHARED_INLINE void move_sums(const struct tier_call *call, char *cell, int level, uint32_t band,
                             bool stores, double (*sums)[OWN_COLUMNS])
{
    ROWS_UNROLLED
    for (uint32_t lag = 0; lag < BAND; lag++) {
        uint32_t row = lag_row(&call->lags, level, band * BAND + lag + 1);
        double *kept = (double *)cell + (size_t)row * CELL;
        EACH_COLUMN(own)
        {
            if (!stores)
                sums[lag][own] = row < call->lags.count ? kept[COLUMN(own)] : 0;
            else if (row < call->lags.count)
                kept[COLUMN(own)] = sums[lag][own];
        }
    }
}

SHARED_INLINE void correlate_band(const struct tier_call *call, char *cell, int level,
                                  uint32_t band)
{
    const struct ring *ring = &call->tracks.layout.tiers[call->tier];
    int fold = 1 << level % TIER_LEVELS;
    uint32_t step = (uint32_t)(BAND * fold), behind = band * step;
    bool has_first_half = band * BAND + BAND / 2 >= lag_least(&call->lags, level);
    double sums[BAND][OWN_COLUMNS], later[BAND][OWN_COLUMNS], window[2 * BAND][OWN_COLUMNS];
    move_sums(call, cell, level, band, false, sums);
    ROWS_UNROLLED
    for (int block = BAND; block < 2 * BAND; block++)
        EACH_COLUMN(own)
    window[block][own] = 0;
    /* The first round only fills the window, unless the series starts there. */
    for (uint32_t row = call->first > behind ? call->first - step : behind; row < call->end;
         row += step) {
        ROWS_UNROLLED
        for (int block = 0; block < BAND; block++)
            EACH_COLUMN(own)
        window[block][own] = window[BAND + block][own];
        const void *earlier = ring_row(cell, ring, row - behind);
        if (call->are_sides)
            load_folded(earlier, PIXEL_F64, fold, 1, window + BAND);
        else
            WITH_WORKING_TYPE(ring->type, type, load_folded(earlier, type, fold, 0, window + BAND));
        if (row < call->first)
            continue;
        if (band == 0 && !call->are_sides && row + step <= call->end) {
            if (has_first_half)
                add_half_band(0, window + BAND, window, sums);
            add_half_band(1, window + BAND, window, sums);
            continue;
        }
        WITH_WORKING_TYPE(ring->type, type,
                          load_folded(ring_row(cell, ring, row), type, fold, 0, later));
        ROWS_UNROLLED
        for (int block = 0; block < BAND; block++)
            EACH_COLUMN(own)
        later[block][own] =
            row + (uint32_t)((block + 1) * fold) <= call->end ? later[block][own] : 0;
        add_half_band(0, later, window, sums);
        add_half_band(1, later, window, sums);
    }
    move_sums(call, cell, level, band, true, sums);
}

SHARED_INLINE void fold_rows(const struct tier_call *call, char *cell, enum pixel_type type)
{
    const struct ring *ring = &call->tracks.layout.tiers[call->tier];
    for (uint32_t row = call->first; row < call->end; row += GROUP_ROWS) {
        double halves[BAND][OWN_COLUMNS];
        load_blocks_of(ring_row(cell, ring, row), type, TIER_FOLD / 2, 0, halves);
        double *folded = (double *)ring_row(cell, ring + 1, row / TIER_FOLD);
        ROWS_UNROLLED
        for (int i = 0; i < BAND; i += 2)
            EACH_COLUMN(own)
        folded[i / 2 * CELL + COLUMN(own)] = halves[i][own] + halves[i + 1][own];
    }
}

SHARED_INLINE void correlate_tier(const struct tier_calls *calls, size_t index)
{
    size_t of_sides = cell_indices(calls->sides.tracks.cell_count);
    const struct tier_call *call = index < of_sides ? &calls->sides : &calls->cells;
    index -= index < of_sides ? 0 : of_sides;
    const struct lag_scheme *lags = &call->lags;
    int end_level = int_min(lags->levels, (call->tier + 1) * TIER_LEVELS);
    SHARE_CELLS(number, index, call->tracks.cell_count)
    {
        char *cell = cell_at(&call->tracks, (size_t)number);
        for (int level = call->tier * TIER_LEVELS; level < end_level; level++)
            for (uint32_t band = (lag_least(lags, level) - 1) / BAND; band * BAND < lags->most;
                 band++)
                correlate_band(call, cell, level, band);
        if (end_level < lags->levels)
            WITH_WORKING_TYPE(call->tracks.layout.tiers[call->tier].type, type,
                              fold_rows(call, cell, type));
    }
}

/* Of some of the tracks' parts. */
struct collect_call {
    struct tracks tracks, sides;
    uint32_t lag_count;
    bool are_spectra;
    size_t first_part, part_count;
    size_t first_result; /* the problem's part that the results start with */
    double *results;
};

SHARED_INLINE void put_lag(const struct collect_call *call, size_t part, size_t lag,
                           double products, double earlier, double later)
{
    size_t at = (part - call->first_result) * call->lag_count + lag;
    if (call->are_spectra) {
        call->results[at] = earlier + later - 2 * products;
        return;
    }
    call->results[at * LAG_SUMS + SUM_OF_PRODUCTS] = products;
    call->results[at * LAG_SUMS + SUM_OF_EARLIER] = earlier;
    call->results[at * LAG_SUMS + SUM_OF_LATER] = later;
}

SHARED_INLINE void collect_lag(const struct collect_call *call, size_t index)
{
    SHARE_CELLS(entry, index, call->part_count * call->lag_count)
    {
        const struct track_part part =
            call->tracks.parts[call->first_part + (size_t)entry / call->lag_count];
        size_t lag = (size_t)entry % call->lag_count;
        double sum = 0;
        for (uint32_t cell = part.first_cell; cell < part.first_cell + part.cell_count; cell++)
            EACH_COLUMN(own)
        sum += ((const double *)cell_at(&call->tracks, cell))[lag * CELL + (size_t)COLUMN(own)];
        sum = row_sum(sum);
        const double *side = (const double *)side_of(&call->sides, part.part) + lag * CELL;
        if (COLUMN(0) == 0)
            put_lag(call, part.part, lag, sum, side[1], side[0]);
    }
}

/* Between the tracks and a slice, whose cells have the least layout. */
struct saving_call {
    struct tracks tracks;
    struct cell_layout saved;
    struct series_slice slice;
    char *values;
    const uint8_t *takes; /* for sides: whether each part is the sweep's on this device */
    uint32_t frames;
    bool restores;
};

SHARED_INLINE void copy_value(const struct saving_call *call, char *kept, char *saved, size_t bytes,
                              int column)
{
    size_t at = (size_t)column * bytes;
    for (size_t end = at + bytes; at < end; at++)
        (call->restores ? kept : saved)[at] = (call->restores ? saved : kept)[at];
}

SHARED_INLINE void save_column(const struct saving_call *call, char *kept, char *saved, int column)
{
    const struct cell_layout *layout = &call->tracks.layout;
    for (size_t at = 0; at < layout->tiers[0].offset; at += CELL * sizeof(double))
        copy_value(call, kept + at, saved + at, sizeof(double), column);
    uint32_t rows = call->frames;
    for (int tier = 0; tier < layout->tier_count; tier++) {
        uint32_t done = rows / GROUP_ROWS * GROUP_ROWS;
        for (uint32_t row = done > layout->history ? done - layout->history : 0; row < rows; row++)
            copy_value(call, ring_row(kept, &layout->tiers[tier], row),
                       ring_row(saved, &call->saved.tiers[tier], row),
                       layout->tiers[tier].value_bytes, column);
        rows = done / TIER_FOLD;
    }
}

SHARED_INLINE void save_cell(const struct saving_call *call, size_t index)
{
    SHARE_CELLS(own_cell, index, call->tracks.cell_count)
    {
        size_t cell = call->takes ? call->tracks.first_side + (size_t)own_cell
                                  : call->tracks.cells[own_cell].cell;
        SHARE_LANES(column, cell - call->slice.first < call->slice.count ? CELL : 0)
            if (!call->takes || call->takes[cell * PARTS_PER_SIDE + (size_t)column / 2])
                save_column(call, cell_at(&call->tracks, (size_t)own_cell),
                            call->values + (cell - call->slice.first) * call->saved.bytes, column);
    }
}

#endif
