/* Where `import` puts the pages of hyperstacks, OME sets and series of files. */
#include "config.h"
#include "support/command.h"
#include "support/datasets.h"

#ifdef HAVE_TIFF
#include <tiffio.h>

enum { HEIGHT = 40, WIDTH = 48, PIXELS = HEIGHT * WIDTH };

struct labelled {
    const char *description;
    const char *labels; /* a digit for each page, which is its first pixel's value in hundreds */
    int photometric;    /* 0 is min-is-white */
    bool has_four_planes;
};

static void write_tiff(const char *path, struct labelled file)
{
    TIFF *tiff = TIFFOpen(path, "w");
    assert_non_null(tiff);
    uint16_t *ramp = test_memory(1 << 16, sizeof *ramp), pixels[PIXELS];
    for (size_t i = 0; i < 1 << 16; i++)
        ramp[i] = (uint16_t)i;
    for (const char *label = file.labels; *label; label++) {
        TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
        TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
        TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, file.photometric);
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 1 / 0.65);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 1 / 0.65);
        if (label == file.labels)
            TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, file.description);
        if (file.photometric == PHOTOMETRIC_PALETTE)
            TIFFSetField(tiff, TIFFTAG_COLORMAP, ramp, ramp, ramp);
        if (file.has_four_planes) {
            TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 4);
            TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE);
            TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
        }
        for (uint32_t plane = 0; plane < (file.has_four_planes ? 4 : 1); plane++) {
            struct random random = test_random(1);
            for (size_t i = 0; i < PIXELS; i++)
                pixels[i] = (uint16_t)(100 * (*label - '0') +
                                       (i ? random_between(&random, 0, 99) : (int)plane));
            assert_true(TIFFWriteEncodedStrip(tiff, plane, pixels, sizeof pixels) > 0);
        }
        assert_true(TIFFWriteDirectory(tiff));
    }
    TIFFClose(tiff);
}

static void write_pages(const char *path, const char *description, const char *labels)
{
    write_tiff(path, (struct labelled){description, labels, PHOTOMETRIC_MINISBLACK});
}

/* Gives the warnings. */
static const char *expect_import(const char *arguments, const char *leading, const char *labels)
{
    const char *said =
        succeeded(shell("slabcorr import %s -o in.h5 --overwrite -q", arguments)).err;
    struct test_dataset stack = dataset_load("in.h5", "images");
    assert_string_equal(dataset_extents(stack), test_text("%sx%dx%d", leading, HEIGHT, WIDTH));
    const char *got = "";
    for (size_t i = 0; i < stack.count; i += PIXELS)
        got = test_text("%s%g", got, stack.values[i] / 100);
    assert_string_equal(got, labels);
    return said;
}

