#include "io/image_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "io/reader.h"

#define READ_BYTES (64 * MEBIBYTE)

static struct error *read_mean(const struct stack *stack, struct image *image)
{
    size_t size = shape_volume(stack->region.shape);
    size_t frame_bytes = stack_frame_bytes(stack);
    if (size * sizeof(double) + frame_bytes > host_available_memory())
        return stack_blame(stack, error_refused("it does not fit in memory"));
    size_t at_once = size_clamp(READ_BYTES / frame_bytes, 1, stack->frame_count);
    void *stored = calloc(at_once, frame_bytes);
    image->shape = stack->region.shape;
    image->pixels = calloc(size, sizeof *image->pixels);
    if (!stored || !image->pixels) {
        free(stored);
        return error_out_of_memory();
    }

    host_populate(image->pixels, size * sizeof *image->pixels);
    double dead = stack->marks_dead_pixels ? pixel_unsigned_maximum(stack->type) : NAN;
    struct error *error = NULL;
    for (size_t first = 0; !error && first < stack->frame_count; first += at_once) {
        size_t count = size_min(at_once, stack->frame_count - first);
        error = stack_read_now(stack, first, count, stored);
        for (size_t frame = 0; !error && frame < count; frame++)
            for (size_t i = 0; i < size; i++) {
                double value = pixel_load(stored, stack->type, frame * size + i);
                image->pixels[i] += value == dead ? NAN : value;
            }
    }
    for (size_t i = 0; i < size; i++)
        image->pixels[i] /= (double)stack->frame_count;
    free(stored);
    return error_as_refusal(error);
}

static const char *extra_axis_hint(const struct stack *stack, const struct stack *input)
{
    if (stack->rank != input->axis_count + 1)
        return "";
    if (stack->extents[stack->rank - 1] <= MAX_COLOURS)
        return "; if its last axis is colour, store one channel without that axis";
    return input->axis_count == 2 && input->rank > 2 ? "; for volumes, give --axes, as in tzyx"
                                                     : "";
}

static struct error *require_one_image(const struct stack *stack, const struct stack *input)
{
    if (stack->frame_count == 1)
        return NULL;
    return stack_blame(stack, error_refused("one image of %d axes is needed, not a stack%s",
                                            input->axis_count, extra_axis_hint(stack, input)));
}

struct error *image_load(const char *name, const struct stack *input, struct name_list *files,
                         struct image *image)
{
    struct stack stack;
    struct selection selection = {.image_axes = input->axis_count};
    struct error *error = stack_open(&stack, name, &selection, files);
    if (!error)
        error = require_one_image(&stack, input);
    if (!error)
        error = read_mean(&stack, image);
    stack_close(&stack);
    return error;
}

static struct error *load_frame(const char *name, const struct selection *selection,
                                const struct stack *input, bool average, struct name_list *files,
                                struct image *image)
{
    struct stack stack;
    struct error *error = stack_open(&stack, name, selection, files);
    if (!error && !average)
        error = require_one_image(&stack, input);
    if (!error && !shape_equal(stack.whole, input->whole))
        error =
            stack_blame(&stack, error_refused("it must have the whole frame's shape, %s",
                                              format_shape(input->whole, input->axis_count).text));
    stack.region = input->region;
    if (!error)
        error = read_mean(&stack, image);
    stack_close(&stack);
    return error;
}

struct error *image_load_frame(const char *name, const struct stack *input, bool average,
                               struct name_list *files, struct image *image)
{
    struct selection selection = {.image_axes = input->axis_count};
    return load_frame(name, &selection, input, average, files, image);
}

struct error *image_load_detector_mask(const struct stack *input, struct name_list *files,
                                       struct image *image)
{
    const char *sensor_axes = input->letters + input->rank - 2;
    struct selection selection = {.image_axes = 2, .transposed = strcmp(sensor_axes, "xy") == 0};
    if (input->axis_count != 2 || (!selection.transposed && strcmp(sensor_axes, "yx") != 0))
        return error_refused("it covers the last two axes, which are not the image in %s; change "
                             "--axes, or name one data file to go without the mask",
                             input->letters);
    return load_frame(input->detector_mask, &selection, input, false, files, image);
}
