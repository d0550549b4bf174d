/* `slabcorr match`, from a file to a file, on frames whose answer is known. */
#include <complex.h>
#include <string.h>

#include "common/float_bits.h"
#include "config.h"
#include "input/user_files.h"
#include "support/command.h"
#include "support/datasets.h"

#define SIGMA 2.0

static struct shape image_shape(struct test_dataset dataset, int axis_count)
{
    struct shape shape = {{1, 1, 1}};
    for (int back = 1; back <= axis_count; back++)
        shape.size[AXIS_COUNT - back] = (int)dataset.extents[dataset.rank - back];
    return shape;
}

static void put_spot(struct test_dataset stack, size_t frame, double y, double x, double height)
{
    struct shape shape = image_shape(stack, 2);
    add_spot(stack.values + frame * shape_volume(shape), shape, (double[]){0, y, x}, SIGMA, height);
}

static void store(const char *file, struct test_dataset dataset)
{
    dataset_store(file, "/data", dataset, H5T_NATIVE_DOUBLE);
}

static void store_spot_template(const char *file, const char *extents)
{
    struct test_dataset pattern = dataset_make(extents);
    pattern.values = spot_image(image_shape(pattern, pattern.rank), SIGMA).pixels;
    store(file, pattern);
}

static const double *result(const char *name, const char *extents)
{
    struct test_dataset dataset = dataset_load("out.h5", test_text("/match/%s", name));
    assert_string_equal(dataset_extents(dataset), extents);
    return dataset.values;
}

static void expect_position(const double *positions, size_t slot, double y, double x,
                            double tolerance)
{
    expect_near(positions[2 * slot], y, tolerance);
    expect_near(positions[2 * slot + 1], x, tolerance);
}

static void expect_origin(double y, double x)
{
    expect_near(attribute_number("out.h5", "/match/map", "origin", 0), y, 0);
    expect_near(attribute_number("out.h5", "/match/map", "origin", 1), x, 0);
}

/* A frame and a template of noise, in in.h5 and template.h5. */
enum { HEIGHT = 20, WIDTH = 23, PATTERN_HEIGHT = 5, PATTERN_WIDTH = 6 };
enum { MAP_HEIGHT = HEIGHT - PATTERN_HEIGHT + 1, MAP_WIDTH = WIDTH - PATTERN_WIDTH + 1 };
#define NOISE_MAP "1x16x18"
#define MATCH_NOISE "match in.h5 --template template.h5 --write-map"

struct noise {
    struct test_dataset frame, pattern;
};

static struct noise store_noise(void)
{
    struct random random = test_random(0);
    struct noise noise = {dataset_random(&random, "20x23", 100)};
    noise.pattern = dataset_random(&random, "5x6", 100);
    store("in.h5", noise.frame);
    store("template.h5", noise.pattern);
    return noise;
}

struct window_scores {
    double zncc, plain;
};

/* The definitions in docs/match.md, with the template's first pixel at (top, left). */
static struct window_scores score_window(struct noise noise, int top, int left)
{
    double count = 0, sum_f = 0, sum_t = 0, sum_ff = 0, sum_tt = 0, sum_ft = 0;
    for (int i = 0; i < PATTERN_HEIGHT * PATTERN_WIDTH; i++) {
        int y = top + i / PATTERN_WIDTH, x = left + i % PATTERN_WIDTH;
        if (y < 0 || y >= HEIGHT || x < 0 || x >= WIDTH)
            continue;
        double f = noise.frame.values[y * WIDTH + x], t = noise.pattern.values[i];
        if (!isfinite(f))
            continue;
        count++;
        sum_f += f;
        sum_t += t;
        sum_ff += f * f;
        sum_tt += t * t;
        sum_ft += f * t;
    }
    double zncc = (count * sum_ft - sum_f * sum_t) /
                  sqrt((count * sum_ff - sum_f * sum_f) * (count * sum_tt - sum_t * sum_t));
    return (struct window_scores){2 * count < PATTERN_HEIGHT * PATTERN_WIDTH ? NAN : zncc,
                                  count > 0 ? sum_ft : NAN};
}

