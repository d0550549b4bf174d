#ifndef SLABCORR_BASE_STRIDED_COPY_H
#define SLABCORR_BASE_STRIDED_COPY_H

#include "base/limits.h"
#include "base/portable.h"

BEGIN_C_DECLARATIONS

/* Strides are in bytes. Those that are read along may be 0 or negative. */
struct copy_axis {
    size_t count;
    ptrdiff_t from_stride;
    size_t to_stride;
};

struct strided_copy {
    size_t element;
    int rank;
    struct copy_axis axes[LIMIT_DATASET_AXES];
};

/* Drops axes of length 1, orders the rest as the destination has them, and joins those that follow
 * on from each other. The other functions need this done. */
void strided_copy_simplify(struct strided_copy *copy);

/* Whether both sides are the same unbroken run of bytes. */
bool strided_copy_is_plain(const struct strided_copy *copy);

/* From the first byte read to the last, if no stride is negative. */
size_t strided_copy_reach(const struct strided_copy *copy);

void strided_copy_run(const struct strided_copy *copy, const uint8_t *from, uint8_t *to);

void swap_byte_order(uint8_t *data, size_t bytes, size_t element);

END_C_DECLARATIONS

#endif
