#include "engine/plan/detector.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "io/image_file.h"
#include "io/mask_file.h"
#include "io/reader.h"
#include "io/valid_pixels.h"

static struct error *add_named_mask(struct detector *detector, const struct analysis *analysis,
                                    const struct run_settings *settings, const struct stack *stack,
                                    struct input_log *log)
{
    struct image mask = {0};
    struct error *error = mask_file_open(settings->mask, stack, &settings->selection,
                                         analysis->takes_mask_stack ? NULL : analysis->name, log,
                                         &mask, &detector->mask_stack);
    bool is_single = !error && !detector_mask_stack(detector);
    for (size_t i = 0; is_single && i < shape_volume(mask.shape); i++)
        detector->mask[i] |= mask.pixels[i] != 0;
    free(mask.pixels);
    return blame_mask(error);
}

/* What is bad in every channel goes into the one mask. Only the rest need be taken frame by frame.
 */
static struct error *add_masks_in_turn(struct detector *detector, const struct stack *stack,
                                       struct input_log *log)
{
    size_t channels = stack_channels_in_turn(stack), pixels = shape_volume(stack->region.shape);
    uint8_t *masks = calloc(channels, pixels);
    struct error *error = masks ? NULL : error_out_of_memory();
    for (size_t channel = 0; !error && channel < channels; channel++)
        error = mark_channel_pixels(stack, channel, log, masks + channel * pixels);
    bool differ = false;
    for (size_t i = 0; !error && i < pixels; i++) {
        size_t bad = 0;
        for (size_t channel = 0; channel < channels; channel++)
            bad += masks[channel * pixels + i];
        detector->mask[i] |= bad == channels;
        differ |= bad && bad < channels;
    }
    if (!differ) {
        free(masks);
        return error;
    }
    struct condition_problem *conditioning = &detector->conditioning;
    conditioning->channel_masks = detector->channel_masks = masks;
    conditioning->channel_count = channels;
    conditioning->frames_in_turn = 1;
    for (int axis = stack->detector_channel_axis + 1; axis < stack->rank; axis++)
        conditioning->frames_in_turn *= stack->letters[axis] == 't' ? stack->extents[axis] : 1;
    return NULL;
}

static struct error *add_own_masks(struct detector *detector, const struct stack *stack,
                                   struct input_log *log)
{
    int axis = stack->detector_channel_axis;
    struct error *error = mark_invalid_pixels(stack, log, detector->mask);
    if (error || axis < 0)
        return error;
    if (stack->letters[axis] == 't')
        return add_masks_in_turn(detector, stack, log);
    bool is_chosen = stack->letters[axis] == 'c' && stack->channel_count == 1;
    for (size_t channel = 0; !error && channel < stack->extents[axis]; channel++)
        if (!is_chosen || channel == stack->channel)
            error = mark_channel_pixels(stack, channel, log, detector->mask);
    return error;
}

/* A pixel that cannot be corrected, because the flat field is no brighter there than the dark, is
 * masked. */
static struct error *load_corrections(struct detector *detector, const struct stack *stack,
                                      const struct run_settings *settings, struct input_log *log)
{
    bool heeds_limits = settings->detector_mask == DETECTOR_MASK_AUTO;
    struct error *error = NULL;
    if (settings->dark)
        error = error_add_context(
            image_load_exposure(settings->dark, stack, heeds_limits, log, &detector->dark),
            "--dark");
    if (!error && settings->flat)
        error = error_add_context(
            image_load_exposure(settings->flat, stack, heeds_limits, log, &detector->gain),
            "--flat");
    const double *dark = detector->dark.pixels;
    double *gain = detector->gain.pixels;
    for (size_t i = 0; !error && (dark || gain) && i < shape_volume(stack->region.shape); i++) {
        double offset = dark ? dark[i] : 0;
        if (gain)
            gain[i] = 1 / (gain[i] - offset);
        if (!isfinite(offset) || (gain && !(gain[i] > 0 && isfinite(gain[i]))))
            detector->mask[i] = 1;
    }
    return error;
}

/* A mask that covers nothing is dropped, so that it costs nothing. */
static struct error *settle_mask(struct detector *detector, const struct run_settings *settings)
{
    size_t pixels = shape_volume(detector->frame.shape);
    if (!memchr(detector->mask, 0, pixels))
        return error_refused(
            "every pixel is masked; a mask is nonzero where pixels are to be "
            "ignored%s%s",
            settings->flat ? ", and --flat must be brighter than --dark" : "",
            detector->heeds_file ? "; --detector-mask none leaves out the input's own" : "");
    bool may_cover = detector->heeds_file || settings->mask || settings->dark || settings->flat;
    if (!may_cover || !memchr(detector->mask, 1, pixels)) {
        host_unmap(detector->mask, pixels);
        detector->mask = NULL;
    }
    detector->frame.mask = detector->mask;
    return NULL;
}