/* Runs both methods, and returns how many ZNCCs are NaN. */
static int check_maps(struct noise noise, const char *arguments, int pad_y, int pad_x)
{
    int height = MAP_HEIGHT + 2 * pad_y, width = MAP_WIDTH + 2 * pad_x, undefined = 0;
    slabcorr_succeeds("%s --method plain", arguments);
    const double *plain = result("map", test_text("1x%dx%d", height, width));
    slabcorr_succeeds("%s", arguments);
    const double *zncc = result("map", test_text("1x%dx%d", height, width));
    for (int i = 0; i < height * width; i++) {
        struct window_scores truth = score_window(noise, i / width - pad_y, i % width - pad_x);
        expect_near(zncc[i], truth.zncc, 1e-4);
        expect_near(plain[i], truth.plain, 10); /* 1e-4 of the norms' product */
        undefined += isnan(zncc[i]) != 0;
    }
    return undefined;
}

static void odd_even_and_drawn_templates_give_sub_pixel_centres(void **state)
{
    (void)state;
    enum { FRAMES = 10 };
    struct test_dataset stack = dataset_make("10x45x52");
    for (size_t frame = 0; frame < FRAMES; frame++)
        put_spot(stack, frame, 17 + 0.1 * frame, 31 - 0.3 * frame, 100);
    store("in.h5", stack);
    store_spot_template("odd.h5", "11x13");
    store_spot_template("even.h5", "12x10");
    store_spot_template("mixed.h5", "12x11");
    const char *templates[] = {"odd.h5", "even.h5:/data", "mixed.h5", "gauss:2", "disk:3"};
    for (size_t i = 0; i < ARRAY_LENGTH(templates); i++) {
        slabcorr_succeeds("match in.h5 --template %s --peaks 1", templates[i]);
        const double *positions = result("position", "10x1x2");
        for (size_t frame = 0; frame < FRAMES; frame++)
            expect_position(positions, frame, 17 + 0.1 * frame, 31 - 0.3 * frame, 0.04);
    }
}

/* The plain score of one bright pixel is the template itself. */
static void drawn_templates_have_their_documented_size_and_values(void **state)
{
    (void)state;
    struct test_dataset frame = dataset_make("25x25");
    frame.values[12 * 25 + 12] = 1;
    store("in.h5", frame);
    slabcorr_succeeds("match in.h5 --template gauss:2 --method plain --write-map");
    const double *gauss = result("map", "1x13x13");
    for (int i = 0; i < 13 * 13; i++) {
        int y = i / 13 - 6, x = i % 13 - 6;
        expect_near(gauss[i], exp(-(y * y + x * x) / 8.0), 1e-3);
    }
    slabcorr_succeeds("match in.h5 --template disk:4.25 --method plain --write-map");
    const double *disk = result("map", "1x13x13");
    const double radius[] = {1, 1, 1, 1, 0.75, 0, 0};
    for (size_t i = 0; i < ARRAY_LENGTH(radius); i++)
        expect_near(disk[6 * 13 + 6 + i], radius[i], 1e-3);
}

static void volumes_give_three_coordinates(void **state)
{
    (void)state;
    const double centres[2][AXIS_COUNT] = {{9.3, 12.6, 15.1}, {10.75, 9.2, 11.45}};
    struct test_dataset stack = dataset_make("2x20x23x26");
    struct shape shape = image_shape(stack, 3);
    for (size_t frame = 0; frame < 2; frame++)
        add_spot(stack.values + frame * shape_volume(shape), shape, centres[frame], SIGMA, 100);
    store("in.h5", stack);
    store_spot_template("template.h5", "9x10x11");
    const char *templates[] = {"template.h5", "gauss:2"};
    for (size_t i = 0; i < ARRAY_LENGTH(templates); i++) {
        slabcorr_succeeds("match in.h5 --axes tzyx --template %s --peaks 1", templates[i]);
        const double *positions = result("position", "2x1x3");
        for (int j = 0; j < 2 * AXIS_COUNT; j++)
            expect_near(positions[j], centres[j / AXIS_COUNT][j % AXIS_COUNT], 0.04);
    }
    slabcorr_refuses("--axes", "match in.h5 --template template.h5");
}

