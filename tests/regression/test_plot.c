/* Pictures of results: what lands where, what their text says, and what is never replaced. */
#include <string.h>

#include "base/file.h"
#include "base/status.h"
#include "config.h"
#include "regression/turning.h"
#include "support/command.h"
#include "support/datasets.h"

#ifdef HAVE_CAIRO

#include <cairo.h>

#define REPLACEMENT "\xEF\xBF\xBD"
#define MATCH "match in.h5:/images --template gauss:2 --peaks 1"

enum { BLACK = 0, WHITE = 0xFFFFFF, MARK = 0xFF3B30, FLAGGED_BAND = 0xF6B8B4 };

struct picture {
    int width, height;
    uint32_t *pixels;
};

struct patch {
    double count, x, y; /* of its centre */
};

static struct picture plot_png(const char *options)
{
    expect_outcome(shell("slabcorr plot out.h5 -o out.png --overwrite %s", options), 0, "out.png");
    cairo_surface_t *surface = cairo_image_surface_create_from_png("out.png");
    assert_int_equal(cairo_surface_status(surface), CAIRO_STATUS_SUCCESS);
    struct picture picture = {cairo_image_surface_get_width(surface),
                              cairo_image_surface_get_height(surface)};
    size_t count = (size_t)picture.width * (size_t)picture.height;
    picture.pixels = test_memory(count, sizeof *picture.pixels);
    memcpy(picture.pixels, cairo_image_surface_get_data(surface), count * sizeof *picture.pixels);
    cairo_surface_destroy(surface);
    return picture;
}

static uint32_t colour_at(struct picture picture, double x, double y)
{
    return picture.pixels[(size_t)y * (size_t)picture.width + (size_t)x] & WHITE;
}

static struct patch find_colour(struct picture picture, uint32_t colour)
{
    struct patch sum = {0};
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < picture.width; x++)
            if (colour_at(picture, x, y) == colour)
                sum = (struct patch){sum.count + 1, sum.x + x + 0.5, sum.y + y + 0.5};
    return (struct patch){sum.count, sum.x / sum.count, sum.y / sum.count};
}

static int black_run(struct picture picture, double x, double y, int right, int down)
{
    int length = 0;
    while (colour_at(picture, x + length * right, y + length * down) == BLACK)
        length++;
    return length;
}

static const char *plot_svg(const char *options)
{
    expect_outcome(shell("slabcorr plot out.h5 -o out.svg --overwrite %s", options), 0, "out.svg");
    const char *svg = read_file("out.svg", NULL);
    assert_non_null(strstr(svg, "</text>\n</svg>"));
    const char *texts = strstr(svg, "<text");
    expect(!strstr(texts, "nan") && !strstr(texts, "inf"), "a number is not finite: %s", texts);
    return texts;
}

static void store(struct test_dataset images, hid_t type)
{
    shell("rm -f in.h5 out.*");
    dataset_store("in.h5", "images", images, type);
}

/* Frame N is black but for a spot at y = 30 + 2 N, x = 70 - 3 N. */
static void store_spots(const char *leading)
{
    struct test_dataset images = dataset_make(test_text("%sx80x120", leading));
    for (size_t i = 0; i < images.count; i++) {
        size_t frame = i / 120 / 80, row = i / 120 % 80;
        double y = (double)row - 30 - 2 * (double)frame;
        double x = (double)(i % 120) - 70 + 3 * (double)frame;
        images.values[i] = round(200 * exp(-(x * x + y * y) / 8));
    }
    store(images, H5T_NATIVE_UINT8);
}

/* Each frame is the one before, moved by a pixel along x; but `blank_frame` is constant. */
static void store_drift(size_t frame_count, const char *frame_extents, size_t blank_frame)
{
    struct random random = test_random(1);
    struct test_dataset images =
        dataset_random(&random, test_text("%zux%s", frame_count, frame_extents), 250);
    size_t size = images.count / frame_count;
    for (size_t i = size; i < images.count; i++)
        images.values[i] = images.values[(i + size - i / size) % size];
    if (blank_frame < frame_count)
        memset(images.values + blank_frame * size, 0, size * sizeof *images.values);
    store(images, H5T_NATIVE_UINT8);
}

