#include "formats/bmp/bmp_header.h"

#include <stdlib.h>

#include "base/byte_order.h"
#include "base/limits.h"

enum {
    AT_PIXELS = 10,
    AT_INFO = 14, /* the second header, which starts with its size */
    AT_WIDTH = 18,
    AT_HEIGHT = 22,
    AT_BITS = 28,
    AT_COMPRESSION = 30,
    AT_COLOURS_USED = 46,
};
enum { SHORTEST_INFO = 40, LONGEST_INFO = 124, OS2_INFO = 64, ENTRY_BYTES = 4 };
enum { COMPRESSION_NONE = 0, COMPRESSION_BIT_FIELDS = 3 };

static int64_t field(const uint8_t *bytes, size_t at)
{
    return (int32_t)bytes_load(bytes + at, 4, false);
}

static bool is_grey(const uint8_t *palette, size_t count)
{
    for (const uint8_t *entry = palette; count-- > 0; entry += ENTRY_BYTES)
        if (entry[0] != entry[1] || entry[0] != entry[2])
            return false;
    return true;
}

struct error *bmp_header_read(const uint8_t *bytes, size_t file_size, struct frame_form *form)
{
    int64_t info = field(bytes, AT_INFO), start = field(bytes, AT_PIXELS);
    int64_t width = field(bytes, AT_WIDTH), height = llabs(field(bytes, AT_HEIGHT));
    int64_t compression = field(bytes, AT_COMPRESSION), used = field(bytes, AT_COLOURS_USED);
    size_t bits = bytes_load(bytes + AT_BITS, 2, false);
    if (info < SHORTEST_INFO || info > LONGEST_INFO || info == OS2_INFO)
        return error_refused("it is a BMP file of OS/2; save it as PNG or TIFF");
    if (file_size < (size_t)(AT_INFO + info))
        return error_refused("the file is truncated within its header");
    if (compression != COMPRESSION_NONE && compression != COMPRESSION_BIT_FIELDS)
        return error_refused("it is a compressed BMP file, as by RLE; save it uncompressed");
    if (width < 1 || width > LIMIT_IMAGE_SIDE || height < 1 || height > LIMIT_IMAGE_SIDE ||
        bits < 1 || bits > 32 || start < AT_INFO + info)
        return error_refused("its BMP header is corrupt");
    size_t row_bytes = size_divide_up((size_t)width * bits, 8);
    if ((size_t)start + ((size_t)height - 1) * size_round_up(row_bytes, 4) + row_bytes > file_size)
        return error_refused("the file is truncated; was it copied completely?");
    *form = (struct frame_form){PIXEL_U8, (size_t)height, (size_t)width, 3};
    if (bits > 8)
        return NULL;
    size_t count = size_min((size_t)(start - AT_INFO - info) / ENTRY_BYTES, (size_t)1 << bits);
    if (is_grey(bytes + AT_INFO + info, used > 0 ? size_min(count, (size_t)used) : count))
        form->channels = 1;
    return NULL;
}
