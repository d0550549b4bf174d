/* What `slabcorr flow` does with many frames: pairings, backgrounds, ensembles and statistics. */
#include <stdlib.h>
#include <unistd.h>

#include "device/device.h"
#include "regression/fields.h"

static const struct footage stream = {{{1, 96, 112}}, 7, {{0, 1.3, -2.1}}};

static void pairings_give_their_frames_and_velocities(void **state)
{
    (void)state;
    static const struct {
        const char *options, *frames;
    } cases[] = {{"", "011223344556"},
                 {"--pairs ab", "012345"},
                 {"--pairs first", "010203040506"},
                 {"--pairs first --frames 1:7:2", "1315"}};
    store_footage(stream);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        slabcorr_succeeds("flow in.h5 --pixel-size 3x2um --time-step 0.5ms %s", cases[i].options);
        struct test_dataset index = flow_dataset("frame_index"),
                            velocity = flow_dataset("velocity");
        const char *frames = "";
        for (size_t k = 0; k < index.count; k++)
            frames = test_text("%s%.0f", frames, index.values[k]);
        assert_string_equal(frames, cases[i].frames);
        expect_field(stream, 0.02, 0);
        for (size_t k = 0; k < velocity.count; k++)
            expect_near(velocity.values[k], k % 2 ? -2.1 * 2 / 0.5 : 1.3 * 3 / 0.5, 0.4);
    }
    assert_string_equal(attribute_text("out.h5", "/flow/velocity", "units"), "um/ms");
}

/* Still glints, brighter than the particles. */
static double *add_reflection(struct movie movie)
{
    struct random random = test_random(2);
    struct footage glints = {movie.shape, 1};
    double *reflection = footage_draw(&random, glints).values;
    for (size_t i = 0; i < shape_volume(movie.shape); i++) {
        reflection[i] *= 4;
        for (size_t frame = 0; frame < movie.count; frame++)
            movie_frame(movie, frame)[i] += reflection[i];
    }
    store_movie(movie, H5T_NATIVE_UINT16);
    return reflection;
}

static void expect_background(struct movie movie, bool is_least)
{
    const double *background = flowed("background");
    for (size_t i = 0; i < shape_volume(movie.shape); i++) {
        double least = INFINITY, sum = 0;
        for (size_t frame = 0; frame < movie.count; frame++) {
            least = fmin(least, movie_frame(movie, frame)[i]);
            sum += movie_frame(movie, frame)[i];
        }
        expect_near(background[i], is_least ? least : sum / (double)movie.count, 1e-3);
    }
}

static void each_background_removes_a_reflection(void **state)
{
    (void)state;
    struct footage footage = {stream.shape, 16, stream.motion, .is_double_shot = true};
    struct movie movie = store_footage(footage);
    struct test_dataset image = dataset_make("96x112");
    image.values = add_reflection(movie);
    dataset_store("still.h5", "image", image, H5T_NATIVE_UINT16);
    slabcorr_succeeds("flow in.h5 --pairs ab");
    assert_true(field_errors(footage, (struct scope){0}).rms > 2);
    static const char *const backgrounds[] = {"min", "mean", "still.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(backgrounds); i++) {
        slabcorr_succeeds("flow in.h5 --pairs ab --background %s", backgrounds[i]);
        expect_field(footage, 0.05, 0);
        if (i < 2)
            expect_background(movie, i == 0);
    }
    slabcorr_succeeds("flow in.h5 --window 32 --background mean --batch 4");
    expect_background(movie, false);
    slabcorr_succeeds("flow in.h5 --window 32 --background mean --batch 4 --pairs first");
    expect_background(movie, false);
}

static void an_ensemble_measures_where_single_pairs_fail(void **state)
{
    (void)state;
    struct footage footage = {
        stream.shape, 160, {{0, 1.3, -2.1}, .wave = 1}, .density = 0.001, .is_double_shot = true};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --pairs ab --window 32,16,16 --frames 0:20");
    assert_true(field_errors(footage, (struct scope){0}).good_share < 0.6);
    slabcorr_succeeds("flow in.h5 --pairs ab --window 32,16,16 --ensemble --time-step 2s");
    assert_string_equal(dataset_extents(flow_dataset("displacement")), "1x11x13x2");
    expect_field(footage, 0.05, 0);
    expect_near(flowed("velocity")[0], flowed("displacement")[0] / 2, 0);
    assert_string_equal(attribute_text("out.h5", "/flow/velocity", "units"), "pixel/s");
}

static void expect_statistics(const char *name)
{
    struct test_dataset mean = flow_dataset(test_text("mean_%s", name)), all = flow_dataset(name);
    const double *rms = flowed(test_text("rms_%s", name)), *status = flowed("status"),
                 *counts = flowed("vector_count");
    for (size_t i = 0; i < mean.count; i++) {
        double count = 0, sum = 0, squares = 0;
        for (size_t k = i; k < all.count; k += mean.count) {
            double value = status[k / 2] == 0 ? all.values[k] : 0;
            count += status[k / 2] == 0;
            sum += value;
            squares += value * value;
        }
        expect_near(counts[i / 2], count, 0);
        expect_near(mean.values[i], sum / count, 1e-5);
        expect_near(rms[i], sqrt(squares / count - pow(sum / count, 2)), 1e-5);
    }
}

