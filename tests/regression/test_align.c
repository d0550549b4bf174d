/* The shifts and flags of `slabcorr align`, on movies whose drift is known. */
#include <stdlib.h>
#include <string.h>

#include "regression/alignment.h"

static const char *const references[] = {"mean", "first", "previous"};

static void the_defaults_are_accurate_at_every_dose(void **state)
{
    (void)state;
    static const double limits[][2] = {{10000, 0.005}, {10, 0.02}, {1, 0.06}, {0.2, 0.13}};
    for (size_t i = 0; i < ARRAY_LENGTH(limits); i++) {
        struct random random = test_random(i);
        struct movie movie = exposed_movie(&random, 40, 120, 150, 6, limits[i][0]);
        store_movie(movie, H5T_NATIVE_UINT32);
        expect_part(slabcorr_succeeds("align in.h5").err, "Aligned 40 of 40 frames");
        expect_near(shift_errors(movie, NULL).median, 0, limits[i][1]);
        expect_shifts(movie, NULL, 4 * limits[i][1]);
    }
}

static void prime_sizes_long_shifts_and_volumes_work(void **state)
{
    (void)state;
    static const struct shape shapes[] = {{{1, 127, 211}}, {{1, 197, 31}}, {{23, 29, 31}}};
    static const double reaches[] = {20, 4, 2.5};
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
        struct random random = test_random(i);
        struct movie movie = movie_make(&random, shapes[i], 5, reaches[i]);
        store_movie(movie, H5T_NATIVE_FLOAT);
        for (size_t kind = 0; kind < ARRAY_LENGTH(references); kind++) {
            slabcorr_succeeds("align in.h5 --reference %s --axes %s", references[kind],
                              movie_axis_count(movie) == 3 ? "tzyx" : "tyx");
            expect_flags(".....");
            expect_shifts(movie, kind ? movie.shifts[0] : NULL, 0.02);
        }
    }
}

static void type_offset_and_gain_leave_the_shifts_alone(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 6, 50, 61, 4, 20);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("align in.h5");
    const double *shifts = aligned("shift"), *scores = aligned("score");
    const struct {
        hid_t type;
        double offset, gain;
    } cases[] = {{H5T_NATIVE_UINT16, 60000, 1}, {H5T_NATIVE_INT32, -2e9, 3},
                 {H5T_NATIVE_FLOAT, 0, 1e-30},  {H5T_NATIVE_FLOAT, 0, -1e30},
                 {H5T_NATIVE_DOUBLE, 1e12, 1},  {H5T_NATIVE_DOUBLE, 0, 1e200}};
    struct movie changed = movie;
    changed.values = test_memory(movie_dataset(movie).count, sizeof(double));
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (size_t j = 0; j < movie_dataset(movie).count; j++)
            changed.values[j] = cases[i].offset + cases[i].gain * movie.values[j];
        store_movie(changed, cases[i].type);
        slabcorr_succeeds("align in.h5");
        const double *got = aligned("shift"), *got_scores = aligned("score");
        for (size_t j = 0; j < 2 * movie.count; j++) {
            expect_near(got[j], shifts[j], 1e-3);
            expect_near(got_scores[j / 2], scores[j / 2], 1e-4);
        }
    }
}

static void hot_pixels_masks_and_nan_do_not_hold_the_frames_still(void **state)
{
    (void)state;
    enum { WIDTH = 90 };
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 12, 80, WIDTH, 4, 1000);
    struct test_dataset mask = dataset_make("80x90");
    for (size_t frame = 0; frame < movie.count; frame++) {
        double *pixels = movie_frame(movie, frame);
        pixels[20 * WIDTH + 20] = pixels[60 * WIDTH + 70] = pixels[0] = 1e6;
        pixels[(5 + 3 * frame) * WIDTH + 80] = 1e7; /* a cosmic ray */
        for (size_t i = 0; i < mask.count; i++) {
            mask.values[i] = i % WIDTH >= 40 && i % WIDTH < 46;
            pixels[i] = mask.values[i] != 0 ? 5e5 : i / WIDTH == 33 ? NAN : pixels[i];
        }
        pixels[70 * WIDTH + frame] = frame % 2 ? INFINITY : -INFINITY;
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
    dataset_store("mask.h5", "mask", mask, H5T_NATIVE_UINT8);
    for (size_t kind = 0; kind < ARRAY_LENGTH(references); kind++) {
        expect_part(
            slabcorr_succeeds("align in.h5 --mask mask.h5 --reference %s", references[kind]).err,
            "Stuck pixels left out of the measurement: 3.");
        expect_flags("............");
        expect_shifts(movie, NULL, 0.02);
    }
    /* Then it is the rays that are aligned. */
    slabcorr_succeeds("align in.h5 --mask mask.h5 --keep-spikes --reference first");
    expect_near(aligned("shift")[2], -3, 0.2);
}

