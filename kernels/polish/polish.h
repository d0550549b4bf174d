/* Goes back to the pixels of the windows whose peak is broad. A circular correlation joins each
 * window's far sides, and those seams hold a broad peak near zero and make a ridge look like a
 * peak. Where the two windows overlap there are no seams. There, the slopes that they share say
 * whether the pattern fixes the motion, and one step of Lucas and Kanade's method places it. */
#ifndef SLABCORR_KERNELS_POLISH_H
#define SLABCORR_KERNELS_POLISH_H

#include "correlate/correlate.h"

BEGIN_C_DECLARATIONS

/* The problem is the correlate stage's, and the arguments are those that it has just had. */
static inline struct error *polish_run(struct open_stage stage, size_t stream,
                                       const struct correlate_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* A pixel's terms are 1, the two images, and then the slopes of each. The sums of their products
 * fill a triangle. */
enum { POLISH_ONE, POLISH_VALUES, POLISH_SLOPES = 3 };
#define POLISH_TERMS(axes) (POLISH_SLOPES + 2 * (axes))
#define POLISH_SUMS(axes) PRODUCT_INDEX(POLISH_TERMS(axes), 0)

/* Of a window's side. A longer step has left the peak. */
#define LONGEST_POLISH 0.125F

/* The part of the first window that the second has too, less a pixel all round. */
struct overlap {
    struct shape shape;
    struct point lag;
    size_t starts[2];
    ptrdiff_t strides[AXIS_COUNT];
};

SHARED_INLINE struct overlap overlap_of(const struct correlate_arguments *own, int axes,
                                        size_t pair, struct point node, const struct vector *vector)
{
    struct shape region = images_of(own, pair)->region.shape;
    struct overlap overlap = {
        {{1, 1, 1}},
        {{0, 0, 0}},
        {window_start(images_of(own, pair), &own->grid, 0, pair, node),
         window_start(images_of(own, pair), &own->grid, 1, pair, node)},
        {(ptrdiff_t)region.size[AXIS_Y] * region.size[AXIS_X], region.size[AXIS_X], 1}};
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        int lag = overlap.lag.at[axis] = (int)rintf(vector->displacement[axis]);
        overlap.shape.size[axis] = int_max(own->grid.window.size[axis] - int_max(lag, -lag) - 2, 0);
        overlap.starts[0] += (size_t)((1 + int_max(-lag, 0)) * overlap.strides[axis]);
        overlap.starts[1] += (size_t)((1 + int_max(lag, 0)) * overlap.strides[axis]);
    }
    return overlap;
}

/* `offset` is from the overlap's starts, and `levels` are taken off so that floats can sum the
 * terms. They are all 0 if any pixel takes no part. `type` is the images', as a constant. */
SHARED_INLINE void polish_terms(const struct window_images *images, enum pixel_type type, int axes,
                                const struct overlap *overlap, size_t offset, const float levels[2],
                                float terms[POLISH_TERMS(AXIS_COUNT)])
{
    float check = terms[POLISH_ONE] = 1;
    UNROLLED
    for (int image = 0; image < 2; image++) {
        const void *pixels = images->pixels[image];
        size_t at = overlap->starts[image] + offset;
        check += terms[POLISH_VALUES + image] = pixel_load_float(pixels, type, at) - levels[image];
        UNROLLED
        for (int i = 0; i < axes; i++) {
            size_t stride = i == axes - 1 ? 1 : (size_t)overlap->strides[AXIS_COUNT - axes + i];
            check += terms[POLISH_SLOPES + image * axes + i] =
                (pixel_load_float(pixels, type, at + stride) -
                 pixel_load_float(pixels, type, at - stride)) /
                2;
        }
    }
    uint32_t counts = 0 - (uint32_t)(type != PIXEL_F32 || !isnan(check));
    UNROLLED
    for (int k = 0; k < POLISH_TERMS(axes); k++)
        terms[k] = float_masked(terms[k], counts);
}

SHARED_INLINE float polish_level(const struct window_images *images, const struct overlap *overlap,
                                 int image)
{
    float level = pixel_load_float(images->pixels[image], images->type, overlap->starts[image]);
    return isnan(level) ? 0 : level;
}

/* The sum of two terms' products about their means. */
SHARED_INLINE double covariance_of(const double *sums, int one, int other)
{
    return sums[PRODUCT_INDEX(int_max(one, other), int_min(one, other))] -
           sums[PRODUCT_INDEX(one, POLISH_ONE)] * sums[PRODUCT_INDEX(other, POLISH_ONE)] /
               sums[POLISH_ONE];
}

SHARED_INLINE void polish_vector(struct shape window, int axes, const struct overlap *overlap,
                                 const double *sums, struct vector *vector)
{
    const int first = POLISH_VALUES, second = POLISH_VALUES + 1;
    double gain = sqrt(covariance_of(sums, first, first) / covariance_of(sums, second, second));
    struct matrix own = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, shared = own;
    double pulls[AXIS_COUNT] = {0, 0, 0}, step[AXIS_COUNT];
    UNROLLED
    for (int i = 0; i < axes; i++) {
        int a = POLISH_SLOPES + i, b = a + axes;
        pulls[i] =
            (covariance_of(sums, a, first) - gain * covariance_of(sums, a, second) +
             gain * (covariance_of(sums, b, first) - gain * covariance_of(sums, b, second))) /
            2;
        UNROLLED
        for (int j = 0; j < axes; j++) {
            int c = POLISH_SLOPES + j, d = c + axes;
            own.at[i][j] =
                (covariance_of(sums, a, c) + gain * gain * covariance_of(sums, b, d)) / 2;
            shared.at[i][j] = gain * (covariance_of(sums, a, d) + covariance_of(sums, b, c)) / 2;
        }
    }
    vector->status = 0;
    bool is_fixed = slopes_fix_motion(&shared, &own, axes, sums[POLISH_ONE]) &&
                    matrix_solve_definite(&shared, pulls, step);
    for (int i = 0; is_fixed && i < axes; i++)
        is_fixed =
            fabs(step[i]) <= LONGEST_POLISH * (float)window.size[AXIS_COUNT - axes + i] + 0.5;
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        if (is_fixed)
            vector->displacement[axis] =
                (float)(overlap->lag.at[axis] + step[axis - (AXIS_COUNT - axes)]);
        else
            vector->uncertainty[axis] = INFINITY;
    }
}

END_C_DECLARATIONS

#endif
