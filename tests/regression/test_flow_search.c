/* `slabcorr flow --method dic` needs no first guess, and outlives its first frame. */
#include <string.h>

#include "regression/fields.h"

static const struct shape frame = {{1, 224, 240}};

/* A stretch along y and x, and then a turn that is anticlockwise on a screen. */
static struct motion turning(double degrees, double down, double across, double y, double x)
{
    double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180);
    return (struct motion){{0, y, x},
                           {{{0}, {0, c * down - 1, -s * across}, {0, s * down, c * across - 1}}}};
}

/* Over the subsets that stay in view; and no good one anywhere is wrong. */
static void expect_followed(struct footage footage, double most_rms, struct box spared)
{
    expect_field(footage, most_rms, .is_dic = true, .border = 24, .spared = spared);
    expect_near(
        field_errors(footage, (struct scope){true, .border = -1000, .spared = spared}).largest, 0,
        1);
}

static void any_turn_shift_and_stretch_is_found_in_one_step(void **state)
{
    (void)state;
    const struct motion motions[] = {turning(37, 1, 1, 20, -30),      turning(180, 1, 1, 0, 9),
                                     turning(-104, 0.85, 0.85, 5, 5), turning(0, 1, 1, -3, 105),
                                     turning(61, 1.45, 0.85, 0, 0),   turning(0, 1.45, 1.45, 8, 0)};
    for (size_t i = 0; i < ARRAY_LENGTH(motions); i++) {
        struct footage footage = {frame, 2, motions[i], SPECKLES};
        store_footage(footage);
        slabcorr_succeeds("flow in.h5 --method dic");
        expect_followed(footage, 0.03, (struct box){0});
    }
}

static void both_pieces_of_a_broken_specimen_are_found(void **state)
{
    (void)state;
    struct footage footage = {frame, 2, turning(0, 1, 1, 0, 40), SPECKLES};
    footage.motion.opening = 80;
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --method dic");
    expect_followed(footage, 0.03, rectangle(92, 0, 40, 240));
}

static void an_irregular_grid_does_not_slip_a_period(void **state)
{
    (void)state;
    const double shifts[] = {0.4, 7.4, 43, 17.8, 20.7}, periods[] = {10, 10, 10, 24, 28};
    for (size_t k = 0; k < ARRAY_LENGTH(shifts); k++) {
        struct footage footage = {frame, 2, {{0, 1.3, shifts[k]}}, SPECKLES};
        struct random random = test_random(1);
        struct movie movie = footage_draw(&random, footage);
        for (size_t i = 0; i < 2 * shape_volume(frame); i++) {
            struct point at = shape_point(frame, i);
            movie.values[i] =
                0.2 * movie.values[i] +
                30 * cos(2 * M_PI / periods[k] * (at.at[AXIS_Y] - at.at[AXIS_Z] * 1.3)) +
                30 * cos(2 * M_PI / periods[k] * (at.at[AXIS_X] - at.at[AXIS_Z] * shifts[k]));
        }
        store_movie(movie, H5T_NATIVE_FLOAT);
        slabcorr_succeeds("flow in.h5 --method dic");
        expect_followed(footage, 0.02, (struct box){0});
    }
}

/* The waves of 256 pixels are 8 high, so an affine subset of 48 is off by up to 0.45. */
static void quadratic_subsets_follow_a_bend(void **state)
{
    (void)state;
    struct footage footage = {frame, 2, {.wave = 8}};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --method dic --window 48");
    assert_true(field_errors(footage, (struct scope){true}).rms > 0.2);
    slabcorr_succeeds("flow in.h5 --method dic --window 48 --shape quadratic");
    expect_field(footage, 0.03, .is_dic = true, .border = 30);
}

static void the_first_frame_stays_the_reference_past_strangers(void **state)
{
    (void)state;
    struct footage footage = {{{1, 128, 160}}, 9, {{0, 1, 2}}, SPECKLES};
    struct movie movie = store_footage(footage);
    struct random random = test_random(2);
    struct movie other = footage_draw(&random, footage);
    size_t bytes = shape_volume(footage.shape) * sizeof(double);
    memcpy(movie_frame(movie, 3), other.values, 3 * bytes);
    memcpy(movie_frame(movie, 8), other.values, bytes);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --method dic --pairs first");
    for (size_t pair = 0; pair < 8; pair++) {
        expect_near(flowed("reference_frame")[pair], 0, 0);
        if ((pair >= 2 && pair < 5) || pair == 7)
            assert_int_equal(count_flagged(pair, ~0U), 7 * 9);
        else
            expect_field(footage, 0.02, .is_dic = true, .border = 16, .first_pair = pair,
                         .pair_count = 1);
    }
    slabcorr_succeeds("flow in.h5 --method dic --frames 1:7:2");
    expect_near(flowed("reference_frame")[1], 3, 0);
}

static void a_partly_hidden_frame_does_not_take_over(void **state)
{
    (void)state;
    struct footage footage = {{{1, 128, 384}}, 8, {{0, 0.7, 1.1}}, SPECKLES};
    struct movie movie = store_footage(footage);
    for (size_t i = 3; i < 6; i++)
        fill_box(movie, i, rectangle(0, 0, 128, i == 3 ? 130 : 260), 20);
    store_movie(movie, H5T_NATIVE_UINT8);
    slabcorr_succeeds("flow in.h5 --method dic --pairs first");
    expect_near(flowed("reference_frame")[6], 0, 0);
    expect_field(footage, 0.02, .is_dic = true, .border = 24, .first_pair = 5);
}

