/* A finished fit's evidence and uncertainty, from one more sweep over its pixels. The samples may
 * be the last round's, since its step was next to nothing.
 *
 * Whether the pattern fixes the motion goes by the slopes that the two images share. Summing by
 * parts gives those from the residual, without the second image's neighbours.
 *
 * Each residual pulls the centre a little. The pulls are added up in small cells, so that noise
 * that neighbours share counts in full, and the cells' scatter is the uncertainty. */
#ifndef SLABCORR_KERNELS_SUBSETS_JUDGING_H
#define SLABCORR_KERNELS_SUBSETS_JUDGING_H

#include "common/matrix.h"
#include "subsets/subset.h"

enum { CELL_HEIGHT = 4, CELL_WIDTH = 8 }; /* and as deep as high */

enum { JUDGED_ENOUGH = 8192 }; /* pixels */

/* What is summed. Those from JUDGED_OWN on are triangles, by PRODUCT_INDEX. A pixel gives all but
 * the last, and its pulls after them. */
#define JUDGED_PAIRS(axes) ((axes) * ((axes) + 1) / 2)
enum { JUDGED_FOURTHS, JUDGED_PIXELS = 2, JUDGED_COUNT /* of those with slopes */, JUDGED_SLOPES };
#define JUDGED_OWN(axes) (JUDGED_SLOPES + (axes))
#define JUDGED_SHARED(axes) (JUDGED_OWN(axes) + JUDGED_PAIRS(axes))
#define JUDGED_PULLS(axes) (JUDGED_SHARED(axes) + JUDGED_PAIRS(axes))
#define JUDGED_SUMS(axes) (JUDGED_PULLS(axes) + JUDGED_PAIRS(axes))
enum { MAX_JUDGED = JUDGED_SUMS(AXIS_COUNT) };

/* The noise in the fit's slopes, over that in the narrower ones that are judged: 1.6 if it is
 * white, and less if it is as smooth as the pattern. */
#define FITTED_SLOPE_NOISE 1.3

/* A subset that is smaller than its speckles still has a slope and a bend to match. */
#define UNSEEN_FEATURES 2

/* For what cells share with their neighbours. */
#define CELL_SPILL 1.1

/* A large subset has cells to spare, so it is judged by every so many of their rows. */
SHARED_INLINE int judged_spacing(struct shape window)
{
    return (int)size_clamp(shape_volume(window) / JUDGED_ENOUGH, 1, 4);
}

/* `first` is in the deformed image, whose `strides` begin with the frames' first axis. `slopes` are
 * the fit's, and `second` is NaN unless the pixel took part in that. */
SHARED_INLINE void judge_pixel(const struct subset *subset, struct subset_form form,
                               const float *first, const ptrdiff_t *strides, float second,
                               const float *slopes, const float *powers, float values[MAX_JUDGED])
{
    int axes = form.axes;
    uint32_t counts = 0 - (uint32_t)!isnan(second);
    float a = float_masked(*first - subset->means[0], counts),
          b = float_masked(second - subset->means[1], counts);
    float residual = subset->gain * b - a, check = second, narrow[AXIS_COUNT];
    values[JUDGED_FOURTHS] = (a * a) * (a * a);
    values[JUDGED_FOURTHS + 1] = (b * b) * (b * b);
    values[JUDGED_PIXELS] = float_masked(1, counts);
    values[JUDGED_COUNT] = 1;
    UNROLLED
    for (int i = 0; i < axes; i++) {
        const float *ahead = first + strides[i], *behind = first - strides[i];
        values[JUDGED_SLOPES + i] = narrow[i] = (*ahead - *behind) / 2;
        UNROLLED
        for (int j = 0; j < axes; j++) {
            if (j > i)
                continue;
            float bend = (ahead[strides[j]] - behind[strides[j]]) -
                         (ahead[-strides[j]] - behind[-strides[j]]);
            float own = values[JUDGED_OWN(axes) + PRODUCT_INDEX(i, j)] = narrow[i] * narrow[j];
            check += values[JUDGED_SHARED(axes) + PRODUCT_INDEX(i, j)] = own - bend / 4 * residual;
        }
        float pull = 0;
        UNROLLED
        for (int j = 0; j < axes; j++)
            pull +=
                slopes[j] * sum_of_powers(form, subset->influences[i] + j * form.powers, powers);
        values[JUDGED_PULLS(axes) + i] = float_masked(pull * residual, counts);
    }
    UNROLLED
    for (int k = JUDGED_COUNT; k < JUDGED_PULLS(axes); k++)
        values[k] = float_masked(values[k], 0 - (uint32_t)!isnan(check));
}

