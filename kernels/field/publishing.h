/* FIELD_PUBLISH, for one node. */
#ifndef SLABCORR_KERNELS_FIELD_PUBLISHING_H
#define SLABCORR_KERNELS_FIELD_PUBLISHING_H

#include "common/matrix.h"
#include "field/neighbours.h"

/* The plane through the good neighbours within the strain's reach, in opposite pairs so that an
 * edge does not tilt it. The subset's own gradient counts for as much as its width warrants, and
 * stands alone in a direction that has no pair. */
SHARED_INLINE struct matrix fit_gradient(const struct field_arguments *own,
                                         const struct vector *vectors, struct point node,
                                         const struct gradient *of_subset)
{
    struct matrix moments = {{{0}}}, rises = {{{0}}};
    for (int j = 0; j < AXIS_COUNT; j++) {
        moments.at[j][j] = (double)own->grid.window.size[j] * own->grid.window.size[j] / 12;
        for (int i = 0; i < AXIS_COUNT; i++)
            rises.at[i][j] = moments.at[j][j] * of_subset->of[i][j];
    }
    struct point reach = point_make(own->frame.axis_count == 3 ? own->strain_reach : 0,
                                    own->strain_reach, own->strain_reach);
    struct shape around = shape_around(reach);
    for (size_t k = 0; k < shape_volume(around) / 2; k++) {
        struct point step = point_subtract(shape_point(around, k), reach);
        const struct vector *one = vector_at(own, vectors, point_add(node, step));
        const struct vector *other = vector_at(own, vectors, point_subtract(node, step));
        if (!one || !other || one->status || other->status)
            continue;
        struct point distance = window_corner(&own->grid, step);
        for (int i = 0; i < AXIS_COUNT; i++)
            for (int j = 0; j < AXIS_COUNT; j++) {
                moments.at[i][j] += 2.0 * distance.at[i] * distance.at[j];
                rises.at[i][j] +=
                    ((double)one->displacement[i] - other->displacement[i]) * distance.at[j];
            }
    }
    moments = matrix_inverse(&moments);
    return matrix_multiply(&rises, &moments);
}

/* `gradient` is NULL if it was not measured. */
SHARED_INLINE void publish_strain(const struct field_arguments *own, size_t index,
                                  const struct matrix *gradient)
{
    int axes = own->frame.axis_count, first = AXIS_COUNT - axes;
    struct gradient real = {{{0}}};
    for (int i = first; i < AXIS_COUNT; i++)
        for (int j = first; j < AXIS_COUNT; j++)
            real.of[i][j] =
                gradient ? (float)gradient->at[i][j] * (own->pixel_size[i] / own->pixel_size[j])
                         : NAN;
    size_t place = index * (size_t)(axes * axes);
    for (int i = first; i < AXIS_COUNT; i++)
        for (int j = first; j < AXIS_COUNT; j++, place++) {
            float twice = real.of[i][j] + real.of[j][i];
            for (int k = first; k < AXIS_COUNT; k++)
                twice += real.of[k][i] * real.of[k][j];
            own->published.gradients[place] = real.of[i][j];
            own->published.strains[place] = twice / 2;
        }
}

SHARED_INLINE void field_publish(const struct field_arguments *own, const struct vector *vectors,
                                 size_t pair, struct point node, struct vector vector)
{
    size_t axes = (size_t)own->frame.axis_count;
    size_t index = pair * shape_volume(own->grid.nodes) + shape_index(own->grid.nodes, node);
    bool is_measured = !(vector.status & FLAGS_UNMEASURED),
         is_filled = vector.status & VECTOR_FILLED;
    for (size_t i = 0; i < axes; i++) {
        size_t axis = AXIS_COUNT - axes + i;
        float moved = is_measured || is_filled ? vector.displacement[axis] : NAN;
        own->published.displacements[index * axes + i] = moved;
        if (own->published.velocities)
            own->published.velocities[index * axes + i] =
                (float)((double)moved * own->pixel_size[axis] / pair_interval(own, pair));
        if (own->published.uncertainties)
            own->published.uncertainties[index * axes + i] =
                vector.status ? NAN : vector.uncertainty[axis];
    }
    own->published.scores[index] = is_measured ? vector.score : NAN;
    own->published.peak_ratios[index] = is_measured ? vector.peak_ratio : NAN;
    own->published.statuses[index] = (uint16_t)vector.status;
    if (own->published.gradients && is_measured && !is_filled) {
        struct matrix gradient = fit_gradient(own, vectors, node, &own->gradients[index]);
        publish_strain(own, index, &gradient);
    } else if (own->published.gradients) {
        publish_strain(own, index, NULL);
    }
}

#endif
