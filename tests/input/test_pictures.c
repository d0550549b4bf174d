/* Picture files and series of files, as inputs. */
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "input/reading.h"
#include "input/user_files.h"

#ifdef HAVE_JPEG
#include <jpeglib.h>
#endif

#define MATCH "match --template gauss:0.5"

static struct test_dataset noise(const char *extents)
{
    struct random random = test_random(1);
    return dataset_random(&random, extents, 255);
}

/* With names that only natural order sorts rightly. */
static void store_series(const char *folder, const char *suffix, struct test_dataset stack,
                         void (*store)(const char *, struct test_dataset))
{
    succeeded(shell("mkdir -p '%s'", folder));
    for (size_t i = 0; i < stack.extents[0]; i++)
        store(test_text("%s/f%zu.%s", folder, 8 + i, suffix), frame_of(stack, i));
}

static void a_folder_a_glob_and_a_list_are_one_stack(void **state)
{
    (void)state;
    struct test_dataset stack = noise("4x7x9");
    store_series("run [1]", "MRC", stack, mrc_store);
    succeeded(shell("cd 'run [1]'; touch notes.txt ._f8.mrc f9.mrc~; mkdir old.mrc"));
    expect_read("run [1]", stack, FAST_PATH);
    expect_read("run [1]/*", stack, FAST_PATH);
    expect_values(pixels_analysed("'run [1]'/*.MRC"), stack, 1e-3);
    write_text_file("again.ini", attribute_text("out.h5", "/match", "config"));
    succeeded(shell("mv out.h5 first.h5; slabcorr run again.ini"));
    expect_same_results("out.h5", "first.h5", "/match");
    write_text_file("run [1]/job.ini", "analysis = match\ninput = f*.MRC\ntemplate = gauss:0.5\n");
    expect_part(succeeded(slabcorr("run 'run [1]/job.ini'")).err, "4 frames");
    expect_part(succeeded(shell("ls")).out, "run [1].match.h5");
    expect_stop(STATUS_REFUSED, "'run [1]/*.png'", "*.png", "no file matches");
    mrc_store("run [1]/mask.mrc", dataset_make("7x9"));
    expect_part(slabcorr_succeeds(MATCH " 'run [1]' --mask 'run [1]/mask.mrc'").err, "4 frames");
    const char *said = slabcorr_succeeds(MATCH " 'run [1]'/f*.MRC --dark 'run [1]/f9.MRC'").err;
    expect_part(said, "f9.MRC is the --mask, --dark or --flat");
    expect_part(said, "3 frames");
    mrc_store("f?.mrc", frame_of(stack, 1));
    mrc_store("f1.mrc", frame_of(stack, 2));
    expect_read("f?.mrc", frame_of(stack, 1), FAST_PATH);
}

static void store_hdf5(const char *path, struct test_dataset frame)
{
    dataset_store(path, "image", frame, H5T_NATIVE_UINT16);
}

static void single_frames_of_any_format_are_joined_and_stacks_are_not(void **state)
{
    (void)state;
    struct test_dataset stack = noise("4x7x9");
    store_series("a", "npy", stack, npy_store);
    store_series("a", "h5", stack, store_hdf5);
    store_series("b", "zarr", stack, zarr_store);
    expect_read("a/*.npy", stack, FAST_PATH);
    expect_read("a/*.h5:/image", stack, FAST_PATH);
    expect_values(pixels_analysed("b/*"), stack, 1e-3);
    expect_stop(STATUS_REFUSED, "a", "a is a folder", "no TIFF");
    npy_store("one.npy", stack);
    npy_store("two.npy", noise("2x8x8"));
    expect_stop(STATUS_REFUSED, "one.npy two.npy", "one.npy has 4 frames", "--each");
    expect_stop(STATUS_REFUSED, "'*.npy'", "one.npy has 4 frames", "--each");
    expect_stop(STATUS_REFUSED, "a b", "a is a folder", "--each");
}

static void stacks_in_a_folder_are_frames_unless_called_volumes(void **state)
{
    (void)state;
    store_series("a", "mrc", noise("2x16x16x20"), mrc_store);
    slabcorr_succeeds("align a");
    assert_string_equal(dataset_extents(dataset_load("out.h5", "/align/shift")), "32x2");
    slabcorr_succeeds("align a/*.mrc --axes tzyx");
    assert_string_equal(dataset_extents(dataset_load("out.h5", "/align/shift")), "2x3");
}

