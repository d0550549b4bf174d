/* How the CPU cuts an image's rows into tasks. The cut follows from the shape alone, so that sums
 * over the bands do not depend on the threads. */
#ifndef SLABCORR_KERNELS_BANDS_H
#define SLABCORR_KERNELS_BANDS_H

#include "base/shape.h"

enum { BAND_PIXELS = 1 << 16, MIN_BAND_ROWS = 16 };

struct band {
    size_t first_row, end_row;
};

static inline size_t band_rows(struct shape shape)
{
    return size_max(BAND_PIXELS / (size_t)shape.size[AXIS_X], MIN_BAND_ROWS);
}

static inline size_t band_count(struct shape shape)
{
    return size_divide_up(shape_rows(shape), band_rows(shape));
}

static inline struct band band_at(struct shape shape, size_t index)
{
    size_t rows = band_rows(shape);
    return (struct band){index * rows, size_min((index + 1) * rows, shape_rows(shape))};
}

#endif
