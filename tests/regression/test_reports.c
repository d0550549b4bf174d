/* What a run says, and what it stores about itself. */
#include <stdio.h>
#include <string.h>

#include "input/forms.h"
#include "regression/fields.h"

static const struct footage stream = {{{1, 64, 80}}, 8, {{0, 1.3, -2.1}}};

static void a_warning_is_said_when_quiet_and_is_kept(void **state)
{
    (void)state;
    store_footage(stream);
    struct outcome outcome = slabcorr("align in.h5 -q -o drift.csv --stats -");
    expect_outcome(outcome, 0, "slabcorr export");
    expect_part(outcome.out, "slabcorr export");
    expect_part(attribute_text("drift.csv", "/align", "warnings"), "slabcorr export");
    assert_int_equal(occurrences(shell("ls").out, "-\n"), 0);
    slabcorr_succeeds("align in.h5");
    assert_string_equal(attribute_text("out.h5", "/align", "warnings"), "");
}

static void stats_count_each_flag(void **state)
{
    (void)state;
    struct movie movie = store_footage(stream);
    fill_frame(movie, 7, 3);
    store_movie(movie, H5T_NATIVE_UINT8);
    const char *stats = slabcorr_succeeds("flow in.h5 --stats -").out;
    expect_near(json_number(stats, "blank", 0), 12, 0);
    expect_near(json_number(stats, "masked", 0), 0, 0);
}

static void closed_streams_leave_the_result_whole(void **state)
{
    (void)state;
    store_footage(stream);
    slabcorr_succeeds("align in.h5 --devices cpu");
    succeeded(shell("CUDA_VISIBLE_DEVICES= slabcorr align in.h5 -o closed.csv <&- >&- 2>&-"));
    expect_same_results("closed.csv", "out.h5", "/align");
}

static void the_stored_config_repeats_a_run_whose_file_has_gained_a_stack(void **state)
{
    (void)state;
    static const char *const jobs[][2] = {
        {"flow", "window = 64,32,32,32\nstep = 16\n"},
        {"flow --method dic --pairs first", "min-score = 0.5\n"},
        {"align", "max-shift = 40\n"},
        {"correlogram", "space = grey\nbins = 16\nrange = 0:256\ndistances = 1,3,5,7\n"}};
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        struct movie movie = store_footage(stream);
        slabcorr_succeeds("%s in.h5", jobs[i][0]);
        const char *group = test_text("/%.*s", (int)strcspn(jobs[i][0], " "), jobs[i][0]);
        const char *config = attribute_text("out.h5", group, "config");
        expect_part(config, jobs[i][1]);
        expect_part(config, "in.h5:/images\naxes = tyx\n");
        write_text_file("again.ini", config);
        dataset_store("in.h5", "denoised", movie_dataset(movie), H5T_NATIVE_UINT8);
        succeeded(slabcorr("run again.ini -o again.h5 --overwrite"));
        expect_same_results("again.h5", "out.h5", group);
    }
}

static void a_name_that_is_not_utf8_is_pointed_out(void **state)
{
    (void)state;
    store_footage(stream);
    rename("in.h5", "gr\xF6n.h5");
    expect_part(slabcorr_succeeds("align gr*n.h5 -q").err, "not UTF-8");
}

static void expect_plot(const char *file, const char *signal, const char *result)
{
    const char *entry = attribute_text(file, "/", "default");
    assert_string_equal(attribute_text(file, entry, "NX_class"), "NXentry");
    const char *data = test_text("%s/%s", entry, attribute_text(file, entry, "default"));
    assert_string_equal(attribute_text(file, data, "NX_class"), "NXdata");
    assert_string_equal(attribute_text(file, data, "signal"), signal);
    struct test_dataset plotted = dataset_load(file, test_text("%s/%s", data, signal));
    assert_memory_equal(plotted.values,
                        dataset_load(file, test_text("%s/%s", result, signal)).values,
                        plotted.count * sizeof(double));
    hid_t id = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t axes = H5Aopen_by_name(id, data, "axes", H5P_DEFAULT, H5P_DEFAULT),
          space = H5Aget_space(axes);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    H5Aclose(axes);
    H5Fclose(id);
    assert_int_equal(count, plotted.rank);
}

static void a_file_of_our_own_has_a_default_plot(void **state)
{
    (void)state;
    store_footage(stream);
    slabcorr_succeeds("match in.h5 --template gauss:1");
    expect_plot("out.h5", "score", "/match");
    slabcorr_succeeds("align in.h5 --write-images --compress");
    expect_plot("out.h5", "shift", "/align");
    slabcorr_succeeds("flow in.h5 --ensemble");
    expect_plot("out.h5", "displacement", "/flow");
    succeeded(slabcorr("correlogram in.h5 -o new.h5:/entry"));
    expect_plot("new.h5", "histogram", "/entry/correlogram");
    expect_outcome(slabcorr("correlogram in.h5 --scan-shape 2x4 -o new.h5:/entry --overwrite"), 0,
                   "h5repack");
    expect_plot("new.h5", "histogram", "/entry/correlogram");

    assert_int_equal(
        occurrences(succeeded(slabcorr("align in.h5 -o in.h5:/results")).err, "h5repack"), 0);
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    htri_t has_default = H5Aexists(file, "default");
    H5Fclose(file);
    assert_int_equal(has_default, 0);
}