static void the_odd_file_is_named_and_a_doubtful_order_pointed_out(void **state)
{
    (void)state;
    struct test_dataset frame = noise("7x9");
    static const char *const cases[][3] = {{"t0.5", "t0.25", "decimals"},
                                           {"z-1", "z0", "signs"},
                                           {"f-9", "f-10", NULL},
                                           {"v1.2_9", "v1.2_10", NULL}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        succeeded(shell("rm -f *.mrc"));
        mrc_store(test_text("%s.mrc", cases[i][0]), frame);
        mrc_store(test_text("%s.mrc", cases[i][1]), frame);
        const char *said = slabcorr_succeeds(MATCH " . -q --devices cpu").err;
        expect(cases[i][2] ? strstr(said, cases[i][2]) != NULL : !*said, "%s: %s", cases[i][0],
               said);
    }
    mrc_store_as("w.mrc", frame, 2, PIXEL_F32, false);
    expect_stop(STATUS_REFUSED, ".", "w.mrc", "7x9 float32");
    write_text_file("u.png", "");
    expect_stop(STATUS_REFUSED, ".", "u.png", "empty");
}

static void files_that_differ_in_scale_give_none(void **state)
{
    (void)state;
    store_series("a", "mrc", noise("3x40x40"), mrc_store);
    expect_part(slabcorr_succeeds("flow a --window 16").err, "size is 2.5angstrom");
    patch_file("a/f10.mrc", 40, 0x43200000); /* a cell that is 160 wide */
    const char *said = slabcorr_succeeds("flow a --window 16").err;
    expect_part(said, "a/f10.mrc does not have the pixel size of a/f8.mrc");
    assert_int_equal(occurrences(said, "size is"), 0);
}

static void import_takes_every_format(void **state)
{
    (void)state;
    struct test_dataset stack = noise("4x7x9");
    npy_store_as("in.npy", stack, ">u2", PIXEL_U16, true, 1);
    zarr_store("in.zarr", stack);
    store_series("a", "mrc", stack, mrc_store);
    static const char *const names[] = {"in.npy", "in.zarr", "a", "'a/f*' --keep-order"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        succeeded(shell("slabcorr import %s -o in.h5 --overwrite", names[i]));
        expect_values(dataset_load("in.h5", "images"), stack, 0);
    }
    expect_outcome(shell("slabcorr import in.h5 -o in.h5 --overwrite"), STATUS_REFUSED,
                   "one of the files");
}

#ifdef HAVE_STB
static void a_grey_bmp_has_one_channel_and_a_short_one_is_refused(void **state)
{
    (void)state;
    struct test_dataset grey = noise("3x7x9"), colour = noise("7x9x3");
    store_series("a", "bmp", grey, bmp_store);
    expect_read("a", grey, FAST_PATH);
    bmp_store("colour.bmp", colour);
    succeeded(shell("slabcorr import colour.bmp -o in.h5"));
    colour = (struct test_dataset){4, {1, 7, 9, 3}, colour.count, colour.values};
    expect_values(dataset_load("in.h5", "images"), colour, 0);
    succeeded(shell("truncate -s -4 a/f9.bmp"));
    expect_stop(STATUS_REFUSED, "a", "f9.bmp", "truncated");
    patch_file("colour.bmp", 30, 1);
    expect_stop(STATUS_REFUSED, "colour.bmp", "colour.bmp", "RLE");
}
#endif

#ifdef HAVE_JPEG
static void jpeg_store(const char *path, struct test_dataset image)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    FILE *stream = fopen(path, "wb");
    expect(stream, "cannot write %s", path);
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, stream);
    jpeg.image_height = (JDIMENSION)image.extents[0];
    jpeg.image_width = (JDIMENSION)image.extents[1];
    jpeg.input_components = 1;
    jpeg.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < image.extents[0]; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){stored_values(frame_of(image, y), PIXEL_U8, false)},
                             1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    assert_int_equal(fclose(stream), 0);
}

static void no_pixel_of_a_jpeg_is_made_up(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x30x41");
    store_series("a", "jpg", stack, jpeg_store);
    expect_values(pixels_analysed("a"), stack, 2.01);
    succeeded(shell("truncate -s -2 a/f8.jpg; truncate -s +999 a/f8.jpg"));
    append_file("a/f8.jpg", "\xFF\xD9", 2);
    expect_values(pixels_analysed("a"), stack, 2.01);
    succeeded(shell("truncate -s -2 a/f8.jpg"));
    append_file("a/f8.jpg", "other\xFF\xD9", 7);
    expect_stop(STATUS_FAILED, "a --frames :1", "f8.jpg", "corrupt");
    patch_file("a/f10.jpg", 900, 0xD9FF);
    expect_stop(STATUS_FAILED, "a --frames 2:", "f10.jpg", "corrupt");
    succeeded(shell("truncate -s -100 a/f9.jpg"));
    expect_stop(STATUS_FAILED, "a --frames 1:2", "f9.jpg", "truncated");
}
#endif

