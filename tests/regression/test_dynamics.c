/* `slabcorr dynamics`, against its definitions and a known rate. */
#include <string.h>

#include "regression/series.h"

static const struct {
    const char *text;
    size_t most;
    bool has_levels;
} schemes[] = {{"multi-tau:8", 8, true},
               {"linear:all", 0, false},
               {"multi-tau:2", 2, true},
               {"multi-tau:20", 20, true},
               {"linear:41", 41, false}};

static void g2_follows_its_definition_for_any_lags_length_and_type(void **state)
{
    (void)state;
    const hid_t types[] = {H5T_NATIVE_UINT8, H5T_NATIVE_UINT32, H5T_NATIVE_UINT16, H5T_NATIVE_FLOAT,
                           H5T_NATIVE_INT16};
    const double means[] = {16, 2e8, 4000, 1e30, -30};
    const size_t lengths[] = {700, 2, 33, 161};
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(schemes); i++) {
        size_t scheme = i % ARRAY_LENGTH(schemes),
               type = (i + i / ARRAY_LENGTH(schemes)) % ARRAY_LENGTH(types);
        struct test_series series =
            series_make(lengths[i % ARRAY_LENGTH(lengths)], 7, 13, means[type], true);
        series_store(series, types[type]);
        series.images = dataset_load("in.h5", "images");
        slabcorr_succeeds(SERIES_JOB " --lags %s --batch 50", schemes[scheme].text);
        expect_g2(series, schemes[scheme].most, schemes[scheme].has_levels);
    }
}

static double g2_of_all_pixels(struct test_series series, size_t lag)
{
    const double *values = series.images.values;
    size_t count = (series.frames - lag) * series.pixels;
    double products = 0, earlier = 0, later = 0;
    for (size_t i = 0; i < count; i++) {
        products += values[i] * values[i + lag * series.pixels];
        earlier += values[i];
        later += values[i + lag * series.pixels];
    }
    return products * (double)count / (earlier * later);
}

/* A GPU transforms these in one, three and five pieces. */
static void every_lag_of_a_long_series_follows_its_definition(void **state)
{
    (void)state;
    const hid_t types[] = {H5T_NATIVE_UINT8, H5T_NATIVE_FLOAT, H5T_NATIVE_UINT32};
    const size_t lengths[] = {2048, 4197, 9000};
    for (size_t i = 0; i < ARRAY_LENGTH(lengths); i++) {
        struct test_series series = series_make(lengths[i], 5, 9, 16, true);
        series_store(series, types[i]);
        slabcorr_succeeds("dynamics in.h5:/images --lags linear:all");
        const double *g2 = dynamics_values("g2");
        for (size_t lag = 1; lag < series.frames; lag += 1 + lag / 40)
            expect_near(g2[lag - 1], g2_of_all_pixels(series, lag), 1e-9);
    }
}

static void one_bright_value_spoils_no_other_pair(void **state)
{
    (void)state;
    for (size_t frame = 0; frame < 40; frame += 30) {
        struct test_series series = series_make(60, 8, 9, 2, false);
        series.images.values[frame * series.pixels + 1] = 4e9;
        series_store(series, H5T_NATIVE_UINT32);
        for (size_t i = 0; i < 2; i++) {
            slabcorr_succeeds(SERIES_JOB " --lags %s", schemes[i].text);
            expect_g2(series, schemes[i].most, schemes[i].has_levels);
            slabcorr_succeeds("dynamics in.h5:/images --method ddm --lags %s", schemes[i].text);
            expect_structure(series, schemes[i].most, schemes[i].has_levels);
        }
    }
}

/* A GPU adds whole words of them, where a frame has those. */
static void the_mean_of_counts_is_exact_up_to_the_top_of_their_type(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        struct test_series series = series_make(70, 25, 27 + i / 2, 16, true);
        for (size_t k = 0; k < series.images.count; k++)
            series.images.values[k] = (i % 2 ? UINT16_MAX : UINT8_MAX) - series.images.values[k];
        series_store(series, i % 2 ? H5T_NATIVE_UINT16 : H5T_NATIVE_UINT8);
        slabcorr_succeeds(SERIES_JOB " --batch 37");
        const double *means = dynamics_values("mean");
        for (size_t pixel = 0; pixel < series.pixels; pixel++) {
            double sum = 0;
            for (size_t frame = 0; frame < series.frames; frame++)
                sum += series.images.values[frame * series.pixels + pixel];
            expect_near((float)means[pixel], (float)(sum / (double)series.frames), 0);
        }
        expect_g2(series, 8, true);
    }
}