/* Past the frames' axes it is the identity. */
SHARED_INLINE struct matrix judged_matrix(const float *triangle, int axes)
{
    struct matrix matrix = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    UNROLLED
    for (int k = 0; k < axes * axes; k++)
        matrix.at[k / axes][k % axes] =
            triangle[PRODUCT_INDEX(int_max(k / axes, k % axes), int_min(k / axes, k % axes))];
    return matrix;
}

SHARED_INLINE void subset_judge(struct subset *subset, struct subset_form form, const float *sums)
{
    int axes = form.axes;
    float *uncertainty = subset->vector.uncertainty + AXIS_COUNT - axes;
    struct matrix own = judged_matrix(sums + JUDGED_OWN(axes), axes),
                  shared = judged_matrix(sums + JUDGED_SHARED(axes), axes), fitted = own;
    double count = sums[JUDGED_COUNT];
    UNROLLED
    for (int k = 0; k < axes * axes; k++) {
        int i = k / axes, j = k % axes;
        fitted.at[i][j] += (FITTED_SLOPE_NOISE - 1) * (own.at[i][j] - shared.at[i][j]);
        /* An even slope only changes the level, which the fit ignores. */
        double even = (double)sums[JUDGED_SLOPES + i] * sums[JUDGED_SLOPES + j] / count;
        shared.at[i][j] -= even;
        own.at[i][j] -= even;
        uncertainty[i] = INFINITY;
    }
    subset->vector.evidence = 0;
    if (!slopes_fix_motion(&shared, &own, axes, count))
        return;
    struct matrix inverse = matrix_inverse(&shared), lever = matrix_multiply(&inverse, &fitted),
                  pulls = judged_matrix(sums + JUDGED_PULLS(axes), axes);
    /* The pulls are in the first image, and the displacement is in the second. */
    struct matrix map = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    UNROLLED
    for (int k = 0; k < axes * axes; k++)
        map.at[k / axes][k % axes] += subset->map[k / axes][1 + k % axes];
    lever = matrix_multiply(&map, &lever);
    pulls = matrix_multiply(&lever, &pulls);
    /* The fit has taken some of the noise up. */
    float whole = subset->count / sums[JUDGED_PIXELS];
    const float fourths[] = {whole * sums[JUDGED_FOURTHS], whole * sums[JUDGED_FOURTHS + 1]};
    double cells = subset->count / (CELL_WIDTH * CELL_HEIGHT * (axes == 3 ? CELL_HEIGHT : 1));
    double spread = CELL_SPILL * (cells + form.powers) / cells * whole;
    UNROLLED
    for (int i = 0; i < axes; i++) {
        const double *row = pulls.at[i], *other = lever.at[i];
        double variance = row[0] * other[0] + row[1] * other[1] + row[2] * other[2];
        uncertainty[i] = float_max((float)sqrt(spread * variance), LEAST_UNCERTAINTY);
    }
    /* As if the pattern's autocorrelation were a Gaussian, whose width its slopes give. */
    double density =
        (double)subset->count / (M_PI * count * subset->vector.score * subset->energies[0]);
    double features = subset->count * sqrt(matrix_determinant(&shared) * density * density *
                                           (axes == 3 ? density : 1));
    float share = counting_share(subset->count, subset->energies, fourths);
    subset->vector.evidence = match_evidence(
        subset->vector.score, share * float_min((float)features, subset->count) + UNSEEN_FEATURES,
        parameter_count(form) / 2);
}

#endif
