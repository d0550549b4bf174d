#include "io/source.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/size.h"
#include "io/locator.h"

const struct source_format *source_format_of(const char *name)
{
    const struct source_format *const *format = source_formats;
    while (!(*format)->probe(name))
        format++;
    return *format;
}

struct error *source_open(const struct source_request *request, struct input_log *log,
                          struct source **source)
{
    *source = NULL;
    const struct memory_array *array = array_named(log->arrays, request->name);
    if (array)
        return source_open_array(request->name, array, source);
    if (is_array_name(request->name))
        return error_refused("%s was in the memory of the program that gave it, and is in no file",
                             request->name);
    struct error *error = source_format_of(request->name)->open(request, log, source);
    if (error && strstr(error->message, "it is not an HDF5 file")) {
        struct error *wider =
            error_new(error->status, "%s, nor TIFF, MRC, npy, PNG, JPEG or BMP", error->message);
        error_free(error);
        return wider;
    }
    if (error || name_is_list(request->name) || file_exists((*source)->name))
        return error;
    return input_log_add_name(log, request->name, (*source)->name);
}

void source_close(struct source *source)
{
    if (source)
        source->format->close(source);
}

struct span source_span_at(const struct source *source, size_t index)
{
    size_t after = 0;
    for (size_t end = source->span_count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (source->spans[middle].first <= index)
            after = middle + 1;
        else
            end = middle;
    }
    /* Spans interleave where several writers took frames in turn. */
    while (after > 0) {
        struct span span = source->spans[--after];
        size_t skipped = (index - span.first) / span.step;
        if ((index - span.first) % span.step == 0 && skipped < span.count) {
            span.first = index;
            span.part_first += skipped * span.part_step;
            span.count -= skipped;
            return span;
        }
    }
    return (struct span){0, index, 1, index, 1, 1};
}

const struct source_part *source_first_part(const struct source *source)
{
    return source->parts[source_span_at(source, 0).part];
}

struct error *source_locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        places[i].bytes = places[i].address = places[i].filter_mask = 0;
        places[i].descriptor = -1;
    }
    return source->format->locate ? source->format->locate(source, part, places, count) : NULL;
}

void source_put_back(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count)
{
    if (source->format->put_back)
        source->format->put_back(source, part, places, count);
}

struct error *source_blame(const struct source *source, size_t part, struct error *error)
{
    return error && source->format->blame ? source->format->blame(source, part, error)
                                          : error_add_context(error, "%s", source->name);
}

struct error *part_set_extents(struct source_part *part, int rank, const size_t *extents)
{
    if (rank < 1)
        return error_refused("it is a single value, not an image");
    if (rank > LIMIT_DATASET_AXES)
        return error_refused("it has %d axes; the limit is %d", rank, LIMIT_DATASET_AXES);
    part->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        part->extents[axis] = extents[axis];
        part->chunk[axis] = size_max(extents[axis], 1);
        part->order[axis] = axis;
    }
    return NULL;
}

struct error *source_add_part(struct source *source, const struct source_part *part)
{
    struct error *error =
        list_grow(&source->parts, source->part_count, sizeof(const struct source_part *));
    if (!error)
        source->parts[source->part_count++] = part;
    return error;
}

struct error *source_add_span(struct source *source, struct span span)
{
    struct error *error = list_grow(&source->spans, source->span_count, sizeof *source->spans);
    if (!error)
        source->spans[source->span_count++] = span;
    return error;
}

struct error *source_set_only_part(struct source *source, const struct source_part *part)
{
    source->rank = part->rank;
    source->type = part->type;
    memcpy(source->extents, part->extents, sizeof source->extents);
    struct error *error = source_add_part(source, part);
    return error ? error : source_add_span(source, (struct span){0, 0, 1, 0, 1, part->extents[0]});
}

void source_release(struct source *source)
{
    free(source->name);
    source_validity_release(&source->validity);
    free(source->nexus.file);
    free(source->nexus.entry);
    free(source->nexus.detector);
    error_free(source->loss);
    free(source->parts);
    free(source->spans);
    *source = (struct source){0};
}
