/* `slabcorr flow --method dic`, and long tests against the first frame. */
#include <stdio.h>

#include "regression/fields.h"

static const struct footage strained = {
    {{1, 160, 192}}, 2, {{0, 1.2, -0.7}, {{{0}, {0, 0.04, 0.015}, {0, -0.03, -0.02}}}}, SPECKLES};

/* The RMS error of each element, over a pair's good vectors. */
static double tensor_error(const char *name, size_t pair, const struct matrix *truth)
{
    struct test_dataset tensor = flow_dataset(name), status = flow_dataset("status");
    size_t axes = tensor.extents[tensor.rank - 1], first = AXIS_COUNT - axes;
    size_t nodes = status.count / status.extents[0];
    double squares = 0, count = 0;
    for (size_t node = pair * nodes; node < (pair + 1) * nodes; node++)
        for (size_t i = 0; status.values[node] == 0 && i < axes * axes; i++) {
            squares += pow(tensor.values[node * axes * axes + i] -
                               truth->at[first + i / axes][first + i % axes],
                           2);
            count++;
        }
    return sqrt(squares / count);
}

static void expect_tensors(size_t pair, struct matrix gradient, double tolerance)
{
    struct matrix strain;
    for (int i = 0; i < AXIS_COUNT; i++)
        for (int j = 0; j < AXIS_COUNT; j++) {
            strain.at[i][j] = i == j ? -0.5 : 0;
            for (int k = 0; k < AXIS_COUNT; k++)
                strain.at[i][j] +=
                    (gradient.at[k][i] + (k == i)) * (gradient.at[k][j] + (k == j)) / 2;
        }
    expect_near(tensor_error("gradient", pair, &gradient), 0, tolerance);
    expect_near(tensor_error("strain", pair, &strain), 0, tolerance);
}

static void displacement_gradient_and_strain_are_of_the_first_image(void **state)
{
    (void)state;
    store_footage(strained);
    slabcorr_succeeds("flow in.h5 --method dic");
    expect_field(strained, 0.02, .is_dic = true);
    assert_string_equal(dataset_extents(flow_dataset("strain")), "1x9x11x2x2");
    expect_tensors(0, strained.motion.gradient, 7e-4);
}

static void a_wider_strain_window_has_less_noise(void **state)
{
    (void)state;
    store_footage(strained);
    slabcorr_succeeds("flow in.h5 --method dic --strain-window 1");
    double own = tensor_error("gradient", 0, &strained.motion.gradient);
    expect_near(own, 0, 2e-3);
    slabcorr_succeeds("flow in.h5 --method dic --strain-window 7");
    expect_near(tensor_error("gradient", 0, &strained.motion.gradient), 0, 0.7 * own);
}

static void oblong_pixels_scale_the_shear(void **state)
{
    (void)state;
    store_footage(strained);
    slabcorr_succeeds("flow in.h5 --method dic --pixel-size 2x1um");
    struct matrix gradient = strained.motion.gradient;
    gradient.at[AXIS_Y][AXIS_X] *= 2;
    gradient.at[AXIS_X][AXIS_Y] /= 2;
    expect_tensors(0, gradient, 1e-3);
}

static void volumes_have_nine_gradients(void **state)
{
    (void)state;
    struct footage footage = {
        {{36, 40, 44}},
        2,
        {{0.6, -1.2, 0.8}, {{{0.02, 0.01, 0}, {0, -0.01, 0.015}, {-0.02, 0, 0.01}}}},
        SPECKLES};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --axes tzyx --method dic --window 19");
    expect_field(footage, 0.02, .is_dic = true);
    expect_tensors(0, footage.motion.gradient, 1.5e-3);
}

static void a_turn_of_ten_degrees_is_no_strain(void **state)
{
    (void)state;
    double along = cos(M_PI / 18) - 1, across = sin(M_PI / 18);
    struct footage footage = {{{1, 200, 200}},
                              2,
                              {.gradient = {{{0}, {0, along, across}, {0, -across, along}}}},
                              SPECKLES};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --method dic");
    expect_field(footage, 0.02, .is_dic = true, .border = 12);
    expect_tensors(0, footage.motion.gradient, 1e-3);
}

static void a_crack_spoils_only_the_subsets_that_span_it(void **state)
{
    (void)state;
    struct footage footage = {{{1, 192, 160}}, 2, {.opening = 7}, SPECKLES};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --method dic");
    expect_field(footage, 0.05, .is_dic = true, .spared = rectangle(88, 0, 16, 160));
}

static void what_a_mask_covers_changes_nothing(void **state)
{
    (void)state;
    struct box hole = rectangle(60, 70, 40, 50);
    static const char *const methods[] = {"piv", "dic"};
    struct movie movie = store_footage(strained);
    store_mask(movie.shape, hole);
    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++) {
        for (int garbled = 0; garbled < 2; garbled++) {
            fill_box(movie, 0, hole, garbled ? 1e30 : 0);
            fill_box(movie, 1, hole, garbled ? NAN : 0);
            store_movie(movie, H5T_NATIVE_FLOAT);
            slabcorr_succeeds("flow in.h5 --mask mask.h5 --method %s", methods[i]);
            assert_true(garbled || rename("out.h5", "plain.h5") == 0);
        }
        expect_same_results("out.h5", "plain.h5", "/flow");
        expect_near(flowed("status")[node_near(80, 96)], FLAG_MASKED, 0);
        expect_field(strained, 0.04, .is_dic = i == 1, .spared = hole);
    }
    expect_near(flowed("strain")[4 * node_near(80, 96)], NAN, 0);
}