static void every_frame_of_a_long_series_has_its_intensities(void **state)
{
    (void)state;
    struct test_series series = series_make(900, 8, 10, 16, false);
    for (size_t pixel = 0; pixel < series.pixels; pixel++)
        series.labels.values[pixel] = (double)pixel + 1;
    series_store(series, H5T_NATIVE_UINT8);
    slabcorr_succeeds(SERIES_JOB " --fit none --lags linear:all");
    assert_memory_equal(dynamics_values("intensity"), series.images.values,
                        series.images.count * sizeof(double));
}

static void dead_frames_and_invalid_pixels_take_no_part(void **state)
{
    (void)state;
    struct test_series series = series_make(90, 9, 11, 20, true), stored = series;
    struct test_dataset flux = dataset_make("90");
    stored.images = dataset_make("90x9x11");
    for (size_t i = 0; i < stored.images.count; i++) {
        size_t frame = i / series.pixels;
        flux.values[frame] = frame == 70 ? 0 : (double)(1 + frame % 4);
        series.is_dead[frame] = frame == 0 || frame == 70 || frame == 3 || frame / 8 == 2;
        stored.images.values[i] = frame == 0 ? NAN : series.images.values[i] * flux.values[frame];
    }
    stored.images.values[3 * series.pixels + 20] = NAN;
    stored.images.values[80 * series.pixels + 4] = INFINITY;
    series_store(stored, H5T_NATIVE_FLOAT);
    dataset_store("in.h5", "flux", flux, H5T_NATIVE_DOUBLE);
    series.labels.values[4] = 0;
    for (size_t scheme = 0; scheme < 2; scheme++) {
        expect_part(
            slabcorr_succeeds(SERIES_JOB
                              " --skip-frames 3,16:24 --monitor in.h5:/flux --two-time 4 --lags %s",
                              schemes[scheme].text)
                .err,
            "invalid in some frame: 1 ");
        expect_g2(series, schemes[scheme].most, schemes[scheme].has_levels);
        expect_two_time(series, 4);
    }
    const double *statuses = dynamics_values("status");
    assert_memory_equal(((double[]){statuses[0], statuses[1], statuses[3], statuses[70]}),
                        ((double[]){2, 0, 32, 4}), 4 * sizeof(double));
    expect_near(dynamics_values("mean")[4], NAN, 0);
    expect_near(dynamics_values("region_map")[4], 0, 0);
    expect_near(dynamics_values("region_map")[2], 3, 0);
}

static void an_unreadable_frame_is_in_no_pair(void **state)
{
    (void)state;
    struct test_series series = series_make(12, 5, 9, 9, true);
    series_store(series, H5T_NATIVE_UINT8);
    dataset_store_damaged("damaged.h5", series.images, H5T_NATIVE_UINT8, "x....xx.....");
    series.is_dead[0] = series.is_dead[5] = series.is_dead[6] = true;
    expect_part(
        slabcorr_succeeds("dynamics damaged.h5 --regions in.h5:/labels --on-bad-chunk skip").err,
        "flagged in status: 3.");
    expect_g2(series, 8, true);
}

/* Bytes as they are, small sums of them, and sums that turn out too large. */
static void two_time_follows_its_definition(void **state)
{
    (void)state;
    struct test_series series = series_make(270, 9, 31, 16, true);
    series_store(series, H5T_NATIVE_UINT8);
    for (size_t i = 0; i < ARRAY_LENGTH(schemes); i++)
        for (size_t block = 1; block < 9; block += 6) {
            slabcorr_succeeds(SERIES_JOB " --two-time %zu --lags %s", block, schemes[i].text);
            expect_two_time(series, block);
        }
    series = series_make(50, 9, 31, 1, true);
    series_store(series, H5T_NATIVE_UINT16);
    slabcorr_succeeds(SERIES_JOB " --two-time 3");
    expect_two_time(series, 3);
}

static void ddm_follows_its_definition_on_a_bright_background(void **state)
{
    (void)state;
    for (size_t i = 0; i < 3; i++) {
        struct test_series series = series_make(70, 8 + i, 12 - i * i, 20, false);
        for (size_t k = 0; k < series.images.count; k++)
            series.images.values[k] += 1e9 + 1e6 * (double)(k % series.pixels % 7);
        series_store(series, H5T_NATIVE_UINT32);
        series.is_dead[0] = series.is_dead[31] = true;
        slabcorr_succeeds("dynamics in.h5:/images --method ddm --skip-frames 0,31 --lags %s",
                          schemes[i].text);
        for (size_t k = 0; k < series.images.count; k++)
            series.images.values[k] -= 1e9 + 1e6 * (double)(k % series.pixels % 7);
        expect_structure(series, schemes[i].most, schemes[i].has_levels);
    }
}

