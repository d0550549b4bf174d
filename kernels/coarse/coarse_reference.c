#include <stdlib.h>

#include "coarse/coarse.h"
#include "common/fft.h"

static struct error *transform(const struct coarse_tables *tables, const float *image, double mean,
                               struct complex_double *field)
{
    const struct coarse_layout *layout = &tables->layout;
    memset(field, 0, shape_volume(layout->field) * sizeof *field);
    for (size_t i = 0; i < shape_volume(layout->frame); i++) {
        struct point at = shape_point(layout->frame, i);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            at.at[axis] /= layout->bin.size[axis];
        if (is_hole(image[i]) || !shape_contains(layout->binned, at))
            continue;
        double value = image[i] - mean;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            value *= tables->tapers[coarse_taper_start(layout->field, axis) + (size_t)at.at[axis]];
        field[shape_index(layout->field, at)].re += value;
    }
    return fft_transform(field, layout->field, FFT_FORWARD);
}

static struct error *correlate(const struct coarse_tables *tables, struct complex_double *frame,
                               const struct complex_double *reference)
{
    struct shape field = tables->layout.field;
    for (size_t i = 0; i < shape_volume(field); i++) {
        struct point frequency = shape_point(field, i);
        frequency.at[AXIS_X] = abs(circular_lag(frequency.at[AXIS_X], field.size[AXIS_X]));
        double weight = tables->weights[shape_index(shape_of_half_spectrum(field), frequency)];
        frame[i] = complex_multiply(reference[i],
                                    complex_make(weight * frame[i].re, -weight * frame[i].im));
    }
    return fft_transform(frame, field, FFT_BACKWARD);
}

static struct coarse_peaks find_peaks(const struct coarse_layout *layout, const float *reach,
                                      const float *map)
{
    struct coarse_peaks peaks = {0, 0};
    for (size_t i = 0; i < shape_volume(layout->field); i++) {
        bool is_in_reach = true;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            is_in_reach &=
                coarse_is_in_reach(layout, reach, axis, shape_point(layout->field, i).at[axis]);
        uint64_t key = rank_key(map[i], i);
        if (key > peaks.anywhere)
            peaks.anywhere = key;
        if (key > peaks.in_reach && is_in_reach)
            peaks.in_reach = key;
    }
    return peaks;
}

struct error *coarse_reference(const struct registration_problem *problem,
                               const struct coarse_arguments *call)
{
    struct registration own = call->registration;
    struct coarse_tables tables = {0};
    struct error *error = coarse_tables_make(problem, &tables);
    size_t pixels = shape_volume(problem->shape), places = shape_volume(tables.layout.field);
    struct complex_double *fields = calloc(2 * places, sizeof *fields);
    float *map = calloc(places, sizeof *map);
    if (!error && !(fields && map))
        error = error_out_of_memory();
    for (size_t frame = 0; !error && frame < call->frame_count; frame++) {
        size_t other = frame * own.reference_step;
        error = transform(&tables, own.frames + frame * pixels, own.levels[frame].mean, fields);
        if (!error)
            error = transform(&tables, own.references + other * pixels,
                              own.reference_levels[other].mean, fields + places);
        if (!error)
            error = correlate(&tables, fields, fields + places);
        for (size_t i = 0; i < places; i++)
            map[i] = (float)fields[i].re;
        call->frame_shifts[frame] =
            coarse_place(&tables.layout, map, find_peaks(&tables.layout, own.reach, map),
                         coarse_squares(&tables.layout, map, 0, 1), own.levels[frame].is_blank);
    }
    free(map);
    free(fields);
    coarse_tables_release(&tables);
    return error;
}
