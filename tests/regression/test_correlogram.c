/* `slabcorr correlogram` against known colours and a count of every pair of pixels. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/device.h"
#include "regression/splitting.h"
#include "support/datasets.h"

enum { FRAMES = 5, HEIGHT = 11, WIDTH = 14, PIXELS = HEIGHT * WIDTH, COLOURS = 4 };

/* Of two bins for each channel. */
enum { BINS = 8, NONE = -1 };

#define PHOTOS "5x11x14x4"
#define RINGS "--bins 2 --distances 1,4,12,20"
#define OFFSETS "--bins 2 --offsets '-1,2;0,0; +3,-4;0,14'"

static const int rings[] = {1, 4, 12, 20}, offsets[][2] = {{-1, 2}, {0, 0}, {3, -4}, {0, 14}};

static struct test_dataset result(const char *name)
{
    return dataset_load("out.h5", test_text("/correlogram/%s", name));
}

static void expect_values(const char *name, const double *expected, size_t count, double tolerance)
{
    struct test_dataset got = result(name);
    assert_int_equal(got.count, count);
    for (size_t i = 0; i < count; i++)
        expect(is_near(got.values[i], expected[i], tolerance), "%s[%zu] is %.12g, not %.12g", name,
               i, got.values[i], expected[i]);
}

#define EXPECT_VALUES(name, tolerance, ...)                                                        \
    expect_values(name, (const double[]){__VA_ARGS__},                                             \
                  sizeof((const double[]){__VA_ARGS__}) / sizeof(double), tolerance)

static void store(struct test_dataset images, hid_t type)
{
    unlink("in.h5");
    dataset_store("in.h5", "images", images, type);
}

static void store_values(const char *extents, const double *values, hid_t type)
{
    struct test_dataset images = dataset_make(extents);
    memcpy(images.values, values, images.count * sizeof *values);
    store(images, type);
}

static struct test_dataset make_photos(void)
{
    struct random random = test_random(1);
    return dataset_random(&random, PHOTOS, 255);
}

static int *bins_of(struct test_dataset photos)
{
    int *bins = test_memory(photos.count / COLOURS, sizeof *bins);
    for (size_t i = 0; i < photos.count; i++)
        if (i % COLOURS < 3)
            bins[i / COLOURS] = 2 * bins[i / COLOURS] + (photos.values[i] >= 128);
    return bins;
}

static bool is_related(bool has_offsets, size_t row, int first, int second)
{
    int dy = second / WIDTH - first / WIDTH, dx = second % WIDTH - first % WIDTH;
    return has_offsets ? dy == offsets[row][0] && dx == offsets[row][1]
                       : int_max(abs(dy), abs(dx)) == rings[row];
}

/* The result of RINGS or OFFSETS, of either kind, is that of frames with these bins. */
static void expect_counts(const int *bins, size_t frames, const char *options)
{
    bool has_offsets = strstr(options, "--offsets");
    size_t columns = strstr(options, "full") ? BINS : 1, rows = frames * ARRAY_LENGTH(rings);
    size_t cells = rows * BINS * columns;
    double *histogram = test_memory(frames * BINS, sizeof(double));
    double *pairs = test_memory(rows * BINS, sizeof(double));
    double *counts = test_memory(cells, sizeof(double));
    for (size_t i = 0; i < frames * PIXELS; i++)
        if (bins[i] != NONE)
            histogram[i / PIXELS * BINS + (size_t)bins[i]]++;
    for (size_t row = 0; row < rows; row++) {
        const int *frame = bins + row / ARRAY_LENGTH(rings) * PIXELS;
        for (int i = 0; i < PIXELS * PIXELS; i++) {
            int first = frame[i / PIXELS], second = frame[i % PIXELS];
            if (first == NONE || second == NONE ||
                !is_related(has_offsets, row % ARRAY_LENGTH(rings), i / PIXELS, i % PIXELS))
                continue;
            size_t at = row * BINS + (size_t)first;
            pairs[at]++;
            counts[at * columns + (size_t)second % columns] += columns > 1 || first == second;
        }
    }
    expect_values("histogram", histogram, frames * BINS, 0);
    expect_values("pairs", pairs, rows * BINS, 0);
    expect_values("count", counts, cells, 0);
    for (size_t i = 0; i < cells; i++)
        counts[i] = (float)(counts[i] / pairs[i / columns]);
    expect_values("probability", counts, cells, 0);
}

