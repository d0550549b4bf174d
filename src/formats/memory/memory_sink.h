/* The sink for a result that stays in host memory. */
#ifndef SLABCORR_FORMATS_MEMORY_MEMORY_SINK_H
#define SLABCORR_FORMATS_MEMORY_MEMORY_SINK_H

#include "io/sink.h"

/* The datasets that a file would have. Starts zeroed. */
struct memory_result {
    size_t count;
    struct result_array {
        char *name;
        enum pixel_type type;
        int rank;
        size_t extents[LIMIT_DATASET_AXES + OUTPUT_MAX_AXES];
        void *values;
    } arrays[RESULT_MAX_OUTPUTS];
};

void memory_result_release(struct memory_result *result);

/* `result` is replaced when the sink commits, and not before. */
struct error *memory_sink_open(struct memory_result *result,
                               const struct result_description *description, struct sink **sink);

#endif
