#include "subshift/subshift.h"
#include "support/awkward.h"

static const double *check_subshift(const struct subshift_problem *problem, const void *frames,
                                    const struct frame_shift *frame_shifts, size_t count)
{
    size_t pixels = shape_volume(problem->frame.shape);
    struct subshift_arguments call = {count, frames, frame_shifts};
    struct trial trial = {STAGE_SUBSHIFT, problem, count, &call, sizeof call};
    trial_input(&trial, &call.frames, count * pixels * pixel_size(problem->frame.type));
    trial_input(&trial, &call.frame_shifts, count * sizeof *frame_shifts);
    trial_output(&trial, &call.shifted, count * pixels * sizeof(double));
    const struct subshift_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    expect_success(subshift_reference(problem, reference));
    const double *got = tuned->shifted, *expected = reference->shifted;
    for (size_t i = 0; i < count * pixels; i++)
        expect_near(got[i], expected[i], 1e-9);
    return got;
}

static void check_format(int number, size_t count)
{
    struct random random = test_random((uint64_t)number);
    struct subshift_problem problem = {awkward_format(&random, number), 90};
    check_subshift(&problem, awkward_frames(&random, &problem.frame, count),
                   awkward_frame_shifts(&random, problem.frame.axis_count, count), count);
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < AWKWARD_FORMATS; number++)
        check_format(number, 4);
}

static void more_frames_than_one_transform_takes_agree(void **state)
{
    (void)state;
    check_format(0, 300);
}

static double wave(double y, double x)
{
    return 5 + sin(2 * M_PI * (4 * y / 11 - 5 * x / 14));
}

static void a_wave_moves_by_the_fraction_alone(void **state)
{
    (void)state;
    struct subshift_problem problem = {{2, {{1, 11, 14}}, PIXEL_F64}, 4};
    double frame[11][14];
    for (int y = 0; y < 11; y++)
        for (int x = 0; x < 14; x++)
            frame[y][x] = wave(y, x);
    const double *got =
        check_subshift(&problem, frame, &(struct frame_shift){{0, 2.25F, -3.625F}}, 1);
    for (int y = 0; y < 11; y++)
        for (int x = 0; x < 14; x++)
            expect_near(got[14 * y + x], wave(y - 0.25, x - 0.375), 1e-12);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(more_frames_than_one_transform_takes_agree),
    cmocka_unit_test(a_wave_moves_by_the_fraction_alone),
};
SUITE(subshift, tests, true);
