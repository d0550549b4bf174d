#include "base/file.h"
#include "config.h"
#include "formats/tiff/tiff_writer.h"
#include "input/reading.h"
#include "input/user_files.h"

#ifdef HAVE_TIFF
#include <tiffio.h>
#endif

#define ALIGN "align --write-images --interpolation nearest --reference 0"

/* Equal frames, which stay as they are. */
static struct test_dataset still(const char *extents)
{
    struct random random = test_random(1);
    struct test_dataset stack = dataset_random(&random, extents, 127);
    for (size_t i = 0; i < stack.count; i++)
        stack.values[i] = stack.values[i % frame_of(stack, 0).count];
    return stack;
}

static double word_of(const char *path, size_t word, enum pixel_type type)
{
    return pixel_load(read_file(path, NULL), type, word);
}

static void expect_exported(const char *options, struct test_dataset expected)
{
    succeeded(shell("slabcorr export out.h5 -o out.mrc %s --overwrite", options));
    expect_read("out.mrc", expected, FAST_PATH);
#ifdef HAVE_TIFF
    succeeded(shell("slabcorr export out.h5 -o out.tif %s --overwrite", options));
    expect_read("out.tif", expected, FAST_PATH);
#endif
}

static void every_type_keeps_its_values(void **state)
{
    (void)state;
    static const char *const names[] = {"|u1", "|i1", "<u2", "<i2", "<u4", "<i4",
                                        "<u8", "<i8", "<f2", "<f4", "<f8"};
    struct test_dataset stack = still("3x21x25");
    for (int type = 0; type < PIXEL_TYPE_COUNT; type++) {
        npy_store_as("in.npy", stack, names[type], (enum pixel_type)type, false, 1);
        slabcorr_succeeds(ALIGN " in.npy");
        expect_exported("", stack);
    }
    stack.values[0] = 0.1;
    npy_store_as("in.npy", stack, "<f8", PIXEL_F64, false, 1);
    slabcorr_succeeds(ALIGN " in.npy");
    expect_outcome(shell("slabcorr export out.h5 -o lossy.mrc"), STATUS_REFUSED, "FILE.tif");
    assert_false(file_exists("lossy.mrc"));
}

static void an_mrc_header_tells_the_truth(void **state)
{
    (void)state;
    struct test_dataset stack = still("2x16x16x20"), volume = frame_of(stack, 0);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < volume.count; i++)
        sum += volume.values[i], squares += volume.values[i] * volume.values[i];
    double mean = sum / (double)volume.count;
    mrc_store("in.mrc", stack);
    slabcorr_succeeds(ALIGN " in.mrc");
    succeeded(shell("slabcorr export out.h5 -o all.mrc && slabcorr export out.h5 -o one.mrc "
                    "--dataset reference"));
    const double expected[][2] = {
        {10, 50},  {12, 40},   {19, 0},
        {20, 127}, {21, mean}, {54, sqrt(squares / (double)volume.count - mean * mean)}};
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
        expect_near(word_of("all.mrc", (size_t)expected[i][0], PIXEL_F32), expected[i][1], 1e-4);
    expect_near(word_of("all.mrc", 22, PIXEL_I32), 401, 0);
    expect_near(word_of("one.mrc", 22, PIXEL_I32), 1, 0);
}

