/* Virtual datasets, whose lost pixels HDF5 would give as the fill value. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "input/reading.h"

enum { FILL = 99 };

/* Blocks of frames, and of each the rows from `top`; all of them if `rows` is 0. */
struct part {
    hsize_t first, stride, count, block;
    hsize_t top, rows;
};

static hid_t space_of(hsize_t frames, hsize_t height, const struct part *part)
{
    hid_t space = H5Screate_simple(3, (hsize_t[]){frames, height, SAMPLE_WIDTH},
                                   (hsize_t[]){H5S_UNLIMITED, height, SAMPLE_WIDTH});
    if (part)
        H5Sselect_hyperslab(
            space, H5S_SELECT_SET, (hsize_t[]){part->first, part->top, 0},
            (hsize_t[]){part->stride, 1, 1}, (hsize_t[]){part->count, 1, 1},
            (hsize_t[]){part->block, part->rows ? part->rows : height, SAMPLE_WIDTH});
    return space;
}

static hid_t begin_virtual(void)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fill_value(creation, H5T_NATIVE_INT, &(int){FILL});
    return creation;
}

/* Takes `source_space`. */
static void map_space(hid_t creation, struct part to, const char *file, hid_t source_space)
{
    hid_t space = space_of(SAMPLE_FRAMES, SAMPLE_HEIGHT, &to);
    assert_true(H5Pset_virtual(creation, space, file, "/frames", source_space) >= 0);
    H5Sclose(space);
    H5Sclose(source_space);
}

static void map_whole(hid_t creation, struct part to, const char *file)
{
    hsize_t frames = to.count == H5S_UNLIMITED ? to.block : to.count * to.block;
    map_space(creation, to, file, space_of(frames, SAMPLE_HEIGHT, NULL));
}

static void map_part(hid_t creation, struct part to, const char *file, struct part from)
{
    map_space(creation, to, file, space_of(SAMPLE_FRAMES, SAMPLE_HEIGHT, &from));
}

