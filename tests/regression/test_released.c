/* The files that users have from an earlier release; released/make.py says how they were made. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"
#include "config.h"
#include "support/command.h"
#include "support/datasets.h"

#define FOLDER_THEN "/tmp/slabcorr-released"
#define INPUT_TIME "1700000000"

/* Other versions of libm and FFTW round differently. */
#define TOLERANCE 1e-4

enum { FOOTER_BYTES = 56, ITEMS_DONE = 2, WINDOWS = 9 };

static const struct sample {
    const char *folder, *group, *result, *partial;
} samples[] = {
    {"match", "/match", "out.h5", "out.h5.partial"},
    {"match_in_place", "/results/match", "in.h5", "in.h5.results.match.partial"},
    {"align_measuring", "/align", "out.h5", "out.h5.partial"},
    {"align_applying", "/align", "out.h5", "out.h5.partial"},
    {"flow_min_summing", "/flow", "out.h5", "out.h5.partial"},
    {"flow_mean_summing", "/flow", "out.h5", "out.h5.partial"},
    {"flow_mean_subtracting", "/flow", "out.h5", "out.h5.partial"},
    {"flow_ensemble", "/flow", "out.h5", "out.h5.partial"},
    {"flow_first", "/flow", "out.h5", "out.h5.partial"},
    {"correlogram", "/correlogram", "out.h5", "out.h5.partial"},
    {0},
};

/* Has a text attribute name the working folder in place of the one where the file was made. */
static void relocate(const char *path, const char *group_path, const char *name)
{
    char here[4096];
    assert_non_null(getcwd(here, sizeof here));
    const char *rest = attribute_text(path, group_path, name), *text = "";
    for (const char *at; (at = strstr(rest, FOLDER_THEN)); rest = at + strlen(FOLDER_THEN))
        text = test_text("%s%.*s%s", text, (int)(at - rest), rest, here);
    text = test_text("%s%s", text, rest);

    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t group = H5Gopen2(file, group_path, H5P_DEFAULT);
    hid_t attribute = H5Aopen(group, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    assert_true(H5Awrite(attribute, type, (const void *)&text) >= 0);
    H5Tclose(type);
    H5Aclose(attribute);
    H5Gclose(group);
    assert_true(H5Fclose(file) >= 0);
}

/* HDF5 cuts the journal off. It goes back as it was, but for the footer's word on its place. */
static void relocate_partial(const char *path, const char *group)
{
    size_t size = 0, new_start = 0;
    uint64_t start = 0;
    char *bytes = read_file(path, &size);
    memcpy(&start, bytes + size - FOOTER_BYTES, sizeof start);
    write_file(path, bytes, start);
    relocate(path, group, "identity");
    read_file(path, &new_start);
    memcpy(bytes + size - FOOTER_BYTES, &new_start, sizeof start);
    FILE *file = fopen(path, "ab");
    expect(file, "cannot open %s", path);
    size_t written = fwrite(bytes + start, 1, size - start, file);
    expect(fclose(file) == 0 && written == size - start, "cannot write %s", path);
}

/* Leaves the working folder with the input and this sample's files alone. Gives its arguments. */
static const char *unpack(const struct sample *sample)
{
    if (!getenv("SLABCORR_SOURCE"))
        skip();
    succeeded(shell("rm -rf ./* && tar xzf \"$SLABCORR_SOURCE/tests/regression/released/"
                    "0.1.0.tar.gz\" --no-same-owner ./in.h5 ./%s && mv %s/* . && "
                    "touch -d @" INPUT_TIME " in.h5",
                    sample->folder, sample->folder));
    relocate("whole.h5", sample->group, "identity");
    relocate("whole.h5", sample->group, "config");
    relocate_partial(sample->partial, strrchr(sample->group, '/'));
    return read_file("arguments", NULL);
}

static bool is_flow(const struct sample *sample)
{
    return strcmp(sample->group, "/flow") == 0;
}

static bool agrees(const char *dataset, double got, double was)
{
    if (strcmp(dataset, "images") == 0)
        return is_near(got, was, 1);
    return is_near(got, was, TOLERANCE * (1 + fabs(was)));
}

static bool is_measured_by_flow(const char *dataset)
{
    return strstr("displacement score peak_ratio status", dataset);
}

/* flow has since placed its peaks better, and flagged those that chance explains. These windows are
 * 12 pixels wide, and err by about 0.1. */
static void expect_mostly_near(const struct sample *sample, const char *name,
                               struct test_dataset got, struct test_dataset was,
                               struct test_dataset status)
{
    size_t good = 0, near = 0;
    for (size_t i = 0; i < got.count; i++) {
        if (status.values[i * status.count / got.count] != 0)
            continue;
        good++;
        near += strcmp(name, "peak_ratio") == 0 ? is_near(1 / got.values[i], 1 / was.values[i], 0.1)
                                                : is_near(got.values[i], was.values[i], 0.15);
    }
    /* The spots move too slowly for a mean to leave much of them. */
    expect((4 * good >= 3 * got.count || strstr(sample->folder, "mean")) && 4 * near >= 3 * good,
           "%s: of %zu values of %s, %zu are good and %zu as they were", sample->folder, got.count,
           name, good, near);
}

static void expect_as_released(const struct sample *sample, const char *file, const char *group)
{
    hid_t whole = H5Fopen("whole.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    H5G_info_t info = {0};
    H5Gget_info_by_name(whole, sample->group, &info, H5P_DEFAULT);
    assert_true(info.nlinks > 0);
    for (hsize_t link = 0; link < info.nlinks; link++) {
        char name[64] = "";
        H5Lget_name_by_idx(whole, sample->group, H5_INDEX_NAME, H5_ITER_INC, link, name,
                           sizeof name, H5P_DEFAULT);
        struct test_dataset got = dataset_load(file, test_text("%s/%s", group, name));
        struct test_dataset was = dataset_load("whole.h5", test_text("%s/%s", sample->group, name));
        assert_string_equal(dataset_extents(got), dataset_extents(was));
        if (is_flow(sample) && is_measured_by_flow(name))
            expect_mostly_near(sample, name, got, was,
                               dataset_load(file, test_text("%s/status", group)));
        else
            for (size_t i = 0; i < got.count; i++)
                expect(agrees(name, got.values[i], was.values[i]),
                       "%s: value %zu of %s is %.9g, not %.9g", sample->folder, i, name,
                       got.values[i], was.values[i]);
    }
    H5Fclose(whole);
}

/* The trace has every pass's batches. If it has only those that were left, then the rest of the
 * result can have come from nowhere but the stored outputs, sums and carried bytes. */
static void partial_files_are_resumed_with_no_work_done_twice(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample->folder; sample++) {
        struct outcome outcome =
            slabcorr("%s --resume --batch 1 --trace trace.json", unpack(sample));
        /* That release did not weigh chance, or store an uncertainty or an amplitude. */
        bool starts_again = strcmp(sample->group, "/correlogram") != 0;
        expect_outcome(outcome, 0,
                       starts_again ? "its work was done again"
                                    : test_text("Resumed after %d ", ITEMS_DONE));
        if (!starts_again)
            assert_int_equal(occurrences(read_file("trace.json", NULL), "\"kernels\""),
                             strtol(read_file("items_left", NULL), NULL, 10));
        const char *warnings = attribute_text(sample->result, sample->group, "warnings");
        assert_true(!*warnings || (is_flow(sample) && strstr(warnings, "no good vector")));
        expect_as_released(sample, sample->result, sample->group);
        expect_no_leftovers();
    }
}

static void finished_results_need_no_resuming(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample->folder; sample++) {
        const char *arguments = unpack(sample);
        succeeded(shell("rm %s && cp whole.h5 %s", sample->partial, sample->result));
        expect_outcome(slabcorr("%s --resume", arguments), 0, "There is nothing to resume");
    }
}