static void check_run(const int *bins, size_t frames, const char *options)
{
    slabcorr_succeeds("correlogram in.h5 %s", options);
    expect_counts(bins, frames, options);
}

static void rings_and_offsets_of_both_kinds_are_exact(void **state)
{
    (void)state;
    struct test_dataset photos = make_photos();
    store(photos, H5T_NATIVE_UINT8);
    check_run(bins_of(photos), FRAMES, RINGS);
    check_run(bins_of(photos), FRAMES, RINGS " --kind full");
    EXPECT_VALUES("distance", 0, 1, 4, 12, 20);
    assert_string_equal(dataset_extents(result("count")), "5x4x8x8");
    check_run(bins_of(photos), FRAMES, OFFSETS);
    check_run(bins_of(photos), FRAMES, OFFSETS " --kind full");
    EXPECT_VALUES("offset", 0, -1, 2, 0, 0, 3, -4, 0, 14);
}

static void each_space_puts_known_colours_between_its_edges(void **state)
{
    (void)state;
    enum { COUNT = 8 };
    /* Black, white, red, yellow, green, a dark blue, a pale magenta and grey. */
    static const double colours[] = {0, 0,   0, 255, 255, 255, 255, 0,   0,   255, 255, 0,
                                     0, 255, 0, 0,   0,   100, 250, 200, 250, 128, 128, 128};
    static const struct {
        const char *options, *edge_extents;
        int bins[COUNT];
        double white_edges[6];
    } cases[] = {
        {"", "64x3x2", {0, 63, 48, 60, 12, 1, 63, 42}, {192, 256, 192, 256, 192, 256}},
        {"--space hsv --bins 6x2x4",
         "48x3x2",
         {0, 3, 7, 15, 23, 37, 43, 2},
         {0, 60, 0, 0.5, 192, 256}},
        {"--space grey", "16x1x2", {0, 15, 4, 14, 9, 0, 13, 8}, {240, 256}},
    };
    store_values("8x1x1x3", colours, H5T_NATIVE_UINT8);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        slabcorr_succeeds("correlogram in.h5 %s", cases[i].options);
        struct test_dataset edges = result("bin_edges");
        assert_string_equal(dataset_extents(edges), cases[i].edge_extents);
        size_t bins = edges.extents[0], each = edges.count / bins;
        double *histogram = test_memory(COUNT * bins, sizeof *histogram);
        for (size_t frame = 0; frame < COUNT; frame++)
            histogram[frame * bins + (size_t)cases[i].bins[frame]] = 1;
        expect_values("histogram", histogram, COUNT * bins, 0);
        for (size_t j = 0; j < each; j++)
            expect_near(edges.values[(size_t)cases[i].bins[1] * each + j], cases[i].white_edges[j],
                        0);
    }
}

static void channels_are_counted_alone_and_alpha_only_if_given_bins(void **state)
{
    (void)state;
    store_values("1x1x2x4", (const double[]){0, 9, 200, 0, 255, 9, 255, 255}, H5T_NATIVE_UINT8);
    slabcorr_succeeds("correlogram in.h5 --space channels --bins 2x1x2 --distances 1");
    EXPECT_VALUES("count", 0, 0, 0, 2, 0, 2);
    EXPECT_VALUES("bin_edges", 0, 0, 128, NAN, NAN, NAN, NAN, 128, 256, NAN, NAN, NAN, NAN, NAN,
                  NAN, 0, 256, NAN, NAN, NAN, NAN, NAN, NAN, 0, 128, NAN, NAN, NAN, NAN, 128, 256);
    slabcorr_succeeds("correlogram in.h5 --space channels --bins 2x1x2x4 --distances 1 --kind full "
                      "--features");
    EXPECT_VALUES("histogram", 0, 1, 1, 2, 0, 2, 1, 0, 0, 1);
    EXPECT_VALUES("contrast", 0, 1, 0, 0, 9);
}