static void a_crack_misleads_no_subset_over_later_references(void **state)
{
    (void)state;
    struct footage footage = {{{1, 224, 112}}, 13, {.opening = 6}, SPECKLES};
    store_fading(footage, 12);
    slabcorr_succeeds("flow in.h5 --method dic --pairs first");
    assert_true(flowed("reference_frame")[11] > 0);
    expect_near(
        field_errors(footage, (struct scope){true, .border = -1000, .first_pair = 11}).largest, 0,
        1);
    assert_true(count_flagged(11, ~0U) < 13 * 6 * 2 / 3);
}

/* A Gaussian of 32 takes a quarter off these waves, and must do so only once. */
static void smoothing_does_not_add_up_over_references(void **state)
{
    (void)state;
    struct footage footage = {{{1, 64, 384}}, 13, {.wave = 0.5}, SPECKLES};
    store_fading(footage, INFINITY);
    const struct scope last = {true, .first_pair = 11};
    slabcorr_succeeds("flow in.h5 --method dic --pairs first --smooth 32");
    double once = field_errors(footage, last).rms;
    store_fading(footage, 12);
    slabcorr_succeeds("flow in.h5 --method dic --pairs first --smooth 32");
    assert_true(flowed("reference_frame")[11] > 0);
    expect_near(field_errors(footage, last).rms / once, 1, 0.4);
}

static void filled_vectors_do_not_bend_smoothed_ones(void **state)
{
    (void)state;
    struct footage footage = {frame, 2, turning(60, 1, 1, 12, 24), SPECKLES};
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --method dic --smooth 20 --replace");
    expect_followed(footage, 0.03, (struct box){0});
}

static const struct footage ageing = {
    {{1, 128, 192}}, 25, {{0, 0.1, 0.4}, {{{0}, {0, -0.004, 0}, {0, 0, 0.012}}}}, SPECKLES};

static void later_frames_take_over_as_the_pattern_fades(void **state)
{
    (void)state;
    store_fading(ageing, 12);
    expect_part(slabcorr_succeeds("flow in.h5 --method dic --pairs first --frames 0:25").err,
                "took over as the reference");
    expect_field(ageing, 0.45, .is_dic = true, .border = 24, .first_pair = 23);
    const double *references = flowed("reference_frame"), *sigmas = flowed("uncertainty"),
                 *frames = flowed("frame_index");
    size_t nodes = flow_dataset("position").count / 2, middle = node_near(64, 96), changes = 0;
    for (size_t pair = 1; pair < 24; pair++) {
        expect_near(frames[2 * pair], 0, 0);
        assert_true(references[pair] == references[pair - 1] || references[pair] == (double)pair);
        changes += references[pair] != references[pair - 1];
        if (references[pair] > 0)
            assert_true(sigmas[2 * (pair * nodes + middle)] >
                        sigmas[2 * (((size_t)references[pair] - 1) * nodes + middle)]);
    }
    expect_near(references[1], 0, 0);
    expect_near((double)changes, 6, 3);
    expect_near(flowed("gradient")[4 * (23 * nodes + middle) + 3], 24 * 0.012, 0.02);
}

/* Left of the outline is a still pattern that would hold the subsets at the edge back. */
static void an_outline_and_lost_points_carry_over_to_a_later_reference(void **state)
{
    (void)state;
    enum { EDGE = 72 };
    struct footage footage = {{{1, 96, 192}}, 13, {{0, 0, -2}}, SPECKLES};
    struct movie movie = store_fading(footage, 12);
    struct random random = test_random(9);
    struct movie behind = footage_draw(&random, (struct footage){footage.shape, 1});
    for (size_t frame_number = 0; frame_number < movie.count; frame_number++)
        for (size_t i = 0; i < shape_volume(movie.shape); i++)
            if (shape_point(movie.shape, i).at[AXIS_X] < EDGE - 2 * (int)frame_number)
                movie_frame(movie, frame_number)[i] = 3 * behind.values[i];
    fill_box(movie, 0, rectangle(20, 130, 56, 62), 0);
    store_movie(movie, H5T_NATIVE_FLOAT);
    struct box outside = rectangle(0, 0, 96, EDGE);
    store_mask(movie.shape, outside);
    slabcorr_succeeds("flow in.h5 --method dic --pairs first --mask mask.h5 --mask-moves");
    assert_true(flowed("reference_frame")[11] > 0);
    size_t last = 11 * flow_dataset("position").count / 2;
    const double *status = flowed("status") + last;
    expect_near(status[node_near(48, 48)], FLAG_MASKED, 0);
    assert_true((unsigned)status[node_near(48, 160)] & FLAG_BLANK);
    expect_near(status[node_near(48, 80)], 0, 0);
    expect_near(flowed("displacement")[2 * (last + node_near(48, 80)) + 1], -24, 0.8);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(any_turn_shift_and_stretch_is_found_in_one_step),
    cmocka_unit_test(both_pieces_of_a_broken_specimen_are_found),
    cmocka_unit_test(an_irregular_grid_does_not_slip_a_period),
    cmocka_unit_test(quadratic_subsets_follow_a_bend),
    cmocka_unit_test(the_first_frame_stays_the_reference_past_strangers),
    cmocka_unit_test(a_partly_hidden_frame_does_not_take_over),
    cmocka_unit_test(a_crack_misleads_no_subset_over_later_references),
    cmocka_unit_test(smoothing_does_not_add_up_over_references),
    cmocka_unit_test(filled_vectors_do_not_bend_smoothed_ones),
    cmocka_unit_test(later_frames_take_over_as_the_pattern_fades),
    cmocka_unit_test(an_outline_and_lost_points_carry_over_to_a_later_reference),
};
SUITE(flow_search, tests, true);
