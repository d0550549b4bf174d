/* TIFF and PNG files, written here with known values, come back as those values. */
#include <string.h>

#include "base/pixel.h"
#include "base/size.h"
#include "config.h"
#include "support/command.h"
#include "support/datasets.h"

#ifdef HAVE_TIFF
#include <tiffio.h>
#endif
#ifdef HAVE_PNG
#include <png.h>
#endif

static void expect_import_stops(int status, const char *cause, const char *line)
{
    struct outcome outcome = shell("%s -o stopped.h5", line);
    expect(outcome.status == status, "%s: status %d: %s", line, outcome.status, outcome.err);
    expect_part(outcome.err, cause);
    expect(occurrences(outcome.err, "\n") == 1, "%s: not one line: %s", line, outcome.err);
    assert_int_equal(occurrences(shell("ls").out, "stopped"), 0);
}

static void expect_import_refuses(const char *cause, const char *files)
{
    expect_import_stops(STATUS_REFUSED, cause, test_text("slabcorr import %s", files));
}

static void other_files_are_refused(void **state)
{
    (void)state;
    write_text_file("notes.tif", "some notes");
    write_text_file("empty.png", "");
    expect_import_refuses("notes.tif is neither", "notes.tif");
    expect_import_refuses("empty.png is empty", "empty.png");
    expect_import_refuses("cannot open lost.tif", "lost.tif");
    succeeded(shell("mkdir none"));
    expect_import_refuses("is a folder with no", "none");
    expect_import_refuses("needs its FILES", "");
}

static void a_damaged_picture_or_a_missing_library_is_named(void **state)
{
    (void)state;
    write_file("a.tif", "II*\0\0\0\0\0", 8);
    write_text_file("a.png", "\x89PNG\r\n");
    dataset_store("in.h5", "images", dataset_make("2x20x20"), H5T_NATIVE_UINT8);
    slabcorr_refuses("a.tif: ", "align a.tif");
    slabcorr_refuses("a.png: ", "match in.h5 --template a.png");
    slabcorr_refuses("a.tif: ", "align in.h5 --mask a.tif");
#ifndef HAVE_TIFF
    expect_import_refuses("install libtiff", "a.tif");
#endif
#ifndef HAVE_PNG
    expect_import_refuses("install libpng", "a.png");
#endif
}

#if defined HAVE_TIFF || defined HAVE_PNG

enum { HEIGHT = 21, WIDTH = 37, PIXELS = HEIGHT * WIDTH };

static uint32_t sample_at(size_t page, size_t pixel, size_t channel, int bits)
{
    return (uint32_t)((page * 7919 + pixel * 5 + channel + 1) * 2654435761U) >> (32 - bits);
}

/* High bit first, into zeroed bytes. */
static void pack(uint8_t *row, size_t index, int bits, uint32_t value)
{
    for (int bit = 0; bit < bits; bit++) {
        size_t place = index * (size_t)bits + (size_t)bit;
        row[place / 8] |= (uint8_t)((value >> (bits - 1 - bit) & 1) << (7 - place % 8));
    }
}

static uint8_t palette_entry(uint32_t index, size_t channel)
{
    return (uint8_t)(255 - index * (channel + 1));
}

static struct test_dataset imported(const char *files, size_t frames, size_t channels)
{
    struct outcome outcome = shell("slabcorr import %s -o stack.h5 --overwrite", files);
    expect(outcome.status == 0, "%s: %s", files, outcome.err);
    struct test_dataset stack = dataset_load("stack.h5", "images");
    const char *extents = test_text("%zux%dx%d", frames, HEIGHT, WIDTH);
    assert_string_equal(dataset_extents(stack),
                        channels > 1 ? test_text("%sx%zu", extents, channels) : extents);
    return stack;
}

#endif

#ifdef HAVE_TIFF

enum { TILE = 16, STRIP = 8 };

struct tiff_case {
    const char *mode;
    int bits, format, photometric;
    size_t samples;
    int compression;
    bool is_tiled, is_planar;
};

static const struct tiff_case plain = {
    "w", 16, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISBLACK, 1, COMPRESSION_NONE};

static uint32_t stored_sample(const struct tiff_case *kind, size_t page, size_t pixel,
                              size_t channel)
{
    uint32_t value = sample_at(page, pixel, channel, kind->bits);
    if (kind->format != SAMPLEFORMAT_IEEEFP)
        return value;
    if (kind->bits == 16)
        return double_to_half((int16_t)value / 1024.0);
    float number = (float)(int32_t)value / 1024;
    memcpy(&value, &number, sizeof value);
    return value;
}

