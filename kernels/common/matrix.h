/* Matrices of three rows and columns. */
#ifndef SLABCORR_KERNELS_MATRIX_H
#define SLABCORR_KERNELS_MATRIX_H

#include <math.h>

#include "base/portable.h"

/* In the lower triangle of a symmetric matrix of any size, packed row by row. */
#define PRODUCT_INDEX(later, earlier) ((later) * ((later) + 1) / 2 + (earlier))

struct matrix {
    double at[3][3];
};

SHARED_INLINE double matrix_trace(const struct matrix *matrix)
{
    return matrix->at[0][0] + matrix->at[1][1] + matrix->at[2][2];
}

SHARED_INLINE struct matrix matrix_transposed(const struct matrix *matrix)
{
    struct matrix transposed;
    for (int i = 0; i < 9; i++)
        transposed.at[i / 3][i % 3] = matrix->at[i % 3][i / 3];
    return transposed;
}

/* Times a factor, plus a multiple of the identity. */
SHARED_INLINE struct matrix matrix_scaled(const struct matrix *matrix, double factor,
                                          double diagonal)
{
    struct matrix scaled;
    for (int i = 0; i < 9; i++)
        scaled.at[i / 3][i % 3] = factor * matrix->at[i / 3][i % 3] + (i % 4 ? 0 : diagonal);
    return scaled;
}

SHARED_INLINE double matrix_determinant(const struct matrix *matrix)
{
    const double(*m)[3] = matrix->at;
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) +
           m[0][1] * (m[1][2] * m[2][0] - m[1][0] * m[2][2]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

/* Of a symmetric one. */
SHARED_INLINE bool matrix_is_definite(const struct matrix *matrix)
{
    const double(*m)[3] = matrix->at;
    return m[0][0] > 0 && m[0][0] * m[1][1] > m[0][1] * m[1][0] && matrix_determinant(matrix) > 0;
}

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

/* Of a symmetric one, as columns, by Jacobi's rotations. An axis that is coupled to no other keeps
 * its place. */
SHARED_INLINE struct matrix matrix_eigenvectors(struct matrix matrix, double values[3])
{
    enum { ROTATIONS = 18 };
    struct matrix vectors = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int round = 0; round < ROTATIONS; round++) {
        int i = round % 3, j = (round + 1) % 3;
        if (fabs(matrix.at[i][j]) <= 1e-14 * fabs(matrix.at[i][i] + matrix.at[j][j]))
            continue;
        double angle = atan(2 * matrix.at[i][j] / (matrix.at[i][i] - matrix.at[j][j])) / 2;
        struct matrix turn = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
        turn.at[i][i] = turn.at[j][j] = cos(angle);
        turn.at[j][i] = sin(angle);
        turn.at[i][j] = -turn.at[j][i];
        struct matrix back = matrix_transposed(&turn);
        matrix = matrix_multiply(&matrix, &turn);
        matrix = matrix_multiply(&back, &matrix);
        vectors = matrix_multiply(&vectors, &turn);
    }
    for (int i = 0; i < 3; i++)
        values[i] = matrix.at[i][i];
    return vectors;
}

SHARED_INLINE struct matrix matrix_from_eigenvectors(const struct matrix *vectors,
                                                     const double values[3])
{
    struct matrix scaled = matrix_transposed(vectors);
    for (int i = 0; i < 9; i++)
        scaled.at[i / 3][i % 3] *= values[i / 3];
    return matrix_multiply(vectors, &scaled);
}

#endif
