/* FIELD_DERIVE, for one node: what follows from the gradient. */
#ifndef SLABCORR_KERNELS_FIELD_DERIVING_H
#define SLABCORR_KERNELS_FIELD_DERIVING_H

#include "field/publishing.h"

/* Of a neighbour that has no opposite, so that it counts only in a direction with no pair. */
#define LONE_WEIGHT 1e-4

/* For vectors that have no gradient of their own. NaN if the good neighbours span too few axes. */
SHARED_INLINE struct matrix fit_neighbours(const struct field_arguments *own,
                                           const struct vector *vectors, struct point node)
{
    bool is_volume = own->frame.axis_count == 3;
    struct matrix moments = {{{!is_volume * 1.0}}}, rises = {{{0}}}, spans = moments;
    const struct vector *centre = vector_at(own, vectors, node);
    struct point reach =
        point_make(is_volume ? own->strain_reach : 0, own->strain_reach, own->strain_reach);
    struct shape around = shape_around(reach);
    for (size_t k = 0; k < shape_volume(around); k++) {
        struct point step = point_subtract(shape_point(around, k), reach);
        const struct vector *one = vector_at(own, vectors, point_add(node, step));
        const struct vector *other = vector_at(own, vectors, point_subtract(node, step));
        if (!one || one->status)
            continue;
        double weight = other && !other->status ? 1 : LONE_WEIGHT;
        struct point distance = window_corner(&own->grid, step);
        for (int i = 0; i < AXIS_COUNT; i++)
            for (int j = 0; j < AXIS_COUNT; j++) {
                spans.at[i][j] += step.at[i] * step.at[j];
                moments.at[i][j] += weight * distance.at[i] * distance.at[j];
                rises.at[i][j] += weight *
                                  ((double)one->displacement[i] - centre->displacement[i]) *
                                  distance.at[j];
            }
    }
    moments = matrix_inverse(&moments);
    rises = matrix_multiply(&rises, &moments);
    return matrix_scaled(&rises, matrix_determinant(&spans) > 0.5 ? 1 : NAN, 0);
}

/* The largest imaginary part of the eigenvalues, by Cardano's formula. */
SHARED_INLINE double swirl_of(const struct matrix *rate)
{
    struct matrix traceless = matrix_scaled(rate, 1, -matrix_trace(rate) / 3),
                  square = matrix_multiply(&traceless, &traceless);
    double third = -matrix_trace(&square) / 6, half = matrix_determinant(&traceless) / 2;
    double discriminant = half * half + third * third * third;
    if (discriminant <= 0)
        return 0;
    return sqrt(0.75) * (cbrt(half + sqrt(discriminant)) - cbrt(half - sqrt(discriminant)));
}

/* Twice the axial vector of the antisymmetric part. */
SHARED_INLINE double curl_of(const struct matrix *matrix, int axis)
{
    return matrix->at[(axis + 2) % 3][(axis + 1) % 3] - matrix->at[(axis + 1) % 3][(axis + 2) % 3];
}

/* In degrees. The quaternion's largest part is found first, which keeps half a turn exact. */
SHARED_INLINE void rotation_vector(const struct matrix *turn, double vector[AXIS_COUNT])
{
    int most = 0;
    for (int i = 1; i < AXIS_COUNT; i++)
        most = turn->at[i][i] > turn->at[most][most] ? i : most;
    double trace = matrix_trace(turn), real = trace > 0 ? 1 + trace : curl_of(turn, most),
           length = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        vector[i] = trace > 0 ? curl_of(turn, i)
                              : turn->at[i][most] + turn->at[most][i] + (i == most) * (1 - trace);
        length += vector[i] * vector[i];
    }
    length = sqrt(length);
    double degrees = 2 * atan2(length, fabs(real)) * (180 / M_PI);
    for (int i = 0; length != 0 && i < AXIS_COUNT; i++)
        vector[i] *= (real < 0 && (float)degrees < 180 ? -degrees : degrees) / length;
}

