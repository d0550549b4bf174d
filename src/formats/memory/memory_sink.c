#include "formats/memory/memory_sink.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"

struct memory_sink {
    struct sink sink;
    struct memory_result partial, *result;
};

void memory_result_release(struct memory_result *result)
{
    for (size_t i = 0; i < result->count; i++) {
        free(result->arrays[i].name);
        free(result->arrays[i].values);
    }
    result->count = 0;
}

static struct error *check_room(const struct sink *sink)
{
    size_t bytes = 0, available = host_available_memory();
    for (size_t i = 0; i < sink->description->output_count; i++)
        bytes = size_add(bytes, result_output_bytes(sink->description, i));
    if (bytes <= available)
        return NULL;
    return error_refused("the result needs %s, but only %s of memory is free",
                         format_bytes(bytes).text, format_bytes(available).text);
}

static struct error *create(struct sink *sink)
{
    const struct result_description *description = sink->description;
    struct memory_result *partial = &((struct memory_sink *)sink)->partial;
    for (size_t i = 0; i < description->output_count; i++) {
        const struct output *output = &description->outputs[i];
        struct result_array *array = &partial->arrays[partial->count++];
        *array = (struct result_array){
            strdup(output->name), output->type,
            .values = calloc(size_max(result_output_bytes(description, i), 1), 1)};
        if (!array->name || !array->values)
            return error_out_of_memory();
        array->rank = result_output_extents(description, i, array->extents);
    }
    return NULL;
}

static char *values_of(const struct sink *sink, size_t output)
{
    return ((const struct memory_sink *)sink)->partial.arrays[output].values;
}

static struct error *write_values(const struct sink *sink, size_t output, size_t offset,
                                  size_t bytes, const void *values)
{
    memcpy(values_of(sink, output) + offset, values, bytes);
    return NULL;
}

static struct error *read_values(const struct sink *sink, size_t output, size_t offset,
                                 size_t bytes, void *values)
{
    memcpy(values, values_of(sink, output) + offset, bytes);
    return NULL;
}

static struct error *commit(struct sink *sink, bool may_replace)
{
    (void)may_replace;
    struct memory_sink *own = (struct memory_sink *)sink;
    memory_result_release(own->result);
    *own->result = own->partial;
    own->partial.count = 0;
    return NULL;
}

static void close_sink(struct sink *sink)
{
    memory_result_release(&((struct memory_sink *)sink)->partial);
    free(sink);
}

static const struct sink_ops memory_sink_ops = {
    .check_room = check_room,
    .create = create,
    .write = write_values,
    .read = read_values,
    .commit = commit,
    .close = close_sink,
};

struct error *memory_sink_open(struct memory_result *result,
                               const struct result_description *description, struct sink **sink)
{
    struct memory_sink *own = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    *own = (struct memory_sink){{&memory_sink_ops, description, "memory"}, .result = result};
    *sink = &own->sink;
    return NULL;
}
