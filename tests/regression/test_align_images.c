/* The mean and the images of `slabcorr align`, and --shifts. */
#include <float.h>
#include <string.h>
#include <unistd.h>

#include "regression/alignment.h"

static const char *const interpolations[] = {"nearest", "linear", "cubic", "fourier"};

/* Makes shifts.h5 a result with the movie's true shifts, as a user may by editing one. */
static void store_shifts(struct movie movie)
{
    unlink("shifts.h5");
    struct test_dataset shifts = dataset_make(test_text("%zux2", movie.count));
    for (size_t i = 0; i < shifts.count; i++)
        shifts.values[i] = movie.shifts[i / 2][AXIS_Y + i % 2];
    store_movie(movie, H5T_NATIVE_DOUBLE);
    assert_int_equal(slabcorr("align in.h5 -o shifts.h5").status, 0);
    hid_t file = H5Fopen("shifts.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "/align/shift", H5P_DEFAULT);
    assert_true(H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, shifts.values) >=
                0);
    H5Dclose(set);
    H5Fclose(file);
}

static void expect_mean_of_images(size_t count, size_t pixels)
{
    const double *images = aligned("images"), *mean = aligned("mean");
    for (size_t i = 0; i < pixels; i++) {
        double total = 0, covering = 0;
        for (size_t frame = 0; frame < count; frame++) {
            double value = images[frame * pixels + i];
            total += isnan(value) ? 0 : value;
            covering += !isnan(value);
        }
        expect_near(mean[i], total / covering, 1e-3 + 1e-6 * fabs(total / covering));
    }
}

static void the_mean_is_that_of_the_images(void **state)
{
    (void)state;
    static const char *const references[] = {"mean", "first", "previous", "5"};
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 9, 113, 127, 3, 100);
    size_t pixels = shape_volume(movie.shape);
    fill_frame(movie, 2, 0);
    replace_frames(&random, movie, 6, 1, 100);
    movie_frame(movie, 1)[1000] = NAN;
    store_movie(movie, H5T_NATIVE_FLOAT);
    for (size_t i = 0; i < ARRAY_LENGTH(references); i++) {
        const char *job = test_text("align in.h5 --reference %s --interpolation %s", references[i],
                                    interpolations[i]);
        expect_part(slabcorr_succeeds("%s", job).err, "Aligned 7 of 9");
        const double *mean = aligned("mean");
        slabcorr_succeeds("%s --write-images", job);
        expect_mean_of_images(movie.count, pixels);
        assert_memory_equal(mean, aligned("mean"), pixels * sizeof *mean);
        const double *images = aligned("images");
        for (size_t j = 0; j < pixels; j++)
            assert_true(isnan(images[2 * pixels + j]) && isnan(images[6 * pixels + j]));
    }
}

static void each_interpolation_is_closer_than_the_last(void **state)
{
    (void)state;
    enum { SIDE = 40, PIXELS = SIDE * SIDE };
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, SIDE, SIDE}}, 2, 0);
    movie.shifts[1][AXIS_Y] = 2.375;
    movie.shifts[1][AXIS_X] = -1.75;
    for (size_t frame = 0; frame < 2; frame++) {
        const double *shift = movie.shifts[frame];
        fill_frame(movie, frame, 0);
        add_spot(movie_frame(movie, frame), movie.shape,
                 (double[]){0, 20 - shift[AXIS_Y], 19 - shift[AXIS_X]}, 2, 1);
    }
    store_shifts(movie);
    static const double bounds[] = {0.2, 0.07, 0.01, 1e-6, 0};
    for (size_t kind = 0; kind < ARRAY_LENGTH(interpolations); kind++) {
        slabcorr_succeeds("align in.h5 --shifts shifts.h5 --write-images --fill -7 "
                          "--interpolation %s",
                          interpolations[kind]);
        const double *image = aligned("images") + PIXELS, *mean = aligned("mean");
        double largest = 0;
        for (size_t i = 0; i < PIXELS; i++) {
            bool is_covered = i / SIDE >= 2 && i % SIDE < SIDE - 2;
            assert_int_equal(image[i] != -7, is_covered);
            expect_near(mean[i], movie.values[i], bounds[kind]);
            largest = fmax(largest, is_covered ? fabs(image[i] - movie.values[i]) : 0);
        }
        expect(largest < bounds[kind] && largest > bounds[kind + 1], "%s is off by %g",
               interpolations[kind], largest);
    }
}

static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

