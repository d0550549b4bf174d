#include "io/image_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/simd.h"
#include "io/reader.h"
#include "io/valid_pixels.h"

#define READ_BYTES (64 * MEBIBYTE)

SHARED_INLINE void add_pixels(const void *pixels, enum pixel_type type, struct value_limits limits,
                              size_t size, double *sums)
{
#pragma omp simd
    for (size_t i = 0; i < size; i++) {
        double value = pixel_load(pixels, type, i);
        sums[i] += value_is_within(limits, value) ? value : NAN;
    }
}

SIMD_CLONES static void add_frame(const void *pixels, enum pixel_type stored,
                                  struct value_limits limits, size_t size, double *sums)
{
    if (pixel_working_type(stored) == stored)
        WITH_WORKING_TYPE(stored, type, add_pixels(pixels, type, limits, size, sums));
    else
        add_pixels(pixels, stored, limits, size, sums);
}

struct error *image_read_mean(const struct stack *stack, struct value_limits limits,
                              const atomic_int *cancel, struct image *image)
{
    size_t size = shape_volume(stack->region.shape);
    size_t frame_bytes = stack_frame_bytes(stack);
    if (size * sizeof(double) + frame_bytes > host_available_memory())
        return stack_blame(stack, error_refused("it does not fit in memory"));
    size_t at_once = size_clamp(READ_BYTES / frame_bytes, 1, stack->frame_count);
    void *stored = calloc(at_once, frame_bytes);
    image->shape = stack->region.shape;
    image->scale = stack->scale;
    image->pixels = calloc(size, sizeof *image->pixels);
    if (!stored || !image->pixels) {
        free(stored);
        return error_out_of_memory();
    }

    host_populate(image->pixels, size * sizeof *image->pixels);
    struct error *error = NULL;
    for (size_t first = 0; !error && first < stack->frame_count; first += at_once) {
        size_t count = size_min(at_once, stack->frame_count - first);
        error = error_if_cancelled(cancel);
        if (!error)
            error = error_as_refusal(stack_read_now(stack, first, count, stored));
        for (size_t frame = 0; !error && frame < count; frame++)
            add_frame((char *)stored + frame * frame_bytes, stack->type, limits, size,
                      image->pixels);
    }
    for (size_t i = 0; stack->frame_count > 1 && i < size; i++)
        image->pixels[i] /= (double)stack->frame_count;
    free(stored);
    return error;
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

/* Its last axis is colour, if it is not to be a stack of very thin images. */
static struct error *select_colour(struct stack *stack, const struct stack *input)
{
    size_t last = stack->extents[stack->rank - 1];
    if (input->axis_count != 2 || stack->rank < 3 || *stack->source->letters ||
        last > MAX_COLOURS || last == 2 || stack->frame_count == 1 ||
        shape_equal(stack->whole, input->whole))
        return NULL;
    return stack_select(stack, &(struct selection){.allows_channels = true});
}

static bool are_alike(const struct image *image, const double *others, size_t step)
{
    for (size_t i = 0; i < shape_volume(image->shape); i++)
        if (image->pixels[i] != others[i * step] &&
            !(isnan(image->pixels[i]) && isnan(others[i * step])))
            return false;
    return true;
}

/* A fourth channel that is the same all over is opacity. */
static struct error *read_grey(struct stack *stack, struct value_limits limits,
                               const atomic_int *cancel, struct image *image)
{
    size_t channels = stack->channel_count;
    stack->channel_count = 1;
    struct error *error = image_read_mean(stack, limits, cancel, image);
    for (size_t channel = 1; !error && channel < channels; channel++) {
        struct image other = {0};
        stack->channel = channel;
        error = image_read_mean(stack, limits, cancel, &other);
        if (!error && !are_alike(&other, image->pixels, 1) &&
            !(channel == 3 && are_alike(&other, other.pixels, 0)))
            error = stack_blame(stack, error_refused("its channels differ, so it is not grey; "
                                                     "store one channel without that axis"));
        free(other.pixels);
    }
    return error;
}

static struct error *open_image(const char *name, const struct stack *input, struct input_log *log,
                                struct stack *stack)
{
    struct selection selection = {.image_axes = input->axis_count, .allows_channels = true};
    struct error *error = stack_open(stack, name, &selection, log);
    return error ? error : select_colour(stack, input);
}

static struct error *cut_to_region(struct stack *stack, const struct stack *input)
{
    stack->region = input->region;
    if (shape_equal(stack->whole, input->whole))
        return NULL;
    return stack_blame(stack, error_refused("it must have the whole frame's shape, %s",
                                            format_shape(input->whole, input->axis_count).text));
}

static struct error *load_single(const char *name, const struct stack *input, bool is_frame,
                                 struct input_log *log, struct stack *stack, struct image *image)
{
    struct error *error = open_image(name, input, log, stack);
    if (!error)
        error = require_one_image(stack, input);
    if (!error && is_frame)
        error = cut_to_region(stack, input);
    if (!error)
        error = read_grey(stack, stack->source->validity.is_raw ? valid_values(stack) : ANY_VALUE,
                          NULL, image);
    return error;
}

struct error *image_load(const char *name, const struct stack *input, struct input_log *log,
                         struct image *image)
{
    struct stack stack;
    struct error *error = load_single(name, input, false, log, &stack, image);
    stack_close(&stack);
    return error;
}

/* Each frame in turn, as if it were the only one. */
static struct error *read_each(struct stack *stack, struct image_bank *bank)
{
    size_t size = shape_volume(stack->region.shape), count = stack->frame_count;
    if (size_multiply(size_multiply(count, size), sizeof(double)) > host_available_memory() / 4)
        return stack_blame(stack, error_refused("it does not fit in memory"));
    *bank = (struct image_bank){
        {stack->region.shape, calloc(count * size, sizeof(double)), stack->scale}, count};
    struct error *error = bank->images.pixels ? NULL : error_out_of_memory();
    for (size_t frame = 0; !error && frame < count; frame++) {
        struct stack one = *stack;
        struct image image = {0};
        one.first_frame = frame;
        one.frame_count = 1;
        error = read_grey(&one, stack->source->validity.is_raw ? valid_values(stack) : ANY_VALUE,
                          NULL, &image);
        if (!error && image.pixels)
            memcpy(bank->images.pixels + frame * size, image.pixels, size * sizeof(double));
        free(image.pixels);
    }
    return error;
}

struct error *image_load_bank(const char *name, const struct stack *input, struct input_log *log,
                              struct image_bank *bank)
{
    struct stack stack;
    struct error *error = open_image(name, input, log, &stack);
    if (!error)
        error = read_each(&stack, bank);
    stack_close(&stack);
    return error;
}

struct error *image_load_frame(const char *name, const struct stack *input, struct input_log *log,
                               struct stack *stack, struct image *image)
{
    return load_single(name, input, true, log, stack, image);
}

/* The mean of a detector's thresholds would be right for none of them. */
static struct error *select_own_channel(struct stack *stack, const struct stack *input)
{
    if (stack_channels_in_turn(stack) == 1 &&
        (stack->channel_count == 1 || !*stack->source->letters))
        return NULL;
    if (!strchr(input->letters, 'c') || input->channel_count > 1)
        return stack_blame(stack, error_refused("it has several channels; choose the input's with "
                                                "--channel, and that is taken here too"));
    return stack_select(stack, &(struct selection){.image_axes = input->axis_count,
                                                   .channel = {true, input->channel}});
}

struct error *image_load_exposure(const char *name, const struct stack *input, bool heeds_limits,
                                  struct input_log *log, struct image *image)
{
    struct stack stack;
    struct error *error = open_image(name, input, log, &stack);
    if (!error)
        error = select_own_channel(&stack, input);
    if (!error)
        error = cut_to_region(&stack, input);
    if (!error)
        error =
            read_grey(&stack, heeds_limits ? valid_values(&stack) : ANY_VALUE, log->cancel, image);
    stack_close(&stack);
    return error;
}
