#include "io/stack.h"

#include <ctype.h>
#include <string.h>

#include "io/source.h"

int axis_of_letter(char letter)
{
    return letter >= 'x' && letter <= 'z' ? 'z' - letter : AXIS_COUNT;
}

struct error *stack_blame(const struct stack *stack, struct error *error)
{
    return error_add_context(error, "%s (%s %s)", stack->name,
                             format_extents(stack->extents, stack->rank).text,
                             pixel_type_name(stack->type));
}

static struct error *guess_letters(struct stack *stack, const struct selection *selection)
{
    size_t last = stack->extents[stack->rank - 1];
    bool may_be_colour = !selection->image_axes && stack->rank >= 3 && last <= MAX_COLOURS;
    bool has_channels = may_be_colour && (last != 2 || selection->channel.given);
    const char *tail = has_channels ? "yxc" : "yx";
    if (selection->image_axes == 3)
        tail = "zyx";
    else if (selection->transposed)
        tail = "xy";
    int leading = stack->rank - (int)strlen(tail);
    if (leading < 0)
        return error_refused("it has %d ax%cs, but an image here has %zu", stack->rank,
                             stack->rank == 1 ? 'i' : 'e', strlen(tail));
    memset(stack->letters, 't', (size_t)leading);
    memcpy(stack->letters + leading, tail, strlen(tail) + 1);
    return NULL;
}

static struct error *take_letters(struct stack *stack, const char *axes)
{
    if (strlen(axes) != (size_t)stack->rank)
        return error_refused("--axes %s names %zu axes, but there are %d", axes, strlen(axes),
                             stack->rank);
    for (int axis = 0; axis < stack->rank; axis++)
        stack->letters[axis] = (char)tolower((unsigned char)axes[axis]);
    return NULL;
}

static struct error *select_channel(struct stack *stack, const struct selection *selection)
{
    struct channel_choice channel = selection->channel;
    const char *letter = strchr(stack->letters, 'c');
    size_t count = letter ? stack->extents[letter - stack->letters] : 1;
    if (channel.given && !letter)
        return error_refused("--channel needs a channel axis; name it c in --axes");
    stack->channel_count = channel.given ? 1 : count;
    if (stack->channel_count > 1 && selection->allows_channels && stack->axis_count == 2)
        return size_multiply(count, shape_volume(stack->whole)) <= LIMIT_IMAGE_PIXELS &&
                       count <= LIMIT_IMAGE_SIDE
                   ? NULL
                   : error_refused("a frame may have at most %zu values, over all its channels",
                                   LIMIT_IMAGE_PIXELS);
    if (stack->channel_count > 1)
        return error_refused("it has %zu channels; choose one with --channel, or say with --axes "
                             "what the axes are",
                             count);
    if (channel.index >= count)
        return error_refused("--channel %zu is not one of its %zu, which count from 0",
                             channel.index, count);
    stack->channel = channel.index;
    return NULL;
}

static struct error *measure_frames(struct stack *stack)
{
    size_t pixels = 1;
    stack->frame_count = 1;
    stack->whole = (struct shape){{1, 1, 1}};
    for (int axis = 0; axis < stack->rank; axis++) {
        size_t extent = stack->extents[axis];
        int image_axis = axis_of_letter(stack->letters[axis]);
        if (extent == 0)
            return error_refused("it is empty");
        if (stack->letters[axis] == 't') {
            stack->frame_count = size_multiply(stack->frame_count, extent);
            stack->leading[stack->leading_count++] = extent;
        } else if (image_axis < AXIS_COUNT) {
            if (extent > LIMIT_IMAGE_SIDE)
                return error_refused("a frame's side may be at most %d", LIMIT_IMAGE_SIDE);
            pixels = size_multiply(pixels, extent);
            stack->whole.size[image_axis] = (int)extent;
            stack->axis_count++;
        }
    }
    if (pixels > LIMIT_IMAGE_PIXELS)
        return error_refused("a frame may have at most %zu pixels", LIMIT_IMAGE_PIXELS);
    if (stack->frame_count > LIMIT_FRAMES)
        return error_refused("a stack may have at most %zu frames", LIMIT_FRAMES);
    if (stack->leading_count == 0)
        stack->leading[stack->leading_count++] = 1;
    return NULL;
}

static bool settle_range(struct range *range, size_t extent)
{
    range->end = range->end == OPEN_END ? extent : range->end;
    return range->begin < range->end && range->end <= extent;
}

