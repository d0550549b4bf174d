#include "refine/refine.h"
#include "support/awkward.h"

/* What is left after a last step, which rounding may give to one version and not the other. */
#define SHIFT_TOLERANCE 1e-3

static const struct frame_shift *check_refine(struct registration_case given,
                                              const struct frame_shift *starts)
{
    size_t axes = (size_t)given.problem.axis_count, count = given.count;
    struct refine_arguments call = {count, given.registration, starts};
    struct trial trial = {STAGE_REFINE, &given.problem, count, &call, sizeof call};
    trial_input_registration(&trial, &call.registration);
    trial_input(&trial, &call.starts, count * sizeof *starts);
    trial_output_registration(&trial, &call.outputs);
    const struct refine_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    expect_success(refine_reference(&given.problem, reference));
    const struct frame_shift *got = tuned->outputs.frame_shifts,
                             *expected = reference->outputs.frame_shifts;
    const float *shifts = tuned->outputs.shifts, *scores = tuned->outputs.scores;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(got[i].status, expected[i].status);
        assert_int_equal(tuned->outputs.statuses[i], got[i].status);
        expect_near(got[i].score, expected[i].score, got[i].status ? 0.05 : 1e-4);
        expect_near(scores[i], got[i].score, 0);
        for (size_t axis = 0; axis < axes; axis++) {
            size_t own = AXIS_COUNT - axes + axis;
            expect_near(shifts[i * axes + axis], got[i].status ? NAN : got[i].shift[own], 0);
            if (!got[i].status)
                expect_near(got[i].shift[own], expected[i].shift[own], SHIFT_TOLERANCE);
        }
    }
    return got;
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    size_t good = 0;
    for (int number = 0; number < AWKWARD_FORMATS; number++) {
        struct random random = test_random((uint64_t)number);
        struct frame_format format = awkward_format(&random, number);
        struct movie movie = movie_make(&random, format.shape, 5, number % 5 == 1 ? 3 : 1);
        movie_expose(&random, movie, 300);
        movie_frame(movie, 1)[shape_volume(format.shape) / 2 + 4] = INFINITY;
        enum sharing sharing = number % 2 ? REFERENCE_SHARED : REFERENCE_FOR_EACH;
        struct frame_shift *starts = starts_for(&random, movie, sharing);
        starts[1] = (struct frame_shift){.score = NAN, .status = FLAG_BLANK};
        const struct frame_shift *got =
            check_refine(registration_case(movie, format.mask, INFINITY, sharing), starts);
        for (size_t i = 0; i + 1 < movie.count; i++)
            good += !got[i].status;
    }
    assert_true(good >= 2 * AWKWARD_FORMATS);
}

static void many_frames_find_their_true_shifts(void **state)
{
    (void)state;
    struct random random = test_random(20);
    struct movie movie = movie_make(&random, (struct shape){{1, 41, 47}}, 70, 4);
    const struct frame_shift *got =
        check_refine(registration_case(movie, NULL, INFINITY, REFERENCE_SHARED),
                     starts_for(&random, movie, REFERENCE_SHARED));
    for (size_t i = 0; i + 1 < movie.count; i++)
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            expect_near(got[i].shift[axis], movie.shifts[i + 1][axis], 0.005);
}

static void what_does_not_match_is_flagged(void **state)
{
    (void)state;
    struct random random = test_random(21);
    struct movie movie = movie_make(&random, (struct shape){{1, 53, 59}}, 5, 1);
    movie.shifts[1][AXIS_X] = -4.2;
    movie_draw(&random, movie);
    for (size_t i = 0; i < shape_volume(movie.shape); i++)
        movie_frame(movie, 2)[i] = random_uniform(&random);
    struct frame_shift *starts = starts_for(&random, movie, REFERENCE_SHARED);
    starts[2].shift[AXIS_Y] = 51; /* no overlap */
    struct registration_case given = registration_case(movie, NULL, 4, REFERENCE_SHARED);
    const struct frame_shift *got = check_refine(given, starts);
    const uint32_t statuses[] = {FLAG_OUT_OF_RANGE, FLAG_WEAK, FLAG_WEAK, 0};
    for (size_t i = 0; i < ARRAY_LENGTH(statuses); i++)
        assert_int_equal(got[i].status, statuses[i]);
    given.registration.least_score = 1.5F;
    assert_int_equal(check_refine(given, starts)[3].status, FLAG_WEAK);
}

/* The tiles cover the frame, and the reference has no noise. */
static void the_uncertainty_is_the_scatter_of_the_shifts(void **state)
{
    (void)state;
    struct random random = test_random(22);
    struct movie movie = movie_make(&random, (struct shape){{1, 48, 48}}, 100, 2);
    movie_expose(&random, (struct movie){movie.shape, 99, .values = movie_frame(movie, 1)}, 20);
    struct noise_tile tiles[9];
    for (int i = 0; i < 9; i++)
        tiles[i] = (struct noise_tile){point_make(0, i / 3 * 16, i % 3 * 16), 1};
    struct registration_case given = registration_case(movie, NULL, INFINITY, REFERENCE_SHARED);
    given.problem.tile_count = 9;
    given.problem.tiles = tiles;
    const struct frame_shift *got =
        check_refine(given, starts_for(&random, movie, REFERENCE_SHARED));
    double squares = 0;
    for (size_t i = 0; i < given.count; i++)
        for (int axis = AXIS_Y; axis < AXIS_COUNT; axis++)
            squares +=
                pow((got[i].shift[axis] - movie.shifts[i + 1][axis]) / got[i].uncertainty[axis], 2);
    expect_near(sqrt(squares / 2 / (double)given.count), 1, 0.25);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(many_frames_find_their_true_shifts),
    cmocka_unit_test(what_does_not_match_is_flagged),
    cmocka_unit_test(the_uncertainty_is_the_scatter_of_the_shifts),
};
SUITE(refine, tests, true);
