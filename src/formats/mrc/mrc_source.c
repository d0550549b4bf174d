#include "base/file.h"
#include "formats/flat_file.h"
#include "formats/mrc/mrc_header.h"
#include "formats/signature.h"
#include "formats/source_formats.h"

static bool probe(const char *name)
{
    return kind_of_name(name) == KIND_MRC;
}

static struct error *read_header(struct flat_file *file, size_t *bytes, struct warnings *warnings)
{
    uint8_t start[MRC_HEADER_BYTES];
    if (file_read_at(file->descriptor, start, sizeof start, 0) != sizeof start)
        return error_refused("the file is truncated within its header");
    struct mrc_header header;
    struct error *error = mrc_header_read(start, file->size, &header);
    if (error)
        return error;
    if (header.exceeds_bytes)
        warnings_add(warnings,
                     "%s states values over 127, but without IMOD's stamp MRC's bytes are signed, "
                     "so those are read as negative; save it with 16 bits",
                     file->source.name);
    const size_t all[] = {header.sections / header.planes, header.planes, header.height,
                          header.width};
    size_t extents[ARRAY_LENGTH(all)];
    int rank = 0;
    /* Without its t, a single volume would be taken for frames. */
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        if (all[i] > 1 || i >= 2 || header.planes > 1) {
            file->source.letters[rank] = "tzyx"[i];
            extents[rank++] = all[i];
        }
    struct source_part *part = &file->part;
    *part = (struct source_part){.type = header.type, .swapped = header.swapped};
    error = part_set_extents(part, rank, extents);
    if (header.has_four_bits) {
        part->access = ACCESS_DECODER;
        part->chunked = true;
        for (int axis = 0; axis < rank - 2; axis++)
            part->chunk[axis] = 1;
    }
    file->source.scale = header.scale;
    file->address = header.address;
    *bytes = size_multiply(header.sections, mrc_section_bytes(&header));
    return error;
}

static struct error *open_mrc(const struct source_request *request, struct input_log *log,
                              struct source **source)
{
    return flat_file_open(&mrc_format, read_header, request->name, log, source);
}

/* In place, from the last pixel back. */
static struct error *unpack_section(struct source *source, const size_t *corner, void *pixels)
{
    const struct flat_file *file = (struct flat_file *)source;
    size_t height = source->extents[source->rank - 2], width = source->extents[source->rank - 1];
    size_t row_bytes = size_divide_up(width, 2), bytes = height * row_bytes, section = 0;
    for (int axis = 0; axis < source->rank - 2; axis++)
        section = section * source->extents[axis] + corner[axis];
    ptrdiff_t count =
        file_read_at(file->descriptor, pixels, bytes, file->address + section * bytes);
    if (count != (ptrdiff_t)bytes)
        return count < 0 ? error_from_errno("cannot read") : error_failed("the file is truncated");
    uint8_t *values = pixels;
    for (size_t y = height; y-- > 0;)
        for (size_t x = width; x-- > 0;)
            values[y * width + x] = values[y * row_bytes + x / 2] >> x % 2 * 4 & 0xF;
    return NULL;
}

const struct source_format mrc_format = {
    .probe = probe,
    .open = open_mrc,
    .close = flat_file_close,
    .locate = flat_file_locate,
    .decode = unpack_section,
};