/* `deformation` is F = RU. */
SHARED_INLINE void derive_strains(const struct derived_outputs *outputs, int axes, size_t index,
                                  const struct matrix *deformation)
{
    int first = AXIS_COUNT - axes, turn_axes = axes == 3 ? 3 : 1;
    struct matrix transposed = matrix_transposed(deformation),
                  squares = matrix_multiply(&transposed, deformation);
    double stretches[AXIS_COUNT], logs[AXIS_COUNT], reciprocals[AXIS_COUNT], turn[AXIS_COUNT];
    struct matrix directions = matrix_eigenvectors(squares, stretches);
    /* A map that folds the specimen over is no turn and stretch. */
    double sound = matrix_determinant(deformation) > 0 ? 1 : NAN;
    for (int i = 0; i < AXIS_COUNT; i++) {
        logs[i] = sound * log(stretches[i]) / 2;
        reciprocals[i] = sound / sqrt(stretches[i]);
    }
    struct matrix hencky = matrix_from_eigenvectors(&directions, logs),
                  unstretch = matrix_from_eigenvectors(&directions, reciprocals),
                  rotation = matrix_multiply(deformation, &unstretch);
    rotation_vector(&rotation, turn);
    for (int i = 0; outputs->rotations && i < turn_axes; i++)
        outputs->rotations[index * (size_t)turn_axes + (size_t)i] = (float)turn[i];
    for (int i = 0; outputs->log_strains && i < axes * axes; i++)
        outputs->log_strains[index * (size_t)(axes * axes) + (size_t)i] =
            (float)hencky.at[first + i / axes][first + i % axes];
    for (int i = first; outputs->principal_strains && i < AXIS_COUNT; i++) {
        for (int j = i + 1; j < AXIS_COUNT; j++) {
            double less = fmin(stretches[i], stretches[j]);
            stretches[i] = fmax(stretches[i], stretches[j]);
            stretches[j] = less;
        }
        outputs->principal_strains[index * (size_t)axes + (size_t)(i - first)] =
            (float)((stretches[i] - 1) / 2);
    }
}

SHARED_INLINE void field_derive(const struct field_arguments *own, const struct vector *vectors,
                                size_t pair, struct point node, struct vector vector)
{
    const struct derived_outputs *outputs = &own->published.derived;
    size_t index = pair * shape_volume(own->grid.nodes) + shape_index(own->grid.nodes, node);
    struct matrix gradient = own->gradients
                                 ? fit_gradient(own, vectors, node, &own->gradients[index])
                                 : fit_neighbours(own, vectors, node);
    for (int i = 0; i < AXIS_COUNT; i++)
        for (int j = 0; j < AXIS_COUNT; j++)
            gradient.at[i][j] *= vector.status ? NAN : own->pixel_size[i] / own->pixel_size[j];
    struct matrix rate = matrix_scaled(&gradient, 1 / pair_interval(own, pair), 0);
    int turn_axes = own->frame.axis_count == 3 ? 3 : 1;
    for (int i = 0; outputs->vorticities && i < turn_axes; i++)
        outputs->vorticities[index * (size_t)turn_axes + (size_t)i] = (float)curl_of(&rate, i);
    if (outputs->divergences)
        outputs->divergences[index] = (float)matrix_trace(&rate);
    if (outputs->swirls)
        outputs->swirls[index] = (float)swirl_of(&rate);
    if (!outputs->rotations && !outputs->principal_strains && !outputs->log_strains)
        return;
    /* A vector's ends are at its shares of the displacement from its position. */
    struct matrix before = matrix_scaled(&gradient, own->shares[0], 1),
                  after = matrix_scaled(&gradient, own->shares[1], 1);
    before = matrix_inverse(&before);
    after = matrix_multiply(&after, &before);
    derive_strains(outputs, own->frame.axis_count, index, &after);
}

#endif
