/* Symmetric systems of any size. The matrix is the lower triangle of a larger one, packed row by
 * row, from the row and column `first` on. */
#ifndef SLABCORR_KERNELS_CHOLESKY_H
#define SLABCORR_KERNELS_CHOLESKY_H

#include "common/matrix.h"

/* One thread of a GPU takes a system while the others wait, so the usual one is written out. */
enum { UNROLLED_UNKNOWNS = 6 };

SHARED_INLINE bool factor_row(double *packed, int first, int i, double least_share)
{
    double *row = packed + PRODUCT_INDEX(first + i, first), pivot = row[i];
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int j = 0; j < i; j++) {
        const double *other = packed + PRODUCT_INDEX(first + j, first);
        double rest = row[j];
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
        for (int k = 0; k < j; k++)
            rest -= row[k] * other[k];
        row[j] = rest * other[j];
        pivot -= row[j] * row[j];
    }
    if (!(pivot > least_share * row[i]))
        return false;
#ifdef __CUDA_ARCH__
    row[i] = rsqrt(pivot);
#else
    row[i] = 1 / sqrt(pivot);
#endif
    return true;
}

/* In place, with the reciprocals on the diagonal. Fails if a pivot is under that share of its
 * diagonal element, so that some unknown is undetermined. */
SHARED_INLINE bool cholesky_factor(double *packed, int first, int count, double least_share)
{
    bool is_determined = true;
    if (count == UNROLLED_UNKNOWNS) {
        UNROLLED
        for (int i = 0; i < UNROLLED_UNKNOWNS; i++)
            is_determined &= factor_row(packed, first, i, least_share);
        return is_determined;
    }
    for (int i = 0; is_determined && i < count; i++)
        is_determined = factor_row(packed, first, i, least_share);
    return is_determined;
}

SHARED_INLINE void cholesky_solve(const double *factored, int first, int count, double *values)
{
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < i; k++)
            values[i] -= factored[PRODUCT_INDEX(first + i, first + k)] * values[k];
        values[i] *= factored[PRODUCT_INDEX(first + i, first + i)];
    }
    for (int i = count - 1; i >= 0; i--) {
        for (int k = i + 1; k < count; k++)
            values[i] -= factored[PRODUCT_INDEX(first + k, first + i)] * values[k];
        values[i] *= factored[PRODUCT_INDEX(first + i, first + i)];
    }
}

#endif