static void only_images_are_exported(void **state)
{
    (void)state;
    npy_store("in.npy", still("3x21x25"));
    slabcorr_succeeds("match in.npy --template gauss:1");
    static const char *const cases[][2] = {
        {"-o a.tif", "--write-map"},
        {"-o a.tif --dataset position", "not shaped like an image"},
        {"-o a.mrc --dataset lost", "lost"},
        {"-o a.npy", "export writes"},
        {"--dataset map", "FILE.tif"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_outcome(shell("slabcorr export out.h5 %s", cases[i][0]), STATUS_REFUSED,
                       cases[i][1]);
    assert_false(file_exists("a.tif") || file_exists("a.mrc"));
}

static void a_background_has_a_frame_for_each_pulse(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"4x32x40", "2x32x40", "tyx"},
                                           {"4x16x20x24", "2x16x20x24", "tzyx"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct random random = test_random(1);
        struct test_dataset stack = dataset_random(&random, cases[i][0], 127),
                            least = dataset_make(cases[i][1]);
        for (size_t pixel = 0; pixel < least.count; pixel++)
            least.values[pixel] = fmin(stack.values[pixel], stack.values[least.count + pixel]);
        npy_store("in.npy", stack);
        slabcorr_succeeds(
            "flow in.npy --axes %s --window 8 --pairs ab --background min --background-per-pulse",
            cases[i][2]);
        expect_exported("--dataset background", least);
        expect_outcome(shell("slabcorr export out.h5 -o score.mrc --dataset score"), STATUS_REFUSED,
                       "not shaped like an image");
    }
}

#ifdef HAVE_TIFF
static void a_tiff_has_the_inputs_axes_and_scale(void **state)
{
    (void)state;
    mrc_store("in.mrc", still("2x16x16x20"));
    slabcorr_succeeds(ALIGN " in.mrc");
    succeeded(shell("slabcorr export out.h5 -o volumes.tif"));
    expect_part(succeeded(shell("slabcorr inspect volumes.tif")).out, "axes tzyx");
    succeeded(
        shell("slabcorr export out.h5 -o volumes.ome.tif && grep -c SizeZ=.16 volumes.ome.tif"));
    expect_outcome(shell("slabcorr export out.h5 -o ./in.mrc --overwrite"), STATUS_REFUSED,
                   "is an input");
    expect_part(slabcorr_succeeds("flow volumes.tif --window 8").err, "size is 2.5angstrom");
    tiff_store("in.tif", still("6x21x25"), "w", "ImageJ=1\nimages=6\nframes=6\nfinterval=0.25\n",
               false);
    slabcorr_succeeds(ALIGN " in.tif --frames ::2");
    succeeded(shell("slabcorr export out.h5 -o out.tif"));
    expect_part(slabcorr_succeeds("flow out.tif --window 8").err, "time step is 0.5s");
}

/* The pixels are a hole in the file. */
static void only_a_stack_past_4_gib_is_a_big_tiff(void **state)
{
    (void)state;
    for (size_t frames = 3; frames <= 4; frames++) {
        struct tiff_stack stack = {PIXEL_U8, frames, 1, 1 << 15, 1 << 15, {{0, 0.5, 0.5}, 0, "um"}};
        FILE *stream = fopen("big.tif", "wb");
        expect(stream, "cannot write big.tif");
        tiff_write_start(stream, &stack);
        int outcome = fseeko(stream, (off_t)frames << 30, SEEK_CUR);
        tiff_write_end(stream, &stack);
        assert_true(stream_close(stream) && outcome == 0);
        TIFF *tiff = TIFFOpen("big.tif", "rmc");
        const char *text = "";
        float resolution = 0;
        assert_true(TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text));
        assert_true(TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &resolution));
        expect_part(text, frames == 4 ? "SizeT=\"4\" PhysicalSizeX=\"0.5\"" : "frames=3\n");
        expect_near(resolution, 2, 1e-6);
        assert_int_equal(TIFFIsBigTIFF(tiff), frames == 4);
        for (size_t page = 0; page < frames; page++) {
            assert_int_equal(TIFFGetStrileOffset(tiff, 0), 16 + (page << 30));
            assert_int_equal(TIFFReadDirectory(tiff), page + 1 < frames);
        }
        TIFFClose(tiff);
    }
}
#endif

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_type_keeps_its_values),
    cmocka_unit_test(an_mrc_header_tells_the_truth),
    cmocka_unit_test(only_images_are_exported),
    cmocka_unit_test(a_background_has_a_frame_for_each_pulse),
#ifdef HAVE_TIFF
    cmocka_unit_test(a_tiff_has_the_inputs_axes_and_scale),
    cmocka_unit_test(only_a_stack_past_4_gib_is_a_big_tiff),
#endif
};

SUITE(export_images, tests, false);
