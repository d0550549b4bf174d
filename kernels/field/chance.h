/* Whether chance could explain a vector. Its own evidence counts, and so does that of the vectors
 * about it that agree with it. */
#ifndef SLABCORR_KERNELS_FIELD_CHANCE_H
#define SLABCORR_KERNELS_FIELD_CHANCE_H

#include "common/evidence.h"
#include "common/peak_fit.h"
#include "field/neighbours.h"

/* Of the square or cube of vectors that is pooled, which are half a window apart. */
enum { POOLED_SIDE = 5 };

/* So many of an image's windows can have one coincidence in common. */
#define POOLED_WINDOWS 4.0F

/* In pixels, and for each pixel between two vectors. A vector earns the second by evidence of its
 * own, or distant neighbours would carry a chance peak that is a pixel from theirs. */
#define AGREEMENT_NOISE 0.5F
#define AGREEMENT_SHEAR 0.03F

SHARED_INLINE struct gradient local_gradient(const struct field_arguments *own, size_t pair,
                                             struct point node)
{
    if (own->gradients)
        return own
            ->gradients[pair * shape_volume(own->grid.nodes) + shape_index(own->grid.nodes, node)];
    return field_gradient_at(&own->prediction, own->frame.axis_count, pair, &own->grid, node);
}

SHARED_INLINE bool vectors_agree(const struct vector *own, const struct gradient *gradient,
                                 struct point distance, const struct vector *other)
{
    float apart = 0, length = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        float rest = other->displacement[i] - own->displacement[i];
        for (int j = 0; j < AXIS_COUNT; j++)
            rest -= gradient->of[i][j] * (float)distance.at[j];
        apart += rest * rest;
        length += (float)distance.at[i] * (float)distance.at[i];
    }
    float shear = AGREEMENT_SHEAR * float_min(own->evidence / (POOLED_WINDOWS * SURE_EVIDENCE), 1);
    return sqrtf(apart) <= AGREEMENT_NOISE + shear * sqrtf(length);
}

SHARED_INLINE bool may_be_other_cell(const struct field_arguments *own, size_t pair,
                                     struct point node, const struct vector *vector)
{
    size_t nodes = shape_volume(own->grid.nodes);
    return own->proposals.of_nodes && is_like_twins(own->proposals.twins[pair], nodes, vector) &&
           may_have_slipped(vector, own->proposals.of_nodes + pair * nodes +
                                        shape_index(own->grid.nodes, node));
}

SHARED_INLINE bool is_unmatched(const struct field_arguments *own, const struct vector *vectors,
                                size_t pair, struct point node, const struct vector *vector)
{
    if (!is_determined(vector->uncertainty) || may_be_other_cell(own, pair, node, vector))
        return true;
    float overlap = own->frame.axis_count == 3 ? 2 * POOLED_WINDOWS : POOLED_WINDOWS;
    if (vector->evidence >= overlap * SURE_EVIDENCE)
        return false;
    struct gradient gradient = local_gradient(own, pair, node);
    struct point strides;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        strides.at[axis] =
            int_divide_up(own->grid.window.size[axis] / 2, own->grid.step.size[axis]);
    const struct shape around = {{POOLED_SIDE, POOLED_SIDE, POOLED_SIDE}};
    int count = POOLED_SIDE * POOLED_SIDE * (own->frame.axis_count == 3 ? POOLED_SIDE : 1);
    float pooled = vector->evidence, windows = 1;
    for (int i = 1; i < count && pooled < overlap * SURE_EVIDENCE; i++) {
        struct point step = shape_point(around, (size_t)i);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            step.at[axis] = circular_lag(step.at[axis], POOLED_SIDE) * strides.at[axis];
        const struct vector *other = vector_at(own, vectors, point_add(node, step));
        windows += other && !(other->status & (FLAG_MASKED | FLAG_BLANK));
        if (other && !other->status &&
            vectors_agree(vector, &gradient, window_corner(&own->grid, step), other))
            pooled += other->evidence;
    }
    return pooled < float_min(windows, overlap) * SURE_EVIDENCE;
}

#endif
