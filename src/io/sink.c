#include "io/sink.h"

size_t result_output_bytes(const struct result_description *description, size_t output)
{
    const struct output *own = &description->outputs[output];
    return size_multiply(output_bytes(own), own->once ? 1 : description->item_count);
}

int result_output_extents(const struct result_description *description, size_t output,
                          size_t *extents)
{
    const struct output *own = &description->outputs[output];
    int rank = 0;
    for (int axis = 0; !own->once && axis < description->leading_count; axis++)
        extents[rank++] = description->leading[axis];
    for (int axis = 0; axis < own->axis_count; axis++)
        extents[rank++] = own->extents[axis];
    return rank;
}

/* A box, as runs of bytes that are unbroken in the output. */
struct runs {
    size_t count, length, bytes; /* the length is in pixels */
    struct shape whole;
    struct box pixels;
    size_t first_item, pixel_bytes;
};

static struct runs runs_of(const struct sink *sink, struct output_box box)
{
    const struct output *output = &sink->description->outputs[box.output];
    struct runs runs = {.whole = output_image_shape(output), .first_item = box.items.first};
    runs.pixels = box.pixels ? *box.pixels : (struct box){.shape = runs.whole};
    runs.pixel_bytes = output_bytes(output) / shape_volume(runs.whole);
    size_t length = 1;
    int axis = AXIS_X;
    for (; axis >= AXIS_Z && runs.pixels.shape.size[axis] == runs.whole.size[axis]; axis--)
        length *= (size_t)runs.whole.size[axis];
    length *= axis < AXIS_Z ? box.items.count : (size_t)runs.pixels.shape.size[axis];
    runs.length = length;
    runs.bytes = length * runs.pixel_bytes;
    runs.count = length ? box.items.count * shape_volume(runs.pixels.shape) / length : 0;
    return runs;
}

static size_t run_offset(const struct runs *runs, size_t index)
{
    size_t pixel = index * runs->length;
    size_t volume = shape_volume(runs->pixels.shape);
    struct point at =
        point_add(runs->pixels.corner, shape_point(runs->pixels.shape, pixel % volume));
    return ((runs->first_item + pixel / volume) * shape_volume(runs->whole) +
            shape_index(runs->whole, at)) *
           runs->pixel_bytes;
}

struct error *sink_write(const struct sink *sink, struct output_box box, const void *values)
{
    struct runs runs = runs_of(sink, box);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < runs.count; i++)
        error = sink->ops->write(sink, box.output, run_offset(&runs, i), runs.bytes,
                                 (const char *)values + i * runs.bytes);
    return error;
}

struct error *sink_read(const struct sink *sink, struct output_box box, void *values)
{
    struct runs runs = runs_of(sink, box);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < runs.count; i++)
        error = sink->ops->read(sink, box.output, run_offset(&runs, i), runs.bytes,
                                (char *)values + i * runs.bytes);
    return error;
}
