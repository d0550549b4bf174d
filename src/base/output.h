/* A dataset of a result, as an analysis declares it. */
#ifndef SLABCORR_BASE_OUTPUT_H
#define SLABCORR_BASE_OUTPUT_H

#include "base/pixel.h"
#include "base/shape.h"

enum { OUTPUT_MAX_AXES = 6, MAX_OUTPUTS = 16 };

/* The bits of a status. They mean the same in every analysis, so new ones go at the end. */
enum { FLAG_UNREADABLE = 1 << 0 };
#define FLAG_MASKS {FLAG_UNREADABLE}
#define FLAG_MEANINGS "unreadable"

struct output {
    const char *name;
    const char *units;
    const char *description;
    enum pixel_type type;
    bool is_status;
    bool once; /* one for the whole run, not one for each item */
    int axis_count;
    size_t extents[OUTPUT_MAX_AXES];
    int origin_count; /* the image axes of an image-shaped output */
    double origin[AXIS_COUNT];
};

/* For one item. */
static inline size_t output_bytes(const struct output *output)
{
    size_t bytes = pixel_size(output->type);
    for (int axis = 0; axis < output->axis_count; axis++)
        bytes = size_multiply(bytes, output->extents[axis]);
    return bytes;
}

#endif