static double expected_sample(const struct tiff_case *kind, size_t page, size_t pixel,
                              size_t channel)
{
    double value = sample_at(page, pixel, channel, kind->bits), range = ldexp(1, kind->bits);
    if (kind->photometric == PHOTOMETRIC_PALETTE)
        return palette_entry(sample_at(page, pixel, 0, kind->bits), channel);
    if (kind->format != SAMPLEFORMAT_UINT && value >= range / 2)
        value -= range;
    if (kind->format == SAMPLEFORMAT_IEEEFP)
        return kind->bits == 16 ? half_to_float(double_to_half(value / 1024)) : (float)value / 1024;
    return kind->photometric == PHOTOMETRIC_MINISWHITE ? range - 1 - value : value;
}

static void write_block(TIFF *tiff, const struct tiff_case *kind, size_t page, uint32_t top,
                        uint32_t left, uint16_t plane)
{
    size_t width = kind->is_tiled ? TILE : WIDTH, samples = kind->is_planar ? 1 : kind->samples;
    size_t rows = kind->is_tiled ? TILE : size_min(STRIP, HEIGHT - top);
    size_t row_bytes = size_divide_up(width * samples * (size_t)kind->bits, 8);
    uint8_t *block = test_memory(rows, row_bytes);
    for (size_t y = 0; y < rows; y++) {
        void *row = block + y * row_bytes;
        for (size_t i = 0; i < width * samples; i++) {
            uint32_t value = stored_sample(kind, page, (top + y) * WIDTH + left + i / samples,
                                           plane + i % samples);
            if (kind->bits == 32)
                ((uint32_t *)row)[i] = value;
            else if (kind->bits == 16)
                ((uint16_t *)row)[i] = (uint16_t)value;
            else
                pack(row, i, kind->bits, value);
        }
    }
    tmsize_t bytes = (tmsize_t)(rows * row_bytes);
    assert_true(
        kind->is_tiled
            ? TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block, bytes) >
                  0
            : TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, bytes) > 0);
}

static void write_page(TIFF *tiff, const struct tiff_case *kind, size_t page)
{
    static const uint16_t alpha[] = {EXTRASAMPLE_UNASSALPHA};
    uint16_t palette[3][256];
    for (uint32_t i = 0; i < 3 * 256; i++)
        palette[i / 256][i % 256] = 257 * palette_entry(i % 256, i / 256);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, kind->bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, kind->format);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, (int)kind->samples);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, kind->photometric);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, kind->compression);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                 kind->is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    if (kind->samples % 2 == 0)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, alpha);
    if (kind->photometric == PHOTOMETRIC_PALETTE)
        TIFFSetField(tiff, TIFFTAG_COLORMAP, palette[0], palette[1], palette[2]);
    if (kind->is_tiled)
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, TILE);
    uint32_t rows = kind->is_tiled ? TILE : STRIP;
    TIFFSetField(tiff, kind->is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, rows);
    for (size_t plane = 0; plane < (kind->is_planar ? kind->samples : 1); plane++)
        for (uint32_t top = 0; top < HEIGHT; top += rows)
            for (uint32_t left = 0; left < WIDTH; left += kind->is_tiled ? TILE : WIDTH)
                write_block(tiff, kind, page, top, left, (uint16_t)plane);
    assert_true(TIFFWriteDirectory(tiff));
}

static void write_tiff(const char *path, const struct tiff_case *kind, size_t first, size_t pages)
{
    TIFF *tiff = TIFFOpen(path, kind->mode);
    for (size_t page = first; page < first + pages; page++)
        write_page(tiff, kind, page);
    TIFFClose(tiff);
}

static void expect_pages(const char *files, const struct tiff_case *kind, size_t pages)
{
    size_t channels = kind->photometric >= PHOTOMETRIC_RGB ? 3 : 1;
    struct test_dataset stack = imported(files, pages, channels);
    for (size_t i = 0; i < stack.count; i++) {
        double expected =
            expected_sample(kind, i / channels / PIXELS, i / channels % PIXELS, i % channels);
        expect(stack.values[i] == expected, "%s: value %zu is %g, not %g", files, i,
               stack.values[i], expected);
    }
}

