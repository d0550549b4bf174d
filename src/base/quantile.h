/* Medians and other order statistics. */
#ifndef SLABCORR_BASE_QUANTILE_H
#define SLABCORR_BASE_QUANTILE_H

#include <stddef.h>

/* The value that sorting would put at `rank`, in linear time. It reorders the values, of which none
 * is NaN. It gives NaN for a rank past the last. */
double value_at_rank(double *values, size_t count, size_t rank);

#endif
