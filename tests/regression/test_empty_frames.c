/* Frames and windows that hold nothing, and pixels that are the detector's and not the scene's. */
#include "regression/fields.h"

static const struct footage shots = {{{1, 96, 96}}, 12, {{0, 1.3, -2.1}}, .is_double_shot = true};

static void store_dark(struct shape shape)
{
    struct random random = test_random(7);
    dataset_store(
        "dark.h5", "dark",
        dataset_random(&random, test_text("%dx%d", shape.size[AXIS_Y], shape.size[AXIS_X]), 6),
        H5T_NATIVE_FLOAT);
}

static void match_flags_what_is_constant_as_stored_or_invalid(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 4, 40, 50, 2, 50);
    fill_frame(movie, 1, 7);
    fill_frame(movie, 2, NAN);
    movie_frame(movie, 1)[0] = 9;
    store_movie(movie, H5T_NATIVE_FLOAT);
    store_dark(movie.shape);
    store_mask(movie.shape, rectangle(0, 0, 1, 1));
    static const char *const options[] = {"", "--method plain", "--dark dark.h5 --batch 3"};
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        expect_part(
            slabcorr_succeeds("match in.h5 --template gauss:2 --mask mask.h5 %s", options[i]).err,
            "(2 blank)");
        const double *statuses = dataset_load("out.h5", "/match/status").values;
        for (size_t frame = 0; frame < movie.count; frame++)
            expect_near(statuses[frame], frame == 1 || frame == 2 ? FLAG_BLANK : 0, 0);
    }
    expect(dataset_load("out.h5", "/match/count").values[1] > 0, "the flag took the frame's peaks");
}

static void align_flags_blank_frames_under_a_correction(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 10, 64, 72, 3, 100);
    for (size_t frame = 4; frame < movie.count; frame++)
        fill_frame(movie, frame, 0);
    store_movie(movie, H5T_NATIVE_UINT16);
    store_dark(movie.shape);
    static const char *const references[] = {"mean", "first", "previous"};
    for (size_t i = 0; i < ARRAY_LENGTH(references); i++) {
        slabcorr_succeeds("align in.h5 --dark dark.h5 --batch 3 --reference %s", references[i]);
        expect_flags("....bbbbbb");
        expect_shifts(movie, NULL, 0.15);
    }
    slabcorr_refuses("frame 6 is blank", "align in.h5 --dark dark.h5 --reference 6");
}

static void a_flooded_frame_changes_no_shift(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 9, 64, 72, 3, 30);
    store_movie(movie, H5T_NATIVE_UINT16);
    slabcorr_succeeds("align in.h5");
    const double *dry = aligned("shift");
    /* The fourth is also the one that the others are first measured against. */
    for (size_t frame = 0; frame < 4; frame += 3) {
        for (size_t i = 0; i < shape_volume(movie.shape); i++)
            movie_frame(movie, frame)[i] += 60000;
        store_movie(movie, H5T_NATIVE_UINT16);
        slabcorr_succeeds("align in.h5");
        expect_flags(".........");
        const double *wet = aligned("shift");
        for (size_t i = 2; i < 2 * movie.count; i++)
            expect_near(wet[i] - wet[i % 2], dry[i] - dry[i % 2], 0.03);
    }
}

static void a_gap_at_an_end_of_the_range_does_not_hold_the_frames_still(void **state)
{
    (void)state;
    const struct {
        hid_t type;
        double marker;
    } cases[] = {
        {H5T_NATIVE_UINT32, UINT32_MAX}, {H5T_NATIVE_INT16, INT16_MIN}, {H5T_NATIVE_UINT16, 0}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct random random = test_random(1);
        struct movie movie = exposed_movie(&random, 8, 64, 72, 3, 200);
        for (size_t k = 0; k < movie.count * shape_volume(movie.shape); k++)
            movie.values[k] = k % 72 / 4 == 8 ? cases[i].marker : movie.values[k] + 3000;
        store_movie(movie, cases[i].type);
        expect_part(slabcorr_succeeds("align in.h5 --reference first --write-images").err,
                    "measurement: 256.");
        expect_shifts(movie, movie.shifts[0], 0.15);
        expect_near(aligned("images")[20 * 72 + 33], cases[i].marker, 0);
    }
}

static void black_around_a_moving_specimen_is_no_gap(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, 64, 64}}, 8, 5);
    for (size_t i = 0; i < movie.count * 64 * 64; i++) {
        const double *shift = movie.shifts[i / 64 / 64];
        double radius = hypot((double)(i / 64 % 64) - 32 + shift[AXIS_Y],
                              (double)(i % 64) - 32 + shift[AXIS_X]);
        movie.values[i] = rint(200 * fmin(fmax((14 - radius) / 2, 0), 1));
    }
    store_movie(movie, H5T_NATIVE_UINT8);
    assert_int_equal(occurrences(slabcorr_succeeds("align in.h5").err, "Stuck"), 0);
    expect_flags("........");
    expect_shifts(movie, NULL, 0.05);
}