/* The place is a share of the frame's sides, which are found by their black. */
static void expect_ring_at(struct picture picture, double across, double down)
{
    struct patch ring = find_colour(picture, MARK);
    assert_true(ring.count > 50);
    assert_int_equal(colour_at(picture, ring.x, ring.y), WHITE);
    double clear = 130;
    double left = black_run(picture, ring.x, ring.y + clear, -1, 0);
    double right = black_run(picture, ring.x, ring.y + clear, 1, 0);
    double above = black_run(picture, ring.x + clear, ring.y, 0, -1);
    double below = black_run(picture, ring.x + clear, ring.y, 0, 1);
    expect_near(left / (left + right), across, 0.002);
    expect_near(above / (above + below), down, 0.002);
}

static void a_ring_lands_on_the_peak(void **state)
{
    (void)state;
    store_spots("2x3");
    slabcorr_succeeds(MATCH);
    expect_ring_at(plot_png(""), 70.5 / 120, 30.5 / 80);
    expect_ring_at(plot_png("--item 5"), 55.5 / 120, 40.5 / 80);
    expect_part(plot_svg("--item 5"), "frame 5 (scan position 1, 2)");

    slabcorr_succeeds(MATCH " --roi 10:74,20:110 --frames 1:6:2");
    expect_ring_at(plot_png("--item 1"), 41.5 / 90, 26.5 / 64);
    expect_part(plot_svg("--item 1"), ">Peaks in frame 3<");
}

static void numbers_stand_on_white(void **state)
{
    (void)state;
    store_spots("1");
    slabcorr_succeeds(MATCH);
    double untagged = find_colour(plot_png(""), WHITE).count;
    slabcorr_succeeds(MATCH " --peaks 8");
    assert_true(find_colour(plot_png(""), WHITE).count > untagged + 1000);
    expect_part(plot_svg(""), "font-weight=\"bold\">8<");
}

static void peaks_outlive_their_input(void **state)
{
    (void)state;
    store_spots("2");
    slabcorr_succeeds(MATCH);
    shell("mv out.h5 kept.h5");
    store_spots("3");
    expect_outcome(shell("mv kept.h5 out.h5; slabcorr plot out.h5"), 0, "shape has changed");
    expect_outcome(shell("rm in.h5 out.png; slabcorr plot out.h5"), 0, "without the input's");
    expect_part(plot_svg(""), "1 peak, with a score of 1. The input could not be read.");
}

static void drift_shows_flagged_frames(void **state)
{
    (void)state;
    store_drift(6, "64x64", SIZE_MAX);
    slabcorr_succeeds("align in.h5:/images --reference first");
    expect_near(find_colour(plot_png(""), FLAGGED_BAND).count, 0, 0);
    store_drift(6, "64x64", 1);
    slabcorr_succeeds("align in.h5:/images --reference first");
    struct picture picture = plot_png("");
    expect_near(find_colour(picture, FLAGGED_BAND).x / picture.width, 0.35, 0.08);
    const char *texts = plot_svg("");
    expect_part(texts, "1 flagged");
    expect_part(texts, ">shift (pixel)<");
    expect_part(texts, ">Mean before<");

    store_drift(1100, "16x16", SIZE_MAX);
    slabcorr_succeeds("align in.h5:/images --reference first");
    expect_part(plot_svg(""), "Mean before (1000 frames)");
    shell("rm in.h5");
    expect_part(plot_svg(""), "The input could not be read");
}

