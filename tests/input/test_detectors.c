/* What NeXus files, DECTRIS masters and Velox files say about their pixels and their axes. */
#include <stdio.h>

#include "input/reading.h"

#define DETECTOR "/entry/instrument/detector"

static void store_classes(const char *file)
{
    store_attribute(file, "/entry", "NX_class", "NXentry", false);
    store_attribute(file, "/entry/data", "NX_class", "NXdata", true);
    store_attribute(file, "/entry/data", "signal", "data", true);
    store_attribute(file, "/entry/instrument", "NX_class", "NXinstrument", false);
    store_attribute(file, DETECTOR, "NX_class", "NXdetector", false);
}

static void store_row_mask(const char *file, const char *path, size_t row, double bits)
{
    struct test_dataset mask = dataset_make("21x19");
    for (size_t x = 0; x < SAMPLE_WIDTH; x++)
        mask.values[row * SAMPLE_WIDTH + x] = bits;
    dataset_store(file, path, mask, H5T_STD_U32LE);
}

/* A copy that lacks this row in every `step`th frame from `first`. */
static struct test_dataset without_row(struct test_dataset stack, size_t row, size_t first,
                                       size_t step)
{
    stack = frames_of(stack, 0, 1, stack.extents[0]);
    for (size_t frame = first; frame < stack.count / SAMPLE_PIXELS; frame += step)
        for (size_t x = 0; x < SAMPLE_WIDTH; x++)
            stack.values[frame * SAMPLE_PIXELS + row * SAMPLE_WIDTH + x] = NAN;
    return stack;
}

static void an_entrys_masks_apply_under_every_name(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_plain("scan.nxs", "/entry/data/data", stack);
    store_row_mask("scan.nxs", DETECTOR "/pixel_mask", 4, 1);
    store_row_mask("scan.nxs", DETECTOR "/pixel_mask_2", 11, 0x80008000);
    store_row_mask("scan.nxs", DETECTOR "/pixel_mask_3", 16, 0xFFFF0000);
    store_row_mask("scan.nxs", DETECTOR "/pixel_mask_applied", 8, 1);
    store_classes("scan.nxs");
    store_link("scan.nxs", "/shortcut", NULL, "/entry/data/data");
    store_link("notes.h5", "/frames", "scan.nxs", "/entry/data/data");
    static const char *const names[] = {"scan.nxs", "scan.nxs:/entry/data", "scan.nxs:/shortcut",
                                        "notes.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        assert_string_equal(
            expect_scores_of(without_row(without_row(stack, 4, 0, 1), 11, 0, 1), names[i]), "");
    expect_scores_of(stack, "scan.nxs --detector-mask none");
}

static void a_masters_mask_applies_to_each_of_its_files(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_detector_run("run", stack, H5T_STD_U32LE);
    store_row_mask("run_master.h5", DETECTOR "/detectorSpecific/pixel_mask", 4, 2);
    store_row_mask("run_master.h5", DETECTOR "/pixel_mask", 9, 0x80000000);
    expect_scores_of(without_row(stack, 4, 0, 1), "run_master.h5");
    expect_scores_of(without_row(frames_of(stack, 5, 1, 5), 4, 0, 1),
                     "run_master.h5:/entry/data/data_000002");
}

static void values_beyond_the_limits_take_no_part_in_their_frame(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    stack.values[100] = 300;
    stack.values[101] = -5;
    stack.values[SAMPLE_PIXELS + 200] = 301;
    stack.values[2 * SAMPLE_PIXELS + 150] = -6;
    dataset_store("scan.nxs", "/entry/data/data", stack, H5T_STD_I16LE);
    store_number("scan.nxs", DETECTOR "/saturation_value", 300);
    store_number("scan.nxs", DETECTOR "/underload_value", -5);
    store_classes("scan.nxs");
    expect_scores_of(stack, "scan.nxs --detector-mask none");
    stack.values[SAMPLE_PIXELS + 200] = stack.values[2 * SAMPLE_PIXELS + 150] = NAN;
    expect_scores_of(stack, "scan.nxs");
}

static void a_mask_that_cannot_be_applied_is_never_passed_over_in_silence(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_plain("binned.nxs", "/entry/data/data", stack);
    store_plain("binned.nxs", DETECTOR "/pixel_mask", dataset_make("42x38"));
    store_classes("binned.nxs");
    expect_part(expect_scores_of(stack, "binned.nxs"), "without the detector's mask");

    store_plain("two.nxs", "/entry/data/data", stack);
    store_row_mask("two.nxs", DETECTOR "/pixel_mask", 4, 1);
    store_plain("two.nxs", "/entry/instrument/other/data", stack);
    store_row_mask("two.nxs", "/entry/instrument/other/pixel_mask", 7, 1);
    store_classes("two.nxs");
    store_attribute("two.nxs", "/entry/instrument/other", "NX_class", "NXdetector", false);
    expect_part(expect_scores_of(stack, "two.nxs:/entry/data"), "several detectors");
    expect_scores_of(without_row(stack, 7, 0, 1), "two.nxs:/entry/instrument/other/data");

    store_plain("lost.nxs", "/entry/data/data", stack);
    store_link("lost.nxs", DETECTOR "/pixel_mask", "meta.h5", "/mask");
    store_classes("lost.nxs");
    expect_stop(STATUS_REFUSED, "lost.nxs", "meta.h5", "--detector-mask none");
}

