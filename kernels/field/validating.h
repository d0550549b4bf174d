/* FIELD_VALIDATE, for one node. */
#ifndef SLABCORR_KERNELS_VALIDATING_H
#define SLABCORR_KERNELS_VALIDATING_H

#include "field/chance.h"

enum { MAX_NEIGHBOURS = 26, MAX_LINES = 9 };

/* In pixels: the scatter that the normalised median test allows for where neighbours agree. */
#define MEDIAN_NOISE 0.2F

/* Westerweel and Scarano, Experiments in Fluids 39 (2005). */
struct neighbourhood {
    int count;
    float values[AXIS_COUNT][MAX_NEIGHBOURS];
};

SHARED_INLINE bool is_weak(const struct field_arguments *own, const struct vector *vector)
{
    return vector->peak_ratio < own->least_peak_ratio || vector->score < own->least_score;
}

/* NULL unless the node is in the grid and has a sound peak. */
SHARED_INLINE const struct vector *sound_vector(const struct field_arguments *own,
                                                const struct vector *vectors, struct point node)
{
    const struct vector *vector = vector_at(own, vectors, node);
    return !vector || vector->status || is_weak(own, vector) ? NULL : vector;
}

/* Reorders the values. */
SHARED_INLINE float small_median(float *values, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0; j--) {
            float low = float_min(values[j - 1], values[j]);
            values[j] = float_max(values[j - 1], values[j]);
            values[j - 1] = low;
        }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* `trend` is taken off the neighbours: of each component, for a step along each axis. So is the
 * rise that the pair's `gradients` at both ends give, which follows a bend. Either may be NULL. */
SHARED_INLINE bool fails_median_test(const struct field_arguments *own,
                                     const struct vector *vectors, struct point node,
                                     const struct gradient *trend, const struct gradient *gradients)
{
    int axis_count = own->frame.axis_count;
    const float *centre = vectors[shape_index(own->grid.nodes, node)].displacement;
    struct neighbourhood around;
    around.count = 0;
    float limit = own->median_threshold * own->median_threshold;
    int close = 0;
    for (int i = 0; i < neighbour_steps(axis_count); i++) {
        struct point step = neighbour_step(axis_count, i);
        const struct vector *other = sound_vector(own, vectors, point_add(node, step));
        if (!other || 2 * i + 1 == neighbour_steps(axis_count))
            continue;
        float farthest = 0;
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++) {
            float value = other->displacement[axis] - centre[axis];
            for (int along = 0; trend && along < AXIS_COUNT; along++)
                value -= trend->of[axis][along] * (float)step.at[along];
            for (int along = 0; gradients && along < AXIS_COUNT; along++)
                value -= (gradients[shape_index(own->grid.nodes, node)].of[axis][along] +
                          gradients[other - vectors].of[axis][along]) /
                         2 * (float)(step.at[along] * own->grid.step.size[along]);
            around.values[axis][around.count] = value;
            farthest = float_max(farthest, value * value);
        }
        close += (float)axis_count * farthest <= limit * MEDIAN_NOISE * MEDIAN_NOISE;
        around.count++;
    }
    /* If most neighbours are close, so is their median, and nothing need be sorted. */
    if (around.count < 2 || 2 * close > around.count)
        return false;
    float squares = 0;
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++) {
        float *values = around.values[axis], median = small_median(values, around.count);
        for (int i = 0; i < around.count; i++)
            values[i] = fabsf(values[i] - median);
        float residual = median / (small_median(values, around.count) + MEDIAN_NOISE);
        squares += residual * residual;
    }
    return squares > limit;
}

/* The rise for each step along an axis, from the next node to the one after it on one side. It is
 * the median over the node's own line and those beside it, so that an outlier there cannot vouch
 * for the node. */
SHARED_INLINE float rise_beyond(const struct field_arguments *own, const struct vector *vectors,
                                struct point node, struct point step, int axis)
{
    float rises[MAX_LINES + 1];
    int count = 0;
    for (int i = 0; i < neighbour_steps(own->frame.axis_count); i++) {
        struct point to = neighbour_step(own->frame.axis_count, i), at = point_add(node, to);
        int ahead = to.at[AXIS_Z] * step.at[AXIS_Z] + to.at[AXIS_Y] * step.at[AXIS_Y] +
                    to.at[AXIS_X] * step.at[AXIS_X];
        const struct vector *near = ahead > 0 ? sound_vector(own, vectors, at) : NULL;
        const struct vector *far = near ? sound_vector(own, vectors, point_add(at, step)) : NULL;
        if (far)
            rises[count++] = far->displacement[axis] - near->displacement[axis];
    }
    /* Of two in the middle, the gentler. */
    if (count % 2 == 0)
        rises[count++] = 0;
    return small_median(rises, count);
}