static void flow_shows_the_chosen_quantity(void **state)
{
    (void)state;
    store_drift(3, "96x128", SIZE_MAX);
    slabcorr_succeeds("flow in.h5:/images --window 32 --pixel-size 2mm --time-step 1s");
    expect_part(plot_svg("--item 1"), "Flow from frame 1 to frame 2");
    expect_part(plot_svg(""), ">speed (mm/s)<");
    expect_part(plot_svg("--quantity ux"), ">1</text>");
    assert_null(strstr(plot_svg("--quantity uy"), ">1</text>"));
    expect_outcome(shell("slabcorr plot out.h5 --quantity exx"), 2, "--method dic");
    expect_outcome(shell("slabcorr plot out.h5 --quantity uz"), 2, "along z");

    slabcorr_succeeds("flow in.h5:/images --window 32 --method dic");
    expect_part(plot_svg(""), "Green-Lagrange strain");
    expect_part(plot_svg("--quantity exy"), "Strain Exy");
    slabcorr_succeeds("flow in.h5:/images --window 32 --ensemble");
    expect_part(plot_svg(""), "ensemble of 2 pairs");
    expect_outcome(shell("slabcorr plot out.h5 --item 1"), 2, "the last item");
    slabcorr_succeeds("flow in.h5:/images --window 32 --roi 8:40,16:48");
    expect_part(plot_svg(""), "1 × 1 windows");
}

static void replace_values(const char *path, struct test_dataset dataset)
{
    hid_t file = H5Fopen("out.h5", H5F_ACC_RDWR, H5P_DEFAULT),
          set = H5Dopen2(file, path, H5P_DEFAULT);
    herr_t status = H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, dataset.values);
    H5Dclose(set);
    H5Fclose(file);
    assert_true(status >= 0);
}

/* Every node gets the same `width` values. */
static void fill_field(const char *name, const double *values, size_t width)
{
    const char *path = test_text("flow/%s", name);
    struct test_dataset field = dataset_load("out.h5", path);
    for (size_t i = 0; i < field.count; i++)
        field.values[i] = values[i % width];
    replace_values(path, field);
}

static void derived_quantities_are_drawn(void **state)
{
    (void)state;
    /* Each value is a tick only of its own colour bar. */
    static const double values[] = {1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 9000};
    static const struct {
        const char *name, *label;
        int ticks[2]; /* of images and of volumes */
    } cases[] = {{"vorticity", "anticlockwise vorticity (1/s)", {1000, 1000}},
                 {"rotation", "anticlockwise rotation (degree)", {2000, 2000}},
                 {"divergence", "divergence (1/s)", {4000, 4000}},
                 {"swirl", "swirling strength (1/s)", {6000, 6000}},
                 {"uncertainty", "uncertainty (pixel)", {5000, 13000}},
                 {"e1", "Green-Lagrange strain E1", {1000, 1000}},
                 {"e2", "Green-Lagrange strain E2", {2000, 2000}},
                 {"hxx", "Hencky strain Hxx", {4000, 9000}},
                 {"hxy", "Hencky strain Hxy", {2000, 6000}},
                 {"e3", "Green-Lagrange strain E3", {0, 3000}},
                 {"hxz", "Hencky strain Hxz", {0, 3000}}};
    for (size_t axes = 2; axes <= 3; axes++) {
        store(turning_specks(axes), H5T_NATIVE_FLOAT);
        slabcorr_succeeds("flow in.h5 --axes %s --window 16 --time-step 2s --derive "
                          "vorticity,divergence,swirl,rotation,principal_strain,log_strain",
                          axes == 2 ? "tyx" : "tzyx");
        fill_field("vorticity", values, axes == 2 ? 1 : 3);
        fill_field("rotation", values + 1, axes == 2 ? 1 : 3);
        fill_field("divergence", values + 3, 1);
        fill_field("swirl", values + 5, 1);
        fill_field("uncertainty", (double[]){3000, 4000, 12000}, axes);
        fill_field("principal_strain", values, axes);
        fill_field("log_strain", values, axes * axes);
        for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
            int tick = cases[i].ticks[axes - 2];
            if (!tick) {
                expect_outcome(shell("slabcorr plot out.h5 --quantity %s", cases[i].name), 2,
                               "is of images");
                continue;
            }
            const char *texts = plot_svg(test_text("--item 1 --quantity %s", cases[i].name));
            expect_part(texts, test_text(">%s<", cases[i].label));
            expect_part(texts, test_text(">%d<", tick));
            assert_int_equal(occurrences(texts, test_text(">−%d<", tick)), i < 3);
        }
        assert_int_equal(occurrences(plot_svg("--quantity rotation"), "Rotation about z"),
                         axes == 3);
    }
}