static void statistics_leave_out_flagged_vectors(void **state)
{
    (void)state;
    struct movie movie = store_footage(stream);
    fill_frame(movie, 0, 0);
    store_movie(movie, H5T_NATIVE_UINT8);
    store_mask(movie.shape, rectangle(0, 0, 30, 30));
    slabcorr_succeeds("flow in.h5 --mask mask.h5 --statistics --replace --pixel-size 2mm");
    expect_field(stream, 0.02, .first_pair = 1, .spared = rectangle(0, 0, 30, 30));
    expect_near(flowed("vector_count")[0], 0, 0);
    expect_near(flowed("vector_count")[node_near(48, 48)], 5, 0);
    expect_statistics("displacement");
    expect_statistics("velocity");
}

static void unreadable_frames_cost_only_their_pairs(void **state)
{
    (void)state;
    struct movie movie = store_footage(stream);
    unlink("in.h5");
    dataset_store_damaged("in.h5", movie_dataset(movie), H5T_NATIVE_UINT8, "..x");
    slabcorr_succeeds("flow in.h5 --on-bad-chunk skip --background min --statistics");
    for (size_t pair = 0; pair < 6; pair++)
        assert_int_equal(count_flagged(pair, FLAG_UNREADABLE), pair == 1 || pair == 2 ? 30 : 0);
    expect_field(stream, 0.03, .first_pair = 3);
    expect_statistics("displacement");
    slabcorr_succeeds("flow in.h5 --on-bad-chunk skip --pairs first --method dic");
    assert_int_equal(count_flagged(1, FLAG_UNREADABLE), 30);
    expect_field(stream, 0.05, .is_dic = true, .first_pair = 2, .border = 15);
    slabcorr_succeeds("flow in.h5 --on-bad-chunk skip --ensemble");
    expect_field(stream, 0.02, 0);
}

static void dark_frames_do_not_set_the_units_of_the_rest(void **state)
{
    (void)state;
    struct movie movie = store_footage(stream);
    size_t pixels = shape_volume(movie.shape);
    for (size_t i = 0; i < movie.count * pixels; i++)
        movie.values[i] *= i < pixels ? 1e-3 : 1e9;
    store_movie(movie, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("flow in.h5");
    expect_field(stream, 0.02, .first_pair = 1);
    for (size_t frame = 0; frame < 5; frame++)
        fill_frame(movie, frame, 0);
    store_movie(movie, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("flow in.h5");
    expect_field(stream, 0.02, .first_pair = 5);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    if (device_under_test() != DEVICE_CPU)
        skip();
    static const char *const cases[][2] = {
        {"--window 128", "does not fit frames of 96x112"},
        {"--window 3", "a side must be from 4"},
        {"--window 32,", "not a list of sizes"},
        {"--window 8x8x8", "give --axes"},
        {"--window 8,8,8,8,8,8,8,8,8,8,8,8,8", "at most 12 windows"},
        {"--step 0", "--step"},
        {"--ensemble --method dic", "needs --method piv"},
        {"--ensemble --statistics", "has no --statistics"},
        {"--mask-moves", "needs a --mask"},
        {"--pixel-size 1x2x3", "has 3 sizes"},
        {"--pixel-size 0,5mm", "--pixel-size"},
        {"--time-step 1,5", "decimal point"},
        {"--time-step -1", "not a number above 0"},
        {"--strain-window 4", "must be odd"},
        {"--min-score 2", "above 1"},
        {"--smooth -1", "--smooth must be"},
        {"--background absent.h5", "--background"},
        {"--frames 1:2", "two frames"},
        {"--pairs first", "frame 0 is blank"},
    };
    struct movie movie = store_footage(stream);
    fill_frame(movie, 0, 7);
    store_movie(movie, H5T_NATIVE_UINT8);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slabcorr_refuses(cases[i][1], "flow in.h5 %s", cases[i][0]);
}

static void the_example_config_runs(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_SOURCE"))
        skip();
    struct footage footage = {stream.shape, 8, stream.motion, .is_double_shot = true};
    store_footage(footage);
    slabcorr_succeeds("run \"$SLABCORR_SOURCE/data/flow.ini\" in.h5");
    expect_field(footage, 0.03, 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(pairings_give_their_frames_and_velocities),
    cmocka_unit_test(each_background_removes_a_reflection),
    cmocka_unit_test(an_ensemble_measures_where_single_pairs_fail),
    cmocka_unit_test(statistics_leave_out_flagged_vectors),
    cmocka_unit_test(unreadable_frames_cost_only_their_pairs),
    cmocka_unit_test(dark_frames_do_not_set_the_units_of_the_rest),
    cmocka_unit_test(what_cannot_work_is_refused),
    cmocka_unit_test(the_example_config_runs),
};
SUITE(flow_stacks, tests, true);