static void every_type_gives_the_same_counts(void **state)
{
    (void)state;
    const struct {
        hid_t type;
        double offset, gain;
        const char *options;
    } cases[] = {{H5T_NATIVE_INT8, -128, 1, RINGS},
                 {H5T_STD_U16BE, 0, 257, RINGS},
                 {H5T_NATIVE_INT16, -32768, 257, RINGS},
                 {H5T_NATIVE_UINT32, 0, 0x1010101, RINGS},
                 {H5T_NATIVE_UINT16, 0, 16, RINGS " --range 0:4096"},
                 {H5T_NATIVE_FLOAT, 0, 1 / 255.0, RINGS " --range 0:1.001"},
                 {H5T_NATIVE_DOUBLE, -1e12, 0.5, RINGS " --range -1e12:-999999999872"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct test_dataset photos = make_photos();
        const int *bins = bins_of(photos);
        for (size_t j = 0; j < photos.count; j++)
            photos.values[j] = cases[i].offset + cases[i].gain * photos.values[j];
        store(photos, cases[i].type);
        check_run(bins, FRAMES, cases[i].options);
    }
}

/* A double rounds these up to the end of the range, which is excluded. */
static void the_largest_64_bit_integers_are_in_the_last_bin(void **state)
{
    (void)state;
    const hid_t types[] = {H5T_NATIVE_UINT64, H5T_NATIVE_INT64};
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        store_values("1x2", (const double[]){-1e30, 1e30}, types[i]);
        slabcorr_succeeds("correlogram in.h5:/images --bins 4");
        EXPECT_VALUES("histogram", 0, 1, 0, 0, 1);
    }
}

