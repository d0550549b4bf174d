/* The vectors of `slabcorr flow --method piv`, on particles whose motion is known. */
#include <string.h>

#include "regression/fields.h"

static const struct footage drift = {{{1, 160, 192}}, 2, {{0, 2.3, -3.6}}};

static void the_defaults_resolve_a_shear_wave_and_a_vortex(void **state)
{
    (void)state;
    static const struct motion motions[] = {{.wave = 2}, {.swirl = 5}};
    for (size_t i = 0; i < ARRAY_LENGTH(motions); i++) {
        struct footage footage = {{{1, 512, 512}}, 2, motions[i]};
        store_footage(footage);
        expect_part(slabcorr_succeeds("flow in.h5").err, "a grid of 31x31; 100.0%");
        expect_field(footage, 0.008, .border = 32);
        expect_field(footage, 0.02, 0);
    }
}

/* Under a finer last step every window takes every pass, and every other one is the same. The wave
 * is so weak that most stop at once. */
static void stopping_early_neither_scatters_nor_flattens_a_field(void **state)
{
    (void)state;
    enum { SIDE = 31, FINE = 2 * SIDE - 1 };
    store_footage((struct footage){{{1, 1024, 1024}}, 2, {.wave = 0.008}});
    slabcorr_succeeds("flow in.h5 --window 128,64,64,64 --step 16");
    const double *all_passes = flowed("displacement");
    slabcorr_succeeds("flow in.h5 --window 128,64,64,64");
    const double *got = flowed("displacement"), *sigmas = flowed("uncertainty");
    size_t stopped = 0;
    double product = 0, square = 0;
    for (size_t i = 0; i < (size_t)2 * SIDE * SIDE; i++) {
        double expected = all_passes[4 * (i / 2 / SIDE * FINE + i / 2 % SIDE) + i % 2];
        expect_near(got[i], expected, sigmas[i]);
        stopped += fabs(got[i] - expected) > 0.01 * sigmas[i];
        product += got[i] * expected;
        square += expected * expected;
    }
    assert_true(stopped > SIDE * SIDE / 2);
    expect_near(product / square, 1, 0.015);
}

static void one_window_is_a_single_pass(void **state)
{
    (void)state;
    store_footage(drift);
    slabcorr_succeeds("flow in.h5 --window 32");
    expect_field(drift, 0.08, 0);
    /* Undeformed windows lose the particles that cross their edges. */
    expect_near(flowed("score")[node_near(80, 96)], 0.75, 0.17);
    assert_true(flowed("peak_ratio")[node_near(80, 96)] > 2);
}

