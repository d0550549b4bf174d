/* A subset's fit, less the loops over its pixels. `axes` is the frames' count, as a constant. */
#ifndef SLABCORR_KERNELS_SUBSETS_MATH_H
#define SLABCORR_KERNELS_SUBSETS_MATH_H

#include "common/matrix.h"
#include "correlate/correlate.h"
#include "subsets/subsets.h"

/* Sums in floats lose the variance under a squared mean that is this many times as large. */
#define SWAMPING_RATIO 100

/* Each pixel that counts has a row of terms: 1, the first image, the second, and then for each axis
 * the first image's gradient, alone and times the pixel's offset along each axis. All that a round
 * needs are the sums of their products, which fill a triangle. */
enum { TERM_ONE, TERM_FIRST, TERM_SECOND, TERM_SLOPES };
enum { MAX_PARAMETERS = AXIS_COUNT * (AXIS_COUNT + 1), MAX_TERMS = TERM_SLOPES + MAX_PARAMETERS };
enum { MAX_PRODUCTS = MAX_TERMS * (MAX_TERMS + 1) / 2 };
#define TERM_COUNT(axes) (TERM_SLOPES + (axes) * ((axes) + 1))
#define PRODUCT_INDEX(later, earlier) ((later) * ((later) + 1) / 2 + (earlier))

struct subset {
    struct vector vector;
    struct gradient gradient;
    float start[AXIS_COUNT];
    float means[2]; /* taken off the terms, so that floats can sum them */
    bool has_scattered_holes, is_over;
};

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

/* Of a pixel at `offsets` from the subset's centre. */
SHARED_INLINE float subset_displacement(const struct subset *subset, int axis,
                                        const float offsets[AXIS_COUNT])
{
    const float *slopes = subset->gradient.of[axis];
    return subset->vector.displacement[axis] + slopes[AXIS_Z] * offsets[AXIS_Z] +
           slopes[AXIS_Y] * offsets[AXIS_Y] + slopes[AXIS_X] * offsets[AXIS_X];
}

/* `first` is the pair's first image. */
SHARED_INLINE void subset_start(const struct subsets_arguments *own, int axes, const float *first,
                                size_t pair, struct point node, struct subset *subset)
{
    const struct window_grid *grid = &own->start.grid;
    subset->vector = own->start.vectors[pair * own->start.stride + shape_index(grid->nodes, node)];
    subset->vector.status = 0;
    subset->has_scattered_holes = subset->is_over = false;
    float centre[AXIS_COUNT];
    struct point middle;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        centre[axis] = window_centre(grid, axis, node.at[axis]);
        middle.at[axis] = (int)centre[axis] - own->region.corner.at[axis];
        subset->start[axis] = subset->vector.displacement[axis];
    }
    for (int along = 0; along < AXIS_COUNT; along++) {
        float slopes[AXIS_COUNT] = {0, 0, 0};
        if (along >= AXIS_COUNT - axes)
            field_at(&own->start, axes, pair, centre, along, slopes);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            subset->gradient.of[axis][along] = slopes[axis];
    }
    float level = first[shape_index(own->region.shape, middle)];
    subset->means[0] = subset->means[1] = isnan(level) ? 0 : level;
}

/* By Cholesky's method, in place in the lower triangle. Fails if some parameter is undetermined. */
SHARED_INLINE bool solve_symmetric(int count, double matrix[MAX_PARAMETERS][MAX_PARAMETERS],
                                   double *values)
{
    for (int i = 0; i < count; i++) {
        for (int j = 0; j <= i; j++) {
            double rest = matrix[i][j];
            for (int k = 0; k < j; k++)
                rest -= matrix[i][k] * matrix[j][k];
            if (i == j && !(rest > MIN_PIVOT_SHARE * matrix[i][i]))
                return false;
            matrix[i][j] = i == j ? sqrt(rest) : rest / matrix[j][j];
        }
        for (int k = 0; k < i; k++)
            values[i] -= matrix[i][k] * values[k];
        values[i] /= matrix[i][i];
    }
    for (int i = count - 1; i >= 0; i--) {
        for (int k = i + 1; k < count; k++)
            values[i] -= matrix[k][i] * values[k];
        values[i] /= matrix[i][i];
    }
    return true;
}

/* Composes the map with the inverse of a step's. Returns how far the step moves a corner. */
SHARED_INLINE double subset_undo(struct subset *subset, int axes, struct shape window,
                                 const double *step)
{
    int first = AXIS_COUNT - axes;
    struct matrix linear = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, map = linear;
    double shift[AXIS_COUNT] = {0, 0, 0}, length = 0;
    for (int i = first; i < AXIS_COUNT; i++) {
        double corner = fabs(shift[i] = *step++);
        for (int j = first; j < AXIS_COUNT; j++, step++) {
            linear.at[i][j] += *step;
            map.at[i][j] += subset->gradient.of[i][j];
            corner += fabs(*step) * window.size[j] / 2;
        }
        length = fmax(length, corner);
    }
    linear = matrix_inverse(&linear);
    map = matrix_multiply(&map, &linear);
    for (int i = first; i < AXIS_COUNT; i++) {
        double moved = subset->vector.displacement[i];
        for (int j = first; j < AXIS_COUNT; j++) {
            moved -= map.at[i][j] * shift[j];
            subset->gradient.of[i][j] = (float)(map.at[i][j] - (i == j));
        }
        subset->vector.displacement[i] = (float)moved;
    }
    return length;
}