static struct error *select_region(struct stack *stack, const struct region_choice *choice)
{
    stack->region = (struct box){.shape = stack->whole};
    if (choice->count > stack->axis_count)
        return error_refused("--roi has %d ranges, but the frames have %d axes", choice->count,
                             stack->axis_count);
    for (int i = 0; i < choice->count; i++) {
        int axis = AXIS_COUNT - choice->count + i;
        struct range range = choice->ranges[i];
        if (!settle_range(&range, (size_t)stack->whole.size[axis]))
            return error_refused("--roi reaches outside frames of %s",
                                 format_shape(stack->whole, stack->axis_count).text);
        stack->region.corner.at[axis] = (int)range.begin;
        stack->region.shape.size[axis] = (int)(range.end - range.begin);
    }
    return NULL;
}

static struct error *select_frames(struct stack *stack, const struct selection *selection)
{
    stack->frame_step = 1;
    if (selection->frames.given) {
        struct range range = selection->frames.range;
        if (!settle_range(&range, stack->frame_count))
            return error_refused("--frames reaches past its %zu frames", stack->frame_count);
        stack->first_frame = range.begin;
        stack->frame_step = size_min(range.step, range.end - range.begin);
        stack->frame_count = size_divide_up(range.end - range.begin, range.step);
        stack->leading_count = 1;
        stack->leading[0] = stack->frame_count;
    }
    const struct scan_choice *scan = &selection->scan;
    if (scan->count == 0)
        return NULL;
    if (size_multiply(scan->extents[0], scan->extents[1]) != stack->frame_count)
        return error_refused("--scan-shape %s does not have its %zu frames; --frames can drop some",
                             format_extents(scan->extents, scan->count).text, stack->frame_count);
    stack->leading_count = scan->count;
    memcpy(stack->leading, scan->extents, sizeof scan->extents);
    return NULL;
}

static struct error *apply_selection(struct stack *stack, const struct selection *selection)
{
    struct error *error =
        selection->axes ? take_letters(stack, selection->axes) : guess_letters(stack, selection);
    if (!error)
        error = measure_frames(stack);
    if (!error)
        error = select_channel(stack, selection);
    if (!error)
        error = select_region(stack, &selection->region);
    return error ? error : select_frames(stack, selection);
}

struct error *stack_open_source(struct stack *stack, struct source *source,
                                const struct selection *selection)
{
    *stack = (struct stack){.source = source,
                            .name = source->name,
                            .detector_mask = source->detector_mask,
                            .marks_dead_pixels = source->marks_dead_pixels,
                            .rank = source->rank,
                            .type = source->type};
    memcpy(stack->extents, source->extents, sizeof stack->extents);
    return stack_blame(stack, apply_selection(stack, selection));
}

struct error *stack_open(struct stack *stack, const char *name, const struct selection *selection,
                         struct name_list *files)
{
    *stack = (struct stack){0};
    struct error *error = source_open(name, files, &stack->source);
    return error ? error : stack_open_source(stack, stack->source, selection);
}

struct error *stack_open_array(struct stack *stack, const char *name,
                               const struct memory_array *array, const struct selection *selection)
{
    *stack = (struct stack){0};
    struct error *error = source_open_array(name, array, &stack->source);
    return error ? error : stack_open_source(stack, stack->source, selection);
}

bool stack_take_channels(struct stack *stack)
{
    char *colour = strchr(stack->letters, 'c');
    int count = (int)stack->channel_count;
    stack->axis_count = AXIS_COUNT;
    if (colour[1] != '\0') {
        *colour = 'z';
        stack->whole.size[AXIS_Z] = stack->region.shape.size[AXIS_Z] = count;
        return false;
    }
    *strchr(stack->letters, 'y') = 'z';
    *strchr(stack->letters, 'x') = 'y';
    *colour = 'x';
    struct box region = stack->region;
    stack->whole = (struct shape){{stack->whole.size[AXIS_Y], stack->whole.size[AXIS_X], count}};
    stack->region = (struct box){point_make(region.corner.at[AXIS_Y], region.corner.at[AXIS_X], 0),
                                 {{region.shape.size[AXIS_Y], region.shape.size[AXIS_X], count}}};
    return true;
}

void stack_close(struct stack *stack)
{
    source_close(stack->source);
    *stack = (struct stack){0};
}