static void every_kind_of_tiff_is_exact(void **state)
{
    (void)state;
    static const struct tiff_case kinds[] = {
        {"wl", 8, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISBLACK, 1},
        {"wb8", 16, SAMPLEFORMAT_INT, PHOTOMETRIC_MINISBLACK, 1},
        {"wl", 10, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISWHITE, 1},
        {"wb", 12, SAMPLEFORMAT_INT, PHOTOMETRIC_MINISBLACK, 1},
        {"wl", 1, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISWHITE, 1},
        {"wl8", 32, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISBLACK, 2},
        {"wb", 32, SAMPLEFORMAT_IEEEFP, PHOTOMETRIC_MINISBLACK, 1},
        {"wl", 16, SAMPLEFORMAT_IEEEFP, PHOTOMETRIC_MINISBLACK, 1},
        {"wl", 8, SAMPLEFORMAT_UINT, PHOTOMETRIC_RGB, 3},
        {"wb", 16, SAMPLEFORMAT_UINT, PHOTOMETRIC_RGB, 4},
        {"wl", 4, SAMPLEFORMAT_UINT, PHOTOMETRIC_PALETTE, 1},
    };
    for (size_t i = 0; i < 4 * ARRAY_LENGTH(kinds); i++) {
        struct tiff_case kind = kinds[i / 4];
        kind.is_tiled = i & 1;
        kind.is_planar = i & 2;
        kind.compression = i % 3 ? COMPRESSION_NONE : COMPRESSION_LZW;
        const char *name = test_text("case%zu.tif", i);
        write_tiff(name, &kind, 0, 2);
        expect_pages(name, &kind, 2);
    }
}

static void files_go_in_natural_order(void **state)
{
    (void)state;
    write_tiff("f2.tif", &plain, 0, 2);
    write_tiff("f10.tif", &plain, 2, 1);
    write_tiff("-f1.tif", &plain, 3, 1);
    expect_pages("f10.tif -q f2.tif", &plain, 3);
    expect_pages("f2.tif f10.tif ./-f1.tif --keep-order", &plain, 4);
    slabcorr_succeeds("align stack.h5");

    char *sources[4][2];
    hid_t file = H5Fopen("stack.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "sources", H5P_DEFAULT), type = H5Dget_type(dataset);
    assert_true(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, sources) >= 0);
    assert_string_equal(
        test_text("%s %s %s %s", sources[1][0], sources[1][1], sources[2][0], sources[2][1]),
        "f2.tif 1 f10.tif 0");
    for (size_t i = 0; i < 8; i++)
        H5free_memory(sources[i / 2][i % 2]);
    H5Tclose(type);
    H5Dclose(dataset);
    H5Fclose(file);

    assert_int_equal(shell("slabcorr import -o one.h5 -- -f1.tif").status, 0);
    slabcorr_succeeds("match stack.h5 --template one.h5");
}

static void thumbnails_are_skipped(void **state)
{
    (void)state;
    struct tiff_case small = plain;
    small.bits = 8;
    TIFF *tiff = TIFFOpen("a.tif", "w");
    for (size_t i = 0; i < 5; i++) {
        TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, i % 2 ? 0 : FILETYPE_REDUCEDIMAGE);
        write_page(tiff, i % 2 ? &plain : &small, i / 2);
    }
    TIFFClose(tiff);
    expect_pages("a.tif", &plain, 2);
}

static void write_bare_pages(const char *path, size_t pages, int photometric,
                             const char *description)
{
    uint16_t *pixels = test_memory(pages * PIXELS, sizeof *pixels);
    for (size_t i = 0; i < pages * PIXELS; i++)
        pixels[i] = (uint16_t)sample_at(i / PIXELS, i % PIXELS, 0, 16);
    TIFF *tiff = TIFFOpen(path, "wb");
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric);
    TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description);
    TIFFWriteEncodedStrip(tiff, 0, pixels, (tmsize_t)(pages * PIXELS * sizeof *pixels));
    TIFFClose(tiff);
}

