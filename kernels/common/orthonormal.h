#ifndef SLABCORR_KERNELS_ORTHONORMAL_H
#define SLABCORR_KERNELS_ORTHONORMAL_H

#include <math.h>
#include <stddef.h>

/* Gram and Schmidt's step for row `index` of rows of `length`, against those before it. A row that
 * they account for becomes 0. */
static inline void orthonormalise_row(float *rows, size_t length, size_t index)
{
    float *row = rows + index * length;
    for (size_t other = 0; other <= index; other++) {
        const float *earlier = rows + other * length;
        double product = 0;
        for (size_t i = 0; i < length; i++)
            product += (double)row[i] * earlier[i];
        double scale = product > 1e-12 ? 1 / sqrt(product) : 0;
        for (size_t i = 0; i < length; i++)
            row[i] = (float)(other < index ? row[i] - product * earlier[i] : row[i] * scale);
    }
}

#endif
