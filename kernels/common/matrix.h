/* Matrices of three rows and columns. */
#ifndef SLABCORR_KERNELS_MATRIX_H
#define SLABCORR_KERNELS_MATRIX_H

#include "base/portable.h"

struct matrix {
    double at[3][3];
};

/* Not finite if there is none. */
SHARED_INLINE struct matrix matrix_inverse(const struct matrix *matrix)
{
    const double(*m)[3] = matrix->at;
    struct matrix inverse;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            inverse.at[j][i] = m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
                               m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
    double scale =
        1 / (m[0][0] * inverse.at[0][0] + m[0][1] * inverse.at[1][0] + m[0][2] * inverse.at[2][0]);
    for (int i = 0; i < 9; i++)
        inverse.at[i / 3][i % 3] *= scale;
    return inverse;
}

/* Solves a symmetric system by LDL, from its upper triangle. Returns whether it is positive
 * definite. */
SHARED_INLINE bool matrix_solve_definite(const struct matrix *matrix, const double *right,
                                         double *solution)
{
    const double(*m)[3] = matrix->at;
    double l10 = m[0][1] / m[0][0];
    double l20 = m[0][2] / m[0][0];
    double d1 = m[1][1] - l10 * m[0][1];
    double l21 = (m[1][2] - l10 * m[0][2]) / d1;
    double d2 = m[2][2] - l20 * m[0][2] - l21 * l21 * d1;
    double y1 = right[1] - l10 * right[0];
    solution[2] = (right[2] - l20 * right[0] - l21 * y1) / d2;
    solution[1] = y1 / d1 - l21 * solution[2];
    solution[0] = right[0] / m[0][0] - l10 * solution[1] - l20 * solution[2];
    return m[0][0] > 0 && d1 > 0 && d2 > 0;
}

SHARED_INLINE struct matrix matrix_multiply(const struct matrix *a, const struct matrix *b)
{
    struct matrix product;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            product.at[i][j] =
                a->at[i][0] * b->at[0][j] + a->at[i][1] * b->at[1][j] + a->at[i][2] * b->at[2][j];
    return product;
}

#endif
