#include "phase/phase.h"
#include "support/pixels.h"
#include "support/trial.h"

static const float *check_phase(const struct phase_problem *problem, const void *frames,
                                size_t count)
{
    const struct frame_format *format = &problem->score.frame;
    size_t size = shape_volume(score_map_shape(&problem->score));
    struct phase_arguments call = {count, frames};
    struct trial trial = {STAGE_PHASE, problem, count, &call, sizeof call};
    trial_input(&trial, &call.frames,
                count * shape_volume(format->shape) * pixel_size(format->type));
    trial_output(&trial, &call.maps, count * size * sizeof(float));
    const struct phase_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    expect_success(phase_reference(problem, reference));
    const float *got = tuned->maps, *expected = reference->maps;
    for (size_t first = 0; first < count * size; first += size) {
        double largest = 0;
        for (size_t i = first; i < first + size; i++)
            largest = fmax(largest, fabsf(expected[i]));
        for (size_t i = first; i < first + size; i++)
            expect_near(got[i], expected[i], 1e-6 * largest);
    }
    return got;
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    static const double powers[] = {1, 0.5, 0.3};
    static const enum pixel_type types[] = {PIXEL_U8, PIXEL_U16, PIXEL_F32, PIXEL_F64};
    enum { FRAMES = 4 };
    for (int number = 0; number < 8; number++) {
        struct random random = test_random((uint64_t)number);
        int axis_count = number % 4 == 1 ? 3 : 2;
        struct phase_problem problem = {{{axis_count, {{1, 1, 1}}, types[number % 4]}},
                                        powers[number % 3]};
        struct frame_format *format = &problem.score.frame;
        struct shape window = {{1, 1, 1}};
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++) {
            window.size[axis] = random_between(&random, 2, 7);
            format->shape.size[axis] = random_between(&random, 7, axis_count == 3 ? 13 : 47);
            problem.score.padding.at[axis] = number % 5 == 2 ? window.size[axis] / 2 : 0;
        }
        problem.score.pattern = random_image(&random, window);
        size_t size = shape_volume(format->shape);
        if (number % 2)
            format->mask = pixels_of_type(random_values(&random, size, 1), size, PIXEL_U8);

        /* The second frame is blank; in a floating type, the third has no valid pixel. */
        double *values = random_values(&random, FRAMES * size, 200);
        for (size_t i = 0; i < size; i++) {
            values[size + i] = 0.1;
            values[2 * size + i] = NAN;
        }
        values[5] = INFINITY;
        check_phase(&problem, pixels_of_type(values, FRAMES * size, format->type), FRAMES);
    }
}

static void more_frames_than_one_transform_takes_agree(void **state)
{
    (void)state;
    enum { FRAMES = 300 };
    struct random random = test_random(10);
    struct phase_problem problem = {
        {{2, {{1, 6, 9}}, PIXEL_F32}, random_image(&random, (struct shape){{1, 3, 3}})}, 0.5};
    size_t size = FRAMES * shape_volume(problem.score.frame.shape);
    check_phase(&problem, pixels_of_type(random_values(&random, size, 200), size, PIXEL_F32),
                FRAMES);
}

static void a_shifted_copy_gives_a_unit_spike(void **state)
{
    (void)state;
    struct random random = test_random(11);
    struct image pattern = random_image(&random, (struct shape){{1, 5, 6}});
    struct phase_problem problem = {{{2, {{1, 23, 30}}, PIXEL_F64}, pattern}, 1};
    struct point corner = point_make(0, 9, 14);
    double *frame = test_memory(shape_volume(problem.score.frame.shape), sizeof *frame);
    for (size_t i = 0; i < shape_volume(pattern.shape); i++)
        frame[shape_index(problem.score.frame.shape,
                          point_add(corner, shape_point(pattern.shape, i)))] =
            40 * pattern.pixels[i];
    const float *got = check_phase(&problem, frame, 1);
    struct shape map = score_map_shape(&problem.score);
    for (size_t i = 0; i < shape_volume(map); i++)
        expect_near(got[i], i == shape_index(map, corner), 1e-6);
}

/* A GPU tries float32 first. The tones take it from safe, over the edge of trust, to hopeless. */
static void faint_noise_under_a_tone_keeps_its_digits(void **state)
{
    (void)state;
    enum { FRAMES = 40 };
    static const double powers[] = {0.3, 0.5, 0.9}, units[] = {1, 1e-25, 1e25};
    for (int number = 0; number < 9; number++) {
        struct random random = test_random(20 + (uint64_t)number);
        struct shape shape = {{1, 24, number % 2 ? 32 : 29}};
        struct phase_problem problem = {
            {{2, shape, PIXEL_F32}, random_image(&random, (struct shape){{1, 4, 5}})},
            powers[number % 3]};
        size_t size = shape_volume(shape);
        if (number % 4 == 0)
            problem.score.frame.mask =
                pixels_of_type(random_values(&random, size, 1), size, PIXEL_U8);
        double *values = random_values(&random, FRAMES * size, 4);
        for (size_t i = 0; i < FRAMES * size; i++) {
            size_t frame = i / size;
            double tone = pow(1.3, (double)(frame * 7 % FRAMES)) *
                          cos(2 * M_PI * (double)(frame % 11 * i) / shape.size[AXIS_X]);
            values[i] = (values[i] + tone + (frame % 2 ? 60000 : 0)) * units[number / 3];
        }
        check_phase(&problem, pixels_of_type(values, FRAMES * size, PIXEL_F32), FRAMES);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(more_frames_than_one_transform_takes_agree),
    cmocka_unit_test(faint_noise_under_a_tone_keeps_its_digits),
    cmocka_unit_test(a_shifted_copy_gives_a_unit_spike),
};
SUITE(phase, tests, true);
