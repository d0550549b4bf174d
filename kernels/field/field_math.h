/* Each step of the field stage, for one node. */
#ifndef SLABCORR_KERNELS_FIELD_MATH_H
#define SLABCORR_KERNELS_FIELD_MATH_H

#include "field/blending.h"
#include "field/converging.h"
#include "field/deriving.h"
#include "field/spreading.h"
#include "field/validating.h"

/* A window sees only the mean of the prediction's error, so the rest of that stays in the vector.
 * This is by how much that raises the scatter, in images and volumes, for windows of 16 and 32. */
#define PREDICTION_NOISE 1.2F

/* A grid's next cell may lie outside a small window's reach, and inside a larger one's. */
SHARED_INLINE float rival_near(const struct field *field, size_t pair,
                               const float place[AXIS_COUNT])
{
    struct point node;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        node.at[axis] = int_clamp((int)rintf((place[axis] - window_centre(&field->grid, axis, 0)) /
                                             (float)field->grid.step.size[axis]),
                                  0, field->grid.nodes.size[axis] - 1);
    const struct vector *nearest =
        field->vectors + pair * field->stride + shape_index(field->grid.nodes, node);
    return nearest->score > nearest->coarse_rival * nearest->peak_ratio
               ? nearest->score / nearest->peak_ratio
               : nearest->coarse_rival;
}

SHARED_INLINE struct vector field_add(const struct field_arguments *own, size_t pair,
                                      struct point node, struct vector vector)
{
    float place[AXIS_COUNT], predicted[AXIS_COUNT], inside = 1;
    /* The second image's point is the one that its displaced place was drawn from. */
    float lead = own->shares[0] + own->shares[1];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] =
            window_centre(&own->grid, axis, node.at[axis]) + lead * vector.displacement[axis];
    field_at(&own->prediction, own->frame.axis_count, pair, place, AXIS_COUNT, predicted);
    vector.coarse_rival = rival_near(&own->prediction, pair, place);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float moved = vector.displacement[axis] += predicted[axis],
              side = (float)own->grid.window.size[axis];
        vector.uncertainty[axis] *= PREDICTION_NOISE;
        float start = (float)(node.at[axis] * own->grid.step.size[axis]);
        float low = start + float_min(own->shares[0] * moved, own->shares[1] * moved);
        float high = start + side + float_max(own->shares[0] * moved, own->shares[1] * moved);
        inside *= float_max(
            1 - (float_max(-low, 0) + float_max(high - (float)own->frame.shape.size[axis], 0)) /
                    side,
            0);
    }
    if (vector.status == FLAG_MASKED && inside < 2 / 3.0F)
        vector.status = FLAG_OUT_OF_RANGE;
    return vector;
}

/* A window that has converged was not correlated. Only the last pass is polished, so a broad one
 * cannot converge. */
SHARED_INLINE struct vector field_add_and_keep(const struct field_arguments *own, size_t pair,
                                               size_t node_index, struct vector vector)
{
    size_t index = pair * shape_volume(own->grid.nodes) + node_index;
    if (has_converged(own->measured, index)) {
        vector = own->measured[index];
        vector.status = 0;
    } else {
        vector = field_add(own, pair, shape_point(own->grid.nodes, node_index), vector);
    }
    if (own->kept)
        own->kept[index] = vector;
    vector.status &= ~(uint32_t)VECTOR_BROAD;
    return vector;
}

/* `step` is the arguments', as a constant. */
SHARED_INLINE void field_node(const struct field_arguments *own, enum field_step step, size_t pair,
                              size_t node_index)
{
    size_t first = pair * shape_volume(own->grid.nodes);
    const struct vector *vectors = own->vectors + first;
    struct point node = shape_point(own->grid.nodes, node_index);
    struct vector vector = vectors[node_index];
    if (step == FIELD_SPREAD)
        field_spread(own, pair, node);
    else if (step == FIELD_CONVERGE)
        field_converge(own, vectors, node, own->kept + first + node_index);
    else if (step == FIELD_DERIVE)
        field_derive(own, vectors, pair, node, vector);
    else if (step == FIELD_PUBLISH)
        field_publish(own, vectors, pair, node, vector);
    else
        own->next[first + node_index] =
            step == FIELD_ADD        ? field_add_and_keep(own, pair, node_index, vector)
            : step == FIELD_VALIDATE ? field_validate(own, vectors, pair, node, vector)
            : step == FIELD_FILL     ? field_fill(own, vectors, node, vector)
            : step == FIELD_COMPARE  ? field_compare(own, pair, node)
            : step == FIELD_REGRESS  ? field_regress(own, vectors, node, vector)
                                     : field_smooth(own, vectors, node, vector);
}

#endif
