/* Symmetric systems of any size. The matrix is the lower triangle of a larger one, packed row by
 * row, from the row and column `first` on. */
#ifndef SLABCORR_KERNELS_CHOLESKY_H
#define SLABCORR_KERNELS_CHOLESKY_H

#include "common/matrix.h"

/* In place, with the reciprocals on the diagonal. Fails if a pivot is under that share of its
 * diagonal element, so that some unknown is undetermined. */
SHARED_INLINE bool cholesky_factor(double *packed, int first, int count, double least_share)
{
    for (int i = 0; i < count; i++) {
        double *row = packed + PRODUCT_INDEX(first + i, first);
        for (int j = 0; j <= i; j++) {
            const double *other = packed + PRODUCT_INDEX(first + j, first);
            double rest = row[j];
            for (int k = 0; k < j; k++)
                rest -= row[k] * other[k];
            if (i == j && !(rest > least_share * row[i]))
                return false;
            row[j] = i == j ? 1 / sqrt(rest) : rest * other[j];
        }
    }
    return true;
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
