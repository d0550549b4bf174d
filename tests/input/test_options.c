/* Selections, corrections and `inspect`, from the command line. */
#include <jansson.h>
#include <string.h>

#include "input/reading.h"

static void axes_name_where_the_frames_are(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    struct test_dataset last = dataset_make("21x19x12");
    for (size_t i = 0; i < stack.count; i++)
        last.values[i % SAMPLE_PIXELS * SAMPLE_FRAMES + i / SAMPLE_PIXELS] = stack.values[i];
    form_store("in.h5", "/last", last, (struct form){0, "8x8x12", "gzip"});
    store_plain("in.h5", "/scan", reshaped(stack, "2x6x21x19"));
    store_plain("in.h5", "/grey", reshaped(stack, "12x21x19x1"));
    expect_values(pixels_analysed("in.h5:/last --axes yxt --batch 2"), stack, 1e-3);
    expect_values(pixels_analysed("in.h5:/scan"), reshaped(stack, "2x6x21x19"), 1e-3);
    expect_values(pixels_analysed("in.h5:/scan --frames 4:11:3"), frames_of(stack, 4, 3, 3), 1e-3);
    expect_values(pixels_analysed("in.h5:/scan --axes tcyx --channel 1"), frames_of(stack, 1, 6, 2),
                  1e-3);
    expect_values(pixels_analysed("in.h5:/grey"), stack, 1e-3);
    expect_values(pixels_analysed("in.h5:/grey --frames 2: --scan-shape 2x5"),
                  reshaped(frames_of(stack, 2, 1, 10), "2x5x21x19"), 1e-3);
}

static void a_channel_frames_and_a_region_combine(void **state)
{
    (void)state;
    struct random random = test_random(0);
    struct test_dataset colour = dataset_random(&random, "9x30x40x3", 255);
    store_plain("in.h5", "/frames", colour);
    struct test_dataset expected = dataset_make("3x20x23");
    double *next = expected.values;
    for (size_t frame = 1; frame < 8; frame += 3)
        for (size_t y = 5; y < 25; y++)
            for (size_t x = 10; x < 33; x++)
                *next++ = colour.values[((frame * 30 + y) * 40 + x) * 3 + 1];
    expect_values(pixels_analysed("in.h5 --channel 1 --frames 1:8:3 --roi 5:25,10:33"), expected,
                  1e-3);
    expect_near(dataset_load("out.h5", "/match/frame_index").values[2], 7, 0);
}

