#include <stdlib.h>

#include "common/fft.h"
#include "subshift/subshift.h"

static struct error *shift_frame(const struct subshift_problem *problem,
                                 const struct subshift_arguments *call, size_t frame,
                                 struct complex_double *field)
{
    struct shape shape = problem->frame.shape;
    struct frame_shift frame_shift = call->frame_shifts[frame];
    size_t pixels = shape_volume(shape);
    for (size_t i = 0; i < pixels; i++)
        field[i] =
            complex_make(subshift_source(problem, call->frames, frame, shape_point(shape, i)), 0);
    struct error *error = fft_transform(field, shape, FFT_FORWARD);
    if (error)
        return error;
    for (size_t i = 0; i < pixels; i++)
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            field[i] = complex_multiply(
                field[i],
                subshift_turn(frame_shift, axis, shape_point(shape, i).at[axis], shape.size[axis]));
    error = fft_transform(field, shape, FFT_BACKWARD);
    double *shifted = call->shifted + frame * pixels;
    for (size_t i = 0; i < pixels; i++)
        shifted[i] = isnan(frame_pixel(&problem->frame, call->frames, frame, shape_point(shape, i)))
                         ? NAN
                         : field[i].re + problem->level;
    return error;
}

struct error *subshift_reference(const struct subshift_problem *problem,
                                 const struct subshift_arguments *call)
{
    struct complex_double *field = calloc(shape_volume(problem->frame.shape), sizeof *field);
    if (!field)
        return error_out_of_memory();
    struct error *error = NULL;
    for (size_t frame = 0; !error && frame < call->frame_count; frame++)
        error = shift_frame(problem, call, frame, field);
    free(field);
    return error;
}