#ifdef HAVE_TIFF
static void a_tiff_is_read_in_any_order_on_any_threads(void **state)
{
    (void)state;
    static const char *const modes[] = {"wl", "wb", "wl8", "wb8"};
    struct test_dataset stack = noise("70x10x11");
    dataset_store("in.h5", "images", stack, H5T_NATIVE_UINT16);
    const char *job = MATCH " --write-map --frames 3:69:2 --roi 1:9,2: --batch 3 --threads 3";
    succeeded(slabcorr("%s in.h5 -o twin.h5", job));
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(modes); i++) {
        tiff_store("in.tif", stack, modes[i / 2], NULL, i % 2);
        expect_read("in.tif", stack, FAST_PATH);
        slabcorr_succeeds("%s in.tif", job);
        expect_same_results("out.h5", "twin.h5", "/match");
    }
}

static void a_page_that_breaks_the_pattern_is_noticed(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x5x10x11");
    for (size_t i = 0; i < 3; i++)
        tiff_store("in.tif", frame_of(stack, i), "a", NULL, i == 1);
    expect_read("in.tif", (struct test_dataset){3, {15, 10, 11}, stack.count, stack.values},
                FAST_PATH);
    tiff_store("in.tif", noise("11x10"), "a", NULL, false);
    expect_stop(STATUS_REFUSED, "in.tif", "page 15", "11x10");

    size_t size = 0, directories[9] = {0}, link = 4;
    tiff_store("in.tif", noise("9x10x11"), "wl", NULL, false);
    const uint8_t *bytes = (uint8_t *)read_file("in.tif", &size);
    for (size_t page = 0; page < ARRAY_LENGTH(directories); page++) {
        directories[page] = bytes[link] | (size_t)bytes[link + 1] << 8;
        link = directories[page] + 2 + 12 * (size_t)bytes[directories[page]];
    }
    for (size_t page = 0; page < ARRAY_LENGTH(directories); page += 4) {
        patch_file("in.tif", link, (uint32_t)directories[page]);
        expect_stop(STATUS_REFUSED, "in.tif", "in.tif", "corrupt");
    }
    write_file("in.tif", bytes, directories[7] - 9);
    expect_stop(STATUS_REFUSED, "in.tif", "page 7", "truncated");
}

static void a_hyperstack_has_its_axes(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x2x10x11"), second = dataset_make("3x10x11");
    for (size_t i = 0; i < 3; i++)
        memcpy(frame_of(second, i).values, frame_of(frame_of(stack, i), 1).values,
               110 * sizeof(double));
    tiff_store("in.tif", stack, "w", "ImageJ=1\nimages=6\nchannels=2\nframes=3\n", false);
    expect_stop(STATUS_REFUSED, "in.tif", "in.tif", "--channel");
    expect_values(pixels_analysed("in.tif --channel 1"), second, 1e-3);
    tiff_store("in.tif", stack, "w", "{\"shape\": [3, 2, 10, 11]}", false);
    expect_values(pixels_analysed("in.tif"), stack, 1e-3);
    tiff_store("in.tif", stack, "w", "ImageJ=1\nimages=8\nchannels=2\nframes=4\n", false);
    expect_part(slabcorr_succeeds(MATCH " in.tif -q").err, "but has 6 pages");
    tiff_store("in.tif", stack, "w", "{\"shape\": [3, 2, 10, 11], \"axes\": \"CYX\"}", false);
    expect_values(pixels_analysed("in.tif --channel 1"), second, 1e-3);
}

static void tifffile_may_put_y_and_x_anywhere(void **state)
{
    (void)state;
    struct test_dataset stack = noise("5x10x11");
    tiff_store("in.tif", reversed_axes(stack), "w", "{\"shape\": [11, 10, 5], \"axes\": \"XYT\"}",
               false);
    expect_values(pixels_analysed("in.tif"), stack, 1e-3);
    succeeded(shell("cp in.tif twin.tif"));
    expect_stop(STATUS_REFUSED, ".", "in.tif", "axes xyt");
    expect_part(succeeded(shell("slabcorr import in.tif -o in.h5")).err, "axes xyt");
}

static void pages_split_from_a_hyperstack_are_pointed_out(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++)
        tiff_store(test_text("f%zu.tif", i), noise("40x40"), "w",
                   "ImageJ=1\nimages=4\nchannels=2\nframes=2\nfinterval=3\n", false);
    const char *said = slabcorr_succeeds("flow . --window 16").err;
    assert_int_equal(occurrences(said, "describes 2 frames of 2 channels, but has 1 page"), 1);
    assert_int_equal(occurrences(said, "time step"), 0);
    tiff_store("in.tif", noise("2x10x11"), "w", "ImageJ=1\nimages=4\nframes=4\n", false);
    expect_part(slabcorr_succeeds(MATCH " in.tif -q").err, "describes 4 frames, but has 2 pages");
}

