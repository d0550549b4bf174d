/* A dataset of a result, as an analysis declares it. */
#ifndef SLABCORR_BASE_OUTPUT_H
#define SLABCORR_BASE_OUTPUT_H

#include "base/pixel.h"
#include "base/shape.h"
#include "base/status.h"

enum { OUTPUT_MAX_AXES = 6, MAX_OUTPUTS = 24 };

enum { RESULT_FORMAT_VERSION = 1 };

/* It rises with a release that changes how some job's numbers are made. */
enum { FIRST_METHOD_VERSION = 1, METHOD_VERSION = 7 };

struct output {
    const char *name;
    const char *units;
    const char *description;
    enum pixel_type type;
    bool is_status;
    bool is_index;      /* so -1 is none */
    bool is_compressed; /* in the finished result, a chunk or a few for each item */
    bool is_plotted;    /* by a NeXus viewer; the first output is, if none says so */
    bool once;          /* one for the whole run, not one for each item */
    int axis_count;
    size_t extents[OUTPUT_MAX_AXES];
    int origin_count; /* the image axes of an image-shaped output */
    double origin[AXIS_COUNT];
};

static inline struct output status_output(void)
{
    struct output output = {
        "status", "1", "0 if the item was measured; otherwise the bits that flag_meanings names",
        PIXEL_U16, true};
    return output;
}

/* For one item. */
static inline size_t output_bytes(const struct output *output)
{
    size_t bytes = pixel_size(output->type);
    for (int axis = 0; axis < output->axis_count; axis++)
        bytes = size_multiply(bytes, output->extents[axis]);
    return bytes;
}

/* Its image axes come first. It is a single pixel if it has none. */
static inline struct shape output_image_shape(const struct output *output)
{
    struct shape shape = {{1, 1, 1}};
    for (int i = 0; i < output->origin_count; i++)
        shape.size[AXIS_COUNT - output->origin_count + i] = (int)output->extents[i];
    return shape;
}

#endif