static void an_anticlockwise_turn_is_red(void **state)
{
    (void)state;
    store(turning_specks(2), H5T_NATIVE_FLOAT);
    slabcorr_succeeds("flow in.h5 --window 16 --method dic --derive vorticity");
    struct picture picture = plot_png("--quantity vorticity");
    uint32_t colour = colour_at(picture, 0.45 * picture.width, 0.55 * picture.height);
    assert_true(colour >> 16 > (colour & 255) + 40);
}

static void a_missing_quantity_names_its_option(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"vorticity", "--derive vorticity"},
                                           {"divergence", "--derive divergence"},
                                           {"swirl", "--derive swirl"},
                                           {"rotation", "--derive rotation"},
                                           {"e1", "--derive principal_strain"},
                                           {"hxy", "--derive log_strain"},
                                           {"uncertainty", "without --no-uncertainty"},
                                           {"curl", "|vorticity|"}};
    store_drift(2, "64x64", SIZE_MAX);
    slabcorr_succeeds("flow in.h5 --window 32 --no-uncertainty");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_outcome(shell("slabcorr plot out.h5 --quantity %s", cases[i][0]), 2, cases[i][1]);
    assert_false(file_exists("out.png"));
}

static void unmatched_values_leave_no_trace(void **state)
{
    (void)state;
    store_drift(2, "96x128", SIZE_MAX);
    slabcorr_succeeds("flow in.h5 --window 32");
    struct test_dataset status = dataset_load("out.h5", "flow/status"),
                        vectors = dataset_load("out.h5", "flow/displacement");
    for (size_t node = 0; node < 20; node++)
        status.values[node] = FLAG_UNMATCHED;
    replace_values("flow/status", status);
    struct picture pictures[2];
    for (size_t i = 0; i < 2; i++) {
        for (size_t node = 0; node < 20; node++)
            vectors.values[2 * node + 1] = i ? 500 : NAN;
        replace_values("flow/displacement", vectors);
        pictures[i] = plot_png("");
    }
    assert_memory_equal(pictures[0].pixels, pictures[1].pixels,
                        (size_t)pictures[0].width * (size_t)pictures[0].height *
                            sizeof *pictures[0].pixels);
    assert_true(find_colour(pictures[1], MARK).y < 0.5 * pictures[1].height);
    expect_part(plot_svg(""), "20 flagged and crossed");
    expect_part(plot_svg(""), ">1 pixel<");

    fill_field("status", &(double){FLAG_UNMATCHED}, 1);
    const char *texts = plot_svg("");
    expect_part(texts, "No vector is good");
    assert_null(strstr(texts, " pixel<"));
    assert_null(strstr(texts, ">500<"));
    expect_part(plot_svg("--quantity score"), ">score<");
}

static void arrows_have_a_key(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"", ">1 pixel<"},
                                           {"--pixel-size 20um --time-step 1s", ">20 um/s<"},
                                           {"--pixel-size 30x20um", ">1 pixel<"}};
    store_drift(2, "96x128", SIZE_MAX);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        slabcorr_succeeds("flow in.h5:/images --window 32 %s", cases[i][0]);
        expect_part(plot_svg(""), cases[i][1]);
        assert_null(strstr(plot_svg("--quantity ux"), cases[i][1]));
    }
}