/* The specimen is the right part of the first frame, and moves left over a still background. */
static void a_mask_can_outline_a_specimen_that_moves(void **state)
{
    (void)state;
    enum { EDGE = 88, SPEED = 4 };
    struct footage footage = {{{1, 96, 200}}, 11, {{0, 0, -SPEED}}, SPECKLES};
    struct movie movie = store_footage(footage);
    struct random random = test_random(2);
    struct movie behind = footage_draw(&random, (struct footage){footage.shape, 1});
    for (size_t frame = 0; frame < movie.count; frame++)
        for (size_t i = 0; i < shape_volume(movie.shape); i++)
            if (shape_point(movie.shape, i).at[AXIS_X] < EDGE - SPEED * (int)frame)
                movie_frame(movie, frame)[i] = behind.values[i];
    store_movie(movie, H5T_NATIVE_UINT8);
    struct box outside = rectangle(0, 0, 96, EDGE);
    store_mask(movie.shape, outside);
    slabcorr_succeeds("flow in.h5 --method dic --pairs first --mask mask.h5 --mask-moves");
    expect_field(footage, 0.02, .is_dic = true, .spared = outside);
    expect_near(flowed("status")[node_near(48, 80)], FLAG_MASKED, 0);
}

/* 30% of strain and over 50 pixels of travel. */
static const struct footage tensile = {
    {{1, 128, 256}}, 41, {{0, 0.1, 1.3}, {{{0}, {0, -0.0025, 0}, {0, 0, 0.0075}}}}, SPECKLES};

static void a_long_test_is_followed_far_past_the_window(void **state)
{
    (void)state;
    struct movie movie = store_footage(tensile);
    fill_frame(movie, 20, 0);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --pairs first --method dic");
    expect_field(tensile, 0.03, .is_dic = true, .border = 20, .pair_count = 19);
    assert_int_equal(count_flagged(19, FLAG_BLANK | FLAG_OUT_OF_RANGE), 7 * 15);
    expect_field(tensile, 0.03, .is_dic = true, .border = 20, .first_pair = 20);
    expect_tensors(39, (struct matrix){{{0}, {0, -0.1, 0}, {0, 0, 0.3}}}, 3e-3);
    expect_near(flowed("status")[39 * 7 * 15 + node_near(64, 240)], FLAG_OUT_OF_RANGE, 0);

    slabcorr_succeeds("flow in.h5 --pairs first --frames 0:41:2");
    expect_field(tensile, 0.1, .border = 20, .first_pair = 10);
}

static void blank_frames_just_after_the_first_do_not_lose_the_track(void **state)
{
    (void)state;
    struct footage footage = {{{1, 96, 256}}, 8, {{0, 0, 11}}, SPECKLES};
    struct movie movie = store_footage(footage);
    for (size_t frame = 1; frame < 4; frame++)
        fill_frame(movie, frame, 0);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --pairs first --method dic");
    expect_field(footage, 0.02, .is_dic = true, .border = 15, .first_pair = 3);
}

/* A frame without light still has read noise, whose chance peaks lead anywhere. */
static void unlit_frames_do_not_lose_the_track(void **state)
{
    (void)state;
    struct footage footage = {{{1, 128, 256}}, 14, {{0, 0, 6}}, SPECKLES};
    struct movie movie = store_footage(footage);
    struct random random = test_random(2);
    for (size_t i = 0; i < 4 * shape_volume(movie.shape); i++)
        movie_frame(movie, 4)[i] = random_between(&random, 10, 14);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --pairs first --method dic");
    assert_int_equal(count_flagged(4, ~0U), 7 * 15);
    assert_true(count_flagged(4, FLAG_UNCONVERGED) > 0);
    expect_field(footage, 0.02, .is_dic = true, .border = 15, .first_pair = 7);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(displacement_gradient_and_strain_are_of_the_first_image),
    cmocka_unit_test(a_wider_strain_window_has_less_noise),
    cmocka_unit_test(oblong_pixels_scale_the_shear),
    cmocka_unit_test(volumes_have_nine_gradients),
    cmocka_unit_test(a_turn_of_ten_degrees_is_no_strain),
    cmocka_unit_test(a_crack_spoils_only_the_subsets_that_span_it),
    cmocka_unit_test(what_a_mask_covers_changes_nothing),
    cmocka_unit_test(a_mask_can_outline_a_specimen_that_moves),
    cmocka_unit_test(a_long_test_is_followed_far_past_the_window),
    cmocka_unit_test(blank_frames_just_after_the_first_do_not_lose_the_track),
    cmocka_unit_test(unlit_frames_do_not_lose_the_track),
};
SUITE(flow_dic, tests, true);