static void a_frame_or_an_image_can_be_the_reference(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 6, 50, 61, 3, 3000);
    movie_frame(movie, 4)[700] = 1e12;
    store_movie(movie, H5T_NATIVE_FLOAT);
    struct test_dataset image = dataset_make("50x61");
    for (size_t i = 0; i < image.count; i++)
        image.values[i] = i == 99 ? NAN : movie_frame(movie, 4)[i] / 1024 - 7;
    dataset_store("image.h5", "image", image, H5T_NATIVE_DOUBLE);
    const char *const names[] = {"4", "image.h5"};
    const double *const pixels[] = {movie_frame(movie, 4), image.values};
    for (size_t kind = 0; kind < ARRAY_LENGTH(names); kind++) {
        slabcorr_succeeds("align in.h5 --reference %s", names[kind]);
        expect_flags("......");
        expect_shifts(movie, movie.shifts[4], 0.02);
        const double *reference = aligned("reference");
        for (size_t i = 0; i < image.count; i++)
            expect_near(reference[i], (float)pixels[kind][i], 0);
    }
}

static void bad_frames_are_flagged_counted_and_out_of_the_mean(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, 70, 83}}, 14, 1.5);
    movie.shifts[11][AXIS_X] = 19;
    movie_draw(&random, movie);
    movie_expose(&random, movie, 100);
    fill_frame(movie, 2, 5000);
    fill_frame(movie, 3, NAN);
    replace_frames(&random, movie, 8, 1, 5000);
    store_movie(movie, H5T_NATIVE_FLOAT);
    for (size_t kind = 0; kind < ARRAY_LENGTH(references); kind++) {
        const char *said =
            slabcorr_succeeds("align in.h5 --max-shift 6 --reference %s", references[kind]).err;
        expect_part(said, "Aligned 10 of 14 frames");
        expect_part(said, "Flagged: 4 (2 blank, ");
        const double *mean = aligned("mean");
        expect_flags("..bb....f..o..");
        expect_shifts(movie, NULL, 0.08);
        expect_near(aligned("score")[2], NAN, 0);
        double total = 0;
        for (size_t i = 0; i < 60 * 70; i++)
            total += mean[(5 + i / 70) * 83 + 5 + i % 70];
        expect_near(total / (60 * 70), 100, 30);
    }
    expect_part(attribute_text("out.h5", "/align/status", "flag_meanings"),
                "blank weak out_of_range");
}

static void a_shift_at_the_limit_is_out_of_range(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, 50, 61}}, 4, 0);
    movie.shifts[1][AXIS_Y] = 4.9;
    movie.shifts[2][AXIS_Y] = -5.1;
    movie.shifts[3][AXIS_X] = 6.5;
    movie_draw(&random, movie);
    store_movie(movie, H5T_NATIVE_FLOAT);
    expect_part(slabcorr_succeeds("align in.h5 --reference first --max-shift 5").err,
                "(2 out_of_range)");
    expect_flags("..oo");
}

static void previous_bridges_gaps_and_outlives_a_bad_start(void **state)
{
    (void)state;
    static const char *const patterns[] = {
        "b.........", "f.........", ".f........", "fff.......",
        "..bf.b...f", "...ff.....", "b.b.b.b.b.", "f..f......",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        struct random random = test_random(i);
        struct movie movie = exposed_movie(&random, 10, 113, 127, 3, 1000);
        for (size_t frame = 0; frame < movie.count; frame++) {
            size_t foreign = strspn(patterns[i] + frame, "f");
            if (foreign)
                replace_frames(&random, movie, frame, foreign, 1000);
            else if (patterns[i][frame] == 'b')
                fill_frame(movie, frame, 0);
            frame += foreign ? foreign - 1 : 0;
        }
        store_movie(movie, H5T_NATIVE_UINT16);
        slabcorr_succeeds("align in.h5 --reference previous --batch 3");
        size_t origin = strcspn(patterns[i], ".");
        expect_flags(patterns[i]);
        expect_shifts(movie, movie.shifts[origin], 0.02);
        expect_near(aligned("score")[origin], 1, 0);
        expect_near(aligned("reference")[500], movie_frame(movie, origin)[500], 0);
    }
}

