/* Shares the rows of some images among the indices of a loop. */
#ifndef SLABCORR_KERNELS_ROWS_H
#define SLABCORR_KERNELS_ROWS_H

#include "base/shape.h"
#include "common/cooperative.h"

enum { PIXELS_PER_SHARE = 4096, ROWS_SIDE_BY_SIDE = 4 };

struct row_share {
    size_t image;
    int first, end;
};

SHARED_INLINE int rows_per_share(struct shape shape)
{
    return ROWS_SIDE_BY_SIDE *
           int_divide_up(PIXELS_PER_SHARE / ROWS_SIDE_BY_SIDE, shape.size[AXIS_X]);
}

/* The indices that one image takes. */
SHARED_INLINE size_t row_shares(struct shape shape)
{
    return (size_t)int_divide_up((int)shape_rows(shape), rows_per_share(shape));
}

SHARED_INLINE struct row_share row_share_at(struct shape shape, size_t index)
{
    uint32_t shares = (uint32_t)row_shares(shape);
    int first = (int)((uint32_t)index % shares) * rows_per_share(shape);
    struct row_share share = {(uint32_t)index / shares, first,
                              int_min(first + rows_per_share(shape), (int)shape_rows(shape))};
    return share;
}

#endif