static void a_scan_keeps_its_leading_axes(void **state)
{
    (void)state;
    struct test_dataset scan = dataset_make("2x3x30x34");
    for (size_t frame = 0; frame < 6; frame++)
        put_spot(scan, frame, 10.0 + frame, 22.0 - frame, 100);
    store("in.h5", scan);
    slabcorr_succeeds("match in.h5 --template gauss:2 --peaks 2 --threshold 0.9 --write-map");
    for (size_t frame = 0; frame < 6; frame++) {
        expect_position(result("position", "2x3x2x2"), 2 * frame, 10.0 + frame, 22.0 - frame, 0.01);
        expect_near(result("score", "2x3x2")[2 * frame], 1, 1e-4);
        expect_near(result("count", "2x3")[frame], 1, 0);
        expect_near(result("frame_index", "2x3")[frame], frame, 0);
        expect_near(result("map", "2x3x18x22")[(frame * 18 + 4 + frame) * 22 + 16 - frame], 1,
                    1e-4);
    }
    slabcorr_succeeds("match in.h5 --template gauss:2 --peaks 1 --frames 1:6:2");
    for (size_t item = 0; item < 3; item++) {
        expect_near(result("frame_index", "3")[item], 1 + 2 * item, 0);
        expect_position(result("position", "3x1x2"), item, 11.0 + 2 * item, 21.0 - 2 * item, 0.01);
    }
}

/* Under a template of a single 1, the plain score is the frame. The second frame has no peak. */
static void expect_peaks(const char *options, const char *expected_scores)
{
    slabcorr_succeeds("match in.h5 --template one.h5:/data --method plain --peaks 4 %s", options);
    const double *scores = result("score", "2x4"), *positions = result("position", "2x4x2");
    const double *counts = result("count", "2");
    const char *found = "";
    for (size_t slot = 0; slot < 8; slot++) {
        bool is_filled = slot < counts[0];
        expect(!isnan(scores[slot]) == is_filled && !isnan(positions[2 * slot]) == is_filled &&
                   !isnan(positions[2 * slot + 1]) == is_filled,
               "%s: slot %zu does not agree with the count", options, slot);
        if (is_filled)
            found = test_text("%s%s%.0f", found, slot ? " " : "", scores[slot]);
    }
    expect_near(counts[1], 0, 0);
    assert_string_equal(found, expected_scores);
}

static void threshold_distance_and_number_select_the_peaks(void **state)
{
    (void)state;
    const struct {
        int y, x;
        double height;
    } pixels[] = {{5, 5, 90}, {5, 6, 80}, {8, 3, 70}, {15, 20, 60}, {15, 24, 50}, {2, 25, 40}};
    struct test_dataset stack = dataset_make("2x20x30"), one = dataset_make("1x1");
    for (size_t i = 0; i < ARRAY_LENGTH(pixels); i++)
        stack.values[pixels[i].y * 30 + pixels[i].x] = pixels[i].height;
    one.values[0] = 1;
    store("in.h5", stack);
    store("one.h5", one);
    expect_peaks("--threshold 1", "90 70 60 50");
    expect_peaks("--threshold 59", "90 70 60");
    expect_peaks("--threshold 91", "");
    expect_peaks("--threshold 1 --min-distance 0", "90 80 70 60");
    expect_peaks("--threshold 1 --min-distance 2", "90 70 60 50");
    expect_peaks("--threshold 1 --min-distance 3", "90 60 50 40");
    expect_peaks("--threshold 1 --min-distance 4", "90 60 40");
    expect_peaks("--threshold 1 --min-distance 16777216", "90");
}

static void a_threshold_keeps_its_own_score_and_no_lower_one(void **state)
{
    (void)state;
    store_noise();
    slabcorr_succeeds(MATCH_NOISE);
    double third = result("score", "1x10")[2];
    slabcorr_succeeds(MATCH_NOISE " --threshold %.17g", third);
    expect_near(result("count", "1")[0], 3, 0);
    slabcorr_succeeds(MATCH_NOISE " --threshold %.17g", nextafter(third, 1));
    expect_near(result("count", "1")[0], 2, 0);
    expect_part(slabcorr_succeeds(MATCH_NOISE " --threshold 50").err, "A ZNCC is at most 1");
}

static void zncc_and_plain_maps_follow_their_definitions(void **state)
{
    (void)state;
    assert_int_equal(check_maps(store_noise(), MATCH_NOISE, 0, 0), 0);
    expect_origin(2, 2.5);
}

static double complex frame_wave(int frequency, int y, int x)
{
    int row = frequency / WIDTH, column = frequency % WIDTH;
    return cexp(2 * M_PI * I * ((double)(row * y) / HEIGHT + (double)(column * x) / WIDTH));
}