static void flow_flags_blank_pairs_under_every_correction(void **state)
{
    (void)state;
    struct movie movie = store_footage(shots);
    for (size_t frame = 9; frame < movie.count; frame++)
        fill_frame(movie, frame, 0);
    store_movie(movie, H5T_NATIVE_UINT8);
    store_dark(movie.shape);
    static const char *const options[] = {"--dark dark.h5", "--background dark.h5",
                                          "--background mean --batch 2",
                                          "--dark dark.h5 --method dic"};
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        slabcorr_succeeds("flow in.h5 --pairs ab --statistics %s", options[i]);
        struct test_dataset counts = flow_dataset("vector_count");
        assert_int_equal(count_flagged(4, FLAG_BLANK), counts.count);
        assert_int_equal(count_flagged(5, FLAG_BLANK), counts.count);
        assert_int_equal(count_flagged(0, FLAG_BLANK), 0);
        expect_near(flowed("mean_displacement")[2 * node_near(48, 48) + 1], -2.1, 0.05);
    }
}

static void blank_frames_are_in_no_background_and_no_ensemble(void **state)
{
    (void)state;
    struct movie movie = store_footage(shots);
    for (size_t i = 0; i < movie.count * shape_volume(movie.shape); i++)
        movie.values[i] = i / shape_volume(movie.shape) < 8 ? movie.values[i] + 10 : 0;
    store_movie(movie, H5T_NATIVE_UINT16);
    store_dark(movie.shape);
    static const char *const cases[][2] = {{"--background min", "background"},
                                           {"--background mean", "background"},
                                           {"--dark dark.h5 --ensemble", "score"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        slabcorr_succeeds("flow in.h5 --pairs ab --frames 0:8 %s", cases[i][0]);
        struct test_dataset expected = flow_dataset(cases[i][1]);
        slabcorr_succeeds("flow in.h5 --pairs ab %s", cases[i][0]);
        const double *got = flowed(cases[i][1]);
        for (size_t k = 0; k < expected.count; k++)
            expect_near(got[k], expected.values[k], 1e-4);
    }
    slabcorr_succeeds("flow in.h5 --pairs ab --frames 8: --dark dark.h5 --ensemble");
    assert_int_equal(count_flagged(0, FLAG_BLANK), flow_dataset("status").count);
}

static void flow_flags_the_blank_part_of_a_frame_and_unlit_pairs(void **state)
{
    (void)state;
    struct movie movie = store_footage(shots);
    struct random random = test_random(3);
    fill_box(movie, 1, rectangle(48, 0, 48, 96), 255);
    for (size_t i = 10 * shape_volume(movie.shape); i < movie.count * shape_volume(movie.shape);
         i++)
        movie.values[i] = random_between(&random, 9, 12);
    store_movie(movie, H5T_NATIVE_UINT8);
    store_dark(movie.shape);
    slabcorr_succeeds("flow in.h5 --pairs ab --dark dark.h5");
    expect_near(flowed("status")[node_near(80, 48)], FLAG_BLANK, 0);
    expect_near(flowed("status")[node_near(16, 48)], 0, 0);
    slabcorr_succeeds("flow in.h5 --pairs ab --frames 2: --background mean");
    assert_int_equal(count_flagged(4, FLAG_BLANK), flow_dataset("status").count / 5);
    assert_int_equal(count_flagged(0, FLAG_BLANK), 0);
}

static void a_mask_and_the_same_pixels_as_nan_give_one_field(void **state)
{
    (void)state;
    struct footage footage = shots;
    footage.count = 4;
    footage.motion.wave = 1.5;
    struct movie movie = store_footage(footage);
    struct box hole = rectangle(42, 40, 14, 12);
    store_mask(movie.shape, hole);
    dataset_store("plain.h5", "images", movie_dataset(movie), H5T_NATIVE_FLOAT);
    for (size_t frame = 0; frame < movie.count; frame++)
        fill_box(movie, frame, hole, NAN);
    store_movie(movie, H5T_NATIVE_FLOAT);
    static const char *const options[] = {"", "--method dic", "--ensemble"};
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        succeeded(slabcorr("flow plain.h5 --pairs ab --mask mask.h5 %s -o masked.h5 --overwrite",
                           options[i]));
        slabcorr_succeeds("flow in.h5 --pairs ab %s", options[i]);
        expect_near(flowed("status")[node_near(48, 48)], FLAG_MASKED, 0);
        expect_same_results("out.h5", "masked.h5", "/flow");
    }
}

static void dic_measures_through_scattered_holes(void **state)
{
    (void)state;
    struct footage footage = {{{1, 128, 128}}, 2, {{0, 1.3, -2.1}}, SPECKLES};
    store_footage(footage);
    struct random random = test_random(3);
    struct test_dataset mask = dataset_make("128x128");
    for (size_t i = 0; i < mask.count; i++)
        mask.values[i] = random_uniform(&random) < 0.1;
    dataset_store("mask.h5", "mask", mask, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --method dic --mask mask.h5");
    expect_field(footage, 0.04, .is_dic = true);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(match_flags_what_is_constant_as_stored_or_invalid),
    cmocka_unit_test(align_flags_blank_frames_under_a_correction),
    cmocka_unit_test(a_flooded_frame_changes_no_shift),
    cmocka_unit_test(a_gap_at_an_end_of_the_range_does_not_hold_the_frames_still),
    cmocka_unit_test(black_around_a_moving_specimen_is_no_gap),
    cmocka_unit_test(flow_flags_blank_pairs_under_every_correction),
    cmocka_unit_test(blank_frames_are_in_no_background_and_no_ensemble),
    cmocka_unit_test(flow_flags_the_blank_part_of_a_frame_and_unlit_pairs),
    cmocka_unit_test(a_mask_and_the_same_pixels_as_nan_give_one_field),
    cmocka_unit_test(dic_measures_through_scattered_holes),
};
SUITE(empty_frames, tests, true);
