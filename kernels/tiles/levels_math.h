/* A tile is measured in cells, which are then merged. */
#ifndef SLABCORR_KERNELS_LEVELS_MATH_H
#define SLABCORR_KERNELS_LEVELS_MATH_H

#include <float.h>

#include "base/simd.h"
#include "common/cooperative.h"
#include "tiles/levels.h"

struct cell_statistics {
    double low, high;
    double pivot, sum, squares; /* the sums are about the pivot, which is one of the pixels */
    float count, like_pivot;
    bool has_fractions;
};

struct levels_call {
    struct tile_set set;
    struct shape cell, cells;
    double cells_per_window;
    struct cell_statistics *statistics;
    struct tile_level *levels;
};

/* Counts share one sum. A cell has fewer pixels than this. */
#define CELL_DIGIT 0x1p16

/* One thread's share of a cell. */
struct cell_tally {
    double low, high, sum, squares;
    int count, like_pivot;
    bool has_fractions;
};

struct cell_place {
    size_t frame;
    struct tile_place tile;
    struct point corner;
};

SHARED_INLINE struct pixel_row cell_row(const struct levels_call *call,
                                        const struct cell_place *place, int row)
{
    return set_row(&call->set, place->frame, &place->tile,
                   point_add(place->corner, shape_row_start(call->cell, (size_t)row)));
}

SHARED_INLINE struct cell_tally tally_reals(const struct levels_call *call,
                                            const struct cell_place *place, enum pixel_type type,
                                            double pivot)
{
    struct cell_tally own = {INFINITY, -INFINITY, 0, 0, 0, 0, false};
    SHARE_ROWS(row, 0, (int)shape_rows(call->cell)) {
        struct pixel_row pixels = cell_row(call, place, row);
        SHARE_LANES(x, call->cell.size[AXIS_X]) {
            double pixel = row_pixel(&pixels, type, x), value = isnan(pixel) ? 0 : pixel - pivot;
            own.low = pixel < own.low ? pixel : own.low;
            own.high = pixel > own.high ? pixel : own.high;
            own.sum += value;
            own.squares += value * value;
            own.count += !isnan(pixel);
            own.like_pivot += pixel == pivot;
            own.has_fractions |= fabs(pixel - rint(pixel)) > 0;
        }
    }
    return own;
}

/* The same without double, which is slow on most GPUs. */
SHARED_INLINE struct cell_tally tally_counts(const struct levels_call *call,
                                             const struct cell_place *place, enum pixel_type type,
                                             int pivot)
{
    int low = UINT16_MAX, high = 0, count = 0, like_pivot = 0;
    int64_t sum = 0, squares = 0;
    SHARE_ROWS(row, 0, (int)shape_rows(call->cell)) {
        struct pixel_row pixels = cell_row(call, place, row);
        SHARE_LANES(x, call->cell.size[AXIS_X]) {
            if (!row_has_pixel(&pixels, x))
                continue;
            int pixel = row_integer(&pixels, type, x), value = pixel - pivot;
            low = int_min(low, pixel);
            high = int_max(high, pixel);
            sum += value;
            squares += (int64_t)value * value;
            count++;
            like_pivot += value == 0;
        }
    }
    struct cell_tally own = {count ? (double)low : INFINITY,
                             count ? (double)high : -INFINITY,
                             (double)sum,
                             (double)squares,
                             count,
                             like_pivot,
                             false};
    return own;
}

SHARED_INLINE void measure_cell_of(const struct levels_call *call, size_t index,
                                   enum pixel_type type)
{
    uint32_t cells = (uint32_t)shape_volume(call->cells), entry = (uint32_t)index / cells;
    struct cell_place place = {set_frame(&call->set, entry), set_place(&call->set, entry),
                               shape_point(call->cells, (uint32_t)index % cells)};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place.corner.at[axis] *= call->cell.size[axis];
    struct pixel_row top = cell_row(call, &place, 0);
    double pivot = row_pixel(&top, type, 0);
    pivot = isnan(pivot) ? 0 : pivot;