static void store_with_axes(struct test_dataset photos, const char *axes, hid_t type,
                            bool is_compressed)
{
    static const char letters[] = "tyxc";
    static const size_t strides[] = {(size_t)PIXELS * COLOURS, (size_t)WIDTH * COLOURS, COLOURS, 1};
    struct test_dataset moved = dataset_make(PHOTOS);
    size_t from[4];
    for (int axis = 0; axis < 4; axis++) {
        from[axis] = (size_t)(strchr(letters, axes[axis]) - letters);
        moved.extents[axis] = photos.extents[from[axis]];
    }
    for (size_t i = 0; i < moved.count; i++) {
        size_t source = 0, rest = i;
        for (int axis = 3; axis >= 0; rest /= moved.extents[axis--])
            source += rest % moved.extents[axis] * strides[from[axis]];
        moved.values[i] = photos.values[source];
    }
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (is_compressed) {
        H5Pset_chunk(creation, 4, (const hsize_t[]){2, 3, 3, 3});
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    unlink("in.h5");
    dataset_store_as("in.h5", "images", moved, type, creation);
    H5Pclose(creation);
}

static void the_colour_axis_may_be_anywhere(void **state)
{
    (void)state;
    static const char *const orders[] = {"tyxc", "tcyx", "tycx", "cyxt", "txyc", "yxtc"};
    struct test_dataset photos = make_photos();
    const int *bins = bins_of(photos);
    int chosen[2][PIXELS];
    for (int i = 0; i < 2 * PIXELS; i++) {
        int y = i % PIXELS / WIDTH, x = i % WIDTH;
        bool is_inside = y >= 2 && y < 10 && x >= 1 && x < 13;
        chosen[i / PIXELS][i % PIXELS] =
            is_inside ? bins[(1 + i / PIXELS * 2) * PIXELS + i % PIXELS] : NONE;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(orders); i++)
        for (size_t is_compressed = 0; is_compressed < 2; is_compressed++) {
            store_with_axes(photos, orders[i], i % 3 ? H5T_NATIVE_UINT8 : H5T_NATIVE_INT16,
                            is_compressed);
            const char *options =
                test_text(OFFSETS " --kind full --range 0:256 --axes %s", orders[i]);
            if ((i + is_compressed) % 2)
                check_run(bins, FRAMES, options);
            else
                check_run((const int *)chosen, 2,
                          test_text("%s --roi 2:10,1:13 --frames 1:5:2", options));
        }
}

static void one_channel_is_a_grey_image(void **state)
{
    (void)state;
    struct test_dataset photos = make_photos();
    int *bins = bins_of(photos);
    for (size_t i = 0; i < photos.count / COLOURS; i++)
        bins[i] = (int)photos.values[i * COLOURS + 3] / 32;
    store_with_axes(photos, "tcyx", H5T_NATIVE_UINT8, true);
    check_run(bins, FRAMES, "--axes tcyx --channel 3 --bins 8 --distances 1,4,12,20");
}

static void masked_and_wild_pixels_are_left_out_whatever_their_alpha(void **state)
{
    (void)state;
    static const double wild[] = {NAN, INFINITY, -0.001, 256};
    struct test_dataset photos = make_photos(), mask = dataset_make("11x14");
    int *bins = bins_of(photos);
    for (size_t i = 0; i < photos.count / COLOURS; i++) {
        bool is_masked = i % WIDTH == 5, is_wild = i % WIDTH == 9;
        mask.values[i % PIXELS] = is_masked;
        photos.values[i * COLOURS + (is_wild ? i % 3 : 3)] = wild[i / WIDTH % 4];
        bins[i] = is_masked || is_wild ? NONE : bins[i];
    }
    dataset_store("mask.h5", "mask", mask, H5T_NATIVE_UINT8);
    store(photos, H5T_NATIVE_FLOAT);
    expect_part(slabcorr_succeeds("correlogram in.h5 --range 0:256 --mask mask.h5 " RINGS).err,
                "outside 0:256 or without a value: 55 ");
    expect_counts(bins, FRAMES, RINGS);
    for (size_t i = 0; i < photos.count / COLOURS; i++)
        bins[i] = i % WIDTH < 2 ? NONE : bins[i];
    store_with_axes(photos, "tcyx", H5T_NATIVE_DOUBLE, false);
    check_run(bins, FRAMES, OFFSETS " --axes tcyx --range 0:256 --mask mask.h5 --roi 0:11,2:14");
}

static void counts_pass_32_bits(void **state)
{
    (void)state;
    enum { SIDE = 1450, DISTANCE = 600 };
    /* The pairs of a row that are within the distance, and within one less. */
    double within = SIDE * (2.0 * DISTANCE + 1) - DISTANCE * (DISTANCE + 1.0);
    double nearer = within - 2.0 * (SIDE - DISTANCE), pairs = within * within - nearer * nearer;
    store(dataset_make("1450x1450"), H5T_NATIVE_UINT8);
    slabcorr_succeeds("correlogram in.h5 --bins 2 --distances %d", DISTANCE);
    EXPECT_VALUES("count", 0, pairs, 0);
    EXPECT_VALUES("probability", 0, 1, NAN);
    slabcorr_succeeds("correlogram in.h5 --bins 2 --distances %d --kind full", DISTANCE);
    EXPECT_VALUES("count", 0, pairs, 0, 0, 0);
    assert_true(result("pairs").values[0] > 0x1p32);
}

/* Haralick's example, whose matrix at 0,1 has the counts 2 2 1, 2, 3 1 and 1 in its rows. */
static void features_are_those_of_a_known_matrix(void **state)
{
    (void)state;
    static const double images[32] = {0, 0, 1, 1, 0, 0, 1, 1, 0, 2, 2, 2, 2, 2, 3, 3};
    store_values("2x4x4", images, H5T_NATIVE_UINT8);
    slabcorr_succeeds("correlogram in.h5 --axes tyx --range 0:4 --bins 4 --offsets '0,1;4,0' "
                      "--kind full --features");
    EXPECT_VALUES("contrast", 1e-6, 7 / 12.0, NAN, 0, NAN);
    EXPECT_VALUES("homogeneity", 1e-6, 9.7 / 12, NAN, 1, NAN);
    EXPECT_VALUES("energy", 1e-6, sqrt(24) / 12, NAN, 1, NAN);
    EXPECT_VALUES("correlation", 1e-6, 114 / sqrt(155 * 132), NAN, NAN, NAN);
    EXPECT_VALUES("entropy", 1e-6, log(12) - (6 * log(2) + 3 * log(3)) / 12, NAN, 0, NAN);
}

#define JOB "correlogram in.h5 --space hsv --bins 4x2x2 --kind full --distances 1,18"

static void expect_same_bits(const char *program, const char *options)
{
    expect_outcome(expect_same_run(program, JOB " --features", options), 0, "Counted");
}

static void splitting_a_run_changes_no_bit(void **state)
{
    (void)state;
    struct random random = test_random(1);
    store(dataset_random(&random, "23x19x35x3", 30000), H5T_NATIVE_INT16);
    slabcorr_succeeds(JOB " --features");
    const char *own = device_under_test() == DEVICE_CPU ? "cpu" : "0";
    expect_same_bits("slabcorr", test_text("--devices %s --threads 1 --batch 1 --streams 1", own));
    expect_same_bits("slabcorr", test_text("--devices %s,%s --threads 5 --batch 7", own, own));
    if (!getenv("SLABCORR_FAKES") || device_under_test() != DEVICE_CPU)
        return;
    expect_same_bits("\"$SLABCORR_FAKES/slabcorr\"", "--devices all,cpu --batch 2");
    expect_same_bits("\"$SLABCORR_FAKES/slabcorr\"", "--devices 0,2 --batch 3 --transfer mapped");
}

static void a_resume_with_other_bins_is_refused(void **state)
{
    (void)state;
    store(make_photos(), H5T_NATIVE_UINT8);
    slabcorr_succeeds(JOB);
    expect_outcome(slabcorr(JOB " -o out.h5 --resume --range 0:300"), 2, "range");
    assert_int_equal(slabcorr(JOB " -o out.h5 --resume").status, 0);
}

static void offsets_survive_a_config(void **state)
{
    (void)state;
    struct test_dataset photos = make_photos();
    store(photos, H5T_NATIVE_UINT8);
    write_text_file("job.ini", "[correlogram]\nbins = 2\noffsets = -1,2;0,0; 3,-4;0,14 ; four\n");
    slabcorr_succeeds("run job.ini in.h5");
    expect_counts(bins_of(photos), FRAMES, OFFSETS);
    slabcorr_succeeds("correlogram in.h5 --bins 2 --offsets '-1,2 ; 0,0 ; 3,-4 ; 0,14'");
    write_text_file("job.ini", attribute_text("out.h5", "/correlogram", "config"));
    slabcorr_succeeds("run job.ini");
    expect_counts(bins_of(photos), FRAMES, OFFSETS);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--space lab", "hsv"},
        {"--bins 0", "not a number of bins"},
        {"--bins 4x", "not a number of bins"},
        {"--bins 4x4", "has 3 components"},
        {"--bins 64", "a single number is for each component"},
        {"--space grey --bins 32769", "at most 32768 bins"},
        {"--range 5", "not LO:HI"},
        {"--range '1 2:5'", "not LO:HI"},
        {"--range 5:5", "HI must be above LO"},
        {"--range -1e308:1e308", "less than 1e300"},
        {"--distances 0", "from 1 to"},
        {"--distances 1,-2", "from 1 to"},
        {"--distances 16777217", "from 1 to"},
        {"--distances $(seq -s, 1025)", "at most 1024"},
        {"--offsets '0,1;2'", "not a list of offsets"},
        {"--offsets 0,1 --distances 1", "not both"},
        {"--features", "add --kind full"},
        {"--channel 0 --space hsv", "needs colour"},
        {"--axes cyxt --space rgb", "5 channels are not a colour"},
        {"--axes tzyx", "not volumes"},
        {"--dark dark.h5", "choose it with --channel"},
        {"--dark dark.h5 --channel 0", "corrected values have no range"},
        {"--bins 32 --kind full --distances $(seq -s, 1024)", "the result needs 60"},
    };
    store(make_photos(), H5T_NATIVE_UINT8);
    dataset_store("dark.h5", "dark", dataset_make("11x14"), H5T_NATIVE_UINT8);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slabcorr_refuses(cases[i][1], "correlogram in.h5 %s", cases[i][0]);
    store(dataset_make("17x5x6"), H5T_NATIVE_FLOAT);
    slabcorr_refuses("--range LO:HI", "correlogram in.h5");
    slabcorr_refuses("at most 16 channels", "correlogram in.h5 --axes cyx --range 0:1");
}