static void previous_follows_a_drift_longer_than_the_frame(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, 61, 50}}, 14, 1);
    for (size_t i = 0; i < movie.count; i++)
        movie.shifts[i][AXIS_X] = 5.3 * (double)i;
    movie_draw(&random, movie);
    store_movie(movie, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("align in.h5 --reference previous --max-shift 8");
    expect_flags("..............");
    expect_shifts(movie, movie.shifts[0], 0.02);
}

/* The middle of the stack is where the seed and the contrast are first looked for. */
static void an_odd_middle_does_not_spoil_the_rest(void **state)
{
    (void)state;
    static const double levels[] = {1e-5, 100, 1e20};
    for (size_t i = 0; i < ARRAY_LENGTH(levels); i++) {
        struct random random = test_random(i);
        struct movie movie = exposed_movie(&random, 16, 60, 71, 2, 1000);
        for (size_t j = 0; j < 4 * shape_volume(movie.shape); j++)
            movie_frame(movie, 6)[j] = levels[i] * random_normal(&random);
        store_movie(movie, H5T_NATIVE_FLOAT);
        expect_part(slabcorr_succeeds("align in.h5").err, "Aligned 12 of 16");
        expect_shifts(movie, NULL, 0.05);
        expect_near(aligned("mean")[30 * 71 + 35], 5000, 4800);
    }
}

static void one_frame_or_none_to_measure_is_no_error(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 3, 40, 41, 0, 100);
    fill_frame(movie, 0, 3);
    fill_frame(movie, 1, 3);
    store_movie(movie, H5T_NATIVE_UINT16);
    for (size_t kind = 0; kind < ARRAY_LENGTH(references); kind += 2) {
        slabcorr_succeeds("align in.h5 --reference %s", references[kind]);
        expect_flags("bb.");
        expect_shifts(movie, movie.shifts[0], 1e-4);
        expect_near(aligned("mean")[800], movie_frame(movie, 2)[800], 0.05);
        expect_part(
            slabcorr_succeeds("align in.h5 --frames :2 --reference %s", references[kind]).err,
            "Aligned 0 of 2 frames.");
        assert_true(isnan(aligned("mean")[800]) && isnan(aligned("reference")[800]));
    }
}

static void regions_selections_and_scans_keep_their_axes(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 6, 70, 80, 3, 3000);
    struct test_dataset scan = dataset_make("2x3x70x80");
    scan.values = movie.values;
    dataset_store("in.h5", "images", scan, H5T_NATIVE_UINT16);
    slabcorr_succeeds("align in.h5 --reference first --roi 10:63,21:80 --write-images");
    expect_shifts(movie, movie.shifts[0], 0.02);
    static const char *const shapes[][2] = {
        {"shift", "2x3x2"}, {"status", "2x3"}, {"mean", "53x59"}, {"images", "2x3x53x59"}};
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
        assert_string_equal(
            dataset_extents(dataset_load("out.h5", test_text("/align/%s", shapes[i][0]))),
            shapes[i][1]);
    expect_near(attribute_number("out.h5", "/align/mean", "origin", 1), 21, 0);
    expect_near(aligned("reference")[0], movie.values[10 * 80 + 21], 0);

    /* A number is that of the input's frame, selected or not. */
    struct movie odd = {movie.shape, 3, test_memory(3, sizeof *odd.shifts)};
    for (size_t i = 0; i < odd.count; i++)
        memcpy(odd.shifts[i], movie.shifts[2 * i + 1], sizeof *odd.shifts);
    const char *const names[] = {"first", "previous", "2"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        slabcorr_succeeds("align in.h5 --frames 1::2 --reference %s", names[i]);
        expect_shifts(odd, movie.shifts[i < 2 ? 1 : 2], 0.02);
        expect_near(aligned("frame_index")[2], 5, 0);
    }
}