static double complex transform_at(struct test_dataset image, int frequency)
{
    double complex sum = 0;
    int width = (int)image.extents[1];
    for (int i = 0; i < (int)image.count; i++)
        sum += image.values[i] * conj(frame_wave(frequency, i / width, i % width));
    return sum;
}

static void phase_maps_follow_their_definition(void **state)
{
    (void)state;
    struct noise noise = store_noise();
    double complex cross[HEIGHT * WIDTH];
    for (int k = 0; k < HEIGHT * WIDTH; k++)
        cross[k] = transform_at(noise.frame, k) * conj(transform_at(noise.pattern, k));
    const double powers[] = {0, 0.3, 1};
    for (size_t p = 0; p < ARRAY_LENGTH(powers); p++) {
        slabcorr_succeeds(MATCH_NOISE " --method phase:%g", powers[p]);
        const double *map = result("map", NOISE_MAP);
        for (int i = 0; i < MAP_HEIGHT * MAP_WIDTH; i += 5) {
            double truth = 0;
            for (int k = 0; k < HEIGHT * WIDTH; k++)
                truth += creal(cross[k] * frame_wave(k, i / MAP_WIDTH, i % MAP_WIDTH)) /
                         pow(cabs(cross[k]), powers[p]) / (HEIGHT * WIDTH);
            expect_near(map[i], truth, 1e-4 * fabs(truth) + 1e-6);
        }
    }
}

static void masked_and_non_finite_pixels_take_no_part(void **state)
{
    (void)state;
    struct noise noise = store_noise();
    struct test_dataset mask = dataset_make("20x23"), hot = dataset_make("20x23");
    const double missing[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < mask.count; i++) {
        mask.values[i] = i % 17 == 0 || (i / WIDTH >= 12 && i % WIDTH >= 14) ? 3 : 0;
        hot.values[i] = mask.values[i] ? 1e12 : noise.frame.values[i];
        noise.frame.values[i] = mask.values[i] ? missing[i % 3] : noise.frame.values[i];
    }
    dataset_store("mask.h5", "/data", mask, H5T_NATIVE_UINT8);
    store("hot.h5", hot);
    store("holes.h5", noise.frame);
    const char *inputs[] = {"hot.h5 --mask mask.h5", "holes.h5"};
    const double *phase[2];
    for (int i = 0; i < 2; i++) {
        const char *line = test_text("match %s --template template.h5 --write-map", inputs[i]);
        expect(check_maps(noise, line, 0, 0) > 0, "no window is mostly masked");
        slabcorr_succeeds("%s --method phase:1", line);
        phase[i] = result("map", NOISE_MAP);
    }
    for (int i = 0; i < MAP_HEIGHT * MAP_WIDTH; i++)
        expect(fabs(phase[0][i] - phase[1][i]) < 1e-6, "a masked pixel counts at %d", i);
}

static void a_constant_frame_has_no_score_and_no_peak(void **state)
{
    (void)state;
    struct test_dataset frame = dataset_make("15x15");
    for (size_t i = 0; i < frame.count; i++)
        frame.values[i] = 0.1;
    store("in.h5", frame);
    slabcorr_succeeds("match in.h5 --template gauss:1 --write-map");
    expect_near(result("count", "1")[0], 0, 0);
    const double *map = result("map", "1x9x9");
    for (int i = 0; i < 9 * 9; i++)
        expect_near(map[i], NAN, 0);
}

static void partial_edges_treat_the_outside_as_masked(void **state)
{
    (void)state;
    expect(check_maps(store_noise(), MATCH_NOISE " --edges partial", 2, 3) > 0,
           "the corners have under half of their pixels");
    expect_origin(0, -0.5);

    struct test_dataset frame = dataset_make("30x40");
    put_spot(frame, 0, 2.3, 20.6, 100);
    store("edge.h5", frame);
    slabcorr_succeeds("match edge.h5 --template gauss:2 --peaks 1 --threshold 0.9");
    expect_near(result("count", "1")[0], 0, 0);
    slabcorr_succeeds("match edge.h5 --template gauss:2 --peaks 1 --threshold 0.9 --edges partial");
    expect_position(result("position", "1x1x2"), 0, 2.3, 20.6, 0.06);
}