static void the_example_config_runs(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_SOURCE"))
        skip();
    store(make_photos(), H5T_NATIVE_UINT8);
    slabcorr_succeeds("run \"$SLABCORR_SOURCE/data/correlogram.ini\" in.h5");
    assert_string_equal(dataset_extents(result("count")), "5x4x72");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(rings_and_offsets_of_both_kinds_are_exact),
    cmocka_unit_test(each_space_puts_known_colours_between_its_edges),
    cmocka_unit_test(channels_are_counted_alone_and_alpha_only_if_given_bins),
    cmocka_unit_test(every_type_gives_the_same_counts),
    cmocka_unit_test(the_largest_64_bit_integers_are_in_the_last_bin),
    cmocka_unit_test(the_colour_axis_may_be_anywhere),
    cmocka_unit_test(one_channel_is_a_grey_image),
    cmocka_unit_test(masked_and_wild_pixels_are_left_out_whatever_their_alpha),
    cmocka_unit_test(counts_pass_32_bits),
    cmocka_unit_test(features_are_those_of_a_known_matrix),
    cmocka_unit_test(splitting_a_run_changes_no_bit),
    cmocka_unit_test(a_resume_with_other_bins_is_refused),
    cmocka_unit_test(offsets_survive_a_config),
    cmocka_unit_test(what_cannot_work_is_refused),
    cmocka_unit_test(the_example_config_runs),
};
SUITE(correlogram, tests, true);
