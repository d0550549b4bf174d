#include "engine/plan/detector.h"

#include <stdlib.h>
#include <string.h>

#include "io/image_file.h"
#include "io/reader.h"

/* A mask that covers nothing is never made, so that it costs nothing. */
static struct error *mask_pixel(struct detector *detector, size_t index)
{
    if (!detector->mask)
        detector->mask = calloc(shape_volume(detector->frame.shape), 1);
    if (!detector->mask)
        return error_out_of_memory();
    detector->mask[index] = 1;
    return NULL;
}

static struct error *add_mask(struct detector *detector, struct image mask)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < shape_volume(mask.shape); i++)
        if (mask.pixels[i] != 0)
            error = mask_pixel(detector, i);
    return error;
}

static struct error *add_own_mask(struct detector *detector, const struct stack *stack,
                                  struct name_list *files)
{
    struct image mask = {0};
    struct error *error = image_load_detector_mask(stack, files, &mask);
    if (!error)
        error = add_mask(detector, mask);
    free(mask.pixels);
    return error_add_context(error, "the detector's pixel mask");
}

static struct error *add_named_mask(struct detector *detector, const char *name,
                                    const struct stack *stack, struct name_list *files)
{
    struct image mask = {0};
    struct error *error = image_load_frame(name, stack, false, files, &mask);
    if (!error)
        error = add_mask(detector, mask);
    free(mask.pixels);
    return error_add_context(error, "--mask");
}

/* A pixel that cannot be corrected, because the flat field is no brighter there than the dark, is
 * masked. */
static struct error *load_corrections(struct detector *detector, const struct stack *stack,
                                      const struct run_settings *settings, struct name_list *files)
{
    struct error *error = NULL;
    if (settings->dark)
        error = error_add_context(
            image_load_frame(settings->dark, stack, true, files, &detector->dark), "--dark");
    if (!error && settings->flat)
        error = error_add_context(
            image_load_frame(settings->flat, stack, true, files, &detector->gain), "--flat");
    const double *dark = detector->dark.pixels;
    double *gain = detector->gain.pixels;
    for (size_t i = 0; !error && (dark || gain) && i < shape_volume(stack->region.shape); i++) {
        double offset = dark ? dark[i] : 0;
        if (gain)
            gain[i] = 1 / (gain[i] - offset);
        if (!isfinite(offset) || (gain && !(gain[i] > 0 && isfinite(gain[i]))))
            error = mask_pixel(detector, i);
    }
    return error;
}

static bool masks_everything(const struct detector *detector)
{
    size_t size = shape_volume(detector->frame.shape);
    size_t masked = 0;
    while (detector->mask && masked < size && detector->mask[masked])
        masked++;
    return masked == size;
}

struct detector detector_as_stored(const struct stack *stack)
{
    return (struct detector){.frame = {stack->axis_count, stack->region.shape, stack->type},
                             .conditioning = {stack->region.shape}};
}

struct error *detector_load(struct detector *detector, const struct stack *stack,
                            const struct run_settings *settings, struct name_list *files)
{
    *detector = detector_as_stored(stack);
    struct error *error = stack->detector_mask ? add_own_mask(detector, stack, files) : NULL;
    if (!error && settings->mask)
        error = add_named_mask(detector, settings->mask, stack, files);
    if (!error)
        error = load_corrections(detector, stack, settings, files);
    if (!error && masks_everything(detector))
        error = error_refused("every pixel is masked; a mask is nonzero where pixels are to be "
                              "ignored%s",
                              settings->flat ? ", and --flat must be brighter than --dark" : "");

    double dead_value = stack->marks_dead_pixels ? pixel_unsigned_maximum(stack->type) : NAN;
    bool corrected = settings->dark || settings->flat;
    enum pixel_type working = pixel_working_type(stack->type);
    /* Corrected values are not whole numbers, and a float would round those on a large offset. */
    if (corrected)
        working = PIXEL_F64;
    else if (!isnan(dead_value) && working != PIXEL_F64)
        working = PIXEL_F32;
    detector->frame.type = working;
    detector->frame.mask = detector->mask;
    detector->needs_conditioning = corrected || working != stack->type;
    detector->conditioning = (struct condition_problem){
        .frame = stack->region.shape,
        .stored_type = stack->type,
        .working_type = working,
        .dead_value = dead_value,
        .dark = detector->dark.pixels,
        .gain = detector->gain.pixels,
    };
    return error;
}

struct error *detector_list_inputs(const struct stack *stack, const struct run_settings *settings,
                                   struct name_list *names)
{
    const char *images[] = {stack->detector_mask, settings->mask, settings->dark, settings->flat};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < ARRAY_LENGTH(images); i++)
        if (images[i])
            error = name_list_take(names, strdup(images[i]));
    return error;
}

struct error *detector_read_frames(const struct detector *detector, const struct stack *stack,
                                   struct item_range frames, int threads, void *pixels)
{
    if (!detector->needs_conditioning)
        return stack_read_on_threads(stack, frames.first, frames.count, pixels, threads);
    void *stored = calloc(frames.count, stack_frame_bytes(stack));
    struct error *error =
        stored ? stack_read_on_threads(stack, frames.first, frames.count, stored, threads)
               : error_out_of_memory();
    size_t size = shape_volume(detector->conditioning.frame);
    for (size_t frame = 0; !error && frame < frames.count; frame++)
        for (size_t i = 0; i < size; i++)
            condition_pixel(&detector->conditioning, stored, frame * size + i, i, pixels);
    free(stored);
    return error;
}

void detector_release(struct detector *detector)
{
    free(detector->mask);
    free(detector->dark.pixels);
    free(detector->gain.pixels);
    *detector = (struct detector){0};
}
