#include "coarse/coarse.h"
#include "support/awkward.h"

static const struct frame_shift *check_coarse(struct trial trial)
{
    trial.output_bytes[0] = sizeof(struct frame_shift);
    struct kernel_call reference = trial_call(&trial);
    expect_success(coarse_reference(trial.problem, &reference));
    const struct frame_shift *got = trial_run(&trial).outputs[0], *expected = reference.outputs[0];
    for (size_t i = 0; i < trial.count; i++) {
        assert_int_equal(got[i].status, expected[i].status);
        expect_near(got[i].score, NAN, 0);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            expect_near(got[i].shift[axis], expected[i].shift[axis], 1e-3);
    }
    return got;
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    static const double again[KERNEL_MAX_NUMBERS] = {REFERENCE_SHARED_AGAIN, 1};
    for (int number = 0; number < AWKWARD_FORMATS; number++) {
        struct random random = test_random((uint64_t)number);
        struct frame_format format = awkward_format(&random, number);
        struct movie movie = movie_make(&random, format.shape, 5, 3);
        movie_expose(&random, movie, 20);
        movie_frame(movie, 1)[20] = NAN;
        memset(movie_frame(movie, 3), 0, shape_volume(format.shape) * sizeof(double));
        double max_shift = number % 3 ? INFINITY : 1.7;
        check_coarse(
            registration_trial(STAGE_COARSE, movie, format.mask, max_shift, REFERENCE_FOR_EACH));
        struct trial shared =
            registration_trial(STAGE_COARSE, movie, format.mask, max_shift, REFERENCE_SHARED);
        shared.second_numbers = number % 2 ? again : NULL;
        assert_int_equal(check_coarse(shared)[2].status, FLAG_BLANK);
    }
}

static void more_frames_than_one_transform_takes_agree(void **state)
{
    (void)state;
    struct random random = test_random(20);
    struct movie movie = movie_make(&random, (struct shape){{1, 13, 19}}, 300, 2);
    movie_expose(&random, movie, 100);
    check_coarse(registration_trial(STAGE_COARSE, movie, NULL, INFINITY, REFERENCE_FOR_EACH));
    check_coarse(registration_trial(STAGE_COARSE, movie, NULL, INFINITY, REFERENCE_SHARED));
}

static void a_shift_is_found_if_it_is_within_reach(void **state)
{
    (void)state;
    struct random random = test_random(21);
    struct movie movie = movie_make(&random, (struct shape){{1, 101, 199}}, 2, 0);
    movie.shifts[1][AXIS_Y] = -7.3;
    movie.shifts[1][AXIS_X] = 21.4;
    movie_draw(&random, movie);
    struct trial trial = registration_trial(STAGE_COARSE, movie, NULL, 12, REFERENCE_SHARED);
    assert_int_equal(check_coarse(trial)->status, FLAG_OUT_OF_RANGE);
    trial.numbers[NUMBER_SLACK] = 2;
    const struct frame_shift *got = check_coarse(trial);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        expect_near(got->shift[axis], movie.shifts[1][axis], 0.3);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(more_frames_than_one_transform_takes_agree),
    cmocka_unit_test(a_shift_is_found_if_it_is_within_reach),
};
SUITE(coarse, tests, true);