/* Whether it has wandered from its start, or is stretched beyond belief, or is no number. */
SHARED_INLINE bool subset_is_lost(const struct subset *subset, struct shape window)
{
    bool is_sound = true;
    for (int i = 0; i < AXIS_COUNT; i++) {
        is_sound &=
            fabsf(subset->vector.displacement[i] - subset->start[i]) <= (float)window.size[i] / 2;
        for (int j = 0; j < AXIS_COUNT; j++)
            is_sound &= fabsf(subset->gradient.of[i][j]) <= MAX_SUBSET_STRETCH;
    }
    return !is_sound;
}

/* Why too few pixels count. */
SHARED_INLINE uint32_t subset_shortage(const struct subsets_arguments *own, struct point node,
                                       const struct subset *subset)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float place = window_centre(&own->start.grid, axis, node.at[axis]) +
                      subset->vector.displacement[axis];
        float margin = (float)(own->start.grid.window.size[axis] - 1) / 4;
        if (place < margin ||
            place > (float)(own->source.levels.frame.shape.size[axis] - 1) - margin)
            return FLAG_OUT_OF_RANGE;
    }
    return FLAG_MASKED;
}

/* Whether this many of its pixels are valid in both images, with the second moved by whole pixels.
 */
SHARED_INLINE bool subset_has_pixels(const struct subsets_arguments *own, size_t pair,
                                     struct point node, const struct subset *subset, double wanted)
{
    const struct window_grid *grid = &own->start.grid;
    enum pixel_type type = own->source.levels.frame.type;
    struct point moved;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        moved.at[axis] = (int)rintf(sample_bound(subset->start[axis]));
    size_t pixels = shape_volume(grid->window), valid = 0;
    for (size_t i = 0; (double)valid < wanted && (double)(valid + pixels - i) >= wanted; i++) {
        struct point at = point_add(window_corner(grid, node), shape_point(grid->window, i));
        valid += !isnan(pair_pixel(&own->source, type, 0, pair, at) +
                        pair_pixel(&own->source, type, 1, pair, point_add(at, moved)));
    }
    return (double)valid >= wanted;
}

SHARED_INLINE uint32_t subset_step(const struct subsets_arguments *own, int axes, size_t pair,
                                   struct point node, const double *sums, int round,
                                   struct subset *subset)
{
    struct shape window = own->start.grid.window;
    double count = sums[PRODUCT_INDEX(TERM_ONE, TERM_ONE)], means[2], energies[2];
    double pixels = (double)shape_volume(window);
    if (!subset->has_scattered_holes && count < MIN_SUBSET_SHARE * pixels) {
        subset->has_scattered_holes = subset_has_pixels(
            own, pair, node, subset, fmax(MIN_SUBSET_SHARE * pixels, count / SCATTERED_SHARE));
        return subset->has_scattered_holes ? 0 : subset_shortage(own, node, subset);
    }
    if (count < MIN_SCATTERED_SHARE * pixels)
        return subset_shortage(own, node, subset);
    struct window_moments moments = {(float)count, {0, 0}, {0, 0}};
    bool is_swamped = false;
    for (int image = 0; image < 2; image++) {
        int term = TERM_FIRST + image;
        means[image] = sums[PRODUCT_INDEX(term, TERM_ONE)] / count;
        energies[image] = sums[PRODUCT_INDEX(term, term)] - count * means[image] * means[image];
        moments.means[image] = subset->means[image] += (float)means[image];
        moments.energies[image] = (float)energies[image];
        is_swamped |= count * means[image] * means[image] > SWAMPING_RATIO * energies[image];
    }
    /* The first round had only a guess of the means. */
    if (round <= subset->has_scattered_holes && is_swamped)
        return 0;
    if (window_status(&moments, shape_volume(window)))
        return FLAG_BLANK;
    double covariance = sums[PRODUCT_INDEX(TERM_SECOND, TERM_FIRST)] - count * means[0] * means[1];
    subset->vector.score = (float)fmin(covariance / sqrt(energies[0] * energies[1]), 1.0);

    double gain = sqrt(energies[0] / energies[1]);
    double matrix[MAX_PARAMETERS][MAX_PARAMETERS] = {{0}}, step[MAX_PARAMETERS] = {0};
    for (int i = 0; i < TERM_COUNT(axes) - TERM_SLOPES; i++) {
        const double *row = sums + PRODUCT_INDEX(TERM_SLOPES + i, 0);
        step[i] = gain * (row[TERM_SECOND] - means[1] * row[TERM_ONE]) -
                  (row[TERM_FIRST] - means[0] * row[TERM_ONE]);
        for (int j = 0; j <= i; j++)
            matrix[i][j] = row[TERM_SLOPES + j];
    }
    if (!solve_symmetric(TERM_COUNT(axes) - TERM_SLOPES, matrix, step))
        return FLAG_UNCONVERGED;
    double tolerance = round < STRICT_ROUNDS ? SUBSET_TOLERANCE : LATE_TOLERANCE;
    subset->is_over = subset_undo(subset, axes, window, step) <= tolerance;
    return subset_is_lost(subset, window) ? (uint32_t)FLAG_UNCONVERGED : 0;
}

SHARED_INLINE void subset_advance(const struct subsets_arguments *own, int axes, size_t pair,
                                  struct point node, const double *sums, int round,
                                  struct subset *subset)
{
    uint32_t status = subset_step(own, axes, pair, node, sums, round, subset);
    if (!status && !subset->is_over && round == SUBSET_ROUNDS - 1)
        status = FLAG_UNCONVERGED;
    if (!status)
        return;
    subset->is_over = true;
    subset->vector.status = status;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        subset->vector.displacement[axis] = subset->start[axis];
}

#endif
