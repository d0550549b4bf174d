/* Every lag at once: the power spectra of a part's columns along time, summed and transformed back.
 */
#ifndef SLABCORR_KERNELS_EVERY_MATH_H
#define SLABCORR_KERNELS_EVERY_MATH_H

#include "common/backend.h"
#include "common/complex_math.h"
#include "series/tiers_math.h"

struct frame_run {
    uint32_t first, end;
};

/* A GPU transforms lengths of up to so many of these pieces without writing a spectrum. */
enum { POWER_PIECE = 4096, MOST_POWER_PIECES = 32 };

struct every_call {
    struct collect_call collect;
    uint32_t frames, length; /* of the series, and of its transform */
    size_t first_column, column_count;
    size_t first_part; /* of those columns */
    double *fields;
    struct complex_double *spectra, *powers; /* the latter for each part that is being collected */
    size_t field_stride, spectrum_stride;
    const struct frame_run *runs; /* of live frames */
    size_t run_count;
    bool are_counts;
};

BEGIN_C_DECLARATIONS

void cuda_add_part_powers(struct queue queue, const struct every_call *call);

END_C_DECLARATIONS

/* Once a sweep has had all frames, each square of tier 0 is transposed, so that a column's values
 * lie together. */
SHARED_INLINE size_t column_place(size_t column, size_t frame)
{
    return (frame / CELL * CELL + column) * CELL + frame % CELL;
}

SHARED_INLINE void transpose_square_of(char *square, enum pixel_type type)
{
    enum { OWN = CELL * CELL / COOPERATIVE_STRIDE };
    COOPERATIVE_SHARED double values[CELL][CELL + 1];
    ROWS_UNROLLED
    for (int own = 0; own < OWN; own++) {
        size_t at = (size_t)(COOPERATIVE_RANK + own * COOPERATIVE_STRIDE);
        values[at % CELL][at / CELL] = pixel_load(square, type, at);
    }
    cooperative_wait();
    SHARE_OUT(at, CELL * CELL)
        pixel_store(square, type, (size_t)at, values[at / CELL][at % CELL]);
}

SHARED_INLINE void transpose_square(const struct tracks *tracks, size_t index)
{
    const struct ring *ring = tracks->layout.tiers;
    size_t squares = ring->capacity / CELL;
    char *square =
        ring_row(cell_at(tracks, index / squares), ring, (uint32_t)(index % squares * CELL));
    WITH_WORKING_TYPE(ring->type, type, transpose_square_of(square, type));
}

SHARED_INLINE void load_columns_of(const struct every_call *call, size_t index,
                                   enum pixel_type type)
{
    const struct tracks *tracks = &call->collect.tracks;
    size_t shares = thread_indices(call->length), share = index % shares,
           first = index / shares * CELL;
    for (size_t own = first; own < size_min(first + CELL, call->column_count); own++) {
        size_t column = call->first_column + own;
        const char *rows = cell_at(tracks, column / CELL) + tracks->layout.tiers[0].offset;
        SHARE_OUT(i, threads_share(share, call->length)) {
            size_t frame = share * COOPERATING_THREADS + (size_t)i;
            call->fields[own * call->field_stride + frame] =
                frame < call->frames ? pixel_load(rows, type, column_place(column % CELL, frame))
                                     : 0;
        }
    }
}

SHARED_INLINE void load_columns(const struct every_call *call, size_t index)
{
    WITH_WORKING_TYPE(call->collect.tracks.layout.tiers[0].type, type,
                      load_columns_of(call, index, type));
}

/* Column by column, so that the groups do not matter. */
SHARED_INLINE void add_power(const struct every_call *call, size_t index)
{
    size_t frequencies = call->length / 2 + 1, shares = thread_indices(frequencies),
           share = index % shares;
    size_t own_part = call->first_part + index / shares;
    const struct track_part part = call->collect.tracks.parts[own_part];
    size_t first =
        size_max((size_t)part.first_cell * CELL, call->first_column) - call->first_column;
    size_t end = size_min((size_t)(part.first_cell + part.cell_count) * CELL - call->first_column,
                          call->column_count);
    SHARE_OUT(i, threads_share(share, frequencies)) {
        size_t frequency = share * COOPERATING_THREADS + (size_t)i;
        struct complex_double *power =
            call->powers + (own_part - call->collect.first_part) * call->spectrum_stride +
            frequency;
        double sum = power->re;
        for (size_t column = first; column < end; column++) {
            struct complex_double value = call->spectra[column * call->spectrum_stride + frequency];
            sum += value.re * value.re + value.im * value.im;
        }
        power->re = sum;
    }
}