static void each_threshold_is_a_channel_with_its_own_mask(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack(), both = reshaped(stack, "6x2x21x19");
    store_plain("scan.nxs", "/entry/data/data", both);
    store_texts("scan.nxs", "/entry/data/channel", (const char *[]){"low", "high", NULL});
    store_number_attribute("scan.nxs", "/entry/data", "channel_indices", 1);
    store_row_mask("scan.nxs", DETECTOR "/low_channel/pixel_mask", 4, 1);
    store_row_mask("scan.nxs", DETECTOR "/high_channel/pixel_mask", 13, 1);
    store_classes("scan.nxs");
    assert_string_equal(
        expect_scores_of(without_row(frames_of(stack, 1, 2, 6), 13, 0, 1), "scan.nxs --channel 1"),
        "");
    both = without_row(without_row(both, 4, 0, 2), 13, 1, 2);
    expect_part(expect_scores_of(both, "scan.nxs --batch 5"), "--channel chooses one");
    expect_scores_of(frames_of(reshaped(both, "12x21x19"), 1, 3, 4),
                     "scan.nxs --frames 1::3 --batch 3");
    slabcorr_refuses("--channel", "flow scan.nxs");
    slabcorr_succeeds("flow scan.nxs --channel 0");
    assert_string_equal(dataset_extents(dataset_load("out.h5", "/flow/frame_index")), "5x2");
}

static void a_velox_series_has_its_frames_last(void **state)
{
    (void)state;
    struct test_dataset stack = frames_of(sample_stack(), 0, 1, 3), last = dataset_make("21x19x3");
    for (size_t i = 0; i < last.count; i++)
        last.values[i] = stack.values[i % 3 * SAMPLE_PIXELS + i / 3];
    store_plain("series.emd", "/Data/Image/5e1f/Data", last);
    slabcorr_refuses("3 channels", "match series.emd --template gauss:1");
    store_texts("series.emd", "/Version",
                (const char *[]){"{\"version\": \"9\", \"format\": \"Velox\"}", NULL});
    expect_scores_of(stack, "series.emd");
}

static void the_frames_before_a_lost_file_can_be_chosen(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_detector_run("run", stack, H5T_STD_U16LE);
    remove("run_data_000002.h5");
    expect_stop(STATUS_REFUSED, "run_master.h5", "run_data_000002.h5", "--frames 0:5 takes");
    expect_stop(STATUS_REFUSED, "run_master.h5 --frames 0:6", "run_data_000002.h5",
                "--frames 0:5 takes");
    expect_stop(STATUS_REFUSED, "run_master.h5 --frames 2:", "run_data_000002.h5",
                "--frames 0:5 takes");
    expect_scores_of(frames_of(stack, 1, 1, 4), "run_master.h5 --frames 1:5");
    slabcorr_refuses("no frame 7", "align run_master.h5 --frames 0:5 --reference 7");
}

static void no_other_stack_stands_in_for_one_that_is_lost(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_link("scan.h5", "/movie", "camera.h5", "/frames");
    store_plain("scan.h5", "/darks", stack);
    expect_stop(STATUS_REFUSED, "scan.h5", "camera.h5", "scan.h5:/darks");
    store_link("other.h5", "/white", "flat.h5", "/frames");
    store_plain("other.h5", "/run_7", stack);
    expect_part(expect_scores_of(stack, "other.h5"), "flat.h5");

    store_plain("scan.nxs", "/entry/data/data", stack);
    store_link("scan.nxs", DETECTOR "/log", "log.h5", "/log");
    store_classes("scan.nxs");
    expect_scores_of(stack, "scan.nxs");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(an_entrys_masks_apply_under_every_name),
    cmocka_unit_test(a_masters_mask_applies_to_each_of_its_files),
    cmocka_unit_test(values_beyond_the_limits_take_no_part_in_their_frame),
    cmocka_unit_test(a_mask_that_cannot_be_applied_is_never_passed_over_in_silence),
    cmocka_unit_test(each_threshold_is_a_channel_with_its_own_mask),
    cmocka_unit_test(a_velox_series_has_its_frames_last),
    cmocka_unit_test(the_frames_before_a_lost_file_can_be_chosen),
    cmocka_unit_test(no_other_stack_stands_in_for_one_that_is_lost),
};
SUITE(detectors, tests, true);
