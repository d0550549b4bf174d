/* A subset as it is being fitted. */
#ifndef SLABCORR_KERNELS_SUBSETS_SUBSET_H
#define SLABCORR_KERNELS_SUBSETS_SUBSET_H

#include "subsets/subsets.h"

/* Its members are constants wherever it is used. Along each axis, the displacement is a sum of
 * `powers` of a pixel's offsets from the centre: 1, each offset, and perhaps their products. */
struct subset_form {
    int axes, powers;
};

#define AFFINE_POWERS(axes) ((axes) + 1)
#define QUADRATIC_POWERS(axes) (((axes) + 1) * ((axes) + 2) / 2)

/* Each pixel that counts has a row of terms: 1, the first image, the second, and then for each axis
 * the first image's slope times each power. All that a round needs are the sums of their products,
 * which fill a triangle. */
enum { TERM_ONE, TERM_FIRST, TERM_SECOND, TERM_SLOPES };
enum { MAX_POWERS = QUADRATIC_POWERS(AXIS_COUNT), MAX_PARAMETERS = AXIS_COUNT * MAX_POWERS };
enum { MAX_TERMS = TERM_SLOPES + MAX_PARAMETERS, MAX_PRODUCTS = MAX_TERMS * (MAX_TERMS + 1) / 2 };

/* Its arrays begin with the frames' first axis. */
struct subset {
    struct vector vector;
    float map[AXIS_COUNT][MAX_POWERS];
    float start[AXIS_COUNT];
    float means[2]; /* taken off the terms, so that floats can sum them */
    bool has_scattered_holes, is_over;

    /* Of the last round. */
    float count, energies[2], gain, step_length;
    float influences[AXIS_COUNT][MAX_PARAMETERS]; /* of a residual times a term, on the centre */
};

SHARED_INLINE int parameter_count(struct subset_form form)
{
    return form.axes * form.powers;
}

/* `offsets` begin with the frames' first axis. */
SHARED_INLINE void subset_powers(struct subset_form form, const float *offsets,
                                 float powers[MAX_POWERS])
{
    powers[0] = 1;
    UNROLLED
    for (int i = 0; i < form.axes; i++) {
        powers[1 + i] = offsets[i];
        UNROLLED
        for (int j = 0; j < form.axes; j++)
            if (j <= i && form.powers > AFFINE_POWERS(form.axes))
                powers[1 + form.axes + PRODUCT_INDEX(i, j)] = offsets[i] * offsets[j];
    }
}

SHARED_INLINE float sum_of_powers(struct subset_form form, const float *weights,
                                  const float *powers)
{
    float sum = weights[0];
    UNROLLED
    for (int k = 1; k < form.powers; k++)
        sum += weights[k] * powers[k];
    return sum;
}

/* To the fourth order, so that the steps come out the right length. */
SHARED_INLINE float subset_slope(const float *pixel, ptrdiff_t stride)
{
    return (pixel[stride] - pixel[-stride]) * (2.0F / 3) -
           (pixel[2 * stride] - pixel[-2 * stride]) * (1.0F / 12);
}

/* For a slope that is NaN: that from the two nearest pixels, or else none. A one-sided difference
 * would share the pixel's own noise, and bias the fit. */
SHARED_INLINE float subset_narrow_slope(const float *pixel, ptrdiff_t stride)
{
    float slope = (pixel[stride] - pixel[-stride]) / 2;
    return isnan(slope) ? 0 : slope;
}

#endif