static void odd_and_oblong_windows_and_narrow_frames_work(void **state)
{
    (void)state;
    static const struct {
        struct shape shape;
        const char *options, *extents;
    } cases[] = {
        {{{1, 101, 131}}, "--window 45,27,27", "1x6x9x2"},
        {{{1, 101, 131}}, "--window 32x64,21x48,21x48 --step 7x20", "1x12x5x2"},
        {{{1, 20, 300}}, "", "1x1x17x2"},
        {{{1, 300, 32}}, "", "1x17x1x2"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct footage footage = {cases[i].shape, 2, {{0, 1.3, -1.6}}};
        store_footage(footage);
        slabcorr_succeeds("flow in.h5 %s", cases[i].options);
        assert_string_equal(dataset_extents(flow_dataset("displacement")), cases[i].extents);
        expect_field(footage, 0.03, 0);
    }
}

static void volumes_work(void **state)
{
    (void)state;
    struct footage footage = {{{40, 48, 56}}, 2, {{1.7, 2.3, -1.4}, {{{0, 0, 0.02}}}}};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --axes tzyx --window 32,16,16");
    assert_string_equal(dataset_extents(flow_dataset("displacement")), "1x4x5x6x3");
    expect_field(footage, 0.03, 0);
}

static void positions_are_window_centres_in_the_whole_frame(void **state)
{
    (void)state;
    struct footage footage = {{{1, 200, 240}}, 2, {{0, 1, -2}, .wave = 2}};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --roi 30:190,51:240 --step 10x12");
    struct test_dataset position = flow_dataset("position");
    assert_string_equal(dataset_extents(position), "13x14x2");
    for (size_t node = 0; node < position.count / 2; node++) {
        size_t row = node / 14, column = node % 14;
        expect_near(position.values[2 * node], 45.5 + 10 * (double)row, 0);
        expect_near(position.values[2 * node + 1], 66.5 + 12 * (double)column, 0);
    }
    expect_field(footage, 0.04, 0);
}

static void type_offset_and_gain_leave_the_vectors_alone(void **state)
{
    (void)state;
    struct movie movie = store_footage(drift);
    slabcorr_succeeds("flow in.h5");
    struct test_dataset expected = flow_dataset("displacement");
    /* The last has unequal laser pulses. */
    const struct {
        hid_t type;
        double offset, gains[2];
    } cases[] = {{H5T_NATIVE_INT16, -9000, {3, 3}},
                 {H5T_NATIVE_FLOAT, 0, {1e-20, 1e-20}},
                 {H5T_NATIVE_DOUBLE, 1e12, {1, 1}},
                 {H5T_NATIVE_UINT16, 100, {1, 200}}};
    size_t pixels = shape_volume(movie.shape);
    struct movie changed = {movie.shape, 2, .values = test_memory(2 * pixels, sizeof(double))};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (size_t k = 0; k < 2 * pixels; k++)
            changed.values[k] = cases[i].offset + cases[i].gains[k / pixels] * movie.values[k];
        store_movie(changed, cases[i].type);
        slabcorr_succeeds("flow in.h5");
        const double *got = flowed("displacement");
        for (size_t k = 0; k < expected.count; k++)
            expect_near(got[k], expected.values[k], 1e-3);
    }
}

static void what_cannot_be_measured_is_nan_and_spares_its_neighbours(void **state)
{
    (void)state;
    struct footage footage = {{{1, 256, 256}}, 2, drift.motion};
    struct movie movie = store_footage(footage);
    for (size_t frame = 0; frame < 2; frame++) {
        fill_box(movie, frame, rectangle(52, 52, 56, 56), 12);
        fill_box(movie, frame, rectangle(144, 144, 32, 32), frame ? NAN : INFINITY);
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
    store_mask(movie.shape, rectangle(64, 144, 32, 32));
    const double flags[][3] = {
        {80, 80, FLAG_BLANK}, {160, 160, FLAG_MASKED}, {80, 160, FLAG_MASKED}};
    for (int replaces = 0; replaces < 2; replaces++) {
        slabcorr_succeeds("flow in.h5 --mask mask.h5 %s", replaces ? "--replace" : "");
        for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
            size_t node = node_near(flags[i][0], flags[i][1]);
            expect_near(flowed("status")[node], flags[i][2], 0);
            expect_near(flowed("displacement")[2 * node], replaces && i == 0 ? 2.3 : NAN, 0.3);
            expect_near(flowed("score")[node], NAN, 0);
            expect_near(flowed("peak_ratio")[node], NAN, 0);
        }
        expect_field(footage, 0.02, .spared = rectangle(48, 48, 64, 64));
    }
}

/* Moves what the second frame shows in a box, round its edges. */
static void roll_box(struct movie movie, struct box box, int columns)
{
    size_t width = (size_t)box.shape.size[AXIS_X];
    double *copy = test_memory(width, sizeof *copy);
    for (int y = 0; y < box.shape.size[AXIS_Y]; y++) {
        size_t start = shape_index(movie.shape, point_add(box.corner, point_make(0, y, 0)));
        memcpy(copy, movie_frame(movie, 0) + start, width * sizeof *copy);
        for (size_t x = 0; x < width; x++)
            movie_frame(movie, 1)[start + (x + (size_t)columns) % width] = copy[x];
    }
}

