/* From the name that a user gives to the frames that it means. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/hdf5/input/array.h"
#include "input/reading.h"

static void links_are_followed_from_their_own_folder(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    shell("mkdir -p run/raw");
    form_store("run/raw/camera.h5", "/images", stack, (struct form){.chunks = "1x21x19"});
    store_link("run/scan.h5", "/entry/detector", "raw/camera.h5", "/images");
    store_link("run/scan.h5", "/entry/data", NULL, "/entry/detector");
    store_link("run/scan.h5", "/entry/loop", NULL, "/entry");
    expect_read("run/scan.h5:/entry/detector", stack, FAST_PATH);
    expect_read("run/scan.h5:entry/data", stack, FAST_PATH);
    expect_read("run/scan.h5", stack, FAST_PATH);

    remove("run/raw/camera.h5");
    expect_stop(STATUS_REFUSED, "run/scan.h5:/entry/detector", "/entry/detector", "camera.h5");
}

static void no_image_stands_in_for_a_lost_stack(void **state)
{
    (void)state;
    store_plain("in.h5", "/dark", image_of(sample_stack(), 0));
    store_link("in.h5", "/frames", "lost.h5", "/frames");
    expect_refusal(try_reading("in.h5"), "lost.h5");
}

static void a_bare_file_is_its_only_stack_or_else_its_only_image(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_plain("in.h5", "/angles", dataset_make("12"));
    expect_refusal(try_reading("in.h5"), "no numeric dataset with two or more axes");
    store_plain("in.h5", "/dark", image_of(stack, 3));
    expect_read("in.h5", image_of(stack, 3), FAST_PATH);
    store_plain("in.h5", "/camera/left", stack);
    expect_read("in.h5", stack, FAST_PATH);
    store_plain("in.h5", "/camera/right", stack);
    expect_stop(STATUS_REFUSED, "in.h5", "in.h5", "2 stacks (/camera/left, /camera/right)");
}

static void nexus_defaults_lead_past_other_stacks(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    for (int fixed = 0; fixed < 2; fixed++) {
        const char *file = fixed ? "fixed.nxs" : "variable.nxs";
        store_plain(file, "/entry/data/data", dataset_make("13x21x19"));
        store_plain(file, "/scan/images/dark", dataset_make("13x21x19"));
        store_plain(file, "/scan/images/sample", stack);
        store_attribute(file, "/", "default", "scan", fixed);
        store_attribute(file, "/scan", "default", "images", fixed);
        store_attribute(file, "/scan/images", "signal", "sample", fixed);
        expect_read(file, stack, FAST_PATH);
        expect_read(test_text("%s:/scan", file), stack, FAST_PATH);
    }
}

static void a_default_may_lead_to_no_images(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_plain("curve.nxs", "/plot/counts", dataset_make("100"));
    store_plain("curve.nxs", "/camera", stack);
    store_attribute("curve.nxs", "/", "default", "plot", false);
    store_attribute("curve.nxs", "/plot", "signal", "counts", false);
    expect_read("curve.nxs", stack, FAST_PATH);

    store_plain("loop.nxs", "/entry/camera", stack);
    store_attribute("loop.nxs", "/", "default", "entry", false);
    store_attribute("loop.nxs", "/entry", "default", "/", false);
    expect_refusal(try_reading("loop.nxs"), "form a loop");
}

static void a_master_means_all_of_its_data_files(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    mkdir("beamline", 0777);
    store_detector_run("beamline/run", stack, H5T_STD_U32LE);
    expect_read("beamline/run_master.h5", stack, FAST_PATH);
    expect_read("beamline/run_master.h5:/entry/data", stack, FAST_PATH);
    expect_read("beamline/run_master.h5:/entry/data/data_000002", frames_of(stack, 5, 1, 5),
                FAST_PATH);
    remove("beamline/run_data_000003.h5");
    expect_stop(STATUS_REFUSED, "beamline/run_master.h5", "data_000003", "run_data_000003.h5");
}

static void a_group_is_its_images_in_natural_order(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    for (size_t i = SAMPLE_FRAMES; i-- > 0;) {
        struct test_dataset image = image_of(stack, i);
        struct form form = {.chunks = i % 2 ? "8x8" : NULL, .filters = "shuffle"};
        form_store("in.h5", test_text("/movie/frame_%zu", i + 1), image, form);
        form_store("in.h5", test_text("/small/%zu", i), image, (struct form){.compact = true});
        store_plain("in.h5", test_text("/numbered/data_%06zu", i), image);
    }
    store_plain("in.h5", "/movie/times", dataset_make("12"));
    expect_read("in.h5:/movie", stack, FAST_PATH);
    expect_read("in.h5:/small", stack, SLOW_PATH);
    expect_read("in.h5:/numbered", stack, FAST_PATH);

    store_plain("in.h5", "/movie/thumbnail", dataset_make("5x5"));
    expect_refusal(try_reading("in.h5:/movie"), "/movie/thumbnail: it is 5x5 uint16, but");
    form_store("in.h5", "/small/mean", image_of(stack, 0), (struct form){.type = H5T_IEEE_F32LE});
    expect_refusal(try_reading("in.h5:/small"), "/small/mean: it is 21x19 float32, but");
    store_plain("in.h5", "/log/times", dataset_make("12"));
    expect_refusal(try_reading("in.h5:/log"), "holds no images");
}

static void a_group_may_span_more_files_than_can_be_open(void **state)
{
    (void)state;
    enum { COUNT = 3 * ARRAY_MAX_OPEN };
    struct random random = test_random(0);
    struct test_dataset stack = dataset_random(&random, test_text("%dx6x7", COUNT), 100);
    for (size_t i = 0; i < COUNT; i++) {
        const char *file = test_text("%zu.h5", i);
        form_store(file, "/image", image_of(stack, i), (struct form){0, "3x7", "gzip"});
        store_link("in.h5", test_text("/movie/%zu", i), file, "/image");
    }
    expect_values(pixels_analysed("in.h5:/movie"), stack, 1e-3);
    struct outcome outcome =
        shell("ulimit -n %d; slabcorr match in.h5:/movie --template one.h5:/one --method plain "
              "--write-map --devices cpu --threads 4 --batch 5 -o limited.h5",
              2 * ARRAY_MAX_OPEN);
    expect(outcome.status == 0, "%s", outcome.err);
    expect_values(dataset_load("limited.h5", "/match/map"), stack, 1e-3);
    outcome = shell("ulimit -n %d; slabcorr correlogram in.h5:/movie --devices cpu --on-bad-chunk "
                    "skip -o short.h5",
                    ARRAY_MAX_OPEN / 2);
    assert_int_equal(outcome.status, STATUS_FAILED);
    expect_part(outcome.err, "ulimit -n");
}

static void a_matlab_file_is_its_one_array(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    form_store("movie.mat", "/mov", stack,
               (struct form){H5T_IEEE_F64LE, "3x21x5", "gzip", .user_block = 512});
    store_plain("movie.mat", "/fps", dataset_make("1x1"));
    store_plain("movie.mat", "/#refs#/a", dataset_make("5x5x5"));
    size_t size = 0;
    char *bytes = read_file("movie.mat", &size);
    snprintf(bytes, 116, "MATLAB 7.3 MAT-file, Platform: GLNXA64, HDF5 schema 1.00 .");
    write_file("movie.mat", bytes, size);
    expect_read("movie.mat", stack, FAST_PATH);
}

static void names_may_hold_colons_and_any_letters(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    mkdir("day:", 0777);
    store_plain("day:/essai 12:30 été.h5", "/Größe 5 µm:/cam: Δt", stack);
    chmod("day:/essai 12:30 été.h5", 0444);
    expect_read("day:/essai 12:30 été.h5:/Größe 5 µm:/cam: Δt", stack, FAST_PATH);
    expect_read("day:/essai 12:30 été.h5", stack, FAST_PATH);
}

static void a_groups_corrections_are_not_its_frames(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    for (size_t i = 0; i < SAMPLE_FRAMES; i++)
        store_plain("in.h5", test_text("/scan/f%zu", i), image_of(stack, i));
    store_plain("in.h5", "/scan/dark", dataset_make("21x19"));
    dataset_store("in.h5", "/scan/mask", dataset_make("21x19"), H5T_STD_I8LE);
    store_link("in.h5", "/bad_pixels", NULL, "/scan/mask");
    const char *corrections = "--dark in.h5:/scan/dark --mask in.h5:/bad_pixels";
    expect_scores_of(stack, test_text("in.h5:/scan %s", corrections));
    slabcorr_succeeds("align in.h5:/scan %s --reference in.h5:/scan/f2", corrections);
    assert_int_equal(dataset_load("out.h5", "/align/status").count, SAMPLE_FRAMES);
    expect_near(dataset_load("out.h5", "/align/score").values[2], 1, 1e-3);
    slabcorr_succeeds("flow in.h5:/scan %s --background in.h5:/scan/f2", corrections);
    assert_int_equal(dataset_load("out.h5", "/flow/frame_index").extents[0], SAMPLE_FRAMES - 1);
}

static void a_bare_result_of_align_means_its_images(void **state)
{
    (void)state;
    store_plain("in.h5", "/frames", sample_stack());
    succeeded(slabcorr("align in.h5 --write-images -o aligned.h5"));
    expect_part(succeeded(shell("slabcorr inspect aligned.h5")).out, "/align/images");
    expect_values(pixels_analysed("aligned.h5"), dataset_load("aligned.h5", "/align/images"), 1e-3);
    succeeded(slabcorr("align in.h5 --write-images -o in.h5:/results"));
    expect_values(pixels_analysed("in.h5"), sample_stack(), 1e-3);
}

static void an_image_in_colour_serves_if_it_is_grey(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack(), painted = dataset_make("1x21x19x4");
    store_plain("in.h5", "/frames", stack);
    for (size_t i = 0; i < painted.count; i++)
        painted.values[i] = i % 4 == 3 || i / 4 / SAMPLE_WIDTH == 6 ? 255 : 0;
    for (size_t i = 0; i < stack.count; i++)
        stack.values[i] = i % SAMPLE_PIXELS / SAMPLE_WIDTH == 6 ? NAN : stack.values[i];
    store_plain("grey.h5", "/images", painted);
    expect_scores_of(stack, "in.h5 --mask grey.h5");
    slabcorr_succeeds("match in.h5 --template grey.h5");
    painted.values[1] = 255;
    store_plain("green.h5", "/images", painted);
    expect_stop(STATUS_REFUSED, "in.h5 --mask green.h5", "green.h5", "not grey");
}

static void stacks_that_cannot_be_read_are_named(void **state)
{
    (void)state;
    hid_t complex = H5Tcreate(H5T_COMPOUND, 8);
    H5Tinsert(complex, "r", 0, H5T_NATIVE_FLOAT);
    H5Tinsert(complex, "i", 4, H5T_NATIVE_FLOAT);
    store_unwritten("in.h5", "/waves", "12x21x19", complex, H5P_DEFAULT);
    H5Tclose(complex);
    expect_stop(STATUS_REFUSED, "in.h5", "/waves", "complex");
    expect_part(succeeded(shell("slabcorr inspect in.h5")).out, "/waves");
    store_plain("in.h5", "/probe", image_of(sample_stack(), 0));
    expect_part(slabcorr_succeeds("match in.h5 --template gauss:1 -q").err,
                "/waves cannot be read");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(links_are_followed_from_their_own_folder),
    cmocka_unit_test(no_image_stands_in_for_a_lost_stack),
    cmocka_unit_test(a_bare_file_is_its_only_stack_or_else_its_only_image),
    cmocka_unit_test(nexus_defaults_lead_past_other_stacks),
    cmocka_unit_test(a_default_may_lead_to_no_images),
    cmocka_unit_test(a_master_means_all_of_its_data_files),
    cmocka_unit_test(a_group_is_its_images_in_natural_order),
    cmocka_unit_test(a_group_may_span_more_files_than_can_be_open),
    cmocka_unit_test(a_matlab_file_is_its_one_array),
    cmocka_unit_test(names_may_hold_colons_and_any_letters),
    cmocka_unit_test(a_groups_corrections_are_not_its_frames),
    cmocka_unit_test(a_bare_result_of_align_means_its_images),
    cmocka_unit_test(an_image_in_colour_serves_if_it_is_grey),
    cmocka_unit_test(stacks_that_cannot_be_read_are_named),
};
SUITE(input_names, tests, false);