#ifdef HAVE_EXPAT
/* Two positions of three times, with a file for each time. */
static const char *describe_set(const char *uuid)
{
    const char *text = test_text("<OME UUID=\"%s\">", uuid);
    for (int image = 0; image < 2; image++) {
        text = test_text("%s<Image><Pixels SizeT=\"3\" TimeIncrement=\"2\">", text);
        for (int time = 0; time < 3; time++)
            text =
                test_text("%s<TiffData IFD=\"%d\" FirstT=\"%d\"><UUID FileName=\"%c.tif\">%d</UUID>"
                          "</TiffData>",
                          text, image, time, 'c' - time, time);
        text = test_text("%s</Pixels></Image>", text);
    }
    return test_text("%s</OME>", text);
}

static void one_file_of_an_ome_set_brings_the_others(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x2x20x20"), second = dataset_make("3x20x20");
    write_text_file("set.companion.ome", describe_set("own"));
    for (size_t kind = 0; kind < 3; kind++) {
        for (size_t time = 0; time < 3; time++) {
            const char *text =
                kind == 0 || (kind == 1 && time == 0)
                    ? describe_set(test_text("%zu", time))
                    : test_text("<OME UUID=\"%zu\"><BinaryOnly MetadataFile=\"%s\"/></OME>", time,
                                kind == 1 ? "c.tif" : "set.companion.ome");
            tiff_store(test_text("%c.tif", (int)('c' - time)), frame_of(stack, time), "w", text,
                       false);
            memcpy(frame_of(second, time).values, frame_of(frame_of(stack, time), 1).values,
                   400 * sizeof(double));
        }
        expect_stop(STATUS_REFUSED, "b.tif", "b.tif:/0", "2 images");
        expect_read("b.tif:/1", second, FAST_PATH);
        expect_read("*.tif:/1", second, FAST_PATH);
    }
    expect_part(slabcorr_succeeds("flow b.tif:/1 --window 16").err, "time step is 2s");
    succeeded(shell("rm b.tif"));
    expect_stop(STATUS_REFUSED, "a.tif:/1", "b.tif", "missing");
    const char *said = slabcorr_succeeds("flow .:/1 --window 16").err;
    expect_part(said, "describes 3 frames, but the files that were named hold 2");
    assert_int_equal(occurrences(said, "time step"), 0);
}

static void a_stopped_acquisition_gives_its_whole_times(void **state)
{
    (void)state;
    tiff_store("in.tif", noise("5x10x11"), "w",
               "<OME><Image><Pixels DimensionOrder=\"XYCZT\" SizeC=\"2\" SizeT=\"9\"><TiffData "
               "PlaneCount=\"18\"/></Pixels></Image></OME>",
               false);
    const char *said = slabcorr_succeeds(MATCH " in.tif --channel 0").err;
    expect_part(said, "ends after 1 of the 2 planes of its last time");
    assert_string_equal(dataset_extents(dataset_load("out.h5", "/match/count")), "2");
}
#endif
#endif

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_folder_a_glob_and_a_list_are_one_stack),
    cmocka_unit_test(single_frames_of_any_format_are_joined_and_stacks_are_not),
    cmocka_unit_test(stacks_in_a_folder_are_frames_unless_called_volumes),
    cmocka_unit_test(the_odd_file_is_named_and_a_doubtful_order_pointed_out),
    cmocka_unit_test(files_that_differ_in_scale_give_none),
    cmocka_unit_test(import_takes_every_format),
#ifdef HAVE_STB
    cmocka_unit_test(a_grey_bmp_has_one_channel_and_a_short_one_is_refused),
#endif
#ifdef HAVE_JPEG
    cmocka_unit_test(no_pixel_of_a_jpeg_is_made_up),
#endif
#ifdef HAVE_TIFF
    cmocka_unit_test(a_tiff_is_read_in_any_order_on_any_threads),
    cmocka_unit_test(a_page_that_breaks_the_pattern_is_noticed),
    cmocka_unit_test(a_hyperstack_has_its_axes),
    cmocka_unit_test(tifffile_may_put_y_and_x_anywhere),
    cmocka_unit_test(pages_split_from_a_hyperstack_are_pointed_out),
#ifdef HAVE_EXPAT
    cmocka_unit_test(one_file_of_an_ome_set_brings_the_others),
    cmocka_unit_test(a_stopped_acquisition_gives_its_whole_times),
#endif
#endif
};

SUITE(pictures, tests, false);