static void large_stacks_need_only_one_directory(void **state)
{
    (void)state;
    static const char imagej[] = "ImageJ=1.54\nimages=3\n";
    write_bare_pages("whole.tif", 3, PHOTOMETRIC_MINISWHITE, imagej);
    expect_pages("whole.tif", &plain, 3);
    write_bare_pages("short.tif", 2, PHOTOMETRIC_MINISBLACK, imagej);
    expect_import_refuses("short.tif: the file is truncated", "short.tif");
    write_bare_pages("split.tif", 1, PHOTOMETRIC_MINISBLACK, imagej);
    expect_pages("split.tif", &plain, 1);
    write_bare_pages("tifffile.tif", 4, PHOTOMETRIC_MINISBLACK,
                     "{\"shape\": [2, 2, 21, 37], \"truncated\": true}");
    expect_pages("tifffile.tif", &plain, 4);
}

/* By hand, since libtiff writes no tag that it does not know. Little-endian, 2x2, two planes. */
static void a_metamorph_stack_is_not_cut_to_one_plane(void **state)
{
    (void)state;
    enum { SHORT = 3, RATIONAL = 5, PIXELS_AT = 128, PLANES_AT = 136 };
    const uint16_t words[96] = {0x4949,   42,
                                8,        0,
                                7,        TIFFTAG_IMAGEWIDTH,
                                SHORT,    1,
                                0,        2,
                                0,        TIFFTAG_IMAGELENGTH,
                                SHORT,    1,
                                0,        2,
                                0,        TIFFTAG_BITSPERSAMPLE,
                                SHORT,    1,
                                0,        8,
                                0,        TIFFTAG_PHOTOMETRIC,
                                SHORT,    1,
                                0,        PHOTOMETRIC_MINISBLACK,
                                0,        TIFFTAG_STRIPOFFSETS,
                                SHORT,    1,
                                0,        PIXELS_AT,
                                0,        TIFFTAG_STRIPBYTECOUNTS,
                                SHORT,    1,
                                0,        4,
                                0,        33629,
                                RATIONAL, 2,
                                0,        PLANES_AT,
                                0};
    write_file("a.stk", words, sizeof words);
    expect_import_refuses("MetaMorph stack", "a.stk");
}

static void the_tiff_at_fault_is_named(void **state)
{
    (void)state;
    struct tiff_case other = plain;
    other.bits = 8;
    other.compression = COMPRESSION_LZW;
    write_tiff("a.tif", &plain, 0, 3);
    write_tiff("b.tif", &other, 0, 1);
    expect_import_refuses("b.tif: it is 21x37 uint8, but a.tif starts with 21x37 uint16",
                          "a.tif b.tif");
    size_t size = 0;
    char *bytes = read_file("a.tif", &size);
    write_file("cut.tif", bytes, size / 2);
    expect_import_refuses("cut.tif, page 1: the file is truncated", "a.tif cut.tif");
    bytes = read_file("b.tif", &size);
    memset(bytes + 20, 0xff, 100);
    write_file("bad.tif", bytes, size);
    expect_import_refuses("bad.tif: the file is truncated or corrupt", "b.tif bad.tif");
}

static void nothing_is_lost_or_left_behind(void **state)
{
    (void)state;
    write_tiff("a.tif", &plain, 0, 100);
    write_tiff("b.tif", &plain, 0, 1);
    write_text_file("old.h5", "old");
    expect_part(shell("slabcorr import a.tif -o old.h5").err, "--overwrite replaces it");
    expect_part(shell("slabcorr import a.tif lost.tif -o old.h5 --overwrite").err, "lost.tif");
    assert_string_equal(read_file("old.h5", NULL), "old");
    expect_part(shell("slabcorr import a.tif -o ./a.tif --overwrite").err, "never replaces");
    expect_part(shell("slabcorr import a.tif -o new.h5:/data").err, "give -o new.h5");
    expect_part(shell("slabcorr import --overwrite -o *.tif").err, "never replaces");
    expect_import_stops(STATUS_FAILED, "File too large", "ulimit -f 64; slabcorr import a.tif");

    struct outcome outcome =
        shell("\"$SLABCORR\" import $(yes a.tif | head -n 300) -o long.h5 & "
              "until [ -e long.h5.$!.partial ] || [ -e long.h5 ]; do :; done; kill $!; wait $!");
    assert_int_equal(outcome.status, STATUS_SIGNAL_BASE + 15);
    assert_int_equal(occurrences(shell("ls").out, "long"), 0);
}

#endif

#ifdef HAVE_PNG

struct png_case {
    int bits, colour;
    size_t samples, channels;
};