static void selections_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    store_plain("in.h5", "/frames", dataset_make("9x30x40x3"));
    const char *cases[][2] = {
        {"", "choose one with --channel"},
        {"--channel 3", "not one of its 3"},
        {"--axes tyx", "names 3 axes, but there are 4"},
        {"--axes ttyx --channel 0", "needs a channel axis"},
        {"--channel 0 --frames 5:10", "past its 9 frames"},
        {"--channel 0 --frames 9:", "past its 9 frames"},
        {"--channel 0 --roi 0:31,0:40", "outside frames of 30x40"},
        {"--channel 0 --roi 0:1,0:1,0:1", "has 3 ranges"},
        {"--channel 0 --scan-shape 2x4", "does not have its 9 frames"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_stop(STATUS_REFUSED, test_text("in.h5 %s", cases[i][0]),
                    "in.h5:/frames (9x30x40x3 uint16)", cases[i][1]);
}

static void dark_and_flat_fields_are_averaged_and_applied(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct test_dataset stack = sample_stack();
    struct test_dataset dark = dataset_random(&random, "2x21x19", 50);
    struct test_dataset flat = dataset_random(&random, "21x19", 50);
    struct test_dataset darkened = dataset_make("12x21x19"), flattened = dataset_make("12x21x19");
    for (size_t i = 0; i < SAMPLE_PIXELS; i++)
        flat.values[i] += 60;
    for (size_t i = 0; i < stack.count; i++) {
        size_t pixel = i % SAMPLE_PIXELS;
        double offset = (dark.values[pixel] + dark.values[SAMPLE_PIXELS + pixel]) / 2;
        darkened.values[i] = stack.values[i] - offset;
        flattened.values[i] = darkened.values[i] / (flat.values[pixel] - offset);
    }
    store_plain("in.h5", "/frames", stack);
    store_plain("dark.h5", "/dark", dark);
    store_plain("flat.h5", "/flat", flat);
    store_plain("small.h5", "/flat", dataset_make("21x18"));
    expect_values(pixels_analysed("in.h5 --dark dark.h5"), darkened, 1e-3);
    expect_values(pixels_analysed("in.h5 --dark dark.h5 --flat flat.h5"), flattened, 1e-4);
    struct test_dataset corner =
        pixels_analysed("in.h5 --dark dark.h5 --flat flat.h5 --roi 15:,9:");
    expect_near(corner.values[0], flattened.values[15 * SAMPLE_WIDTH + 9], 1e-4);

    expect_stop(STATUS_REFUSED, "in.h5 --flat small.h5", "--flat: small.h5", "shape, 21x19");
    expect_stop(STATUS_REFUSED, "in.h5 --dark flat.h5 --flat dark.h5", "every pixel", "brighter");
    expect_stop(STATUS_REFUSED, "in.h5 --mask dark.h5", "--mask: dark.h5", "not a stack");
}

/* Whatever lies in the ignored pixels, the two must give the same scores. */
static void expect_same_scores(const char *arguments, const char *other_arguments)
{
    slabcorr_succeeds("match %s --template gauss:1 --write-map", arguments);
    struct test_dataset scores = dataset_load("out.h5", "/match/map");
    slabcorr_succeeds("match %s --template gauss:1 --write-map", other_arguments);
    expect_values(scores, dataset_load("out.h5", "/match/map"), 2e-4);
}

static void a_master_masks_its_bad_and_dead_pixels(void **state)
{
    (void)state;
    enum { HOT = 100, DEAD = 200 };
    struct test_dataset mask = dataset_make("21x19");
    mask.values[HOT] = mask.values[DEAD] = 1;
    store_plain("mask.h5", "/mask", mask);
    store_plain("clean.h5", "/frames", sample_stack());
    mask.values[DEAD] = 0;
    for (int bits = 16; bits <= 32; bits *= 2) {
        struct test_dataset stack = sample_stack();
        for (size_t frame = 0; frame < SAMPLE_FRAMES; frame++) {
            stack.values[frame * SAMPLE_PIXELS + HOT] = 50000;
            stack.values[frame * SAMPLE_PIXELS + DEAD] = ldexp(1, bits) - 1;
        }
        store_detector_run(test_text("%d", bits), stack,
                           bits == 16 ? H5T_STD_U16LE : H5T_STD_U32LE);
        const char *master = test_text("%d_master.h5", bits);
        store_plain(master, "/entry/instrument/detector/detectorSpecific/pixel_mask", mask);
        expect_same_scores(master, "clean.h5 --mask mask.h5");
    }
}

static void a_masters_mask_turns_with_its_frames(void **state)
{
    (void)state;
    static const int heights[] = {19, 21};
    for (size_t i = 0; i < ARRAY_LENGTH(heights); i++) {
        int height = heights[i];
        struct random random = test_random(i);
        struct test_dataset stack = dataset_random(&random, test_text("6x%dx19", height), 100);
        struct test_dataset mask = dataset_make(test_text("%dx19", height));
        struct test_dataset turned = dataset_make(test_text("19x%d", height));
        mask.values[5 * 19 + 12] = turned.values[12 * height + 5] = 1;
        const char *master = test_text("%d_master.h5", height);
        const char *plain = test_text("%d.h5", height);
        store_detector_run(test_text("%d", height), stack, H5T_STD_U16LE);
        store_plain(master, "/entry/instrument/detector/detectorSpecific/pixel_mask", mask);
        store_plain(plain, "/frames", stack);
        store_plain(plain, "/mask", turned);
        expect_same_scores(test_text("%s --axes txy --roi 2:,1:", master),
                           test_text("%s --axes txy --roi 2:,1: --mask %s:/mask", plain, plain));
        expect_stop(STATUS_REFUSED, test_text("%s --axes yxt", master), "pixel mask",
                    "whose axes are yxt");
    }
}

static void an_extra_axis_gets_a_hint_that_fits(void **state)
{
    (void)state;
    store_plain("in.h5", "/frames", sample_stack());
    store_plain("colour.h5", "/template", dataset_make("7x7x2"));
    store_plain("volume.h5", "/template", dataset_make("7x7x7"));
    slabcorr_refuses("not a stack; if its last axis is colour", "match in.h5 --template colour.h5");
    slabcorr_refuses("not a stack; for volumes", "match in.h5 --template volume.h5");
}

static void pixels_that_cannot_be_corrected_are_masked(void **state)
{
    (void)state;
    enum { BAD = 200 };
    struct test_dataset mask = dataset_make("21x19"), flat = dataset_make("21x19");
    struct test_dataset dark = dataset_make("6x21x19");
    for (size_t i = 0; i < SAMPLE_PIXELS; i++)
        flat.values[i] = i == BAD ? 0 : 2;
    mask.values[BAD] = 1;
    dark.values[BAD] = UINT16_MAX;
    store_plain("in.h5", "/frames", sample_stack());
    store_plain("mask.h5", "/mask", mask);
    store_plain("flat.h5", "/flat", flat);
    store_detector_run("dark", dark, H5T_STD_U16LE);
    expect_same_scores("in.h5 --flat flat.h5", "in.h5 --mask mask.h5");
    expect_same_scores("in.h5 --dark dark_master.h5", "in.h5 --mask mask.h5");
}

static const char *inspected(const char *arguments)
{
    struct outcome outcome = shell("slabcorr inspect %s", arguments);
    expect(outcome.status == 0 && !*outcome.err, "status %d: %s", outcome.status, outcome.err);
    return outcome.out;
}

static void store_assortment(void)
{
    struct test_dataset stack = sample_stack();
    form_store("in.h5", "/entry/frames", stack, (struct form){0, "2x8x19", "shuffle fletcher32"});
    form_store("in.h5", "/\"dark\"", image_of(stack, 0), (struct form){0, "21x19", "scale-offset"});
    store_plain("in.h5", "/angles", dataset_make("12"));
    store_link("in.h5", "/white", "lost.h5", "/white");
}

static void inspect_lists_the_images_and_the_default(void **state)
{
    (void)state;
    store_assortment();
    const char *text = inspected("in.h5");
    expect_part(text, "/entry/frames\n    12x21x19 uint16, ");
    expect_part(text, "chunks of 2x8x19; shuffle + fletcher32; fast path");
    expect_part(text, "scale-offset\n    slow path");
    expect_part(text, "/white\n    cannot be read: ");
    expect_part(text, "in.h5 means /entry/frames");
    assert_null(strstr(text, "angles"));
    assert_null(strstr(inspected("in.h5:/entry/frames"), "dark"));

    store_detector_run("run", sample_stack(), H5T_STD_U32LE);
    expect_part(inspected("run_master.h5"), "in 3 datasets");
    store_plain("in.h5", "/second", sample_stack());
    expect_part(inspected("in.h5"), "the file alone is refused");
    assert_int_equal(shell("slabcorr inspect in.h5:/absent").status, STATUS_REFUSED);
}

static void inspect_writes_json(void **state)
{
    (void)state;
    store_assortment();
    json_t *parsed = json_loads(inspected("in.h5 --json"), 0, NULL);
    char json[4096] = "";
    json_dumpb(parsed, json, sizeof json - 1, 0);
    json_decref(parsed);
    expect_part(json, "\"default\": \"/entry/frames\",");
    expect_part(json,
                "{\"path\": \"/entry/frames\", \"problem\": null, \"shape\": [12, 21, 19], "
                "\"axes\": null, "
                "\"type\": \"uint16\", \"bytes\": 9576, \"parts\": 1, \"chunks\": [2, 8, 19], "
                "\"filters\": [\"shuffle\", \"fletcher32\"], \"fast_path\": true, "
                "\"slow_reason\": null},");
    expect_part(json, "\"path\": \"/\\\"dark\\\"\"");
    expect_part(json, "\"fast_path\": false");
    expect_part(json, "{\"path\": \"/white\", \"problem\": \"");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(axes_name_where_the_frames_are),
    cmocka_unit_test(a_channel_frames_and_a_region_combine),
    cmocka_unit_test(selections_that_do_not_fit_are_refused),
    cmocka_unit_test(dark_and_flat_fields_are_averaged_and_applied),
    cmocka_unit_test(a_master_masks_its_bad_and_dead_pixels),
    cmocka_unit_test(a_masters_mask_turns_with_its_frames),
    cmocka_unit_test(an_extra_axis_gets_a_hint_that_fits),
    cmocka_unit_test(pixels_that_cannot_be_corrected_are_masked),
    cmocka_unit_test(inspect_lists_the_images_and_the_default),
    cmocka_unit_test(inspect_writes_json),
};

SUITE(input_options, tests, false);
