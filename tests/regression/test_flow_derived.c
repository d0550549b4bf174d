/* What `slabcorr flow` derives from its vectors. */
#include <string.h>

#include "regression/fields.h"

/* The mean of one element over the good vectors; the others must be NaN. */
static double mean_of(const char *name, size_t element)
{
    struct test_dataset values = flow_dataset(name), status = flow_dataset("status");
    size_t each = values.count / status.count;
    double sum = 0, count = 0;
    for (size_t i = 0; i < status.count; i++) {
        double value = values.values[i * each + element];
        assert_true(status.values[i] == 0 || isnan(value));
        sum += isnan(value) ? 0 : value;
        count += !isnan(value);
    }
    assert_true(count > 0.8 * (double)status.count);
    return sum / count;
}

static void rates_follow_the_pixel_size_and_the_time(void **state)
{
    (void)state;
    struct footage footage = {
        {{1, 160, 192}}, 3, {.gradient = {{{0}, {0, 0.002, -0.004}, {0, 0.006, 0.001}}}}};
    struct movie movie = store_footage(footage);
    fill_box(movie, 2, rectangle(0, 0, 40, 40), 0);
    store_movie(movie, H5T_NATIVE_UINT8);
    for (int is_dic = 0; is_dic < 2; is_dic++) {
        const char *job = test_text("flow in.h5 --derive Vorticity,divergence,swirl --method %s",
                                    is_dic ? "dic" : "piv");
        slabcorr_succeeds("%s --pairs first --pixel-size 2x1mm --time-step 0.5s", job);
        expect_near(mean_of("vorticity", 0), (0.006 / 2 + 0.004 * 2) / 0.5, 5e-4);
        expect_near(mean_of("divergence", 0), 0.003 / 0.5, 5e-4);
        expect_near(mean_of("swirl", 0), sqrt(0.004 * 0.006 - 0.0005 * 0.0005) / 0.5, 5e-4);
        assert_string_equal(attribute_text("out.h5", "/flow/swirl", "units"), "1/s");
        slabcorr_succeeds("%s --frames 0:3:2", job);
        expect_near(mean_of("vorticity", 0), 0.01, 3e-4);
    }
    slabcorr_succeeds("flow in.h5 --frames 0:2 --ensemble --derive vorticity,log-strain");
    expect_near(mean_of("vorticity", 0), 0.01, 3e-4);
    expect_near(mean_of("log_strain", 0), 0.002, 3e-4);
}

/* piv's gradient is by the place halfway, which would make a turn look like a shrinking. */
static void a_turn_is_a_rotation_and_no_strain_for_either_method(void **state)
{
    (void)state;
    const double c = cos(M_PI / 45), s = sin(M_PI / 45);
    store_footage(
        (struct footage){{{1, 160, 160}},
                         2,
                         {.gradient = {{{0}, {0, c - 1, -s * 1.02}, {0, s, c * 1.02 - 1}}}},
                         SPECKLES});
    for (int is_dic = 0; is_dic < 2; is_dic++) {
        slabcorr_succeeds("flow in.h5 --derive rotation,principal_strain,log_strain --method %s",
                          is_dic ? "dic" : "piv");
        expect_near(mean_of("rotation", 0), 4, 0.03);
        expect_near(mean_of("principal_strain", 0), (1.02 * 1.02 - 1) / 2, 5e-4);
        expect_near(mean_of("principal_strain", 1), 0, 5e-4);
        expect_near(mean_of("log_strain", 1), 0, 5e-4);
        expect_near(mean_of("log_strain", 3), log(1.02), 5e-4);
    }
}

static void reynolds_stresses_are_over_the_good_vectors(void **state)
{
    (void)state;
    static const double shifts[][2] = {{1, 2}, {2, 2.5}, {0, 0.5}, {1, 3}};
    struct footage footage = {{{1, 96, 96}}, 10, .is_double_shot = true};
    struct random random = test_random(1);
    struct movie movie = footage_draw(&random, footage);
    size_t bytes = shape_volume(footage.shape) * sizeof(double);
    for (size_t pair = 0; pair < ARRAY_LENGTH(shifts); pair++) {
        struct footage own = {footage.shape, 2, {{0, shifts[pair][0], shifts[pair][1]}}};
        memcpy(movie_frame(movie, 2 * pair), footage_draw(&random, own).values, 2 * bytes);
    }
    memcpy(movie_frame(movie, 9), movie.values, bytes);
    store_movie(movie, H5T_NATIVE_UINT8);
    const double covariances[] = {0.5, 0.5, 0.5, 0.875};
    for (int scale = 1; scale <= 4; scale += 3) {
        slabcorr_succeeds("flow in.h5 --pairs ab --statistics %s",
                          scale > 1 ? "--pixel-size 2um --time-step 0.5s" : "");
        expect_near(flowed("vector_count")[node_near(48, 48)], 4, 0);
        for (size_t i = 0; i < 4; i++)
            expect_near(flowed("reynolds_stress")[4 * node_near(48, 48) + i] / (scale * scale),
                        covariances[i], 0.03);
    }
    assert_string_equal(attribute_text("out.h5", "/flow/reynolds_stress", "units"), "um^2/s^2");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(rates_follow_the_pixel_size_and_the_time),
    cmocka_unit_test(a_turn_is_a_rotation_and_no_strain_for_either_method),
    cmocka_unit_test(reynolds_stresses_are_over_the_good_vectors),
};
SUITE(flow_derived, tests, true);
