#include "io/image_file.h"

#include <stdlib.h>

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

static struct error *open_image(struct stack *stack, const char *name, const struct stack *input,
                                bool average, struct name_list *files)
{
    struct selection selection = {.image_axes = input->axis_count};
    struct error *error = stack_open(stack, name, &selection, files);
    if (error || average || stack->frame_count == 1)
        return error;
    return stack_blame(stack, error_refused("one image of %d axes is needed, not a stack%s",
                                            input->axis_count,
                                            input->axis_count == 2 && stack->rank == 3
                                                ? "; for volumes, give --axes, as in tzyx"
                                                : ""));
}

struct error *image_load(const char *name, const struct stack *input, struct name_list *files,
                         struct image *image)
{
    struct stack stack;
    struct error *error = open_image(&stack, name, input, false, files);
    if (!error)
        error = read_mean(&stack, image);
    stack_close(&stack);
    return error;
}

struct error *image_load_frame(const char *name, const struct stack *input, bool average,
                               struct name_list *files, struct image *image)
{
    struct stack stack;
    struct error *error = open_image(&stack, name, input, average, files);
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