    struct cell_tally tally = type < PIXEL_F16 ? tally_counts(call, &place, type, (int)pivot)
                                               : tally_reals(call, &place, type, pivot);
    uint64_t counts = (uint64_t)cooperative_sum(
        tally.count + CELL_DIGIT * (tally.like_pivot + CELL_DIGIT * tally.has_fractions));
    struct cell_statistics own = {-cooperative_max(-tally.low),
                                  cooperative_max(tally.high),
                                  pivot,
                                  cooperative_sum(tally.sum),
                                  cooperative_sum(tally.squares),
                                  (float)(uint16_t)counts,
                                  (float)(uint16_t)(counts >> 16),
                                  counts >> 32 != 0};
    if (COOPERATIVE_RANK == 0)
        call->statistics[index] = own;
}

SHARED_INLINE void measure_cell(const struct levels_call *call, size_t index)
{
    WITH_WORKING_TYPE(call->set.format.type, type, measure_cell_of(call, index, type));
}

/* Sets the loudest and whether it is exact, once the rest of the level is known. */
SHARED_INLINE void merge_energies(const struct levels_call *call,
                                  const struct cell_statistics *cells, struct tile_level *level)
{
    double total = 0, most = 0;
    SHARE_OUT(i, (int)shape_volume(call->cells)) {
        double offset = cells[i].pivot - level->centre;
        double large = cells[i].squares + cells[i].count * offset * offset;
        double energy = large * (1 + 16 * DBL_EPSILON) + 2 * offset * cells[i].sum;
        total += energy;
        most = fmax(most, energy);
    }
    total = cooperative_sum(total);
    most = fmin(total, cooperative_max(most) * call->cells_per_window);
    level->loudest = total < INFINITY && level->scale < 1e100 && level->scale > 1e-100
                         ? fmax(sqrt(fmax(most, 0.0)) * level->scale, level->peak)
                         : INFINITY;
    level->is_exact = level->is_exact && total < 0x1p48;
}

SHARED_INLINE void merge_cells(const struct levels_call *call, size_t entry)
{
    int cell_count = (int)shape_volume(call->cells);
    const struct cell_statistics *cells = call->statistics + entry * (size_t)cell_count;
    double low = INFINITY, high = -INFINITY, sum = 0, count = 0, fractions = 0, flattest = 0;
    SHARE_OUT(i, cell_count) {
        low = fmin(low, cells[i].low);
        high = fmax(high, cells[i].high);
        sum += cells[i].sum + cells[i].count * cells[i].pivot;
        count += cells[i].count;
        fractions += cells[i].has_fractions;
        flattest = fmax(flattest, 0x1p32 * cells[i].like_pivot + i);
    }
    count = cooperative_sum(count);
    low = count > 0 ? -cooperative_max(-low) : 0;
    high = count > 0 ? cooperative_max(high) : 0;
    double mean = fmin(fmax(cooperative_sum(sum) / count, low), high);

    struct tile_level level;
    level.is_exact = cooperative_sum(fractions) == 0;
    level.centre = level.is_exact ? rint(mean) : mean;
    double half_reach = fmax(high / 2 - level.centre / 2, level.centre / 2 - low / 2);
    level.scale = high > low ? ldexp(0.25, -ilogb(fmax(half_reach, 0x1p-1000))) : 1;
    level.peak = fmax(level_apply(&level, high), -level_apply(&level, low));
    level.plateau = cells[(uint32_t)(uint64_t)cooperative_max(flattest)].pivot;
    level.has_gaps = count < (double)shape_volume(set_place(&call->set, entry).pixels);
    merge_energies(call, cells, &level);
    if (COOPERATIVE_RANK == 0)
        call->levels[entry] = level;
}

#endif
