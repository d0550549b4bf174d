/* The sink for a result that stays in host memory. */
#ifndef SLABCORR_FORMATS_MEMORY_MEMORY_SINK_H
#define SLABCORR_FORMATS_MEMORY_MEMORY_SINK_H

#include "base/to_json.h"
#include "io/sink.h"

struct result_array {
    char *name;
    char *attributes; /* a JSON object */
    enum pixel_type type;
    int rank;
    size_t extents[LIMIT_DATASET_AXES + OUTPUT_MAX_AXES];
    size_t bytes;
    void *values;
};

/* What a file's group would have. Starts zeroed. */
struct memory_result {
    char *attributes; /* a JSON object */
    size_t count;
    struct result_array *arrays;
};

/* For an array of which only the type and the shape are set. It takes the attributes, and its
 * values start as 0. */
struct error *memory_result_add(struct memory_result *result, const char *name,
                                struct result_array array, json_t *attributes);

/* Takes them. */
struct error *memory_result_describe(struct memory_result *result, json_t *attributes);
void memory_result_release(struct memory_result *result);

/* `result` is replaced when the sink commits, and not before. */
struct error *memory_sink_open(struct memory_result *result,
                               const struct result_description *description, struct sink **sink);

#endif