static void expect_image_type(hid_t expected)
{
    hid_t file = H5Fopen("out.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "/align/images", H5P_DEFAULT), type = H5Dget_type(set);
    bool is_same = H5Tget_class(type) == H5Tget_class(expected) &&
                   H5Tget_size(type) == H5Tget_size(expected) &&
                   (H5Tget_class(type) == H5T_FLOAT || H5Tget_sign(type) == H5Tget_sign(expected));
    H5Tclose(type);
    H5Dclose(set);
    H5Fclose(file);
    assert_true(is_same);
}

/* Half a pixel past a step, a cubic overshoots by a sixteenth of it. */
static void every_type_is_rounded_and_clamped(void **state)
{
    (void)state;
    const struct {
        hid_t type;
        double least, most;
    } cases[] = {
        {H5T_NATIVE_UINT8, 0, UINT8_MAX},
        {H5T_NATIVE_INT8, INT8_MIN, INT8_MAX},
        {H5T_STD_U16BE, 0, UINT16_MAX},
        {H5T_NATIVE_INT16, INT16_MIN, INT16_MAX},
        {H5T_NATIVE_UINT32, 0, UINT32_MAX},
        {H5T_NATIVE_INT32, INT32_MIN, INT32_MAX},
        {H5T_NATIVE_UINT64, 0, 0x1p64 - 0x1p11},
        {H5T_NATIVE_INT64, -0x1p63, 0x1p63 - 0x1p10},
        {half_type(), -65504, 65504},
        {H5T_NATIVE_FLOAT, -FLT_MAX, FLT_MAX},
        {H5T_NATIVE_DOUBLE, -DBL_MAX, DBL_MAX},
    };
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, 16, 12}}, 1, 0);
    movie.shifts[0][AXIS_Y] = 1;
    movie.shifts[0][AXIS_X] = 0.5;
    store_shifts(movie);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        double(*rows)[12] = (void *)movie.values;
        for (int j = 0; j < 16 * 12; j++)
            rows[j / 12][j % 12] = j >= 8 * 12  ? 20 + 3 * (j % 12 >= 6)
                                   : j % 12 < 6 ? cases[i].least
                                                : cases[i].most;
        store_movie(movie, cases[i].type);
        slabcorr_succeeds("align in.h5 --shifts shifts.h5 --write-images");
        expect_image_type(cases[i].type);
        const double(*got)[12] = (const void *)aligned("images");
        bool is_integer = H5Tget_class(cases[i].type) == H5T_INTEGER;
        expect_near(got[0][3], is_integer ? 0 : NAN, 0);
        expect_near(got[3][5], cases[i].least, 0);
        expect_near(got[3][7], cases[i].most, 0);
        expect_near(got[13][5], is_integer ? 20 : 20 - 3.0 / 16, 0);
        expect_near(got[13][7], is_integer ? 23 : 23 + 3.0 / 16, 0);
    }
    H5Tclose(cases[8].type);
}

static void a_second_channel_moves_as_the_first(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 6, 50, 61, 3, 100);
    fill_frame(movie, 4, 0);
    store_movie(movie, H5T_NATIVE_FLOAT);
    struct test_dataset red = movie_dataset(movie);
    for (size_t i = 0; i < red.count; i++)
        red.values[i] /= 2;
    dataset_store("red.h5", "images", red, H5T_NATIVE_FLOAT);
    assert_int_equal(slabcorr("align in.h5 --write-images -o green.h5").status, 0);
    assert_int_equal(slabcorr("align in.h5 -o both.h5:/green").status, 0);
    const double *green = dataset_load("green.h5", "/align/images").values;
    const char *const names[] = {"green.h5", "both.h5:/green", "both.h5:/green/align"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        slabcorr_succeeds("align red.h5 --write-images --shifts %s", names[i]);
        expect_flags("....b.");
        assert_memory_equal(aligned("shift"), dataset_load("green.h5", "/align/shift").values,
                            2 * movie.count * sizeof(double));
        const double *images = aligned("images");
        for (size_t j = 0; j < red.count; j++)
            expect_near(images[j], green[j] / 2, 0);
        expect_mean_of_images(movie.count, shape_volume(movie.shape));
    }
    slabcorr_refuses("has 6 frames, but the input has 5",
                     "align red.h5 --shifts green.h5 --frames 1:");
    slabcorr_refuses("/blue", "align red.h5 --shifts both.h5:/blue");
    dataset_store("deep.h5", "images", dataset_make("6x9x9x9"), H5T_NATIVE_UINT8);
    slabcorr_refuses("not for frames of 3 axes", "align deep.h5 --axes tzyx --shifts green.h5");
    assert_int_equal(slabcorr("align red.h5 --shifts green.h5 -o green.h5 --overwrite").status,
                     STATUS_REFUSED);
}

static void a_huge_value_is_in_the_mean_or_reported(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 6, 50, 61, 2, 10);
    movie_frame(movie, 1)[1500] = UINT32_MAX;
    store_movie(movie, H5T_NATIVE_FLOAT);
    const char *job = "align in.h5 --write-images --interpolation nearest";
    assert_null(strstr(slabcorr_succeeds("%s", job).err, "too large"));
    expect_flags("......");
    expect_mean_of_images(movie.count, shape_volume(movie.shape));

    movie_frame(movie, 1)[1500] = 1e30;
    store_movie(movie, H5T_NATIVE_FLOAT);
    expect_part(slabcorr_succeeds("%s", job).err, "too large to add to the mean: 1;");
    const double *mean = aligned("mean");
    for (size_t i = 0; i < shape_volume(movie.shape); i++)
        assert_false(mean[i] > 200);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_mean_is_that_of_the_images),
    cmocka_unit_test(each_interpolation_is_closer_than_the_last),
    cmocka_unit_test(every_type_is_rounded_and_clamped),
    cmocka_unit_test(a_second_channel_moves_as_the_first),
    cmocka_unit_test(a_huge_value_is_in_the_mean_or_reported),
};
SUITE(align_images, tests, true);