static void the_fit_gives_the_rate_within_its_error_or_a_flag(void **state)
{
    (void)state;
    enum { REGIONS = 24, FIRST_FLAGGED = REGIONS - 2, PIXELS = 128 };
    struct test_series series = series_make(256, REGIONS, PIXELS, 8, false);
    struct random random = test_random(1);
    for (size_t i = 0; i < series.images.count; i++) {
        size_t pixel = i % series.pixels, region = pixel / PIXELS;
        series.labels.values[pixel] = (double)region + 1;
        if (region >= FIRST_FLAGGED)
            series.images.values[i] = region == FIRST_FLAGGED ? series.images.values[pixel]
                                                              : random_between(&random, 0, 9);
    }
    series_store(series, H5T_NATIVE_UINT8);
    for (int stretches = 0; stretches < 2; stretches++) {
        slabcorr_succeeds(SERIES_JOB " --time-step 500Hz --fit %s",
                          stretches ? "stretched" : "exponential");
        const double *rates = dynamics_values("rate"), *errors = dynamics_values("rate_error"),
                     *statuses = dynamics_values("fit_status"),
                     *exponents = dynamics_values("exponent");
        double mean = 0, squares = 0, exponent = 0;
        for (size_t i = 0; i < FIRST_FLAGGED; i++) {
            mean += rates[i] / FIRST_FLAGGED;
            exponent += exponents[i] / FIRST_FLAGGED;
            squares += pow((rates[i] - 500 * SPECKLE_RATE) / errors[i], 2) / FIRST_FLAGGED;
        }
        expect_near(mean, 500 * SPECKLE_RATE, 2.5);
        expect_near(exponent, 1, 0.05);
        expect_near(sqrt(squares), 1.15, 0.6);
        for (size_t i = 0; i < REGIONS; i++)
            expect((statuses[i] > 0) == (i >= FIRST_FLAGGED) &&
                       !isnan(rates[i]) == (i < FIRST_FLAGGED),
                   "region %zu has the status %g", i, statuses[i]);
    }
    assert_string_equal(attribute_text("out.h5", "/dynamics/rate", "units"), "1/s");
}

/* It leaves 3% at the first lag, and less than the noise at the next. */
static void a_decay_that_one_lag_sees_has_no_rate(void **state)
{
    (void)state;
    enum { REGIONS = 24, PIXELS = 256 };
    struct test_series series = series_at_rate(200, REGIONS, PIXELS, 12, 1.8);
    for (size_t i = 0; i < series.pixels; i++)
        series.labels.values[i] = (double)(i % REGIONS + 1);
    series_store(series, H5T_NATIVE_UINT8);
    expect_part(slabcorr_succeeds(SERIES_JOB).err, "No decay could be fitted");
}

static void gaps_that_no_file_marks_are_pointed_out(void **state)
{
    (void)state;
    struct test_series series = series_make(20, 5, 6, 5, false);
    for (size_t frame = 0; frame < series.frames; frame++)
        for (size_t pixel = 2; pixel < 5; pixel++)
            series.images.values[frame * series.pixels + pixel] = UINT32_MAX;
    series_store(series, H5T_NATIVE_UINT32);
    expect_part(slabcorr_succeeds(SERIES_JOB " -q").err, "2 of the regions' pixels are 4294967295");
    assert_string_equal(slabcorr_succeeds(SERIES_JOB " -q --roi 1:,:").err, "");
}

static void an_energy_gives_its_wavelength(void **state)
{
    (void)state;
    series_store(series_make(9, 5, 6, 5, false), H5T_NATIVE_UINT8);
    const char *job =
        "dynamics in.h5:/images --rings 1:3:1 --centre 2,2 --pixel-size 75um --distance 5m";
    slabcorr_succeeds("%s --wavelength 1.5498A", job);
    double q = *dynamics_values("q");
    for (int is_kilo = 0; is_kilo < 2; is_kilo++) {
        slabcorr_succeeds("%s --wavelength %s", job, is_kilo ? "8keV" : "8000eV");
        expect_near(*dynamics_values("q"), q, 1e-5 * q);
        assert_string_equal(attribute_text("out.h5", "/dynamics/q", "units"), "1/A");
    }
    slabcorr_refuses("eV or keV", "%s --wavelength 25meV", job);
}

static void put_text_attribute(hid_t file, const char *path, const char *name, const char *text)
{
    hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
    H5Tset_size(type, strlen(text));
    hid_t attribute =
        H5Acreate_by_name(file, path, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Awrite(attribute, type, text) >= 0);
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
}