static bool excludes_values(struct value_limits limits, enum pixel_type type)
{
    struct value_limits range = pixel_range(type);
    return limits.least > range.least || limits.most < range.most;
}

static void plan_conditioning(struct detector *detector, const struct stack *stack)
{
    struct condition_problem *conditioning = &detector->conditioning;
    bool is_corrected = detector->dark.pixels || detector->gain.pixels;
    bool makes_nans = excludes_values(conditioning->limits, stack->type) ||
                      detector->channel_masks || detector_mask_stack(detector);
    enum pixel_type working = pixel_working_type(stack->type);
    /* Corrected values are not whole numbers, and a float would round those on a large offset. */
    if (is_corrected)
        working = PIXEL_F64;
    else if (makes_nans && working != PIXEL_F64)
        working = PIXEL_F32;
    detector->frame.type = conditioning->working_type = working;
    detector->needs_conditioning = is_corrected || makes_nans || working != stack->type;
    conditioning->mask_type = detector->mask_stack.type;
    conditioning->dark = detector->dark.pixels;
    conditioning->gain = detector->gain.pixels;
}

struct detector detector_as_stored(const struct stack *stack)
{
    return (struct detector){
        .frame = {stack->axis_count, stack->region.shape, stack->type},
        .conditioning = {stack->region.shape, stack->type, .limits = ANY_VALUE}};
}

struct error *detector_load(struct detector *detector, const struct stack *stack,
                            const struct analysis *analysis, const struct run_settings *settings,
                            struct input_log *log)
{
    *detector = detector_as_stored(stack);
    size_t pixels = shape_volume(stack->region.shape);
    /* It mostly stays empty, and then is never touched. */
    detector->mask = host_map(pixels);
    if (!detector->mask)
        return error_out_of_memory();
    struct error *error = NULL;
    if (settings->detector_mask == DETECTOR_MASK_AUTO) {
        error = add_own_masks(detector, stack, log);
        detector->conditioning.limits = valid_values(stack);
        detector->heeds_file =
            (may_mark_pixels(&stack->source->validity) && memchr(detector->mask, 1, pixels)) ||
            detector->channel_masks || excludes_values(detector->conditioning.limits, stack->type);
    }
    if (!error && settings->mask)
        error = add_named_mask(detector, analysis, settings, stack, log);
    if (!error)
        error = load_corrections(detector, stack, settings, log);
    plan_conditioning(detector, stack);
    return error ? error : settle_mask(detector, settings);
}

/* Or it would pass for a picture of the corrections. */
static void flatten_if_blank(const struct detector *detector, const void *stored, size_t first,
                             double *corrected)
{
    size_t size = shape_volume(detector->conditioning.frame);
    double value = NAN;
    for (size_t i = 0; i < size; i++) {
        if (!isfinite(corrected[first + i]) || (detector->mask && detector->mask[i]))
            continue;
        double own = pixel_load(stored, detector->conditioning.stored_type, first + i);
        if (!isnan(value) && own != value)
            return;
        value = own;
    }
    for (size_t i = 0; i < size; i++)
        corrected[first + i] *= 0;
}

/* Those of the stack's frames, which need not be the selected ones. Free them, after an error too.
 */
static struct error *read_masks(const struct detector *detector, const struct stack *stack,
                                struct item_range frames, int threads, void **masks)
{
    struct stack own = detector->mask_stack;
    own.first_frame = stack->first_frame;
    own.frame_count = stack->frame_count;
    *masks = calloc(frames.count, stack_frame_bytes(&own));
    return *masks ? blame_mask(
                        stack_read_on_threads(&own, frames.first, frames.count, *masks, threads))
                  : error_out_of_memory();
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
    void *masks = NULL;
    if (!error && detector_mask_stack(detector))
        error = read_masks(detector, stack, frames, threads, &masks);
    size_t size = shape_volume(detector->conditioning.frame);
    for (size_t frame = 0; !error && frame < frames.count; frame++) {
        const uint8_t *mask =
            condition_channel_mask(&detector->conditioning,
                                   stack->first_frame + (frames.first + frame) * stack->frame_step);
        for (size_t i = 0; i < size; i++)
            condition_pixel(&detector->conditioning, mask, stored, frame * size + i, i, pixels);
        for (size_t i = 0; masks && i < size; i++)
            condition_mask_pixel(&detector->conditioning, masks, frame * size + i, pixels);
        if (detector->dark.pixels || detector->gain.pixels)
            flatten_if_blank(detector, stored, frame * size, pixels);
    }
    free(masks);
    free(stored);
    return error;
}

void detector_release(struct detector *detector)
{
    stack_close(&detector->mask_stack);
    host_unmap(detector->mask, shape_volume(detector->frame.shape));
    free(detector->channel_masks);
    free(detector->dark.pixels);
    free(detector->gain.pixels);
    *detector = (struct detector){0};
}