static void bins_have_their_colours(void **state)
{
    (void)state;
    struct test_dataset images = dataset_make("1x20x20x3");
    for (size_t i = 0; i < images.count; i += 3)
        images.values[i ? i : 2] = 255;
    store(images, H5T_NATIVE_UINT8);
    slabcorr_succeeds("correlogram in.h5:/images --bins 2");
    struct picture picture = plot_png("");
    struct patch red = find_colour(picture, 0xBF4040), blue = find_colour(picture, 0x4040BF);
    assert_true(red.count > 2 * blue.count); /* it also has the histogram's tall bar */
    assert_true(blue.x < red.x);
    expect_near(find_colour(picture, 0xFDE725).x, red.x, 3);
    expect_near(find_colour(picture, 0x40BF40).count, 0, 0);
    expect_part(plot_svg(""), "Empty bins are left out");
    expect_part(plot_svg(""), ">4</text>");

    /* The one blue pixel has only red neighbours: that is the top right cell. */
    slabcorr_succeeds("correlogram in.h5:/images --bins 2 --kind full --offsets 0,1");
    picture = plot_png("");
    assert_int_equal(colour_at(picture, 0.7 * picture.width, 0.3 * picture.height), 0xFDE725);
    assert_int_equal(colour_at(picture, 0.3 * picture.width, 0.3 * picture.height), 0x440154);

    /* Each channel's histogram adds up to 100%. */
    slabcorr_succeeds("correlogram in.h5:/images --space channels --bins 2");
    expect_part(plot_svg(""), "Empty bins are grey");
    expect_part(plot_svg(""), ">100</text>");

    slabcorr_succeeds("correlogram in.h5:/images --space hsv --kind full --offsets '0,1;-2,3'");
    expect_part(plot_svg("--relation 1"), "at offset -2, 3.");
    expect_outcome(shell("slabcorr plot out.h5 --relation 2 -o 2.png"), 2, "the last offset");
}

static void volumes_say_what_is_shown(void **state)
{
    (void)state;
    store_drift(2, "32x32x48", SIZE_MAX);
    slabcorr_succeeds("match in.h5:/images --axes tzyx --template gauss:1");
    expect_part(plot_svg(""), "Maximum projection along z");
    slabcorr_succeeds("align in.h5:/images --axes tzyx --reference first --roi 4:32,0:32,0:48");
    expect_part(plot_svg(""), "the slice z = 18.");
    slabcorr_succeeds("flow in.h5:/images --axes tzyx --window 16");
    expect_part(plot_svg(""), "The slice z = 15.5");
}

static void results_without_values_are_drawn(void **state)
{
    (void)state;
    store_drift(2, "64x64", 1);
    slabcorr_succeeds(MATCH);
    expect_part(plot_svg("--item 1"), "No peaks");
    slabcorr_succeeds("align in.h5:/images --reference first");
    expect_part(plot_svg("--item 1"), ">frame 1<");
    slabcorr_succeeds("correlogram in.h5:/images --range 300:400");
    expect_part(plot_svg(""), "Nothing was measured");
    slabcorr_succeeds("flow in.h5:/images --window 32");
    expect_part(plot_svg(""), "9 flagged");
    assert_true(find_colour(plot_png(""), MARK).count > 0);
}

static void names_stay_text(void **state)
{
    (void)state;
    store_spots("1");
    const char *name = "<b>&\"é]]>\xFF\xEF\xBF\xBF\xED\xA0\x80.h5";
    assert_int_equal(rename("in.h5", name), 0);
    slabcorr_succeeds("match '%s' --template gauss:2", name);
    expect_part(plot_svg(""), ">&lt;b&gt;&amp;&quot;é]]&gt;" REPLACEMENT REPLACEMENT REPLACEMENT
                                  REPLACEMENT REPLACEMENT ".h5:/images</text>");
    assert_true(find_colour(plot_png(""), MARK).count > 0);
}

