#include "clean/clean.h"
#include "support/awkward.h"

static const void *check_clean(const struct clean_problem *problem, const void *frames,
                               size_t count)
{
    size_t pixels = shape_volume(problem->frame.shape);
    struct clean_arguments call = {count, frames};
    struct trial trial = {STAGE_CLEAN, problem, count, &call, sizeof call};
    trial_input(&trial, &call.frames, count * pixels * pixel_size(problem->frame.type));
    trial_output(&trial, &call.images, count * pixels * sizeof(float));
    trial_output(&trial, &call.levels, count * sizeof(struct clean_level));
    const struct clean_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    clean_reference(problem, reference);
    const float *got = tuned->images, *expected = reference->images;
    for (size_t i = 0; i < count * pixels; i++) {
        assert_int_equal(is_hole(got[i]), is_hole(expected[i]));
        /* A level that is taken off is a sum, which rounds in its own way. */
        bool is_levelled = reference->levels[i / pixels].mean == 0;
        expect_near(got[i], expected[i],
                    is_hole(got[i]) || is_levelled
                        ? 1e-5 * (100 * is_levelled + 1 + fabsf(expected[i]))
                        : 0);
    }
    const struct clean_level *levels = tuned->levels, *true_levels = reference->levels;
    for (size_t i = 0; i < count; i++) {
        expect_near(levels[i].mean, true_levels[i].mean, 1e-5 * (1 + fabsf(true_levels[i].mean)));
        assert_int_equal(levels[i].is_blank, true_levels[i].is_blank);
    }
    return got;
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    enum { FRAMES = 4 };
    for (int number = 0; number < AWKWARD_FORMATS; number++) {
        struct random random = test_random((uint64_t)number);
        struct clean_problem problem = {awkward_format(&random, number), 90, 1.0 / 64,
                                        number % 5 == 4 ? INFINITY : 0.5F};
        size_t pixels = shape_volume(problem.frame.shape);
        void *frames = awkward_frames(&random, &problem.frame, FRAMES);
        /* After the noise: spikes on a quiet frame, a blank frame, and one with no valid pixel. */
        for (size_t i = 0; i < pixels; i++) {
            double spike = random_between(&random, -60, 60) * 3;
            pixel_store(frames, problem.frame.type, pixels + i,
                        100 + (random_between(&random, 0, 15) ? (double)(i % 7) : spike));
            pixel_store(frames, problem.frame.type, 2 * pixels + i, 17);
            pixel_store(frames, problem.frame.type, 3 * pixels + i, NAN);
        }
        check_clean(&problem, frames, FRAMES);
    }
}

static void a_spike_is_filled_in_and_a_narrow_spot_kept(void **state)
{
    (void)state;
    struct clean_problem problem = {{2, {{1, 20, 20}}, PIXEL_F64}, 0, 1.0 / 8, 1.0F / 8};
    double frame[20][20] = {{0}};
    add_spot(frame[0], problem.frame.shape, (double[]){0, 14, 14}, 0.64, 1000);
    frame[3][3] = frame[3][4] = 1e300;
    frame[0][9] = frame[19][0] = -50;
    const float(*got)[20] = check_clean(&problem, frame, 1);
    assert_true(is_hole(got[3][3]) && is_hole(got[3][4]) && is_hole(got[0][9]) &&
                is_hole(got[19][0]));
    expect_near(got[3][3], 0, 1e-6);
    expect_near(got[14][14], 125, 0);
}

static void a_level_far_from_0_is_taken_off(void **state)
{
    (void)state;
    enum { SIDE = 70, PIXELS = SIDE * SIDE };
    struct clean_problem problem = {{2, {{1, SIDE, SIDE}}, PIXEL_F32}, 0, 1, INFINITY};
    float *frames = test_memory(2 * PIXELS, sizeof *frames);
    for (int i = 0; i < PIXELS; i++) {
        frames[i] = (float)(i % 2);
        frames[PIXELS + i] = i < 4 * SIDE ? NAN : (float)(i % 2) + 500;
    }
    const float *got = check_clean(&problem, frames, 2);
    expect_near(got[PIXELS - 1], 1, 0);
    expect_near(got[2 * PIXELS - 1], 0.5, 1e-4);
    assert_true(is_hole(got[PIXELS]));
    expect_near(got[PIXELS], 0, 1e-30);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(a_spike_is_filled_in_and_a_narrow_spot_kept),
    cmocka_unit_test(a_level_far_from_0_is_taken_off),
};
SUITE(clean, tests, true);