static void a_region_keeps_the_whole_frame_s_coordinates(void **state)
{
    (void)state;
    struct test_dataset frame = dataset_make("60x70");
    put_spot(frame, 0, 10, 10, 100);
    put_spot(frame, 0, 40.25, 45.5, 100);
    store("in.h5", frame);
    store_spot_template("template.h5", "11x12");
    const char *line = "match in.h5 --template template.h5 --roi 25:55,30:65 --threshold 0.9";
    slabcorr_succeeds("%s --write-map", line);
    expect_near(result("count", "1")[0], 1, 0);
    expect_position(result("position", "1x10x2"), 0, 40.25, 45.5, 0.04);
    expect_origin(30, 35.5);
    expect_near(result("map", "1x20x24")[10 * 24 + 10], result("score", "1x10")[0], 0);

    slabcorr_succeeds("%s --write-map --edges partial", line);
    expect_position(result("position", "1x10x2"), 0, 40.25, 45.5, 0.04);
    expect_origin(25, 29.5);
}

static void type_offset_and_gain_leave_the_zncc_alone(void **state)
{
    (void)state;
    struct noise noise = store_noise();
    const struct {
        hid_t type;
        double offset, gain;
    } forms[] = {
        {H5T_STD_U8LE, 0, 1},        {H5T_STD_I8LE, -50, 1},     {H5T_STD_U16BE, 60000, 1},
        {H5T_STD_I16LE, -30000, 7},  {H5T_STD_U32LE, 4e9, 1},    {H5T_STD_I64LE, -1e15, 3},
        {H5T_IEEE_F32LE, 1e6, 0.25}, {H5T_IEEE_F64LE, 0, 1e200}, {H5T_IEEE_F64BE, 0, 1e-200},
    };
    for (size_t form = 0; form < ARRAY_LENGTH(forms); form++) {
        struct test_dataset frame = dataset_make("20x23");
        for (size_t i = 0; i < frame.count; i++)
            frame.values[i] = forms[form].offset + forms[form].gain * noise.frame.values[i];
        dataset_store("forms.h5", test_text("/%zu", form), frame, forms[form].type);
        slabcorr_succeeds("match forms.h5:/%zu --template template.h5 --write-map", form);
        const double *map = result("map", NOISE_MAP);
        for (int i = 0; i < MAP_HEIGHT * MAP_WIDTH; i++)
            expect_near(map[i], score_window(noise, i / MAP_WIDTH, i % MAP_WIDTH).zncc, 1e-4);
    }
}