static void end_virtual(hid_t creation, const char *file, const char *path, hid_t type)
{
    hid_t id = H5Fcreate(file, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = space_of(SAMPLE_FRAMES, SAMPLE_HEIGHT, NULL);
    assert_true(H5Dclose(H5Dcreate2(id, path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT)) >=
                0);
    H5Sclose(space);
    H5Fclose(id);
    H5Pclose(creation);
}

static void store_source(const char *file, struct test_dataset frames)
{
    remove(file);
    form_store(file, "/frames", frames, (struct form){0, "1x21x19", "shuffle", .unlimited = 1});
}

static void writers_that_took_turns_are_read_directly(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    mkdir("run", 0777);
    for (int unlimited = 0; unlimited < 2; unlimited++) {
        hid_t creation = begin_virtual();
        for (size_t i = 0; i < 3; i++) {
            const char *file = test_text("writer_%zu.h5", i);
            store_source(test_text("run/%s", file), frames_of(stack, i, 3, 4));
            if (unlimited)
                map_part(creation, (struct part){i, 3, H5S_UNLIMITED, 1}, file,
                         (struct part){0, 1, H5S_UNLIMITED, 1});
            else
                map_whole(creation, (struct part){i, 3, 4, 1}, file);
        }
        end_virtual(creation, "run/scan.h5", "/data", H5T_STD_U16LE);
        expect_read("run/scan.h5", stack, FAST_PATH);
        expect_values(pixels_analysed("run/scan.h5 --frames 1:12:2"), frames_of(stack, 1, 2, 6),
                      1e-3);
        expect_values(pixels_analysed("run/scan.h5 --frames 2:12:6"), frames_of(stack, 2, 6, 2),
                      1e-3);

        store_source("run/writer_1.h5", frames_of(stack, 1, 3, 3));
        expect_stop(STATUS_REFUSED, "run/scan.h5", "writer_1.h5", "smaller than the part");
        remove("run/writer_1.h5");
        expect_stop(STATUS_REFUSED, "run/scan.h5", "scan.h5:/data", "writer_1.h5");
    }
}

static void numbered_sources_are_each_checked(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    for (size_t i = 0; i < 4; i++)
        store_source(test_text("100%%_%zu.h5", i), frames_of(stack, 3 * i, 1, 3));
    hid_t creation = begin_virtual();
    map_whole(creation, (struct part){0, 3, H5S_UNLIMITED, 3}, "100%%_%b.h5");
    end_virtual(creation, "scan.h5", "/data", H5T_STD_U16LE);
    expect_read("scan.h5", stack, FAST_PATH);

    store_source("100%_2.h5", frames_of(stack, 6, 1, 2));
    expect_refusal(try_reading("scan.h5"), "100%_2.h5:/frames: it is smaller");
    remove("100%_2.h5");
    expect_refusal(try_reading("scan.h5"), "cannot open 100%_2.h5");
}

static void blocks_gaps_and_single_images_are_mapped(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    store_source("source.h5", stack);
    store_plain("image.h5", "/frames", image_of(stack, 5));
    hid_t creation = begin_virtual();
    map_part(creation, (struct part){0, 4, 3, 2}, "source.h5", (struct part){1, 2, 6, 1});
    map_space(creation, (struct part){3, 1, 1, 1}, "image.h5",
              H5Screate_simple(2, stack.extents + 1, NULL));
    end_virtual(creation, "scan.h5", "/data", H5T_STD_U16LE);
    struct test_dataset expected = dataset_load("scan.h5", "/data");
    expect_values(image_of(expected, 4), image_of(stack, 5), 0);
    expect_near(image_of(expected, 2).values[0], FILL, 0);
    expect_read("scan.h5", expected, FAST_PATH);
}

static void modules_and_other_types_go_through_the_library(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    mkdir("run", 0777);
    store_source("run/top.h5", stack);
    store_source("run/bottom.h5", stack);
    hid_t creation = begin_virtual();
    struct part top = {0, 1, 1, SAMPLE_FRAMES, 0, 10}, bottom = {0, 1, 1, SAMPLE_FRAMES, 10, 11};
    map_part(creation, top, "top.h5", top);
    map_part(creation, bottom, "bottom.h5", bottom);
    end_virtual(creation, "run/modules.h5", "/data", H5T_STD_U16LE);
    expect_read("run/modules.h5", stack, SLOW_PATH);

    creation = begin_virtual();
    map_whole(creation, (struct part){0, 1, 1, SAMPLE_FRAMES}, "top.h5");
    end_virtual(creation, "run/floats.h5", "/data", H5T_IEEE_F32LE);
    expect_read("run/floats.h5", stack, SLOW_PATH);

    store_source("run/bottom.h5", frames_of(stack, 0, 1, 11));
    expect_refusal(try_reading("run/modules.h5"), "bottom.h5:/frames: it is smaller");
    remove("run/bottom.h5");
    expect_refusal(try_reading("run/modules.h5"), "cannot open run/bottom.h5");
}

static void the_later_of_overlapping_mappings_wins(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    struct test_dataset spoiled = frames_of(stack, 0, 1, SAMPLE_FRAMES);
    spoiled.values[5 * SAMPLE_PIXELS] = 1000;
    store_source("all.h5", spoiled);
    store_source("retaken.h5", frames_of(stack, 4, 1, 2));
    hid_t creation = begin_virtual();
    map_whole(creation, (struct part){0, 1, 1, SAMPLE_FRAMES}, "all.h5");
    map_whole(creation, (struct part){4, 1, 1, 2}, "retaken.h5");
    end_virtual(creation, "scan.h5", "/data", H5T_STD_U16LE);
    expect_read("scan.h5", stack, SLOW_PATH);
}

static void sources_are_checked_through_links_and_nesting(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    mkdir("raw", 0777);
    store_source("raw/pixels.h5", stack);
    hid_t creation = begin_virtual();
    map_whole(creation, (struct part){0, 1, 1, SAMPLE_FRAMES}, "pixels.h5");
    end_virtual(creation, "raw/inner.h5", "/frames", H5T_STD_U16LE);
    creation = begin_virtual();
    map_whole(creation, (struct part){0, 1, 1, SAMPLE_FRAMES}, "inner.h5");
    end_virtual(creation, "raw/outer.h5", "/data", H5T_STD_U16LE);
    store_link("scan.h5", "/data", "raw/outer.h5", "/data");
    expect_read("scan.h5", stack, SLOW_PATH);
    remove("raw/pixels.h5");
    expect_stop(STATUS_REFUSED, "scan.h5", "scan.h5:/data", "pixels.h5");
}

static void too_many_open_sources_are_not_taken_for_missing_ones(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    hid_t creation = begin_virtual();
    for (size_t i = 0; i < 3 * SAMPLE_FRAMES; i++) {
        struct part rows = {i / 3, 1, 1, 1, i % 3 * 7, 7};
        store_source(test_text("%zu.h5", i), stack);
        map_part(creation, rows, test_text("%zu.h5", i), rows);
    }
    end_virtual(creation, "scan.h5", "/data", H5T_STD_U16LE);
    expect_values(pixels_analysed("scan.h5"), stack, 1e-3);

    const char *run = "slabcorr match scan.h5 --template one.h5:/one --method plain --write-map "
                      "--devices cpu -o out.h5 --overwrite";
    assert_int_equal(shell("ulimit -S -n 24; %s", run).status, STATUS_DONE);
    expect_values(dataset_load("out.h5", "/match/map"), stack, 1e-3);
    for (int skips = 0; skips < 2; skips++) {
        struct outcome outcome =
            shell("ulimit -n 24; %s %s", run, skips ? "--on-bad-chunk skip" : "");
        assert_int_equal(outcome.status, STATUS_FAILED);
        expect_part(outcome.err, "ulimit -n");
    }
}

static void store_modules(void)
{
    store_source("frames.h5", sample_stack());
    hid_t creation = begin_virtual();
    struct part upper = {0, 1, 1, SAMPLE_FRAMES, 0, 8},
                lower = {0, 1, 1, SAMPLE_FRAMES - 2, 11, 10};
    map_part(creation, upper, "frames.h5", upper);
    map_part(creation, lower, "frames.h5", lower);
    end_virtual(creation, "modules.h5", "/frames", H5T_STD_U16LE);
}

/* The first frames, without the rows from `top` up to `end`. */
static struct test_dataset with_gap(size_t frames, size_t top, size_t end)
{
    struct test_dataset stack = frames_of(sample_stack(), 0, 1, frames);
    for (size_t i = 0; i < stack.count; i++) {
        size_t row = i % SAMPLE_PIXELS / SAMPLE_WIDTH;
        stack.values[i] = row >= top && row < end ? NAN : stack.values[i];
    }
    return stack;
}

static void what_nothing_is_mapped_to_is_masked(void **state)
{
    (void)state;
    store_modules();
    hid_t creation = begin_virtual();
    map_whole(creation, (struct part){0, 1, 1, SAMPLE_FRAMES}, "modules.h5");
    end_virtual(creation, "outer.h5", "/frames", H5T_STD_U16LE);
    expect_scores_of(with_gap(10, 8, 11), "modules.h5 --frames 0:10");
    expect_scores_of(with_gap(10, 8, 11), "outer.h5 --frames 0:10");
    expect_scores_of(with_gap(SAMPLE_FRAMES, 8, SAMPLE_HEIGHT), "modules.h5");
    expect_near(pixels_analysed("modules.h5 --detector-mask none").values[9 * SAMPLE_WIDTH], FILL,
                1e-3);
}

static void the_frames_before_a_lost_or_short_source_can_be_chosen(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    hid_t creation = begin_virtual();
    for (size_t i = 0; i < 3; i++)
        map_whole(creation, (struct part){4 * i, 1, 1, 4}, test_text("part_%zu.h5", i));
    end_virtual(creation, "scan.h5", "/data", H5T_STD_U16LE);
    store_source("part_0.h5", frames_of(stack, 0, 1, 4));
    expect_stop(STATUS_REFUSED, "scan.h5", "part_1.h5", "--frames 0:4 takes");
    store_source("part_1.h5", frames_of(stack, 4, 1, 3));
    expect_stop(STATUS_REFUSED, "scan.h5 --frames 0:8", "part_1.h5", "--frames 0:7 takes");
    expect_scores_of(frames_of(stack, 0, 1, 7), "scan.h5 --frames 0:7");
}

static void two_names_for_the_same_frames_are_one_stack(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    for (size_t order = 0; order < 2; order++) {
        hid_t creation = begin_virtual();
        for (size_t i = 0; i < 2; i++) {
            store_source(test_text("part_%zu.h5", i), frames_of(stack, 6 * i, 1, 6));
            map_whole(creation, (struct part){6 * i, 1, 1, 6}, test_text("part_%zu.h5", i ^ order));
        }
        end_virtual(creation, "master.h5", "/all", H5T_STD_U16LE);
        store_link("master.h5", "/entry/data/data_000001", "part_0.h5", "/frames");
        store_link("master.h5", "/entry/data/data_000002", "part_1.h5", "/frames");
        if (order)
            expect_stop(STATUS_REFUSED, "master.h5", "master.h5", "2 stacks");
        else
            expect_scores_of(stack, "master.h5");
    }
}

static void sources_are_found_by_the_librarys_prefix(void **state)
{
    (void)state;
    store_modules();
    succeeded(shell("mkdir -p scan/raw && mv modules.h5 scan && mv frames.h5 scan/raw"));
    expect_stop(STATUS_REFUSED, "scan/modules.h5", "modules.h5", "frames.h5");
    static const char *const prefixes[] = {"none:scan/raw", "${ORIGIN}/raw"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        setenv("HDF5_VDS_PREFIX", prefixes[i], true);
        struct outcome outcome =
            slabcorr("match scan/modules.h5 --template gauss:1 --write-map -o %zu.h5", i);
        unsetenv("HDF5_VDS_PREFIX");
        succeeded(outcome);
    }
    succeeded(shell("mv scan/raw/frames.h5 scan"));
    slabcorr_succeeds("match scan/modules.h5 --template gauss:1 --write-map");
    expect_same_results("0.h5", "out.h5", "/match");
    expect_same_results("1.h5", "out.h5", "/match");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(writers_that_took_turns_are_read_directly),
    cmocka_unit_test(numbered_sources_are_each_checked),
    cmocka_unit_test(blocks_gaps_and_single_images_are_mapped),
    cmocka_unit_test(modules_and_other_types_go_through_the_library),
    cmocka_unit_test(the_later_of_overlapping_mappings_wins),
    cmocka_unit_test(sources_are_checked_through_links_and_nesting),
    cmocka_unit_test(too_many_open_sources_are_not_taken_for_missing_ones),
    cmocka_unit_test(what_nothing_is_mapped_to_is_masked),
    cmocka_unit_test(the_frames_before_a_lost_or_short_source_can_be_chosen),
    cmocka_unit_test(two_names_for_the_same_frames_are_one_stack),
    cmocka_unit_test(sources_are_found_by_the_librarys_prefix),
};
SUITE(input_virtual, tests, false);
