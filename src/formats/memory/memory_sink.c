#include "formats/memory/memory_sink.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "config.h"

/* So many fresh pages come sooner by one call than by a fault each. */
#define POPULATED_BYTES (64 * KIBIBYTE)

struct memory_sink {
    struct sink sink;
    struct memory_result partial, *result;
};

static char *text_of(json_t *attributes)
{
    char *text = json_dumps(attributes, JSON_COMPACT);
    json_decref(attributes);
    return text;
}

struct error *memory_result_add(struct memory_result *result, const char *name,
                                struct result_array array, json_t *attributes)
{
    struct error *error = list_grow(&result->arrays, result->count, sizeof array);
    if (error) {
        json_decref(attributes);
        return error;
    }
    array.bytes = pixel_size(array.type);
    for (int axis = 0; axis < array.rank; axis++)
        array.bytes = size_multiply(array.bytes, array.extents[axis]);
    array.name = strdup(name);
    array.attributes = text_of(attributes);
    array.values = host_map(array.bytes);
    result->arrays[result->count++] = array;
    return array.name && array.attributes && array.values ? NULL : error_out_of_memory();
}

struct error *memory_result_describe(struct memory_result *result, json_t *attributes)
{
    result->attributes = text_of(attributes);
    return result->attributes ? NULL : error_out_of_memory();
}

void memory_result_release(struct memory_result *result)
{
    for (size_t i = 0; i < result->count; i++) {
        free(result->arrays[i].name);
        free(result->arrays[i].attributes);
        host_unmap(result->arrays[i].values, result->arrays[i].bytes);
    }
    free(result->arrays);
    free(result->attributes);
    *result = (struct memory_result){0};
}

static json_t *reals_to_json(const double *values, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        list = with_element(list, real_to_json(values[i]));
    return list;
}

static json_t *output_attributes(const struct output *output)
{
    static const uint16_t masks[] = FLAG_MASKS;
    json_t *own = json_pack("{so so}", "units", string_to_json(output->units), "description",
                            string_to_json(output->description));
    if (output->origin_count)
        own = with_member(own, "origin", reals_to_json(output->origin, output->origin_count));
    if (!output->is_status)
        return own;
    json_t *list = json_array();
    for (size_t i = 0; i < ARRAY_LENGTH(masks); i++)
        list = with_element(list, size_to_json(masks[i]));
    return with_member(with_member(own, "flag_masks", list), "flag_meanings",
                       json_string(FLAG_MEANINGS));
}

/* A file's, but for the identity, which only a resume needs. */
static json_t *result_attributes(const struct result_description *description)
{
    const struct scale *scale = &description->scale;
    char *warnings = warnings_join(description->warnings);
    json_t *own = json_pack("{ss ss ss si si}", "NX_class", "NXprocess", "program", PACKAGE_NAME,
                            "version", PACKAGE_VERSION, "format_version", RESULT_FORMAT_VERSION,
                            "method_version", METHOD_VERSION);
    own = with_member(own, "command", string_to_json(description->command));
    own = with_member(own, "config", string_to_json(description->config));
    own = with_member(own, "devices", string_to_json(description->devices));
    own = with_member(own, "warnings", warnings ? string_to_json(warnings) : NULL);
    own = with_member(own, "batch", size_to_json(description->batch));
    free(warnings);
    if (scale->pixel_size[AXIS_X] > 0) {
        own = with_member(own, "input_pixel_size", reals_to_json(scale->pixel_size, AXIS_COUNT));
        own = with_member(own, "input_pixel_size_units", string_to_json(scale->length_unit));
    }
    if (scale->time_step > 0) {
        own = with_member(own, "input_time_step", real_to_json(scale->time_step));
        own = with_member(own, "input_time_step_units", string_to_json(scale->time_unit));
    }
    return own;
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
    struct error *error = NULL;
    for (size_t i = 0; !error && i < description->output_count; i++) {
        const struct output *output = &description->outputs[i];
        struct result_array array = {.type = output->type};
        array.rank = result_output_extents(description, i, array.extents);
        error = memory_result_add(partial, output->name, array, output_attributes(output));
    }
    return error;
}

static char *values_of(const struct sink *sink, size_t output)
{
    return ((const struct memory_sink *)sink)->partial.arrays[output].values;
}

static struct error *write_values(const struct sink *sink, size_t output, size_t offset,
                                  size_t bytes, const void *values)
{
    if (bytes >= POPULATED_BYTES)
        host_populate(values_of(sink, output) + offset, bytes);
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
    struct error *error =
        memory_result_describe(&own->partial, result_attributes(sink->description));
    if (error)
        return error;
    memory_result_release(own->result);
    *own->result = own->partial;
    own->partial = (struct memory_result){0};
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