static void stored_configs_repeat_their_runs(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample->folder; sample++) {
        unpack(sample);
        write_text_file("job.ini", attribute_text("whole.h5", sample->group, "config"));
        succeeded(slabcorr("run job.ini -o again.h5"));
        expect_as_released(sample, "again.h5", strrchr(sample->group, '/'));
    }
}

static void results_export_to_the_same_text(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample->folder; sample++) {
        unpack(sample);
        assert_string_equal(succeeded(shell("slabcorr export whole.h5")).out,
                            read_file("whole.csv", NULL));
        if (!is_flow(sample))
            continue;
        succeeded(shell("slabcorr export whole.h5 -o whole.xdmf"));
        struct test_dataset xyz = dataset_load("whole.xdmf.h5", "displacement_0");
        struct test_dataset yx = dataset_load("whole.h5", "flow/displacement");
        assert_int_equal(xyz.count, 3 * WINDOWS);
        for (size_t i = 0; i < WINDOWS; i++) {
            expect_near(xyz.values[3 * i], yx.values[2 * i + 1], 0);
            expect_near(xyz.values[3 * i + 1], yx.values[2 * i], 0);
        }
    }
}

static void results_plot_with_the_same_labels_and_scales(void **state)
{
    (void)state;
#ifndef HAVE_CAIRO
    skip();
#endif
    for (const struct sample *sample = samples; sample->folder; sample++) {
        unpack(sample);
        assert_string_equal(succeeded(shell("slabcorr plot whole.h5 -o whole.svg -q")).err, "");
        assert_string_equal(shell("sed -n 's|^<text[^>]*>\\(.*\\)</text>|\\1|p' whole.svg").out,
                            read_file("labels", NULL));
    }
}

static void stored_shifts_move_frames_as_they_did(void **state)
{
    (void)state;
    const struct sample *sample = samples;
    while (strcmp(sample->group, "/align") != 0)
        sample++;
    unpack(sample);
    succeeded(slabcorr("align in.h5 --shifts whole.h5 --write-images -o again.h5"));
    struct test_dataset got = dataset_load("again.h5", "align/images");
    struct test_dataset was = dataset_load("whole.h5", "align/images");
    assert_int_equal(got.count, was.count);
    for (size_t i = 0; i < got.count; i++)
        expect_near(got.values[i], was.values[i], 1);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(partial_files_are_resumed_with_no_work_done_twice),
    cmocka_unit_test(finished_results_need_no_resuming),
    cmocka_unit_test(stored_configs_repeat_their_runs),
    cmocka_unit_test(results_export_to_the_same_text),
    cmocka_unit_test(results_plot_with_the_same_labels_and_scales),
    cmocka_unit_test(stored_shifts_move_frames_as_they_did),
};
SUITE(released, tests, false);