static void outliers_and_far_or_weak_peaks_are_flagged_and_replaced(void **state)
{
    (void)state;
    struct movie movie = store_footage(drift);
    roll_box(movie, rectangle(32, 32, 32, 32), 7);
    roll_box(movie, rectangle(96, 128, 32, 32), 16);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --window 32 --step 32");
    size_t wrong = node_near(48, 48), far = node_near(112, 144);
    expect_near(flowed("status")[wrong], FLAG_OUTLIER, 0);
    expect_near(flowed("displacement")[2 * wrong + 1], 7, 0.1);
    expect_near(flowed("status")[far], FLAG_OUT_OF_RANGE, 0);
    expect_near(flowed("displacement")[2 * far + 1], NAN, 0);
    assert_int_equal(count_flagged(0, ~0U), 2);

    slabcorr_succeeds("flow in.h5 --window 32 --step 32 --replace");
    assert_int_equal(count_flagged(0, ~0U), 2);
    expect_near(flowed("displacement")[2 * wrong + 1], -3.6, 0.1);
    expect_near(flowed("displacement")[2 * far + 1], -3.6, 0.1);

    slabcorr_succeeds("flow in.h5 --window 32 --step 32 --median-threshold 99 --min-score 0.99");
    expect_near(flowed("status")[wrong], 0, 0);
    assert_int_equal(count_flagged(0, FLAG_WEAK), 28);
    slabcorr_succeeds("flow in.h5 --window 32 --step 32 --min-peak-ratio 100");
    assert_int_equal(count_flagged(0, FLAG_WEAK), 29);
}

static void unrelated_frames_give_few_good_vectors(void **state)
{
    (void)state;
    struct footage footage = {{{1, 256, 256}}, 4, drift.motion, .is_double_shot = true};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --frames 1:3");
    expect_near(field_errors(footage, (struct scope){0}).good_share, 0, 0.2);
}

static void smoothing_lowers_the_noise_and_keeps_a_shear(void **state)
{
    (void)state;
    struct footage footage = {{{1, 256, 256}}, 2, {.gradient.at[AXIS_X][AXIS_Y] = 0.02}};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --window 32");
    double rough = field_errors(footage, (struct scope){.border = 32}).rms;
    slabcorr_succeeds("flow in.h5 --window 32 --smooth 24");
    expect_field(footage, 0.6 * rough, .border = 32);
    expect_field(footage, rough, 0);
}

static void a_turn_of_ten_degrees_is_followed(void **state)
{
    (void)state;
    double along = cos(M_PI / 18) - 1, across = sin(M_PI / 18);
    struct footage footage = {
        {{1, 200, 200}}, 2, {.gradient = {{{0}, {0, along, across}, {0, -across, along}}}}};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --window 48,48,32,32,32,32");
    expect_field(footage, 0.05, .border = 16);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_defaults_resolve_a_shear_wave_and_a_vortex),
    cmocka_unit_test(stopping_early_neither_scatters_nor_flattens_a_field),
    cmocka_unit_test(one_window_is_a_single_pass),
    cmocka_unit_test(odd_and_oblong_windows_and_narrow_frames_work),
    cmocka_unit_test(volumes_work),
    cmocka_unit_test(positions_are_window_centres_in_the_whole_frame),
    cmocka_unit_test(type_offset_and_gain_leave_the_vectors_alone),
    cmocka_unit_test(what_cannot_be_measured_is_nan_and_spares_its_neighbours),
    cmocka_unit_test(outliers_and_far_or_weak_peaks_are_flagged_and_replaced),
    cmocka_unit_test(unrelated_frames_give_few_good_vectors),
    cmocka_unit_test(smoothing_lowers_the_noise_and_keeps_a_shear),
    cmocka_unit_test(a_turn_of_ten_degrees_is_followed),
};
SUITE(flow, tests, true);