static void a_series_is_not_shuffled_unnoticed(void **state)
{
    (void)state;
    static const char *const names[] = {"run", "run (1)", "run-2",   "t0.25",   "t0.5",
                                        "z-2", "z-1",     "v1.0_f2", "v1.0_f10"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        write_pages(test_text("%s.tif", names[i]), "", test_text("%zu", i));
    expect_import("run-2.tif 'run (1).tif' run.tif", "3", "012");
    expect_part(expect_import("t0.25.tif t0.5.tif", "2", "43"), "--keep-order");
    expect_part(expect_import("z-2.tif z-1.tif", "2", "65"), "--keep-order");
    assert_string_equal(expect_import("z-2.tif z-1.tif --keep-order", "2", "56"), "");
    assert_string_equal(expect_import("v1.0_f10.tif v1.0_f2.tif", "2", "78"), "");
}

static void stored_values_and_planes_are_kept(void **state)
{
    (void)state;
    write_tiff("white.tif",
               (struct labelled){"{\"shape\": [2, 40, 48]}", "37", PHOTOMETRIC_MINISWHITE});
    expect_import("white.tif", "2", "37");
    write_tiff("ramp.tif", (struct labelled){"", "37", PHOTOMETRIC_PALETTE});
    expect_import("ramp.tif", "2", "37");
    write_tiff("four.tif",
               (struct labelled){"{\"shape\": [4, 40, 48]}", "1", PHOTOMETRIC_RGB, true});
    succeeded(shell("slabcorr import four.tif -o four.h5"));
    struct test_dataset four = dataset_load("four.h5", "images");
    assert_string_equal(dataset_extents(four), "1x40x48x4");
    expect_near(four.values[3], 103, 0);
}

static void a_hyperstack_is_flattened_with_a_warning_or_keeps_its_axes(void **state)
{
    (void)state;
    write_pages(
        "cells.tif",
        "ImageJ=1.54f\nimages=6\nchannels=2\nframes=3\nunit=\\u00B5m\nfinterval=20\ntunit=ms\n",
        "012345");
    expect_part(expect_import("cells.tif", "6", "012345"), "3 frames of 2 channels");
    assert_string_equal(expect_import("cells.tif cells.tif --keep-axes", "6x2", "012345012345"),
                        "");
    slabcorr_refuses("--channel", "flow in.h5");
    expect_part(slabcorr_succeeds("flow in.h5 --channel 1").err, "pixel size is 0.65um");
    assert_string_equal(attribute_text("out.h5", "/flow/velocity", "units"), "um/ms");
    expect_part(attribute_text("out.h5", "/flow", "config"),
                "pixel-size = 0.65um\ntime-step = 20ms\n");
    slabcorr_succeeds("flow in.h5 --channel 1 --pairs ab");
    assert_string_equal(attribute_text("out.h5", "/flow/velocity", "units"), "um/frame");
    slabcorr_succeeds("flow in.h5 --channel 1 --pixel-size none");
    assert_string_equal(attribute_text("out.h5", "/flow/velocity", "units"), "pixel/ms");

    write_pages("escaped.tif", "ImageJ=1.11a\nimages=3\nframes=3\nunit=\\u005Cu00B5m\n", "012");
    expect_part(slabcorr_succeeds("flow escaped.tif").err, "pixel size is 0.65um");

    write_pages("plain.tif", "ImageJ=1.54f\nimages=3\nslices=3\n", "012");
    assert_string_equal(expect_import("plain.tif", "3", "012"), "");
    expect_import("plain.tif --keep-axes", "3", "012");
    slabcorr_succeeds("align in.h5");
    assert_string_equal(dataset_extents(dataset_load("out.h5", "/align/shift")), "3x2");
    expect_outcome(shell("slabcorr import cells.tif plain.tif --keep-axes -o mixed.h5"),
                   STATUS_REFUSED, "plain.tif has ");
}

#ifdef HAVE_EXPAT

#define OME                                                                                        \
    "<?xml version=\"1.0\"?><OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\""
#define IMAGE(name, sizes, data)                                                                   \
    "<Image Name=\"" name "\"><Pixels DimensionOrder=\"XYCZT\" " sizes ">" data "</Pixels></"      \
    "Image>"

static void ome_images_are_told_apart_and_their_pages_placed(void **state)
{
    (void)state;
    write_pages("wells.tif",
                OME ">" IMAGE("A1", "SizeT=\"2\"",
                              "<TiffData IFD=\"2\"/><TiffData IFD=\"0\" FirstT=\"1\"/>")
                    IMAGE("B&amp;1", "SizeT=\"3\"",
                          "<TiffData IFD=\"3\" FirstT=\"1\" PlaneCount=\"2\"/><TiffData "
                          "IFD=\"1\"/>") "</OME>",
                "01234");
    expect_part(expect_import("wells.tif", "5", "20134"),
                "wells.tif:/0 (A1, 2 frames), wells.tif:/1 (B&1, 3 frames)");
    assert_string_equal(expect_import("wells.tif:/1", "3", "134"), "");
    expect_outcome(shell("slabcorr import wells.tif:/2 -o none.h5"), STATUS_REFUSED,
                   "has 2 images");
    expect_outcome(shell("slabcorr import wells.tif --keep-axes -o none.h5"), STATUS_REFUSED,
                   "wells.tif:/0");
    write_pages("cut.tif", OME "><Image><Pixels", "012");
    expect_part(expect_import("cut.tif", "3", "012"), "cannot be read");
}

static void the_files_of_an_ome_set_share_out_its_planes(void **state)
{
    (void)state;
    const char *data = "";
    for (int plane = 0; plane < 4; plane++)
        data = test_text("%s<TiffData IFD=\"%d\" FirstT=\"%d\" FirstC=\"%d\"><UUID "
                         "FileName=\"old%d.tif\">urn:%d</UUID></TiffData>",
                         data, plane / 2, plane / 2, plane % 2, plane % 2, plane % 2);
    for (int channel = 0; channel < 2; channel++)
        write_pages(test_text("c%d.tif", channel),
                    test_text(OME " UUID=\"urn:%d\">" IMAGE(
                                  "",
                                  "SizeT=\"5\" SizeC=\"2\" PhysicalSizeX=\"50\" "
                                  "PhysicalSizeXUnit=\"nm\" PhysicalSizeY=\"0.1\"",
                                  "%s") "</OME>",
                              channel, data),
                    channel ? "13" : "02");
    expect_import("c0.tif c1.tif --keep-axes", "2x2", "0123");
    expect_part(slabcorr_succeeds("flow in.h5 --channel 0").err, "pixel size is 100x50nm");
    expect_import("c1.tif c0.tif --keep-order", "4", "1302");
    expect_outcome(shell("slabcorr import c0.tif --keep-axes -o half.h5"), STATUS_REFUSED,
                   "all the files of its set");
}

#endif
#endif

static void only_an_images_number_may_follow_a_name(void **state)
{
    (void)state;
    write_text_file("a.tif", "II*");
    expect_outcome(shell("slabcorr import a.tif:/images -o in.h5"), STATUS_REFUSED,
                   "as in a.tif:/0");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(only_an_images_number_may_follow_a_name),
#ifdef HAVE_TIFF
    cmocka_unit_test(a_series_is_not_shuffled_unnoticed),
    cmocka_unit_test(stored_values_and_planes_are_kept),
    cmocka_unit_test(a_hyperstack_is_flattened_with_a_warning_or_keeps_its_axes),
#ifdef HAVE_EXPAT
    cmocka_unit_test(ome_images_are_told_apart_and_their_pages_placed),
    cmocka_unit_test(the_files_of_an_ome_set_share_out_its_planes),
#endif
#endif
};
SUITE(import_axes, tests, false);
