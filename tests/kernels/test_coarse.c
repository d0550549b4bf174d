#include "coarse/coarse.h"
#include "support/awkward.h"

static const struct frame_shift *check_coarse(struct registration_case own, bool keeps_reference)
{
    struct coarse_arguments call = {own.count, own.registration};
    struct trial trial = {STAGE_COARSE, &own.problem, own.count, &call, sizeof call};
    trial.set_in_second_run = keeps_reference ? &call.keeps_reference : NULL;
    trial_input_registration(&trial, &call.registration);
    trial_output(&trial, &call.frame_shifts, own.count * sizeof(struct frame_shift));
    const struct coarse_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    expect_success(coarse_reference(&own.problem, reference));
    const struct frame_shift *got = tuned->frame_shifts, *expected = reference->frame_shifts;
    for (size_t i = 0; i < own.count; i++) {
        assert_int_equal(got[i].status, expected[i].status);
        expect_near(got[i].score, expected[i].score, 1e-3);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            expect_near(got[i].shift[axis], expected[i].shift[axis], 1e-3);
    }
    return got;
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < AWKWARD_FORMATS; number++) {
        struct random random = test_random((uint64_t)number);
        struct frame_format format = awkward_format(&random, number);
        struct movie movie = movie_make(&random, format.shape, 5, 3);
        movie_expose(&random, movie, 20);
        movie_frame(movie, 1)[20] = NAN;
        memset(movie_frame(movie, 3), 0, shape_volume(format.shape) * sizeof(double));
        double max_shift = number % 3 ? INFINITY : 1.7;
        check_coarse(registration_case(movie, format.mask, max_shift, REFERENCE_FOR_EACH), false);
        struct registration_case shared =
            registration_case(movie, format.mask, max_shift, REFERENCE_SHARED);
        assert_int_equal(check_coarse(shared, number % 2)[2].status, FLAG_BLANK);
    }
}

static void more_frames_than_one_transform_takes_agree(void **state)
{
    (void)state;
    struct random random = test_random(20);
    struct movie movie = movie_make(&random, (struct shape){{1, 13, 19}}, 300, 2);
    movie_expose(&random, movie, 100);
    check_coarse(registration_case(movie, NULL, INFINITY, REFERENCE_FOR_EACH), false);
    check_coarse(registration_case(movie, NULL, INFINITY, REFERENCE_SHARED), false);
}

static void a_shift_is_found_if_it_is_within_reach(void **state)
{
    (void)state;
    struct random random = test_random(21);
    struct movie movie = movie_make(&random, (struct shape){{1, 101, 199}}, 2, 0);
    movie.shifts[1][AXIS_Y] = -7.3;
    movie.shifts[1][AXIS_X] = 21.4;
    movie_draw(&random, movie);
    struct registration_case own = registration_case(movie, NULL, 12, REFERENCE_SHARED);
    assert_int_equal(check_coarse(own, false)->status, FLAG_OUT_OF_RANGE);
    registration_set_reach(&own.registration, &own.problem, 2);
    const struct frame_shift *got = check_coarse(own, false);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        expect_near(got->shift[axis], movie.shifts[1][axis], 0.3);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(more_frames_than_one_transform_takes_agree),
    cmocka_unit_test(a_shift_is_found_if_it_is_within_reach),
};
SUITE(coarse, tests, true);
