#include "io/valid_pixels.h"

#include <stdlib.h>
#include <string.h>

#include "io/reader.h"
#include "io/unfilled.h"

/* NXmx keeps the higher bits of a mask for remarks, such as that a pixel is interpolated. */
#define BAD_PIXEL_BITS 0xFFFF

static struct value_limits narrowed(struct value_limits limits, const struct validity *validity)
{
    if (validity->has_least)
        limits.least = fmax(limits.least, validity->least);
    if (validity->has_most)
        limits.most = fmin(limits.most, validity->most);
    return limits;
}

struct value_limits valid_values(const struct stack *stack)
{
    const struct source_validity *validity = &stack->source->validity;
    struct value_limits limits = narrowed(ANY_VALUE, &validity->detector);
    for (size_t i = 0; i < validity->channel_count; i++)
        if (stack->letters[validity->channel_axis] != 'c' || i == stack->channel)
            limits = narrowed(limits, &validity->channels[i]);
    if (validity->marks_dead_pixels)
        limits.most = fmin(limits.most, nextafter(pixel_unsigned_maximum(stack->type), 0));
    return limits;
}

/* The image axes along a mask's rows and columns. They are the stack's last two, or else its y and
 * x, in the order that they are stored in. */
static bool find_sensor_axes(const struct stack *stack, const struct stack *bits, int axes[2])
{
    int y = (int)(strchr(stack->letters, 'y') - stack->letters),
        x = (int)(strchr(stack->letters, 'x') - stack->letters);
    int choices[][2] = {{stack->rank - 2, stack->rank - 1}, {int_min(y, x), int_max(y, x)}};
    for (size_t i = 0; i < ARRAY_LENGTH(choices); i++) {
        if (stack->extents[choices[i][0]] != bits->extents[bits->rank - 2] ||
            stack->extents[choices[i][1]] != bits->extents[bits->rank - 1])
            continue;
        axes[0] = axis_of_letter(stack->letters[choices[i][0]]);
        axes[1] = axis_of_letter(stack->letters[choices[i][1]]);
        return axes[0] < AXIS_COUNT && axes[1] < AXIS_COUNT;
    }
    return false;
}

static bool marks_bad_pixel(double value)
{
    return !(fabs(value) < 0x1p63) || value != rint(value) || ((int64_t)value & BAD_PIXEL_BITS);
}

/* Returns whether it marks any that `own` did not have. */
static bool mark_by_plane(const struct stack *stack, const struct stack *bits, const int axes[2],
                          const void *plane, uint8_t *own)
{
    struct box region = stack->region;
    size_t width = (size_t)bits->whole.size[AXIS_X], index = 0;
    bool adds = false;
    struct point at = region.corner, end = region.corner;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        end.at[axis] += region.shape.size[axis];
    for (at.at[AXIS_Z] = region.corner.at[AXIS_Z]; at.at[AXIS_Z] < end.at[AXIS_Z]; at.at[AXIS_Z]++)
        for (at.at[AXIS_Y] = region.corner.at[AXIS_Y]; at.at[AXIS_Y] < end.at[AXIS_Y];
             at.at[AXIS_Y]++)
            for (at.at[AXIS_X] = region.corner.at[AXIS_X]; at.at[AXIS_X] < end.at[AXIS_X];
                 at.at[AXIS_X]++, index++) {
                double value = pixel_load(plane, bits->type,
                                          (size_t)at.at[axes[0]] * width + (size_t)at.at[axes[1]]);
                bool is_bad = value != 0 && marks_bad_pixel(value);
                adds |= is_bad && !own[index];
                own[index] |= is_bad;
            }
    return adds;
}

static struct error *mark_by_planes(const struct stack *stack, const struct stack *bits,
                                    const int axes[2], struct input_log *log, uint8_t *mask)
{
    void *plane = malloc(stack_frame_bytes(bits));
    struct error *error = plane ? NULL : error_out_of_memory();
    size_t frames = stack->first_frame + (stack->frame_count - 1) * stack->frame_step + 1;
    bool is_for_each_frame = bits->frame_count >= frames && bits->rank == stack->rank &&
                             stack->axis_count == 2 && !strchr(stack->letters, 'c');
    size_t count = is_for_each_frame ? stack->frame_count : bits->frame_count;
    bool planes_differ = false;
    for (size_t i = 0; !error && i < count; i++) {
        error = stack_read_now(
            bits, is_for_each_frame ? stack->first_frame + i * stack->frame_step : i, 1, plane);
        planes_differ |= !error && mark_by_plane(stack, bits, axes, plane, mask) && i > 0;
    }
    free(plane);
    if (planes_differ)
        warnings_add(&log->warnings,
                     "%s differs from frame to frame, and a pixel that is bad in any is left out "
                     "of all; --frames takes fewer",
                     bits->name);
    return error_as_refusal(error);
}

static struct error *mark_by_mask(const struct stack *stack, const char *name,
                                  struct input_log *log, uint8_t *mask)
{
    struct stack bits;
    int axes[2];
    struct error *error = stack_open(&bits, name, &(struct selection){.image_axes = 2}, log);
    if (!error && find_sensor_axes(stack, &bits, axes)) {
        error = mark_by_planes(stack, &bits, axes, log, mask);
    } else if (!error) {
        error = stack_blame(&bits, error_refused("it does not cover the images of %s, whose axes "
                                                 "are %s; see --axes",
                                                 format_extents(stack->extents, stack->rank).text,
                                                 stack->letters));
        /* An entry also holds things that were made from its detector's frames. */
        if (!stack->source->validity.is_raw) {
            warnings_add(&log->warnings,
                         "going on without the detector's mask, so give any with "
                         "--mask, and --detector-mask none: %s",
                         error->message);
            error_free(error);
            error = NULL;
        }
    }
    stack_close(&bits);
    return error;
}

static struct error *mark_by_masks(const struct stack *stack, const struct name_list *names,
                                   struct input_log *log, uint8_t *mask)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < names->count; i++)
        error = mark_by_mask(stack, names->names[i], log, mask);
    return error_add_context(error,
                             "the detector's pixel mask, which --detector-mask none leaves out");
}

struct error *mark_invalid_pixels(const struct stack *stack, struct input_log *log, uint8_t *mask)
{
    const struct source_validity *validity = &stack->source->validity;
    if (validity->is_ambiguous)
        warnings_add(&log->warnings,
                     "the entry of %s has several detectors, so none of their masks is used; give "
                     "one with --mask, and --detector-mask none",
                     stack->name);
    struct error *error = mark_by_masks(stack, &validity->detector.masks, log, mask);
    return error ? error : mark_unfilled_pixels(stack, mask);
}

struct error *mark_channel_pixels(const struct stack *stack, size_t channel, struct input_log *log,
                                  uint8_t *mask)
{
    return mark_by_masks(stack, &stack->source->validity.channels[channel].masks, log, mask);
}
