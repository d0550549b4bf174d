#include "input/user_files.h"

#include <string.h>

#include "config.h"

#ifdef HAVE_TIFF
#include <tiffio.h>
#endif

static void put(uint8_t *bytes, size_t count, bool is_big_endian, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        bytes[is_big_endian ? count - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

uint8_t *stored_values(struct test_dataset array, enum pixel_type type, bool is_big_endian)
{
    size_t size = pixel_size(type);
    uint8_t *bytes = test_memory(array.count, size);
    for (size_t i = 0; i < array.count; i++) {
        uint64_t value = 0, bits = 0;
        pixel_store(&value, type, 0, array.values[i]);
        memcpy(&bits, &value, size);
        put(bytes + i * size, size, is_big_endian, bits);
    }
    return bytes;
}

struct test_dataset reversed_axes(struct test_dataset array)
{
    struct test_dataset reversed = array;
    reversed.values = test_memory(array.count, sizeof(double));
    for (int axis = 0; axis < array.rank; axis++)
        reversed.extents[axis] = array.extents[array.rank - 1 - axis];
    for (size_t i = 0; i < array.count; i++) {
        size_t place = 0, rest = i;
        for (int axis = array.rank - 1; axis >= 0; rest /= array.extents[axis--])
            place = place * array.extents[axis] + rest % array.extents[axis];
        reversed.values[place] = array.values[i];
    }
    return reversed;
}

struct test_dataset frame_of(struct test_dataset stack, size_t index)
{
    struct test_dataset frame = {stack.rank - 1, .count = stack.count / stack.extents[0]};
    memcpy(frame.extents, stack.extents + 1, (size_t)frame.rank * sizeof *frame.extents);
    frame.values = stack.values + index * frame.count;
    return frame;
}

void append_file(const char *path, const void *bytes, size_t size)
{
    FILE *stream = fopen(path, "ab");
    expect(stream, "cannot open %s", path);
    size_t written = fwrite(bytes, 1, size, stream);
    assert_true(fclose(stream) == 0 && written == size);
}

void patch_file(const char *path, size_t at, uint32_t little_endian_word)
{
    size_t size = 0;
    uint8_t *bytes = (uint8_t *)read_file(path, &size);
    put(bytes + at, 4, false, little_endian_word);
    write_file(path, bytes, size);
}

static const char *listed_extents(struct test_dataset array)
{
    const char *list = "";
    for (int axis = 0; axis < array.rank; axis++)
        list = test_text("%s%s%zu", list, axis ? ", " : "", (size_t)array.extents[axis]);
    return list;
}

void npy_store_as(const char *path, struct test_dataset array, const char *descr,
                  enum pixel_type type, bool is_fortran, int version)
{
    const char *text = test_text("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }  \n", descr,
                                 is_fortran ? "True" : "False", listed_extents(array));
    uint8_t start[12] = {0x93, 'N', 'U', 'M', 'P', 'Y', (uint8_t)version};
    put(start + 8, 4, false, strlen(text));
    write_file(path, start, version == 1 ? 10 : 12);
    append_file(path, text, strlen(text));
    append_file(path, stored_values(is_fortran ? reversed_axes(array) : array, type, *descr == '>'),
                array.count * pixel_size(type));
}

void npy_store(const char *path, struct test_dataset array)
{
    npy_store_as(path, array, "<u2", PIXEL_U16, false, 1);
}

void mrc_store_as(const char *path, struct test_dataset array, int mode, enum pixel_type type,
                  bool is_big_endian)
{
    enum { EXTENSION = 33 };
    size_t width = array.extents[array.rank - 1], height = array.extents[array.rank - 2];
    uint32_t words[256] = {(uint32_t)width, (uint32_t)height,
                           (uint32_t)(array.count / width / height), (uint32_t)mode};
    for (int i = 0; i < 3; i++) {
        words[7 + i] = i < 2 ? words[i] : array.rank == 4 ? (uint32_t)array.extents[1] : 1;
        memcpy(&words[10 + i], &(float){2.5F * (float)words[7 + i]}, sizeof(float));
    }
    words[22] = array.rank == 4 ? 401 : 1;
    words[23] = EXTENSION;
    uint8_t header[sizeof words + EXTENSION] = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        put(header + 4 * i, 4, is_big_endian, words[i]);
    write_file(path, header, sizeof header);
    if (mode != 101) {
        append_file(path, stored_values(array, type, is_big_endian),
                    array.count * pixel_size(type));
        return;
    }
    size_t row_bytes = (width + 1) / 2;
    uint8_t *packed = test_memory(array.count / width, row_bytes);
    for (size_t i = 0; i < array.count; i++)
        packed[i / width * row_bytes + i % width / 2] |=
            (uint8_t)((unsigned)array.values[i] << i % width % 2 * 4);
    append_file(path, packed, array.count / width * row_bytes);
}

void mrc_store(const char *path, struct test_dataset array)
{
    mrc_store_as(path, array, 6, PIXEL_U16, false);
}

void zarr_store(const char *folder, struct test_dataset array)
{
    struct test_dataset frame = frame_of(array, 0);
    succeeded(shell("mkdir -p '%s'", folder));
    write_text_file(
        test_text("%s/.zarray", folder),
        test_text("{\"zarr_format\": 2, \"shape\": [%s], \"chunks\": [1, %s], \"dtype\": "
                  "\"<u2\", \"compressor\": null, \"fill_value\": 7, \"order\": \"C\"}",
                  listed_extents(array), listed_extents(frame)));
    for (size_t i = 0; i < array.extents[0]; i++)
        write_file(test_text("%s/%zu%.*s", folder, i, 2 * frame.rank, ".0.0.0.0"),
                   stored_values(frame_of(array, i), PIXEL_U16, false), 2 * frame.count);
}

void bmp_store(const char *path, struct test_dataset image)
{
    size_t height = image.extents[0], width = image.extents[1],
           channels = image.count / height / width;
    size_t row_bytes = (width * channels + 3) / 4 * 4, start = 54 + (channels == 1 ? 1024 : 0);
    size_t size = start + height * row_bytes;
    uint8_t *bytes = test_memory(size, 1);
    const size_t fields[][2] = {{0, 'B' | 'M' << 8}, {2, size},    {10, start}, {14, 40},
                                {18, width},         {22, height}, {26, 1},     {28, 8 * channels}};
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        put(bytes + fields[i][0], 4, false, fields[i][1]);
    /* The palette runs backwards, so that an index cannot pass for its grey. */
    for (size_t i = 0; channels == 1 && i < 256; i++)
        put(bytes + 54 + 4 * i, 4, false, (255 - i) * 0x010101);
    for (size_t i = 0; i < image.count; i++) {
        size_t pixel = i / channels, row = height - 1 - pixel / width;
        bytes[start + row * row_bytes + pixel % width * channels + channels - 1 - i % channels] =
            (uint8_t)(channels == 1 ? 255 - image.values[i] : image.values[i]);
    }
    write_file(path, bytes, size);
}

#ifdef HAVE_TIFF
void tiff_store(const char *path, struct test_dataset stack, const char *mode,
                const char *description, bool is_compressed)
{
    size_t width = stack.extents[stack.rank - 1], height = stack.extents[stack.rank - 2];
    uint16_t *row = test_memory(width, sizeof *row);
    TIFF *tiff = TIFFOpen(path, mode);
    assert_non_null(tiff);
    for (size_t first = 0; first < stack.count; first += height * width) {
        TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)height);
        TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)width);
        TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 4);
        TIFFSetField(tiff, TIFFTAG_COMPRESSION, is_compressed ? COMPRESSION_LZW : COMPRESSION_NONE);
        if (description && first == 0)
            TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description);
        for (size_t y = 0; y < height; y++) {
            for (size_t x = 0; x < width; x++)
                row[x] = (uint16_t)stack.values[first + y * width + x];
            assert_int_equal(TIFFWriteScanline(tiff, row, (uint32_t)y, 0), 1);
        }
        assert_true(TIFFWriteDirectory(tiff));
    }
    TIFFClose(tiff);
}
#endif
