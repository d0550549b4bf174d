/* Inputs that are being written, that change, or that lie elsewhere. */
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "input/reading.h"
#include "regression/background.h"

#define MATCH "match in.h5 --template gauss:1"

static void append_frames(hid_t dataset, struct test_dataset stack, hsize_t first, hsize_t end)
{
    for (hsize_t frame = first; frame < end; frame++) {
        hsize_t one[] = {1, SAMPLE_HEIGHT, SAMPLE_WIDTH};
        H5Dset_extent(dataset, (hsize_t[]){frame + 1, SAMPLE_HEIGHT, SAMPLE_WIDTH});
        hid_t space = H5Dget_space(dataset), memory = H5Screate_simple(3, one, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){frame, 0, 0}, NULL, one, NULL);
        assert_true(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT,
                             stack.values + frame * SAMPLE_PIXELS) >= 0);
        H5Dflush(dataset);
        H5Sclose(memory);
        H5Sclose(space);
    }
}

static hid_t open_to_write(bool latest, unsigned flags)
{
    form_store("in.h5", "/frames", frames_of(sample_stack(), 0, 1, 2),
               (struct form){.chunks = "1x21x19", .unlimited = 1, .latest = latest});
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, latest ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR | flags, access);
    H5Pclose(access);
    assert_true(file >= 0);
    return file;
}

static void a_swmr_file_gives_the_frames_that_were_flushed(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    hid_t file = open_to_write(true, H5F_ACC_SWMR_WRITE),
          dataset = H5Dopen2(file, "/frames", H5P_DEFAULT);
    append_frames(dataset, stack, 2, 9);
    succeeded(shell("cp in.h5 left.h5"));
    store_link("master.h5", "/frames", "in.h5", "/frames");
    assert_string_equal(expect_scores_of(frames_of(stack, 0, 1, 9), "master.h5"), "");

    pid_t child = background_hold("held.h5.partial", MATCH " -o held.h5");
    append_frames(dataset, stack, 9, SAMPLE_FRAMES);
    expect_outcome(background_let_go(child), 0, "in.h5 is in SWMR mode");
    H5Fclose(file);
    assert_int_equal(dataset_load("held.h5", "/match/status").count, 9);
    assert_string_equal(attribute_text("held.h5", "/match", "warnings"), "");
    expect_scores_of(frames_of(stack, 0, 1, 9), "left.h5");
}

static void a_file_that_a_writer_has_open_is_pointed_out(void **state)
{
    (void)state;
    hid_t file = open_to_write(false, 0);
    struct outcome locked = slabcorr(MATCH " -q -o locked.h5");
    H5Fclose(file);
    expect_outcome(locked, 0, "in.h5 is being written");
    assert_string_equal(slabcorr_succeeds(MATCH " -q").err, "");

    remove("in.h5");
    file = open_to_write(true, 0);
    succeeded(shell("cp in.h5 left.h5"));
    H5Fclose(file);
    expect_part(slabcorr_succeeds("match left.h5 --template gauss:1 -q").err,
                "left.h5 is being written");
}

static void an_input_that_changes_under_a_run_is_named_in_its_result(void **state)
{
    (void)state;
    store_plain("in.h5", "/frames", sample_stack());
    static const char *const outputs[][3] = {{"out.h5", "out.h5.partial", "/match"},
                                             {"out.h5:/a", "out.h5.a.match.partial", "/a/match"}};
    for (size_t i = 0; i < ARRAY_LENGTH(outputs); i++) {
        pid_t child = background_hold(outputs[i][1],
                                      test_text(MATCH " -o %s --stats stats.json", outputs[i][0]));
        succeeded(shell("touch -d @%zu in.h5", 1000 + i));
        expect_outcome(background_let_go(child), 0, "an input changed during the run");
        expect_part(attribute_text("out.h5", outputs[i][2], "warnings"), "in.h5 was ");
        expect_part(read_file("stats.json", NULL), "an input changed");
        expect_no_leftovers();
    }
#ifdef HAVE_CAIRO
    expect_outcome(shell("slabcorr plot out.h5:/match -q -o old.png"), 0,
                   "has changed since the run");
#endif
}

static void a_format_from_the_future_is_called_newer(void **state)
{
    (void)state;
    store_plain("in.h5", "/frames", sample_stack());
    size_t size = 0;
    char *bytes = read_file("in.h5", &size);
    bytes[8] = 9; /* the superblock's version */
    write_file("in.h5", bytes, size);
    expect_stop(STATUS_REFUSED, "in.h5", "newer than this build's HDF5", "h5repack");
}

static void raw_files_are_found_by_the_librarys_prefix(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    succeeded(shell("mkdir -p scan/raw"));
    write_file("scan/raw/pixels.bin", pixels_of_type(stack.values, stack.count, PIXEL_U8),
               stack.count);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_external(creation, "pixels.bin", 0, stack.count);
    store_unwritten("scan/all.h5", "/frames", "12x21x19", H5T_STD_U8LE, creation);
    H5Pclose(creation);
    expect_stop(STATUS_REFUSED, "scan/all.h5", "all.h5", "pixels.bin");
    expect_scores_of(stack, "twin.h5");
    static const char *const prefixes[] = {"scan/raw", "${ORIGIN}/raw"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        setenv("HDF5_EXTFILE_PREFIX", prefixes[i], true);
        struct outcome outcome =
            slabcorr("match scan/all.h5 --template gauss:1 --write-map -o %zu.h5", i);
        unsetenv("HDF5_EXTFILE_PREFIX");
        succeeded(outcome);
        expect_values(dataset_load(test_text("%zu.h5", i), "/match/map"),
                      dataset_load("out.h5", "/match/map"), 2e-4);
    }
}

static void a_bitshuffle_block_of_no_bytes_is_the_default(void **state)
{
    (void)state;
#ifndef HAVE_LZ4
    skip();
#endif
    struct test_dataset stack = sample_stack();
    form_store("in.h5", "/frames", stack,
               (struct form){.chunks = "1x21x19", .filters = "bitshuffle-lz4"});
    size_t size = 0, changed = 0;
    char *bytes = read_file("in.h5", &size), *end = bytes + size;
    const char length[] = {0, 0, 0, 0, 0, 0, 2 * SAMPLE_PIXELS >> 8, 2 * SAMPLE_PIXELS & 255};
    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), length, sizeof length)); changed++)
        memset(at += sizeof length, 0, 4);
    assert_int_equal(changed, SAMPLE_FRAMES);
    write_file("in.h5", bytes, size);
    expect_scores_of(stack, "in.h5");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_swmr_file_gives_the_frames_that_were_flushed),
    cmocka_unit_test(a_file_that_a_writer_has_open_is_pointed_out),
    cmocka_unit_test(an_input_that_changes_under_a_run_is_named_in_its_result),
    cmocka_unit_test(a_format_from_the_future_is_called_newer),
    cmocka_unit_test(raw_files_are_found_by_the_librarys_prefix),
    cmocka_unit_test(a_bitshuffle_block_of_no_bytes_is_the_default),
};
SUITE(files_in_use, tests, true);