/* Puts the sum up to and with each frame in the place of whether it is live. */
SHARED_INLINE void accumulate_side(const struct every_call *call, size_t index)
{
    const struct collect_call *collect = &call->collect;
    SHARE_CELLS(own, index, collect->part_count)
    {
        double *side = (double *)side_of(
            &collect->sides, collect->tracks.parts[collect->first_part + (size_t)own].part);
        double total = 0;
        for (size_t first = 0; first < call->frames; first += COOPERATIVE_LANES) {
            double *row = side + (first + (size_t)COLUMN(0)) * CELL;
            row[1] = row_running_sum(row[0], &total);
        }
    }
}

SHARED_INLINE double sum_before(const struct every_call *call, const double *side, int64_t frame)
{
    return frame > 0 ? side[(size_min((size_t)frame, call->frames) - 1) * CELL + 1] : 0;
}

/* Pair by pair, which is very slow. */
SHARED_INLINE void sum_lag(const struct every_call *call, const struct track_part *part, size_t lag)
{
    const struct tracks *tracks = &call->collect.tracks;
    const double *side = (const double *)side_of(&call->collect.sides, part->part);
    double products = 0, earlier = 0, later = 0;
    for (const struct frame_run *run = call->runs; run < call->runs + call->run_count; run++)
        for (size_t frame = run->first; frame < run->end; frame++) {
            earlier += frame >= lag ? side[(frame - lag) * CELL] : 0;
            later += frame + lag < call->frames ? side[(frame + lag) * CELL] : 0;
        }
    for (size_t cell = part->first_cell; cell < part->first_cell + part->cell_count; cell++) {
        const char *rows = cell_at(tracks, cell) + tracks->layout.tiers[0].offset;
        enum pixel_type type = tracks->layout.tiers[0].type;
        for (size_t column = 0; column < CELL; column++)
            for (size_t frame = lag; frame < call->frames; frame++)
                products += pixel_load(rows, type, column_place(column, frame)) *
                            pixel_load(rows, type, column_place(column, frame - lag));
    }
    put_lag(&call->collect, part->part, lag - 1, products, earlier, later);
}

/* The least sum of a frame that has any. */
SHARED_INLINE double faintest_frame(const struct every_call *call, const double *side)
{
    double least = INFINITY;
    for (size_t frame = 0; frame < call->frames; frame++)
        least = side[frame * CELL] != 0 ? fmin(least, fabs(side[frame * CELL])) : least;
    return least;
}

/* Products of sparse frames are often 0, so an error may also be small beside their usual size,
 * unless a bright value has made that. */
SHARED_INLINE bool is_trusted(const struct every_call *call, const double *side, double rounding,
                              double products, double usual)
{
    double least = 1e7 * rounding;
    return fabs(products) >= least ||
           (fabs(usual) >= least &&
            (call->collect.are_spectra || faintest_frame(call, side) >= sqrt(least)));
}

/* Every lag has the rounding of the whole series' energy, which may be that of one bright value. */
SHARED_INLINE void collect_every_lag(const struct every_call *call, size_t index)
{
    const struct collect_call *collect = &call->collect;
    size_t shares = thread_indices(collect->lag_count), share = index % shares,
           own = index / shares;
    const struct track_part part = collect->tracks.parts[collect->first_part + own];
    const double *sums = call->fields + own * call->field_stride;
    double rounding = 8 * DBL_EPSILON * sums[0] / call->length;
    const double *side = (const double *)side_of(&collect->sides, part.part);
    SHARE_OUT(i, threads_share(share, collect->lag_count)) {
        int64_t lag = (int64_t)share * COOPERATING_THREADS + i + 1;
        double earlier = 0, later = 0;
        for (const struct frame_run *run = call->runs; run < call->runs + call->run_count; run++) {
            earlier +=
                sum_before(call, side, run->end - lag) - sum_before(call, side, run->first - lag);
            later +=
                sum_before(call, side, run->end + lag) - sum_before(call, side, run->first + lag);
        }
        double products = sums[lag] / call->length;
        double usual =
            collect->are_spectra
                ? earlier + later
                : earlier * later / ((double)part.cell_count * CELL * (double)(call->frames - lag));
        bool is_exact = call->are_counts && rounding < 0.25;
        if (is_exact || is_trusted(call, side, rounding, products, usual))
            put_lag(collect, part.part, (size_t)lag - 1, is_exact ? rint(products) : products,
                    earlier, later);
        else
            sum_lag(call, &part, (size_t)lag);
    }
}

#endif
