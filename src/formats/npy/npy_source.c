#include <stdlib.h>
#include <string.h>

#include "base/byte_order.h"
#include "base/file.h"
#include "formats/flat_file.h"
#include "formats/npy/npy_header.h"
#include "formats/signature.h"
#include "formats/source_formats.h"

enum { VERSION_AT = 6, LENGTH_AT = 8, NEWEST_VERSION = 3 };

static bool probe(const char *name)
{
    return kind_of_name(name) == KIND_NPY;
}

static struct error *read_header(struct flat_file *file, size_t *bytes, struct warnings *warnings)
{
    (void)warnings;
    uint8_t start[LENGTH_AT + 4];
    if (file_read_at(file->descriptor, start, sizeof start, 0) != sizeof start)
        return error_refused("the file is truncated within its header");
    if (memcmp(start, "\x93NUMPY", VERSION_AT) != 0)
        return error_refused("it does not start as an npy file does");
    if (start[VERSION_AT] < 1 || start[VERSION_AT] > NEWEST_VERSION)
        return error_refused("it has version %d of the npy format; 1 to %d can be read",
                             start[VERSION_AT], NEWEST_VERSION);
    size_t text_at = LENGTH_AT + (start[VERSION_AT] == 1 ? 2 : 4);
    size_t length = bytes_load(start + LENGTH_AT, text_at - LENGTH_AT, false);
    if (length > LIMIT_NPY_HEADER_BYTES)
        return error_refused("its header has %zu bytes; the limit is %d", length,
                             LIMIT_NPY_HEADER_BYTES);
    char *text = calloc(length + 1, 1);
    if (!text)
        return error_out_of_memory();
    struct error *error = file_read_at(file->descriptor, text, length, text_at) == (ptrdiff_t)length
                              ? npy_header_read(text, &file->part)
                              : error_refused("the file is truncated within its header");
    free(text);
    file->address = text_at + length;
    *bytes = pixel_size(file->part.type);
    for (int axis = 0; axis < file->part.rank; axis++)
        *bytes = size_multiply(*bytes, file->part.extents[axis]);
    return error;
}

static struct error *open_npy(const struct source_request *request, struct input_log *log,
                              struct source **source)
{
    return flat_file_open(&npy_format, read_header, request->name, log, source);
}

const struct source_format npy_format = {
    .probe = probe,
    .open = open_npy,
    .close = flat_file_close,
    .locate = flat_file_locate,
};
