#include "support/awkward.h"

struct frame_format awkward_format(struct random *random, int number)
{
    static const struct shape shapes[AWKWARD_FORMATS] = {
        {{1, 8, 8}},    {{1, 37, 61}}, {{1, 191, 33}},  {{11, 13, 17}},
        {{1, 23, 193}}, {{8, 8, 8}},   {{9, 34, 31}},   {{1, 192, 8}},
        {{193, 8, 9}},  {{1, 8, 131}}, {{1, 263, 257}}, {{1, 64, 96}},
    };
    static const enum pixel_type types[] = {PIXEL_U8, PIXEL_U16, PIXEL_F32, PIXEL_F64};
    struct shape shape = shapes[number];
    struct frame_format format = {shape.size[AXIS_Z] > 1 ? 3 : 2, shape, types[number % 4]};
    uint8_t *mask = test_memory(shape_volume(shape), 1);
    for (size_t i = 0; i < shape_volume(shape); i++)
        mask[i] = random_between(random, 0, 40) ? 0 : 2;
    format.mask = number % 3 == 1 || number == 6 ? mask : NULL;
    return format;
}

void *awkward_frames(struct random *random, const struct frame_format *format, size_t count)
{
    static const double holes[] = {NAN, INFINITY, -INFINITY};
    size_t size = count * shape_volume(format->shape);
    size_t width = (size_t)format->shape.size[AXIS_X];
    double *values = random_values(random, size, 200);
    for (size_t i = 0; !pixel_is_integer(format->type) && i < size; i++)
        if (!random_between(random, 0, 60) || (i > width + 3 && i < 5 * width))
            values[i] = holes[i % 3];
    return pixels_of_type(values, size, format->type);
}

struct frame_shift *awkward_frame_shifts(struct random *random, int axis_count, size_t count)
{
    struct frame_shift *frame_shifts = test_memory(count, sizeof *frame_shifts);
    for (size_t i = 0; i < count; i++) {
        frame_shifts[i].status = i == 1 ? FLAG_WEAK : 0;
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++) {
            float shift = (float)(10 * random_uniform(random) - 5);
            frame_shifts[i].shift[axis] = i == 1 ? NAN : i == 2 ? rintf(2 * shift) / 2 : shift;
        }
    }
    if (count > 3)
        frame_shifts[3].shift[random_between(random, AXIS_COUNT - axis_count, AXIS_X)] *= 1e6F;
    return frame_shifts;
}

struct registration_case registration_case(struct movie movie, const uint8_t *mask,
                                           double max_shift, enum sharing sharing)
{
    int axis_count = movie_axis_count(movie);
    size_t pixels = shape_volume(movie.shape);
    float *images = test_memory(movie.count * pixels, sizeof *images);
    struct clean_level *levels = test_memory(movie.count, sizeof *levels);
    clean_reference(
        &(struct clean_problem){{axis_count, movie.shape, PIXEL_F64, mask}, 0, 1, INFINITY},
        &(struct clean_arguments){movie.count, movie.values, images, levels});
    struct registration_case own = {
        {axis_count, movie.shape, max_shift, 1},
        movie.count - 1,
        {images + pixels, images, levels + 1, levels, sharing == REFERENCE_FOR_EACH}};
    registration_set_reach(&own.registration, &own.problem, 1);
    return own;
}

void trial_output_registration(struct trial *trial, const struct registration_outputs *outputs)
{
    size_t axes = (size_t)((const struct registration_problem *)trial->problem)->axis_count;
    trial_output(trial, &outputs->frame_shifts, trial->count * sizeof(struct frame_shift));
    trial_output(trial, &outputs->shifts, trial->count * axes * sizeof(float));
    trial_output(trial, &outputs->uncertainties, trial->count * axes * sizeof(float));
    trial_output(trial, &outputs->matrices, trial->count * (axes + 1) * (axes + 1) * sizeof(float));
    trial_output(trial, &outputs->scores, trial->count * sizeof(float));
    trial_output(trial, &outputs->statuses, trial->count * sizeof(uint16_t));
}

struct frame_shift *starts_for(struct random *random, struct movie movie, enum sharing sharing)
{
    enum { SURE_PROMINENCE = 1000 };
    struct frame_shift *starts = test_memory(movie.count, sizeof *starts);
    for (size_t i = 0; i + 1 < movie.count; i++) {
        const double *onto = movie.shifts[sharing == REFERENCE_FOR_EACH ? i : 0];
        starts[i].score = SURE_PROMINENCE;
        for (int axis = AXIS_COUNT - movie_axis_count(movie); axis < AXIS_COUNT; axis++)
            starts[i].shift[axis] = (float)(movie.shifts[i + 1][axis] - onto[axis] +
                                            0.8 * random_uniform(random) - 0.4);
    }
    return starts;
}

float *awkward_clean_frames(struct random *random, size_t values)
{
    float *frames = test_memory(values, sizeof *frames);
    for (size_t i = 0; i < values; i++)
        frames[i] = with_hole_bit((float)random_uniform(random), !random_between(random, 0, 50));
    return frames;
}

void trial_input_registration(struct trial *trial, const struct registration *registration)
{
    const struct registration_problem *problem = trial->problem;
    size_t bytes = shape_volume(problem->shape) * sizeof(float);
    size_t references = registration->reference_step ? trial->count : 1;
    trial_input(trial, &registration->frames, trial->count * bytes);
    trial_input(trial, &registration->levels, trial->count * sizeof(struct clean_level));
    trial_input(trial, &registration->references, references * bytes);
    trial_input(trial, &registration->reference_levels, references * sizeof(struct clean_level));
}
