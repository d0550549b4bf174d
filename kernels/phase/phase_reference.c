#include <complex.h>
#include <stdlib.h>

#include "phase/phase.h"

/* The discrete Fourier transform by its definition, one axis at a time. */
static void transform(double complex *values, double complex *scratch, struct shape shape, int sign)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int length = shape.size[axis];
        for (size_t i = 0; i < shape_volume(shape); i++) {
            struct point point = shape_point(shape, i);
            long frequency = point.at[axis];
            scratch[i] = 0;
            for (point.at[axis] = 0; point.at[axis] < length; point.at[axis]++) {
                double turns = (double)(frequency * point.at[axis] % length) / length;
                scratch[i] += values[shape_index(shape, point)] * cexp(sign * 2 * M_PI * I * turns);
            }
        }
        for (size_t i = 0; i < shape_volume(shape); i++)
            values[i] = scratch[i];
    }
}

static void weigh(double complex *values, size_t size, double power, double noise_floor)
{
    for (size_t i = 0; i < size; i++)
        values[i] = cabs(values[i]) > noise_floor ? values[i] / pow(cabs(values[i]), power) : 0;
}

static void transform_template(const struct phase_problem *problem, double complex *values,
                               double complex *scratch)
{
    const struct image *pattern = &problem->score.pattern;
    struct shape field = phase_field_shape(problem);
    double largest = 0;
    for (size_t i = 0; i < shape_volume(pattern->shape); i++) {
        values[shape_index(field, shape_point(pattern->shape, i))] = pattern->pixels[i];
        largest = fmax(largest, fabs(pattern->pixels[i]));
    }
    transform(values, scratch, field, -1);
    weigh(values, shape_volume(field), problem->power,
          phase_noise_floor(largest, shape_volume(pattern->shape)));
}

/* Returns false if no pixel is valid. */
static bool transform_frame(const struct phase_problem *problem, const void *frames, size_t frame,
                            double complex *values, double complex *scratch)
{
    struct shape field = phase_field_shape(problem);
    size_t size = shape_volume(field);
    struct phase_stats stats = phase_stats_of(NAN);
    for (size_t i = 0; i < size; i++) {
        struct point point = point_subtract(shape_point(field, i), problem->score.padding);
        values[i] = frame_pixel(&problem->score.frame, frames, frame, point);
        stats = phase_stats_merge(stats, phase_stats_of(creal(values[i])));
    }
    double mean = phase_stats_mean(stats);
    for (size_t i = 0; i < size; i++)
        values[i] = isnan(creal(values[i])) ? 0 : values[i] - mean;
    transform(values, scratch, field, -1);
    values[0] = mean * (double)size;
    weigh(values, size, problem->power, phase_noise_floor(stats.high - stats.low, size));
    return stats.count > 0;
}

struct error *phase_reference(const struct phase_problem *problem,
                              const struct phase_arguments *call)
{
    struct shape field = phase_field_shape(problem);
    struct shape map = score_map_shape(&problem->score);
    size_t size = shape_volume(field);
    double complex *pattern = calloc(3 * size, sizeof *pattern);
    if (!pattern)
        return error_out_of_memory();
    double complex *values = pattern + size;
    double complex *scratch = values + size;

    transform_template(problem, pattern, scratch);
    float *score = call->maps;
    for (size_t frame = 0; frame < call->frame_count; frame++) {
        bool measured = transform_frame(problem, call->frames, frame, values, scratch);
        for (size_t i = 0; i < size; i++)
            values[i] *= conj(pattern[i]) / (double)size;
        transform(values, scratch, field, 1);
        for (size_t i = 0; i < shape_volume(map); i++)
            *score++ =
                measured ? (float)creal(values[shape_index(field, shape_point(map, i))]) : NAN;
    }
    free(pattern);
    return NULL;
}
