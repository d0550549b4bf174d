/* A subset's fit, less the loops over its pixels. */
#ifndef SLABCORR_KERNELS_SUBSETS_MATH_H
#define SLABCORR_KERNELS_SUBSETS_MATH_H

#include "common/cholesky.h"
#include "correlate/correlate.h"
#include "subsets/judging.h"

/* Sums in floats lose the variance under a squared mean that is this many times as large. */
#define SWAMPING_RATIO 100

SHARED_INLINE size_t subset_index(const struct subsets_arguments *own, size_t pair,
                                  struct point node)
{
    return pair * shape_volume(own->start.grid.nodes) + shape_index(own->start.grid.nodes, node);
}

SHARED_INLINE bool subset_is_due(const struct subsets_arguments *own, size_t pair,
                                 struct point node)
{
    return !own->attempt ||
           own->proposals.of_nodes[subset_index(own, pair, node)].attempt == own->attempt;
}

/* `first` is the pair's first image. */
SHARED_INLINE void subset_start(const struct subsets_arguments *own, int axes, const float *first,
                                size_t pair, struct point node, struct subset *subset)
{
    const struct window_grid *grid = &own->start.grid;
    struct gradient gradient;
    if (own->attempt) {
        const struct proposal *proposal = own->proposals.of_nodes + subset_index(own, pair, node);
        subset->vector = vector_unmeasured(0);
        memcpy(subset->vector.displacement, proposal->displacement, sizeof proposal->displacement);
        gradient = proposal->gradient;
    } else {
        subset->vector =
            own->start.vectors[pair * own->start.stride + shape_index(grid->nodes, node)];
        subset->vector.status = 0;
        gradient = field_gradient_at(&own->start, axes, pair, grid, node);
    }
    subset->has_scattered_holes = subset->is_over = false;
    subset->step_length = 0;
    struct point middle;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        middle.at[axis] =
            (int)window_centre(grid, axis, node.at[axis]) - own->region.corner.at[axis];
        subset->start[axis] = subset->vector.displacement[axis];
    }
    memset(subset->map, 0, sizeof subset->map);
    for (int i = 0; i < axes; i++) {
        subset->map[i][0] = subset->start[AXIS_COUNT - axes + i];
        for (int j = 0; j < axes; j++)
            subset->map[i][1 + j] = gradient.of[AXIS_COUNT - axes + i][AXIS_COUNT - axes + j];
    }
    float level = first[shape_index(own->region.shape, middle)];
    subset->means[0] = subset->means[1] = isnan(level) ? 0 : level;
}

/* Composes the map with the inverse of a step's: exactly if they are affine, and otherwise to the
 * first order, which leads to the same fit. Returns how far the step moves a corner. */
SHARED_INLINE double subset_undo(struct subset *subset, struct subset_form form,
                                 struct shape window, const double *step)
{
    int axes = form.axes;
    float halves[AXIS_COUNT], corner[MAX_POWERS];
    for (int i = 0; i < axes; i++)
        halves[i] = (float)window.size[AXIS_COUNT - axes + i] / 2;
    subset_powers(form, halves, corner);
    struct matrix linear = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, map = linear;
    double length = 0;
    for (int i = 0; i < axes; i++) {
        double reach = 0;
        for (int k = 0; k < form.powers; k++)
            reach += fabs(step[i * form.powers + k]) * corner[k];
        length = fmax(length, reach);
        for (int j = 0; j < axes; j++) {
            linear.at[i][j] += step[i * form.powers + 1 + j];
            map.at[i][j] += subset->map[i][1 + j];
        }
    }
    linear = matrix_inverse(&linear);
    map = matrix_multiply(&map, &linear);
    for (int i = 0; i < axes; i++) {
        for (int k = 0; k < form.powers; k++) {
            double value = subset->map[i][k];
            for (int j = 0; j < axes; j++)
                value -= map.at[i][j] * step[j * form.powers + k];
            subset->map[i][k] =
                (float)(k > 0 && k <= axes ? map.at[i][k - 1] - (i == k - 1) : value);
        }
        subset->vector.displacement[AXIS_COUNT - axes + i] = subset->map[i][0];
    }
    return length;
}