static void rings_of_a_detector_file_make_an_nxxpcs_entry(void **state)
{
    (void)state;
    struct test_dataset time = dataset_make("1");
    time.values[0] = 2;
    dataset_store("in.h5", "entry/detector/data", series_make(40, 12, 12, 5, false).images,
                  H5T_NATIVE_UINT8);
    dataset_store("in.h5", "entry/detector/frame_time", time, H5T_NATIVE_DOUBLE);
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    put_text_attribute(file, "entry", "NX_class", "NXentry");
    put_text_attribute(file, "entry/detector", "NX_class", "NXdetector");
    put_text_attribute(file, "entry/detector/frame_time", "units", "milliseconds");
    H5Fclose(file);
    slabcorr_succeeds("dynamics in.h5:/entry/detector/data --roi 2:,3: --frames 1::2 --rings 1:3:2 "
                      "--centre 6,7 --two-time 5 "
                      "--pixel-size 75um --distance 0.3mm --wavelength 2A");
    expect_near(dynamics_values("pixels")[0], 8, 0);
    expect_near(dynamics_values("q")[0], 2 * M_PI * sin(atan((1 + M_SQRT2) / 8) / 2), 1e-12);
    expect_near(dynamics_values("time")[1], 0.008, 1e-15);
    assert_string_equal(attribute_text("out.h5", "/entry/data", "signal"), "g2");
    assert_string_equal(
        attribute_text("out.h5", "/entry/twotime/two_time_corr_func", "storage_mode"),
        "one_array_q_first");
    expect_near(dataset_load("out.h5", "/entry/data/g2_derr").values[1],
                dynamics_values("g2_error")[1], 0);
    expect_near(dataset_load("out.h5", "/entry/instrument/detector/frame_time").values[0], 2, 0);
    expect_part(shell("slabcorr export out.h5").out,
                "lag,time,pairs,label,pixels,g2,g2_error,radius,q,rate,rate_error,amplitude,"
                "baseline,exponent,fit_status\n2,0.004");
    struct outcome plot = shell("slabcorr plot out.h5 --item 1 -o out.svg");
    if (strstr(plot.err, "Cairo"))
        return;
    succeeded(plot);
    expect_part(read_file("out.svg", NULL), "Label 2");
    expect_part(read_file("out.svg", NULL), "q (1/A)");
}

static void senseless_requests_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"even", "--lags multi-tau:7"},
        {"--centre", "--rings 2:9:3"},
        {"no pixel", "--rings 200:300:3 --centre 5,5"},
        {"whole numbers", "--regions in.h5:/fractions"},
        {"has 9 frames", "--monitor in.h5:/labels"},
        {"has 3 columns", "--monitor in.h5:/table"},
        {"--two-time is for", "--method ddm --two-time 1"},
        {"--taper is for", "--taper"},
        {"two frames", "--frames 3:4"},
        {"leaves 1", "--skip-frames 1:20"},
        {"last is 8", "--skip-frames 9"},
        {"not a list", "--skip-frames 4:4"},
        {"more than", "--two-time 10"},
        {"same unit", "--rings 0:9:1 --centre 1,1 --pixel-size 75um --distance 5 --wavelength 1"}};
    struct test_series series = series_make(9, 5, 6, 5, false);
    series_store(series, H5T_NATIVE_UINT8);
    series.labels.values[7] = 0.5;
    dataset_store("in.h5", "table", dataset_make("3x3"), H5T_NATIVE_FLOAT);
    dataset_store("in.h5", "fractions", series.labels, H5T_NATIVE_FLOAT);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slabcorr_refuses(cases[i][0], "dynamics in.h5:/images %s", cases[i][1]);
    slabcorr_refuses("3x3", "dynamics in.h5:/images --method ddm --roi :2,:");
    for (size_t i = series.pixels; i < series.images.count; i++)
        series.images.values[i] = NAN;
    series_store(series, H5T_NATIVE_FLOAT);
    slabcorr_stops(STATUS_FAILED, "1 of the 9", "dynamics in.h5:/images");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(g2_follows_its_definition_for_any_lags_length_and_type),
    cmocka_unit_test(every_lag_of_a_long_series_follows_its_definition),
    cmocka_unit_test(one_bright_value_spoils_no_other_pair),
    cmocka_unit_test(the_mean_of_counts_is_exact_up_to_the_top_of_their_type),
    cmocka_unit_test(every_frame_of_a_long_series_has_its_intensities),
    cmocka_unit_test(dead_frames_and_invalid_pixels_take_no_part),
    cmocka_unit_test(an_unreadable_frame_is_in_no_pair),
    cmocka_unit_test(two_time_follows_its_definition),
    cmocka_unit_test(ddm_follows_its_definition_on_a_bright_background),
    cmocka_unit_test(the_fit_gives_the_rate_within_its_error_or_a_flag),
    cmocka_unit_test(a_decay_that_one_lag_sees_has_no_rate),
    cmocka_unit_test(gaps_that_no_file_marks_are_pointed_out),
    cmocka_unit_test(an_energy_gives_its_wavelength),
    cmocka_unit_test(rings_of_a_detector_file_make_an_nxxpcs_entry),
    cmocka_unit_test(senseless_requests_are_refused),
};
SUITE(dynamics, tests, true);