static void unreadable_frames_are_skipped_under_a_dark_field(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 9, 50, 61, 2, 1000);
    struct test_dataset dark = dataset_random(&random, "50x61", 20000);
    for (size_t i = 0; i < movie.count * dark.count; i++)
        movie.values[i] += dark.values[i % dark.count];
    dataset_store("dark.h5", "dark", dark, H5T_NATIVE_UINT16);
    dataset_store_damaged("in.h5", movie_dataset(movie), H5T_NATIVE_UINT16, "x...xx...");
    for (size_t kind = 0; kind < ARRAY_LENGTH(references); kind += 2) {
        const char *said = slabcorr_succeeds("align in.h5 --dark dark.h5 --on-bad-chunk skip "
                                             "--write-images --batch 4 --reference %s",
                                             references[kind])
                               .err;
        expect_part(said, "Flagged: 3 (3 unreadable)");
        expect_flags("u...uu...");
        expect_shifts(movie, kind ? movie.shifts[1] : NULL, 0.03);
        const double *images = aligned("images") + 25 * 61 + 30;
        double total = 0;
        for (size_t frame = 0; frame < movie.count; frame++)
            total += isnan(images[frame * dark.count]) ? 0 : images[frame * dark.count];
        expect_near(aligned("mean")[25 * 61 + 30], total / 6, 0.01);
    }
    assert_int_equal(slabcorr("align in.h5 -o failed.h5").status, STATUS_FAILED);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 3, 20, 23, 1, 100);
    fill_frame(movie, 0, 9);
    store_movie(movie, H5T_NATIVE_UINT16);
    dataset_store("flat.h5", "image", dataset_make("20x23"), H5T_NATIVE_UINT8);
    dataset_store("small.h5", "image", dataset_random(&random, "20x22", 9), H5T_NATIVE_UINT8);
    static const char *const cases[][2] = {
        {"--reference first", "frame 0 is blank"},
        {"--reference 3", "there is no frame 3"},
        {"--reference flat.h5", "constant"},
        {"--reference small.h5", "20x22"},
        {"--reference absent.h5", "--reference: cannot open absent.h5"},
        {"--roi 0:7,:", "7x23 are too small"},
        {"--max-shift 0", "max-shift"},
        {"--interpolation quintic", "cubic"},
        {"--fill black", "fill"},
        {"--shifts in.h5 --reference 1", "takes no --reference"},
        {"--shifts in.h5", "--shifts"},
        {"--memory 1K", "--memory"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slabcorr_refuses(cases[i][1], "align in.h5 %s", cases[i][0]);
}

static void the_example_config_runs(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_SOURCE"))
        skip();
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 5, 50, 61, 3, 1000);
    store_movie(movie, H5T_NATIVE_UINT16);
    slabcorr_succeeds("run \"$SLABCORR_SOURCE/data/align.ini\" in.h5");
    expect_shifts(movie, NULL, 0.03);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_defaults_are_accurate_at_every_dose),
    cmocka_unit_test(prime_sizes_long_shifts_and_volumes_work),
    cmocka_unit_test(type_offset_and_gain_leave_the_shifts_alone),
    cmocka_unit_test(hot_pixels_masks_and_nan_do_not_hold_the_frames_still),
    cmocka_unit_test(a_frame_or_an_image_can_be_the_reference),
    cmocka_unit_test(bad_frames_are_flagged_counted_and_out_of_the_mean),
    cmocka_unit_test(a_shift_at_the_limit_is_out_of_range),
    cmocka_unit_test(previous_bridges_gaps_and_outlives_a_bad_start),
    cmocka_unit_test(previous_follows_a_drift_longer_than_the_frame),
    cmocka_unit_test(an_odd_middle_does_not_spoil_the_rest),
    cmocka_unit_test(one_frame_or_none_to_measure_is_no_error),
    cmocka_unit_test(regions_selections_and_scans_keep_their_axes),
    cmocka_unit_test(unreadable_frames_are_skipped_under_a_dark_field),
    cmocka_unit_test(what_cannot_work_is_refused),
    cmocka_unit_test(the_example_config_runs),
};
SUITE(align, tests, true);