static void expect_dataset(const char *name, hid_t expected_type, const char *units)
{
    const char *path = test_text("/match/%s", name);
    hid_t file = H5Fopen("out.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    bool is_expected = H5Tequal(type, expected_type) > 0;
    H5Tclose(type);
    H5Dclose(dataset);
    H5Fclose(file);
    expect(is_expected, "%s has another type", name);
    assert_string_equal(attribute_text("out.h5", path, "units"), units);
    expect(*attribute_text("out.h5", path, "description"), "%s is not described", name);
}

static void the_result_describes_itself(void **state)
{
    (void)state;
    store_noise();
    slabcorr_succeeds(MATCH_NOISE);
    expect_dataset("position", H5T_NATIVE_FLOAT, "pixel");
    expect_dataset("score", H5T_NATIVE_FLOAT, "1");
    expect_dataset("map", H5T_NATIVE_FLOAT, "1");
    expect_dataset("count", H5T_NATIVE_UINT64, "1");
    expect_dataset("frame_index", H5T_NATIVE_UINT64, "1");
    expect_near(attribute_number("out.h5", "/match", "format_version", 0), 1, 0);
    assert_string_equal(attribute_text("out.h5", "/match", "version"), PACKAGE_VERSION);
    assert_string_equal(attribute_text("out.h5", "/match", "NX_class"), "NXprocess");
    expect_part(attribute_text("out.h5", "/match", "command"), MATCH_NOISE " -o out.h5");
    expect(*attribute_text("out.h5", "/match", "devices"), "no device is named");
    expect_part(attribute_text("out.h5", "/match", "config"), "\nmin-distance = 1\n");
    slabcorr_succeeds(MATCH_NOISE " --method plain");
    expect_dataset("score", H5T_NATIVE_FLOAT, "arbitrary");
}

static void the_stored_config_repeats_the_run_from_anywhere(void **state)
{
    (void)state;
    store_noise();
    struct test_dataset mask = dataset_make("20x23");
    mask.values[7 * WIDTH + 9] = 1;
    store("mask.h5", mask);
    slabcorr_succeeds(MATCH_NOISE " --mask mask.h5 --roi 1:19,2:22 --method phase:0.25 --peaks 7 "
                                  "--threshold 0 --min-distance 2 --edges partial");
    assert_int_equal(shell("mkdir elsewhere").status, 0);
    write_text_file("elsewhere/job.ini", attribute_text("out.h5", "/match", "config"));
    struct outcome repeat = shell("cd elsewhere && slabcorr run job.ini -o again.h5");
    expect(repeat.status == 0, "%s", repeat.err);
    expect_same_results("out.h5", "elsewhere/again.h5", "/match");
    /* The first run's leave to overwrite is not passed on. */
    assert_int_equal(shell("slabcorr run elsewhere/job.ini").status, STATUS_REFUSED);
}

static void templates_that_cannot_match_are_refused(void **state)
{
    (void)state;
    struct noise noise = store_noise();
    store("zero.h5", dataset_make("3x3"));
    store("line.h5", dataset_make("9"));
    store_spot_template("tall.h5", "21x3");
    noise.pattern.values[4] = INFINITY;
    store("infinite.h5", noise.pattern);
    const char *const cases[][2] = {
        {"zero.h5", "constant"},
        {"zero.h5 --method plain", "all zero"},
        {"zero.h5 --method phase:1", "all zero"},
        {"infinite.h5", "infinite"},
        {"line.h5:/data", "1 axis"},
        {"tall.h5", "21x3, which does not fit into frames of 20x23"},
        {"template.h5 --roi 0:4,0:9", "does not fit"},
        {"disk:7", "does not fit"},
        {"absent.h5", "--template: cannot open absent.h5"},
        {"disk.h5", "--template: cannot open disk.h5"},
        {"template.h5:/absent", "/absent"},
        {"disk", "disk:RADIUS"},
        {"disc:2.5", "disk:RADIUS"},
        {"gaussian:2", "gauss:SIGMA"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slabcorr_refuses(cases[i][1], "match in.h5 --template %s", cases[i][0]);
}

static void a_templates_nan_pixels_take_no_part(void **state)
{
    (void)state;
    struct random random = test_random(9);
    struct test_dataset narrow = dataset_random(&random, "5x4", 99), holed = dataset_make("5x6");
    for (size_t i = 0; i < holed.count; i++)
        holed.values[i] = i % 6 < 4 ? narrow.values[i / 6 * 4 + i % 6] : NAN;
    store("in.h5", dataset_random(&random, "20x23", 99));
    store("narrow.h5", narrow);
    store("holed.h5", holed);
    for (int plain = 0; plain < 2; plain++) {
        slabcorr_succeeds("match in.h5 --template narrow.h5 --write-map --method %s",
                          plain ? "plain" : "zncc");
        const double *expected = result("map", "1x16x20");
        slabcorr_succeeds("match in.h5 --template holed.h5 --write-map --method %s",
                          plain ? "plain" : "zncc");
        const double *map = result("map", NOISE_MAP);
        for (size_t i = 0; i < 16 * 18; i++)
            expect_near(map[i], expected[i / 18 * 20 + i % 18], plain ? 5 : 2e-4);
        expect_origin(2, 2.5);
    }
}

static void the_amplitude_is_the_templates_gain_also_beside_gaps(void **state)
{
    (void)state;
    /* The larger template is shared by more threads. */
    for (int side = 13; side <= 41; side += 28) {
        struct test_dataset stack = dataset_make("3x60x60");
        for (size_t i = 0; i < stack.count; i++)
            stack.values[i] = 6e4;
        put_spot(stack, 0, 30, 28, 7);
        put_spot(stack, 1, 30, 28, 900);
        put_spot(stack, 2, 30, 2, 0.5);
        stack.values[3600 + 30 * 60 + 29] = NAN;
        remove("in.h5");
        remove("template.h5");
        store("in.h5", stack);
        store_spot_template("template.h5", test_text("%dx%d", side, side));
        slabcorr_succeeds(
            "match in.h5 --template template.h5 --edges partial --peaks 2 --threshold 0.999");
        const double *amplitudes = result("amplitude", "3x2"),
                     expected[] = {7, NAN, 900, NAN, 0.5, NAN};
        for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
            expect_near(amplitudes[i], expected[i], 1e-5 * expected[i]);
    }
}

static void phase_peaks_are_not_drawn_to_whole_pixels(void **state)
{
    (void)state;
    enum { FRAMES = 5, SIDE = 48, FINE = 6 };
    struct test_dataset stack = dataset_make("5x48x48");
    for (size_t i = 0; i < stack.count * FINE * FINE; i++) {
        size_t pixel = i / FINE / FINE, frame = pixel / SIDE / SIDE, row = pixel / SIDE % SIDE,
               fine_row = i / FINE % FINE;
        double y = (double)row + ((double)fine_row + 0.5) / FINE - 0.5,
               x = (double)(pixel % SIDE) + ((double)(i % FINE) + 0.5) / FINE - 0.5;
        stack.values[pixel] +=
            hypot(y - 24.1 - 0.07 * (double)frame, x - 22.9 + 0.08 * (double)frame) < 7;
    }
    store("in.h5", stack);
    slabcorr_succeeds("match in.h5 --template disk:7 --method phase:0.7 --peaks 1");
    for (size_t frame = 0; frame < FRAMES; frame++)
        expect_position(result("position", "5x1x2"), frame, 24.1 + 0.07 * (double)frame,
                        22.9 - 0.08 * (double)frame, 0.025);
}

static void a_template_that_fills_the_frame_is_pointed_out(void **state)
{
    (void)state;
    store_spot_template("in.h5", "15x16");
    expect_part(slabcorr_succeeds("match in.h5 --template disk:5 -q").err, "crop --template");
    assert_string_equal(slabcorr_succeeds("match in.h5 --template disk:4 -q").err, "");
}

static void a_template_of_another_pixel_size_is_pointed_out(void **state)
{
    (void)state;
    enum { CELL_ALONG_Y = 44 };
    struct random random = test_random(1);
    mrc_store("in.mrc", dataset_random(&random, "2x20x30", 99));
    mrc_store("template.mrc", dataset_random(&random, "1x8x8", 99));
    patch_file("template.mrc", CELL_ALONG_Y, float_bits(8 * 2.53F));
    assert_string_equal(slabcorr_succeeds("match in.mrc --template template.mrc -q").err, "");
    patch_file("template.mrc", CELL_ALONG_Y, float_bits(8 * 5));
    const char *warning = "a pixel size of 5 angstrom along y, and the input's 2.5;";
    expect_part(slabcorr_succeeds("match in.mrc --template template.mrc -q").err, warning);
    expect_part(slabcorr_succeeds("match in.mrc --bank template.mrc -q").err, warning);
    npy_store("in.npy", dataset_random(&random, "2x20x30", 99));
    assert_string_equal(slabcorr_succeeds("match in.npy --template template.mrc -q").err, "");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_template_of_another_pixel_size_is_pointed_out),
    cmocka_unit_test(a_templates_nan_pixels_take_no_part),
    cmocka_unit_test(the_amplitude_is_the_templates_gain_also_beside_gaps),
    cmocka_unit_test(phase_peaks_are_not_drawn_to_whole_pixels),
    cmocka_unit_test(a_template_that_fills_the_frame_is_pointed_out),
    cmocka_unit_test(odd_even_and_drawn_templates_give_sub_pixel_centres),
    cmocka_unit_test(drawn_templates_have_their_documented_size_and_values),
    cmocka_unit_test(volumes_give_three_coordinates),
    cmocka_unit_test(a_scan_keeps_its_leading_axes),
    cmocka_unit_test(threshold_distance_and_number_select_the_peaks),
    cmocka_unit_test(a_threshold_keeps_its_own_score_and_no_lower_one),
    cmocka_unit_test(zncc_and_plain_maps_follow_their_definitions),
    cmocka_unit_test(phase_maps_follow_their_definition),
    cmocka_unit_test(masked_and_non_finite_pixels_take_no_part),
    cmocka_unit_test(a_constant_frame_has_no_score_and_no_peak),
    cmocka_unit_test(partial_edges_treat_the_outside_as_masked),
    cmocka_unit_test(a_region_keeps_the_whole_frame_s_coordinates),
    cmocka_unit_test(type_offset_and_gain_leave_the_zncc_alone),
    cmocka_unit_test(the_result_describes_itself),
    cmocka_unit_test(the_stored_config_repeats_the_run_from_anywhere),
    cmocka_unit_test(templates_that_cannot_match_are_refused),
};
SUITE(match, tests, true);