/* Whether it has wandered from its start, or is stretched beyond belief, or is no number. */
SHARED_INLINE bool subset_is_lost(const struct subset *subset, struct subset_form form,
                                  struct shape window)
{
    bool is_sound = true;
    for (int i = 0; i < form.axes; i++) {
        int axis = AXIS_COUNT - form.axes + i;
        is_sound &= fabsf(subset->map[i][0] - subset->start[axis]) <= (float)window.size[axis] / 2;
        for (int k = 1; k < form.powers; k++)
            is_sound &= fabsf(subset->map[i][k]) <= MAX_SUBSET_STRETCH;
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

SHARED_INLINE uint32_t subset_step(const struct subsets_arguments *own, struct subset_form form,
                                   size_t pair, struct point node, double *sums, int round,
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
    struct window_moments moments = {(float)count, {0, 0}, {0, 0}, {0, 0}};
    bool is_swamped = false;
    for (int image = 0; image < 2; image++) {
        int term = TERM_FIRST + image;
        means[image] = sums[PRODUCT_INDEX(term, TERM_ONE)] / count;
        energies[image] = sums[PRODUCT_INDEX(term, term)] - count * means[image] * means[image];
        moments.means[image] = subset->means[image] += (float)means[image];
        moments.energies[image] = subset->energies[image] = (float)energies[image];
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
    subset->gain = (float)gain;
    subset->count = (float)count;
    double step[MAX_PARAMETERS];
    for (int i = 0; i < parameter_count(form); i++) {
        const double *row = sums + PRODUCT_INDEX(TERM_SLOPES + i, 0);
        step[i] = gain * (row[TERM_SECOND] - means[1] * row[TERM_ONE]) -
                  (row[TERM_FIRST] - means[0] * row[TERM_ONE]);
    }
    if (!cholesky_factor(sums, TERM_SLOPES, parameter_count(form), MIN_PIVOT_SHARE))
        return FLAG_UNCONVERGED;
    cholesky_solve(sums, TERM_SLOPES, parameter_count(form), step);
    double tolerance = round < STRICT_ROUNDS ? SUBSET_TOLERANCE : LATE_TOLERANCE;
    double length = subset_undo(subset, form, window, step);
    subset->is_over =
        length <= tolerance ||
        (length <= LONGEST_LAST_STEP && length * length <= tolerance / 4 * subset->step_length);
    subset->step_length = (float)length;
    return subset_is_lost(subset, form, window) ? (uint32_t)FLAG_UNCONVERGED : 0;
}

/* Overwrites the sums. */
SHARED_INLINE void subset_advance(const struct subsets_arguments *own, struct subset_form form,
                                  size_t pair, struct point node, double *sums, int round,
                                  struct subset *subset)
{
    uint32_t status = subset_step(own, form, pair, node, sums, round, subset);
    if (!status && !subset->is_over && round == SUBSET_ROUNDS - 1)
        status = FLAG_UNCONVERGED;
    if (!status)
        return;
    subset->is_over = true;
    subset->vector.status = status;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        subset->vector.displacement[axis] = subset->start[axis];
}

/* For one of the frames' axes, from the sums as the last round left them. */
SHARED_INLINE void subset_find_influences(struct subset *subset, struct subset_form form, int axis,
                                          double *sums)
{
    double row[MAX_PARAMETERS];
    for (int i = 0; i < parameter_count(form); i++)
        row[i] = i == axis * form.powers;
    cholesky_solve(sums, TERM_SLOPES, parameter_count(form), row);
    for (int i = 0; i < parameter_count(form); i++)
        subset->influences[axis][i] = (float)row[i];
}

SHARED_INLINE void subset_store(const struct subsets_arguments *own, int axes, size_t pair,
                                struct point node, const struct subset *subset)
{
    size_t index = subset_index(own, pair, node);
    struct proposal *proposal = own->proposals.of_nodes + index;
    struct vector *old = own->vectors + index;
    if (own->attempt && !weigh_fit(own->proposals, pair, &subset->vector, old, proposal))
        return;
    proposal->attempt = proposal->taken = own->attempt;
    if (!own->attempt && shape_index(own->start.grid.nodes, node) == 0)
        proposals_clear(own->proposals, pair);
    struct gradient gradient = {{{0}}};
    for (int i = 0; i < axes; i++)
        for (int j = 0; j < axes; j++)
            gradient.of[AXIS_COUNT - axes + i][AXIS_COUNT - axes + j] = subset->map[i][1 + j];
    own->vectors[index] = subset->vector;
    own->gradients[index] = gradient;
}

#endif
