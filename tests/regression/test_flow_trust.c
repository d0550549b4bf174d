/* What `slabcorr flow` calls good is right, and says how right. */
#include <string.h>

#include "regression/fields.h"

static const char *const methods[] = {"piv", "piv --window 32", "dic"};

static const struct footage drifting = {{{1, 192, 224}}, 2, {{0, 1.3, -2.4}}};

static size_t vector_count(void)
{
    return flow_dataset("status").count;
}

static size_t count_good(size_t pairs)
{
    size_t good = vector_count();
    for (size_t pair = 0; pair < pairs; pair++)
        good -= count_flagged(pair, ~0U);
    return good;
}

static void unrelated_frames_have_no_good_vector_and_get_a_warning(void **state)
{
    (void)state;
    const struct footage kinds[] = {
        {drifting.shape, 6, .is_double_shot = true},
        {drifting.shape, 6, .density = 0.006, .is_double_shot = true},
        {drifting.shape, 6, .texture = SPECKLES, .is_double_shot = true}};
    for (size_t i = 0; i < ARRAY_LENGTH(kinds) * ARRAY_LENGTH(methods); i++) {
        store_footage(kinds[i / ARRAY_LENGTH(methods)]);
        struct outcome run = slabcorr_succeeds("flow in.h5 --frames 1:5 --pairs ab --method %s",
                                               methods[i % ARRAY_LENGTH(methods)]);
        assert_int_equal(count_good(2), 0);
        assert_true(count_flagged(0, FLAG_UNMATCHED) > 0);
        expect_part(run.err, "2 of 2 pairs have no good vector");
        expect_part(attribute_text("out.h5", "/flow", "warnings"), "no good vector");
    }
    expect_part(slabcorr_succeeds("flow in.h5 --frames 0:4").err,
                "1 of 3 pairs has no good vector");
    assert_null(strstr(slabcorr_succeeds("flow in.h5 --pairs ab").err, "no good vector"));
}

/* So many statuses are counted on several threads. */
static void flags_are_counted_in_every_pair_of_a_long_run(void **state)
{
    (void)state;
    enum { PAIRS = 70 };
    struct footage footage = {{{1, 100, 108}}, PAIRS + 1, {{0, 0.3, -0.4}}};
    struct movie movie = store_footage(footage);
    fill_box(movie, 1, rectangle(0, 0, 100, 108), 9);
    fill_box(movie, PAIRS, rectangle(0, 0, 100, 108), 9);
    store_movie(movie, H5T_NATIVE_UINT8);
    struct outcome run =
        slabcorr_succeeds("flow in.h5 --window 16 --step 1 --threads 3 --stats stats.json");
    assert_true(vector_count() > 1 << 19);
    expect_part(run.err, "3 of 70 pairs have no good vector");
    struct test_dataset statuses = flow_dataset("status");
    size_t blank = 0;
    for (size_t i = 0; i < statuses.count; i++)
        blank += ((unsigned)statuses.values[i] & FLAG_BLANK) != 0;
    expect_near(json_number(read_file("stats.json", NULL), "blank", 0), (double)blank, 0);
}

static void lone_particles_of_an_ensemble_do_not_match_by_chance(void **state)
{
    (void)state;
    struct footage footage = drifting;
    footage.count = 10;
    footage.density = 0.002;
    footage.is_double_shot = true;
    store_footage(footage);
    slabcorr_succeeds("flow in.h5 --ensemble --pairs ab --frames 1:9");
    assert_int_equal(count_good(1), 0);
    slabcorr_succeeds("flow in.h5 --ensemble --pairs ab");
    expect_near((double)count_good(1) / (double)vector_count(), 1, 0.1);
}

static void unrelated_volumes_have_no_good_vector(void **state)
{
    (void)state;
    store_footage((struct footage){{{48, 48, 56}}, 4, .is_double_shot = true});
    slabcorr_succeeds("flow in.h5 --axes tzyx --frames 1:3 --window 16,16");
    assert_int_equal(count_good(1), 0);
}

/* Adds particles that each frame has alone, `share` times as many as those that it has in common.
 */
