#include "refine/refine.h"
#include "support/awkward.h"

/* What is left after a last step, which rounding may give to one version and not the other. */
#define SHIFT_TOLERANCE 1e-3

/* Within 0.4 of the truth. */
static struct frame_shift *starts_for(struct random *random, struct movie movie,
                                      enum reference_sharing sharing)
{
    struct frame_shift *starts = test_memory(movie.count, sizeof *starts);
    for (size_t i = 0; i + 1 < movie.count; i++) {
        const double *onto = movie.shifts[sharing == REFERENCE_FOR_EACH ? i : 0];
        starts[i].score = NAN;
        for (int axis = AXIS_COUNT - movie_axis_count(movie); axis < AXIS_COUNT; axis++)
            starts[i].shift[axis] = (float)(movie.shifts[i + 1][axis] - onto[axis] +
                                            0.8 * random_uniform(random) - 0.4);
    }
    return starts;
}

static const struct frame_shift *check_refine(struct trial trial, const struct frame_shift *starts)
{
    size_t axes = (size_t)((const struct registration_problem *)trial.problem)->axis_count;
    trial.extras[EXTRA_STARTS] = (struct trial_extra){starts, trial.count * sizeof *starts};
    trial.output_bytes[REFINE_FRAME_SHIFTS] = sizeof(struct frame_shift);
    trial.output_bytes[REFINE_SHIFTS] = axes * sizeof(float);
    trial.output_bytes[REFINE_SCORES] = sizeof(float);
    trial.output_bytes[REFINE_STATUSES] = sizeof(uint16_t);
    struct kernel_call reference = trial_call(&trial), tuned = trial_run(&trial);
    expect_success(refine_reference(trial.problem, &reference));
    const struct frame_shift *got = tuned.outputs[REFINE_FRAME_SHIFTS];
    const struct frame_shift *expected = reference.outputs[REFINE_FRAME_SHIFTS];
    const float *shifts = tuned.outputs[REFINE_SHIFTS], *scores = tuned.outputs[REFINE_SCORES];
    for (size_t i = 0; i < trial.count; i++) {
        assert_int_equal(got[i].status, expected[i].status);
        assert_int_equal(((const uint16_t *)tuned.outputs[REFINE_STATUSES])[i], got[i].status);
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
        enum reference_sharing sharing = number % 2 ? REFERENCE_SHARED : REFERENCE_FOR_EACH;
        struct frame_shift *starts = starts_for(&random, movie, sharing);
        starts[1] = (struct frame_shift){.score = NAN, .status = FLAG_BLANK};
        const struct frame_shift *got = check_refine(
            registration_trial(STAGE_REFINE, movie, format.mask, INFINITY, sharing), starts);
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
        check_refine(registration_trial(STAGE_REFINE, movie, NULL, INFINITY, REFERENCE_SHARED),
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
    struct trial trial = registration_trial(STAGE_REFINE, movie, NULL, 4, REFERENCE_SHARED);
    const struct frame_shift *got = check_refine(trial, starts);
    const uint32_t statuses[] = {FLAG_OUT_OF_RANGE, FLAG_WEAK, FLAG_WEAK, 0};
    for (size_t i = 0; i < ARRAY_LENGTH(statuses); i++)
        assert_int_equal(got[i].status, statuses[i]);
    trial.numbers[NUMBER_MIN_SCORE] = 1.5;
    assert_int_equal(check_refine(trial, starts)[3].status, FLAG_WEAK);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(many_frames_find_their_true_shifts),
    cmocka_unit_test(what_does_not_match_is_flagged),
};
SUITE(refine, tests, true);
