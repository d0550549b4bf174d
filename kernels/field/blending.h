/* The steps that draw a vector from those about it. */
#ifndef SLABCORR_KERNELS_FIELD_BLENDING_H
#define SLABCORR_KERNELS_FIELD_BLENDING_H

#include "field/neighbours.h"

enum { FILL_REACH = 256, REGRESSION_REACH = 4 };

/* In nodes, squared. */
#define REGRESSION_VARIANCE 1.7F

/* From the nearest good vector in each direction, by inverse distance. Opposite directions then
 * interpolate a uniform shear exactly. */
SHARED_INLINE struct vector field_fill(const struct field_arguments *own,
                                       const struct vector *vectors, struct point node,
                                       struct vector vector)
{
    if (!vector.status || vector.status & VECTOR_FILLED ||
        (vector.status & FLAG_MASKED && !own->fills_masked))
        return vector;
    int axis_count = own->frame.axis_count;
    float sums[AXIS_COUNT] = {0, 0, 0}, total_weight = 0;
    for (int i = 0; i < neighbour_steps(axis_count); i++) {
        struct point step = neighbour_step(axis_count, i), at = point_add(node, step);
        float length = sqrtf(
            (float)((step.at[AXIS_Z] != 0) + (step.at[AXIS_Y] != 0) + (step.at[AXIS_X] != 0)));
        for (int distance = 1;
             length > 0 && distance <= FILL_REACH && shape_contains(own->grid.nodes, at);
             distance++, at = point_add(at, step)) {
            const struct vector *other = vectors + shape_index(own->grid.nodes, at);
            if (other->status && !(other->status & VECTOR_FILLED))
                continue;
            float weight = 1 / (length * (float)distance);
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                sums[axis] += weight * other->displacement[axis];
            total_weight += weight;
            break;
        }
    }
    for (int axis = 0; total_weight > 0 && axis < AXIS_COUNT; axis++)
        vector.displacement[axis] = sums[axis] / total_weight;
    if (total_weight > 0)
        vector.status |= VECTOR_FILLED;
    return vector;
}

/* A prediction's noise adds to that of the next pass, but what it lacks of the true field that pass
 * sees only through its window. A parabola through the nearby nodes, with Gaussian weights, has
 * little noise and lacks only what is of the fourth order. Its curvature also undoes the spline's
 * blur. */
SHARED_INLINE struct vector field_regress(const struct field_arguments *own,
                                          const struct vector *vectors, struct point node,
                                          struct vector vector)
{
    int count = own->grid.nodes.size[own->axis], place = node.at[own->axis];
    if (count < 3)
        return vector;
    float m[5] = {0, 0, 0, 0, 0}, sums[AXIS_COUNT][3] = {{0}};
    for (int step = int_max(-REGRESSION_REACH, -place);
         step <= int_min(REGRESSION_REACH, count - 1 - place); step++) {
        struct point at = point_add(node, point_make(own->axis == AXIS_Z ? step : 0,
                                                     own->axis == AXIS_Y ? step : 0,
                                                     own->axis == AXIS_X ? step : 0));
        const float *other = vectors[shape_index(own->grid.nodes, at)].displacement;
        float term = expf((float)(step * step) * (-0.5F / REGRESSION_VARIANCE));
        for (int power = 0; power < 5; power++, term *= (float)step) {
            m[power] += term;
            for (int axis = 0; power < 3 && axis < AXIS_COUNT; axis++)
                sums[axis][power] += term * (other[axis] - vector.displacement[axis]);
        }
    }
    const float constant[] = {m[2] * m[4] - m[3] * m[3], m[2] * m[3] - m[1] * m[4],
                              m[1] * m[3] - m[2] * m[2]};
    const float square[] = {constant[2], m[1] * m[2] - m[0] * m[3], m[0] * m[2] - m[1] * m[1]};
    float determinant = m[0] * constant[0] + m[1] * constant[1] + m[2] * constant[2];
    /* The spline goes through its outer coefficients as they are. */
    float blur = place > 0 && place < count - 1 ? 1 / 3.0F : 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int power = 0; power < 3; power++)
            vector.displacement[axis] +=
                (constant[power] - blur * square[power]) / determinant * sums[axis][power];
    return vector;
}

SHARED_INLINE const struct vector *usable_vector(const struct field_arguments *own,
                                                 const struct vector *vectors, struct point node)
{
    const struct vector *vector = vector_at(own, vectors, node);
    return vector && (!vector->status || vector->status & VECTOR_FILLED) ? vector : NULL;
}

/* The motion up to a later reference has been smoothed already. */
SHARED_INLINE float since_origin(const struct field_arguments *own, const struct vector *vectors,
                                 const struct vector *vector, int axis)
{
    return vector->displacement[axis] -
           (own->origin ? own->origin[vector - vectors].displacement[axis] : 0);
}

/* A neighbour counts only with its opposite, so that a uniform shear is unchanged at edges and
 * gaps. A filled vector is a guess, and takes no part in a good one's. */
SHARED_INLINE struct vector field_smooth(const struct field_arguments *own,
                                         const struct vector *vectors, struct point node,
                                         struct vector vector)
{
    const struct vector *centre = usable_vector(own, vectors, node);
    if (!centre)
        return vector;
    struct point reach;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int room = int_min(node.at[axis], own->grid.nodes.size[axis] - 1 - node.at[axis]);
        reach.at[axis] =
            (int)float_min(3 * own->sigma / (float)own->grid.step.size[axis], (float)room);
    }
    struct shape around = shape_around(reach);
    float sums[AXIS_COUNT] = {0, 0, 0}, total_weight = 1;
    for (size_t i = 0; i < shape_volume(around) / 2; i++) {
        struct point step = point_subtract(shape_point(around, i), reach);
        const struct vector *one = usable_vector(own, vectors, point_add(node, step));
        const struct vector *other = usable_vector(own, vectors, point_subtract(node, step));
        if (!one || !other || (!vector.status && (one->status || other->status)))
            continue;
        float squares = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            float distance = (float)(step.at[axis] * own->grid.step.size[axis]) / own->sigma;
            squares += distance * distance;
        }
        float weight = expf(-squares / 2);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            sums[axis] += weight * (since_origin(own, vectors, one, axis) +
                                    since_origin(own, vectors, other, axis) -
                                    2 * since_origin(own, vectors, centre, axis));
        total_weight += 2 * weight;
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        vector.displacement[axis] += sums[axis] / total_weight;
    return vector;
}

#endif
