#include "formats/flat_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "io/locator.h"

static struct error *check_size(const struct flat_file *file, size_t bytes, struct input_log *log)
{
    const struct source_part *part = &file->part;
    size_t end = size_add(file->address, bytes), image_bytes = bytes;
    if (end > file->size)
        return error_refused("the file is truncated: it has %zu bytes, too few for %s %s",
                             file->size, format_extents(part->extents, part->rank).text,
                             pixel_type_name(part->type));
    for (int axis = 0; axis < part->rank - 2; axis++)
        image_bytes /= size_max(part->extents[axis], 1);
    if (image_bytes && file->size - end >= image_bytes)
        warnings_add(&log->warnings,
                     "%s has %s after the %s pixels that its header counts, and that is left out; "
                     "if it holds frames, save the file again",
                     file->source.name, format_bytes(file->size - end).text,
                     format_extents(part->extents, part->rank).text);
    return NULL;
}

struct error *flat_file_open(const struct source_format *format, flat_header_reader *read_header,
                             const char *name, struct input_log *log, struct source **source)
{
    struct flat_file *file = calloc(1, sizeof *file);
    if (!file)
        return error_out_of_memory();
    *source = &file->source;
    file->descriptor = -1;
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    file->source = (struct source){format, locator.file};
    if (!error && locator.path)
        error = error_refused("%s: the file holds one array, so name it as %s", name, locator.file);
    free(locator.path);
    if (!error)
        error = file_open_to_read(name, &file->descriptor, &file->size);
    if (error)
        return error;
    size_t bytes = 0;
    error = read_header(file, &bytes, &log->warnings);
    if (!error)
        error = check_size(file, bytes, log);
    if (!error)
        error = source_set_only_part(*source, &file->part);
    return error ? source_blame(*source, 0, error) : name_list_take(&log->files, strdup(name));
}

void flat_file_close(struct source *source)
{
    const struct flat_file *file = (struct flat_file *)source;
    if (file->descriptor >= 0)
        close(file->descriptor);
    source_release(source);
    free(source);
}

struct error *flat_file_locate(struct source *source, size_t part, struct chunk_place *places,
                               size_t count)
{
    (void)part;
    const struct flat_file *file = (struct flat_file *)source;
    for (size_t i = 0; i < count; i++) {
        places[i].descriptor = file->descriptor;
        places[i].address = file->address;
        places[i].bytes = SIZE_MAX;
    }
    return NULL;
}

uint64_t flat_file_address(const struct source *source)
{
    const struct source_part *part = source->parts[0];
    return source->format->locate == flat_file_locate && part->access == ACCESS_FILE &&
                   part->order[0] == 0
               ? ((const struct flat_file *)source)->address
               : 0;
}