static struct movie among_strangers(struct footage footage, double share, double brightness)
{
    struct random random = test_random(3);
    struct movie movie = footage_draw(&random, footage);
    for (size_t frame = 0; frame < footage.count; frame++) {
        struct movie others = footage_draw(
            &random, (struct footage){footage.shape, 1, .density = share * footage.density});
        for (size_t i = 0; i < shape_volume(footage.shape); i++)
            movie_frame(movie, frame)[i] += brightness * others.values[i];
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
    return movie;
}

static void a_faint_match_stays_good(void **state)
{
    (void)state;
    struct footage footage = drifting;
    footage.density = 0.025;
    among_strangers(footage, 1, 1);
    slabcorr_succeeds("flow in.h5");
    struct field_errors errors = field_errors(footage, (struct scope){0});
    expect_near(errors.good_share, 1, 0.05);
    expect_near(errors.largest, 0, 1);
}

static void equalising_keeps_bright_strangers_from_winning(void **state)
{
    (void)state;
    struct footage footage = drifting;
    footage.density = 0.04;
    among_strangers(footage, 0.08, 7);
    slabcorr_succeeds("flow in.h5");
    expect_near(field_errors(footage, (struct scope){0}).good_share, 0, 0.7);
    slabcorr_succeeds("flow in.h5 --equalise");
    expect_field(footage, 0.2, .border = 0);
}

/* The pattern is a function of y * `slant` + x alone, or with `period` a perfect mesh. */
static void store_ruling(double slant, double period)
{
    struct random random = test_random(4);
    struct movie movie =
        footage_draw(&random, (struct footage){drifting.shape, 2, .density = 1e-9});
    const double *shift = drifting.motion.shift;
    for (size_t i = 0; i < 2 * shape_volume(movie.shape); i++) {
        struct point at = shape_point(movie.shape, i);
        double y = at.at[AXIS_Y] - at.at[AXIS_Z] * shift[AXIS_Y],
               x = at.at[AXIS_X] - at.at[AXIS_Z] * shift[AXIS_X];
        double across = y * slant + x;
        movie.values[i] +=
            120 + (period > 0 ? 40 * (cos(2 * M_PI * y / period) + cos(2 * M_PI * x / period))
                              : 25 * (sin(0.11 * across) + sin(0.29 * across) + sin(0.47 * across) +
                                      sin(0.71 * across)));
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
}

static void lines_and_a_perfect_mesh_do_not_fix_the_motion(void **state)
{
    (void)state;
    const double slants[] = {0, 0.55, 1};
    for (size_t i = 0; i < ARRAY_LENGTH(slants) * ARRAY_LENGTH(methods); i++) {
        store_ruling(slants[i / ARRAY_LENGTH(methods)], 0);
        slabcorr_succeeds("flow in.h5 --method %s", methods[i % ARRAY_LENGTH(methods)]);
        expect_near((double)count_good(1) / (double)vector_count(), 0, 0.02);
    }
    /* An ensemble cannot tell the short lines in a window's corner, which diagonal ones have. */
    for (size_t i = 0; slants[i] < 1; i++) {
        store_ruling(slants[i], 0);
        slabcorr_succeeds("flow in.h5 --ensemble");
        expect_near((double)count_good(1) / (double)vector_count(), 0, 0.02);
    }
    store_ruling(0, 9.3);
    slabcorr_succeeds("flow in.h5 --method dic");
    assert_int_equal(count_good(1), 0);
}

/* Waves of 16 pixels and more, which the seams of a circular correlation would hold near zero. */
static void broad_peaks_are_placed_well(void **state)
{
    (void)state;
    enum { WAVES = 60 };
    struct random random = test_random(5);
    struct movie movie =
        footage_draw(&random, (struct footage){drifting.shape, 2, .density = 1e-9});
    const double *shift = drifting.motion.shift;
    for (int wave = 0; wave < WAVES; wave++) {
        double down = 0.2 * random_normal(&random), right = 0.2 * random_normal(&random),
               phase = 7 * random_uniform(&random);
        for (size_t i = 0; i < 2 * shape_volume(movie.shape); i++) {
            struct point place = shape_point(movie.shape, i);
            const int *at = place.at;
            movie.values[i] += 8 * sin(phase + down * (at[AXIS_Y] - at[AXIS_Z] * shift[AXIS_Y]) +
                                       right * (at[AXIS_X] - at[AXIS_Z] * shift[AXIS_X]));
        }
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("flow in.h5");
    expect_field(drifting, 0.05, .border = 20);
    slabcorr_succeeds("flow in.h5 --window 32");
    expect_near(field_errors(drifting, (struct scope){0}).rms, 0, 0.25);
}

/* The motion is a shift. A true sigma covers 68% of the errors, and two cover 95%. */
static void expect_calibrated(struct footage footage)
{
    struct test_dataset sigma = flow_dataset("uncertainty");
    const double *got = flowed("displacement"), *status = flowed("status");
    size_t axes = sigma.extents[sigma.rank - 1];
    double count = 0, within[2] = {0};
    for (size_t i = 0; i < sigma.count; i++) {
        assert_true(status[i / axes] == 0 ? sigma.values[i] > 0 : isnan(sigma.values[i]));
        double miss = fabs(got[i] - footage.motion.shift[AXIS_COUNT - axes + i % axes]);
        count += status[i / axes] == 0;
        within[0] += miss < sigma.values[i];
        within[1] += miss < 2 * sigma.values[i];
    }
    expect_near(count / (double)sigma.count, 1, 0.1);
    expect_near(within[0] / count, 0.685, 0.135);
    expect_near(within[1] / count, 0.94, 0.06);
}

static void store_noisy(struct footage footage, double noise)
{
    struct random random = test_random(6);
    struct movie movie = footage_draw(&random, footage);
    for (size_t i = 0; i < footage.count * shape_volume(footage.shape); i++)
        movie.values[i] += noise * random_normal(&random);
    store_movie(movie, H5T_NATIVE_FLOAT);
}

static void the_uncertainty_covers_noise_and_lost_particles(void **state)
{
    (void)state;
    static const char *const ways[] = {"piv", "piv --window 32", "piv --window 48,21,21", "dic",
                                       "dic --shape quadratic"};
    struct footage footage = {{{1, 256, 320}}, 2, drifting.motion, .density = 0.04};
    for (size_t i = 0; i < 3 * ARRAY_LENGTH(ways); i++) {
        size_t cause = i / ARRAY_LENGTH(ways);
        footage.texture = cause == 2 ? SPECKLES : PARTICLES;
        if (cause == 0)
            among_strangers(footage, 0.15, 1);
        else
            store_noisy(footage, 9);
        slabcorr_succeeds("flow in.h5 --method %s", ways[i % ARRAY_LENGTH(ways)]);
        expect_calibrated(footage);
    }
    slabcorr_succeeds("flow in.h5 --no-uncertainty");
    assert_null(strstr(succeeded(shell("slabcorr inspect out.h5")).out, "uncertainty"));
}

static void the_uncertainty_covers_noise_in_volumes(void **state)
{
    (void)state;
    struct footage footage = {{{48, 56, 56}}, 2, {{0.4, 0.3, -0.6}}};
    store_noisy(footage, 10);
    for (size_t i = 0; i < ARRAY_LENGTH(methods); i += 2) {
        slabcorr_succeeds("flow in.h5 --axes tzyx --window 16,16,16 --method %s", methods[i]);
        expect_calibrated(footage);
    }
}

/* Only the second pair has them, so the first must keep its bits. */
static void hot_pixels_are_masked_in_the_pairs_that_have_them(void **state)
{
    (void)state;
    struct footage footage = {drifting.shape, 4, drifting.motion, .is_double_shot = true};
    struct random random = test_random(7);
    struct movie movie = footage_draw(&random, footage);
    for (size_t i = 5; i < shape_volume(movie.shape); i += 397)
        movie_frame(movie, 2)[i] = movie_frame(movie, 3)[i] = random_between(&random, 900, 4095);
    store_movie(movie, H5T_NATIVE_UINT16);
    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++) {
        slabcorr_succeeds("flow in.h5 --pairs ab --method %s", methods[i]);
        expect_field(footage, i == 1 ? 0.08 : 0.03, .is_dic = i == 2);
        struct test_dataset masked = flow_dataset("displacement");
        slabcorr_succeeds("flow in.h5 --pairs ab --method %s --keep-hot-pixels", methods[i]);
        assert_memory_equal(masked.values, flowed("displacement"),
                            masked.count / 2 * sizeof(double));
        struct field_errors kept = field_errors(footage, (struct scope){i == 2, 1, 1});
        assert_true(kept.good_share < 0.5 || kept.rms > 1);
    }
}

static void each_pulse_can_have_its_own_background(void **state)
{
    (void)state;
    struct footage footage = {{{1, 96, 128}}, 24, drifting.motion, .is_double_shot = true};
    struct random random = test_random(8);
    struct movie movie = footage_draw(&random, footage),
                 wall =
                     footage_draw(&random, (struct footage){footage.shape, 1, .texture = SPECKLES});
    size_t pixels = shape_volume(footage.shape);
    double *least = test_memory(2 * pixels, sizeof *least),
           *means = test_memory(2 * pixels, sizeof *means);
    for (size_t i = 0; i < footage.count * pixels; i++) {
        movie.values[i] += (i / pixels % 2 ? 5 : 2) * wall.values[i % pixels];
        least[i % (2 * pixels)] =
            i < 2 * pixels ? movie.values[i] : fmin(least[i % (2 * pixels)], movie.values[i]);
        means[i % (2 * pixels)] += movie.values[i] / 12;
    }
    store_movie(movie, H5T_NATIVE_UINT16);
    for (int is_mean = 0; is_mean < 2; is_mean++) {
        slabcorr_succeeds("flow in.h5 --pairs ab --batch 5 --background-per-pulse --background %s",
                          is_mean ? "mean" : "min");
        expect_field(footage, 0.03, .border = 0);
        struct test_dataset background = flow_dataset("background");
        assert_string_equal(dataset_extents(background), "2x96x128");
        for (size_t i = 0; i < 2 * pixels; i++)
            expect_near(background.values[i], (is_mean ? means : least)[i], 1e-3);
    }
}

static void options_that_cannot_apply_are_refused(void **state)
{
    (void)state;
    store_footage(drifting);
    slabcorr_refuses("--method dic", "flow in.h5 --shape affine");
    slabcorr_refuses("--pairs ab", "flow in.h5 --background min --background-per-pulse");
    slabcorr_refuses("min or mean", "flow in.h5 --pairs ab --background-per-pulse");
    slabcorr_refuses("the nearest is vorticity", "flow in.h5 --derive swirl,vorticty");
    slabcorr_refuses("no quantity ''", "flow in.h5 --derive swirl,");
    slabcorr_refuses("--strain-window", "flow in.h5 --derive swirl --strain-window 1");
    slabcorr_refuses("one mask", "flow in.h5:/images --mask in.h5:/images --mask-moves");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(unrelated_frames_have_no_good_vector_and_get_a_warning),
    cmocka_unit_test(flags_are_counted_in_every_pair_of_a_long_run),
    cmocka_unit_test(lone_particles_of_an_ensemble_do_not_match_by_chance),
    cmocka_unit_test(unrelated_volumes_have_no_good_vector),
    cmocka_unit_test(a_faint_match_stays_good),
    cmocka_unit_test(equalising_keeps_bright_strangers_from_winning),
    cmocka_unit_test(lines_and_a_perfect_mesh_do_not_fix_the_motion),
    cmocka_unit_test(broad_peaks_are_placed_well),
    cmocka_unit_test(the_uncertainty_covers_noise_and_lost_particles),
    cmocka_unit_test(the_uncertainty_covers_noise_in_volumes),
    cmocka_unit_test(hot_pixels_are_masked_in_the_pairs_that_have_them),
    cmocka_unit_test(each_pulse_can_have_its_own_background),
    cmocka_unit_test(options_that_cannot_apply_are_refused),
};
SUITE(flow_trust, tests, true);