static void nothing_is_replaced_by_mistake(void **state)
{
    (void)state;
    store_spots("2");
    dataset_store("mask.svg", "mask", dataset_make("80x120"), H5T_NATIVE_UINT8);
    slabcorr_succeeds(MATCH " --mask mask.svg");
    shell("ln -s in.h5 input.png; ln out.h5 result.png");
    static const char *const sources[] = {"input.png", "result.png", "mask.svg"};
    for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
        expect_outcome(shell("slabcorr plot out.h5 --overwrite -o %s", sources[i]), 2,
                       "the result or one of its inputs");
    write_text_file("out.png", "mine");
    expect_outcome(shell("slabcorr plot out.h5"), 2, "--overwrite");
    assert_string_equal(read_file("out.png", NULL), "mine");
    expect_outcome(shell("ulimit -f 2; slabcorr plot out.h5 --overwrite"), 1, "File too large");
    assert_string_equal(read_file("out.png", NULL), "mine");
    expect_no_leftovers();
    succeeded(shell("ln -s out.png link.png; slabcorr plot out.h5 -o link.png --overwrite"));
    assert_true(same_file("out.png", "link.png"));
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    store_spots("2");
    slabcorr_succeeds(MATCH);
    static const char *const cases[][2] = {
        {"out.h5 -o out.jpg", ".png or .svg"},
        {"out.h5 -o nowhere/out.png", "cannot write"},
        {"out.h5 --item 2", "the last item"},
        {"out.h5 --quantity exx", "results of flow"},
        {"out.h5 --relation 1", "results of correlogram"},
        {"in.h5", "holds no result of slabcorr; name the file that the run wrote"},
        {"in.h5:/images", "holds no result"},
        {"out.h5.partial", "an unfinished run"},
        {"absent.h5", "cannot open"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_outcome(shell("slabcorr plot %s", cases[i][0]), 2, cases[i][1]);
    assert_false(file_exists("out.png"));

    expect_outcome(slabcorr(MATCH " -o in.h5:/one"), 0, "");
    expect_outcome(shell("slabcorr plot in.h5 -o 1.png"), 0, "1.png");
    expect_outcome(slabcorr(MATCH " -o in.h5:/two"), 0, "");
    expect_outcome(shell("slabcorr plot in.h5"), 2, "in.h5:/one/match, in.h5:/two/match");
    expect_outcome(shell("slabcorr plot in.h5:/two -o 2.png"), 0, "2.png");
    expect_outcome(shell("slabcorr plot in.h5:/two/match/ -o 3.png"), 0, "3.png");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_ring_lands_on_the_peak),
    cmocka_unit_test(numbers_stand_on_white),
    cmocka_unit_test(peaks_outlive_their_input),
    cmocka_unit_test(drift_shows_flagged_frames),
    cmocka_unit_test(flow_shows_the_chosen_quantity),
    cmocka_unit_test(derived_quantities_are_drawn),
    cmocka_unit_test(an_anticlockwise_turn_is_red),
    cmocka_unit_test(a_missing_quantity_names_its_option),
    cmocka_unit_test(unmatched_values_leave_no_trace),
    cmocka_unit_test(arrows_have_a_key),
    cmocka_unit_test(bins_have_their_colours),
    cmocka_unit_test(volumes_say_what_is_shown),
    cmocka_unit_test(results_without_values_are_drawn),
    cmocka_unit_test(names_stay_text),
    cmocka_unit_test(nothing_is_replaced_by_mistake),
    cmocka_unit_test(bad_requests_are_refused),
};

#else

static void the_refusal_says_what_to_install(void **state)
{
    (void)state;
    dataset_store("in.h5", "images", dataset_make("1x20x20"), H5T_NATIVE_UINT8);
    slabcorr_succeeds("correlogram in.h5:/images");
    expect_outcome(shell("slabcorr plot out.h5"), 2, "libcairo2-dev");
    assert_false(file_exists("out.png"));
}

static void pictures_need_cairo(void **state)
{
    (void)state;
    skip();
}

static const struct CMUnitTest tests[] = {cmocka_unit_test(the_refusal_says_what_to_install),
                                          cmocka_unit_test(pictures_need_cairo)};

#endif

SUITE(plot, tests, false);
