/* Adds the product of a matrix with its own transpose to a packed lower triangle. The matrix is in
 * cells of 32 columns, each with all of the rows. */
#ifndef SLABCORR_KERNELS_GRAM_H
#define SLABCORR_KERNELS_GRAM_H

#include "common/backend.h"
#include "series/series.h"

BEGIN_C_DECLARATIONS

struct gram_call {
    const char *cells;
    size_t cell_bytes, cell_count; /* the former from one to the next */
    uint32_t rows;
    bool are_counts; /* bytes, whose sums are exact; or else floats, at BLOCK_FIXED_POINT */
    int64_t *sums;
};

SHARED_INLINE size_t triangle_index(size_t row, size_t column)
{
    return row * (row + 1) / 2 + column;
}

void cpu_add_gram(struct queue queue, const struct gram_call *call);
void cuda_add_gram(struct queue queue, const struct gram_call *call);

END_C_DECLARATIONS

#endif