/* At an edge all neighbours lie to one side, and in a shear their median is not the centre's value.
 * So a vector there has a second chance, with the slope on that side taken off, and a subset one
 * with its own. */
SHARED_INLINE bool is_outlier(const struct field_arguments *own, const struct vector *vectors,
                              size_t pair, struct point node)
{
    if (!fails_median_test(own, vectors, node, NULL, NULL))
        return false;
    struct gradient trend = {{{0}}};
    if (own->gradients && !fails_median_test(own, vectors, node, NULL,
                                             own->gradients + pair * shape_volume(own->grid.nodes)))
        return false;
    for (int along = AXIS_COUNT - own->frame.axis_count; along < AXIS_COUNT; along++)
        for (int way = -1; way <= 1; way += 2) {
            struct point step = point_make(way * (along == AXIS_Z), way * (along == AXIS_Y),
                                           way * (along == AXIS_X));
            if (!sound_vector(own, vectors, point_add(node, step)) ||
                sound_vector(own, vectors, point_subtract(node, step)))
                continue;
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                trend.of[axis][along] = (float)way * rise_beyond(own, vectors, node, step, axis);
        }
    return fails_median_test(own, vectors, node, &trend, NULL);
}

/* All the pixels about its centre, so that a lone bad pixel does not count. */
SHARED_INLINE bool is_centred_in_mask(const struct field_arguments *own, size_t pair,
                                      struct point node)
{
    struct point centre = window_corner(&own->grid, node);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        centre.at[axis] += own->grid.window.size[axis] / 2;
    bool has_nans = own->firsts && own->frame.type >= PIXEL_F16;
    bool is_masked = own->frame.mask || has_nans;
    for (int i = 0; is_masked && i < neighbour_steps(own->frame.axis_count); i++) {
        size_t index = shape_index(own->frame.shape,
                                   point_add(centre, neighbour_step(own->frame.axis_count, i)));
        is_masked = (own->frame.mask && own->frame.mask[index]) ||
                    (has_nans && !isfinite(pixel_load(own->firsts, own->frame.type,
                                                      pair * own->first_stride + index)));
    }
    return is_masked;
}

/* Where a field curves sharply, the median test fails true vectors. But the prediction follows the
 * curve, and an outlier does not. */
SHARED_INLINE bool confirms_prediction(const struct field_arguments *own, size_t pair,
                                       struct point node, const struct vector *vector)
{
    float place[AXIS_COUNT], predicted[AXIS_COUNT], squares = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] = window_centre(&own->grid, axis, node.at[axis]);
    field_at(&own->prediction, own->frame.axis_count, pair, place, AXIS_COUNT, predicted);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        squares += (vector->displacement[axis] - predicted[axis]) *
                   (vector->displacement[axis] - predicted[axis]);
    return own->prediction.vectors && sqrtf(squares) <= own->median_threshold * MEDIAN_NOISE;
}

/* The reference was drawn back along the spline, which is smoother than the vectors that made it.
 * So the subset followed a point that is a little off its own, and moves as that does. */
SHARED_INLINE void add_origin(const struct field_arguments *own, struct point node,
                              struct vector *vector)
{
    const struct vector *origin = own->origin + shape_index(own->grid.nodes, node);
    struct field spline = {own->grid, own->origin, 0};
    float place[AXIS_COUNT], drawn[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] = window_centre(&own->grid, axis, node.at[axis]);
    field_at(&spline, own->frame.axis_count, 0, place, AXIS_COUNT, drawn);
    vector->status |= origin->status & ~(uint32_t)VECTOR_FILLED;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        vector->displacement[axis] += origin->displacement[axis] - drawn[axis];
        vector->uncertainty[axis] = hypotf(vector->uncertainty[axis], origin->uncertainty[axis]);
    }
}

SHARED_INLINE struct vector field_validate(const struct field_arguments *own,
                                           const struct vector *vectors, size_t pair,
                                           struct point node, struct vector vector)
{
    if (is_centred_in_mask(own, pair, node))
        vector.status = FLAG_MASKED;
    if (vector.status)
        return vector;
    if (is_weak(own, &vector))
        vector.status |= FLAG_WEAK;
    if (is_outlier(own, vectors, pair, node) && !confirms_prediction(own, pair, node, &vector))
        vector.status |= FLAG_OUTLIER;
    if (own->weighs_chance && is_unmatched(own, vectors, pair, node, &vector))
        vector.status |= FLAG_UNMATCHED;
    if (own->origin)
        add_origin(own, node, &vector);
    return vector;
}

#endif