static void a_rate_gives_velocities_in_seconds(void **state)
{
    (void)state;
    store_footage(stream);
    static const char *const steps[] = {"100Hz",    "100fps",    "0.1kHz",
                                        "'100 hz'", "0.0001MHz", "0.01s --pairs ab --frames ::2"};
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        slabcorr_succeeds("flow in.h5 --window 32 --time-step %s", steps[i]);
        expect_near(flowed("velocity")[0], 100 * flowed("displacement")[0], 1e-3);
        assert_string_equal(attribute_text("out.h5", "/flow/velocity", "units"), "pixel/s");
    }
    slabcorr_refuses("--time-step", "flow in.h5 --time-step 3GHz");
}

static void double_frames_are_not_paired_across_unnoticed(void **state)
{
    (void)state;
    struct test_dataset doubles = dataset_make("4x2x64x80");
    doubles.values = store_footage(stream).values;
    dataset_store("doubles.h5", "images", doubles, H5T_NATIVE_UINT8);
    expect_part(slabcorr_succeeds("flow doubles.h5 -q").err, "--pairs ab");
    static const char *const meant[] = {"--pairs ab", "--pairs sequence", "--frames ::2",
                                        "--frames 2:4"};
    for (size_t i = 0; i < ARRAY_LENGTH(meant); i++)
        assert_string_equal(slabcorr_succeeds("flow doubles.h5 -q %s", meant[i]).err, "");
}

static void shifts_with_their_axes_swapped_are_refused(void **state)
{
    (void)state;
    store_footage(stream);
    slabcorr_succeeds("align in.h5");
    hid_t file = H5Fopen("out.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    H5Ldelete(file, "/align/shift", H5P_DEFAULT);
    H5Fclose(file);
    dataset_store("out.h5", "/align/shift", dataset_make("2x8"), H5T_NATIVE_FLOAT);
    slabcorr_refuses("a row of 2 numbers", "align in.h5 --shifts out.h5");
}

static void summaries_name_the_mask_and_give_plain_percentages(void **state)
{
    (void)state;
    store_footage(stream);
    store_mask(stream.shape, rectangle(0, 0, 60, 80));
    expect_part(slabcorr_succeeds("flow in.h5 --mask mask.h5").err,
                "The mask covers 94% of the frame");
    expect_part(slabcorr_succeeds("correlogram in.h5 --range 300:400").err, "(100%)");
}

static void a_lack_of_memory_gives_the_inputs_shape(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    struct random random = test_random(1);
    dataset_store("in.h5", "images", dataset_random(&random, "3x700x700", 999), H5T_NATIVE_UINT16);
    size_t failures = 0;
    for (int limit = 60, status = 1; status && limit < 1000; limit += 12) {
        struct outcome outcome =
            shell("ulimit -v %d; slabcorr align in.h5 --overwrite --devices cpu --threads 1",
                  limit << 10);
        status = outcome.status;
        /* Under the lowest limits the program does not load. */
        if (status == STATUS_FAILED || status == STATUS_REFUSED) {
            expect_part(outcome.err, "700x700");
            failures++;
        }
    }
    assert_true(failures > 0);

    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 3, (hsize_t[]){1, 512, 512});
    store_unwritten("huge.h5", "/images", "2x30000x30000", H5T_STD_U8LE, creation);
    H5Pclose(creation);
    expect_outcome(shell("ulimit -v 1500000; ulimit -t 2; slabcorr flow huge.h5 --devices cpu"),
                   STATUS_REFUSED, "a pair of frames of 30000x30000");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_warning_is_said_when_quiet_and_is_kept),
    cmocka_unit_test(stats_count_each_flag),
    cmocka_unit_test(closed_streams_leave_the_result_whole),
    cmocka_unit_test(the_stored_config_repeats_a_run_whose_file_has_gained_a_stack),
    cmocka_unit_test(a_name_that_is_not_utf8_is_pointed_out),
    cmocka_unit_test(a_file_of_our_own_has_a_default_plot),
    cmocka_unit_test(a_rate_gives_velocities_in_seconds),
    cmocka_unit_test(double_frames_are_not_paired_across_unnoticed),
    cmocka_unit_test(shifts_with_their_axes_swapped_are_refused),
    cmocka_unit_test(summaries_name_the_mask_and_give_plain_percentages),
    cmocka_unit_test(a_lack_of_memory_gives_the_inputs_shape),
};
SUITE(reports, tests, false);