static void write_png(const char *path, struct png_case kind, bool is_interlaced)
{
    png_color palette[256];
    png_byte opacity[] = {0, 128};
    for (uint32_t i = 0; i < ARRAY_LENGTH(palette); i++)
        palette[i] = (png_color){palette_entry(i, 0), palette_entry(i, 1 % kind.channels),
                                 palette_entry(i, 2 % kind.channels)};
    png_bytep rows[HEIGHT];
    for (size_t y = 0; y < HEIGHT; y++) {
        rows[y] = test_memory(WIDTH * kind.samples, 2);
        for (size_t i = 0; i < WIDTH * kind.samples; i++)
            pack(rows[y], i, kind.bits,
                 sample_at(0, y * WIDTH + i / kind.samples, i % kind.samples, kind.bits));
    }
    FILE *stream = fopen(path, "wb");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_set_IHDR(png, info, WIDTH, HEIGHT, kind.bits, kind.colour, is_interlaced, 0, 0);
    if (kind.colour == PNG_COLOR_TYPE_PALETTE) {
        png_set_PLTE(png, info, palette, 1 << kind.bits);
        png_set_tRNS(png, info, opacity, ARRAY_LENGTH(opacity), NULL);
    }
    png_set_rows(png, info, rows);
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    png_destroy_write_struct(&png, &info);
    fclose(stream);
}

static void every_kind_of_png_is_exact(void **state)
{
    (void)state;
    static const struct png_case kinds[] = {
        {1, PNG_COLOR_TYPE_GRAY, 1, 1},    {4, PNG_COLOR_TYPE_GRAY, 1, 1},
        {16, PNG_COLOR_TYPE_GRAY, 1, 1},   {8, PNG_COLOR_TYPE_GRAY_ALPHA, 2, 1},
        {8, PNG_COLOR_TYPE_RGB, 3, 3},     {16, PNG_COLOR_TYPE_RGB_ALPHA, 4, 3},
        {2, PNG_COLOR_TYPE_PALETTE, 1, 3}, {4, PNG_COLOR_TYPE_PALETTE, 1, 1},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct png_case kind = kinds[i];
        write_png("a.png", kind, false);
        write_png("b.png", kind, true);
        struct test_dataset stack = imported("a.png b.png", 2, kind.channels);
        for (size_t at = 0; at < stack.count; at++) {
            size_t pixel = at / kind.channels % PIXELS, channel = at % kind.channels;
            uint32_t expected = kind.colour == PNG_COLOR_TYPE_PALETTE
                                    ? palette_entry(sample_at(0, pixel, 0, kind.bits), channel)
                                    : sample_at(0, pixel, channel, kind.bits);
            expect(stack.values[at] == expected, "case %zu: value %zu is %g, not %u", i, at,
                   stack.values[at], expected);
        }
    }
}

static void the_png_at_fault_is_named(void **state)
{
    (void)state;
    write_png("a.png", (struct png_case){8, PNG_COLOR_TYPE_RGB, 3, 3}, false);
    size_t size = 0;
    char *bytes = read_file("a.png", &size);
    write_file("cut.png", bytes, size / 2);
    expect_import_refuses("cut.png: the file is truncated", "a.png cut.png");
    bytes[size / 2] ^= 1;
    write_file("bad.png", bytes, size);
    expect_import_refuses("bad.png: the file is corrupt", "a.png bad.png");
}

#endif

#if !defined HAVE_TIFF || !defined HAVE_PNG
static void needs_a_missing_library(void **state)
{
    (void)state;
    skip();
}
#endif

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(other_files_are_refused),
    cmocka_unit_test(a_damaged_picture_or_a_missing_library_is_named),
#ifdef HAVE_TIFF
    cmocka_unit_test(every_kind_of_tiff_is_exact),
    cmocka_unit_test(files_go_in_natural_order),
    cmocka_unit_test(thumbnails_are_skipped),
    cmocka_unit_test(large_stacks_need_only_one_directory),
    cmocka_unit_test(a_metamorph_stack_is_not_cut_to_one_plane),
    cmocka_unit_test(the_tiff_at_fault_is_named),
    cmocka_unit_test(nothing_is_lost_or_left_behind),
#endif
#ifdef HAVE_PNG
    cmocka_unit_test(every_kind_of_png_is_exact),
    cmocka_unit_test(the_png_at_fault_is_named),
#endif
#if !defined HAVE_TIFF || !defined HAVE_PNG
    cmocka_unit_test(needs_a_missing_library),
#endif
};
SUITE(import, tests, false);
