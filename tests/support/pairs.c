#include "support/pairs.h"

#include "support/pixels.h"

enum pixel_type working_type(int number)
{
    const enum pixel_type types[] = {PIXEL_U8, PIXEL_U16, PIXEL_F32, PIXEL_F64};
    return types[number % 4];
}

struct clean_problem levels_for(struct shape shape, enum pixel_type type)
{
    return (struct clean_problem){{shape.size[AXIS_Z] > 1 ? 3 : 2, shape, type}, 70, 1 / 64.0};
}

struct pair_source pairs_of(struct shape shape, enum pixel_type type, size_t count,
                            const double *firsts, const double *seconds)
{
    size_t pixels = shape_volume(shape);
    return (struct pair_source){levels_for(shape, type),
                                {pixels_of_type(firsts, count * pixels, type),
                                 pixels_of_type(seconds, count * pixels, type)},
                                {pixels, pixels}};
}

struct window_grid grid_over(struct shape frame, struct shape window, struct shape step)
{
    struct window_grid grid = {window, step};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        grid.nodes.size[axis] = (frame.size[axis] - window.size[axis]) / step.size[axis] + 1;
    return grid;
}

void trial_input_source(struct trial *trial, const struct pair_source *source)
{
    size_t pixels = shape_volume(source->levels.frame.shape);
    for (int image = 0; image < 2; image++) {
        trial_input(trial, &source->frames[image],
                    ((trial->count - 1) * source->strides[image] + pixels) *
                        pixel_size(source->levels.frame.type));
        trial_input(trial, &source->masks[image], pixels);
        trial_input(trial, &source->backgrounds[image], pixels * sizeof(float));
    }
    trial_input(trial, &source->hot_marks,
                trial->count * hot_words(source->levels.frame.shape) * sizeof(uint32_t));
    trial_input(trial, &source->hot_pairs, trial->count * sizeof(int32_t));
}

void trial_input_field(struct trial *trial, const struct field *field)
{
    trial_input(trial, &field->vectors,
                ((trial->count - 1) * field->stride + shape_volume(field->grid.nodes)) *
                    sizeof(struct vector));
}

void expect_vector_near(const struct vector *got, const struct vector *expected, double tolerance)
{
    expect(got->status == expected->status, "the status is %u, not %u", got->status,
           expected->status);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        expect_near(got->displacement[axis], expected->displacement[axis], tolerance);
    expect_near(got->score, expected->score, tolerance);
    /* The runner-up may be small, and then only the inverse is accurate. */
    expect_near(1 / got->peak_ratio, 1 / expected->peak_ratio, tolerance);
}
