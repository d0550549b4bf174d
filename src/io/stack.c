#include "io/stack.h"

#include <ctype.h>
#include <string.h>

int axis_of_letter(char letter)
{
    return letter >= 'x' && letter <= 'z' ? 'z' - letter : AXIS_COUNT;
}

static size_t occurrences(const char *text, char letter)
{
    size_t count = 0;
    for (; *text; text++)
        count += tolower((unsigned char)*text) == letter;
    return count;
}

bool are_axis_letters(const char *text)
{
    return !text[strspn(text, "tzyxcTZYXC")] && occurrences(text, 'y') == 1 &&
           occurrences(text, 'x') == 1 && occurrences(text, 'z') <= 1 &&
           occurrences(text, 'c') <= 1;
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
    bool may_be_colour = !selection->image_axes && stack->detector_channel_axis < 0 &&
                         stack->rank >= 3 && last <= MAX_COLOURS;
    bool has_channels = may_be_colour && (last != 2 || selection->channel.given);
    const char *tail = selection->image_axes == 3 ? "zyx" : has_channels ? "yxc" : "yx";
    int leading = stack->rank - (int)strlen(tail);
    if (leading < 0)
        return error_refused("it has %d ax%cs, but an image here has %zu", stack->rank,
                             stack->rank == 1 ? 'i' : 'e', strlen(tail));
    memset(stack->letters, 't', (size_t)leading);
    memcpy(stack->letters + leading, tail, strlen(tail) + 1);
    int channels = stack->detector_channel_axis;
    if (channels >= 0 && channels < leading && selection->channel.given)
        stack->letters[channels] = 'c';
    return NULL;
}

/* Planes count as frames where there are no others, unless a volume is wanted. */
static bool take_stated_letters(struct stack *stack, const struct selection *selection)
{
    const char *stated = stack->source->letters;
    if (!*stated || (selection->image_axes == 3 && !strchr(stated, 'z')))
        return false;
    memcpy(stack->letters, stated, sizeof stack->letters);
    char *planes = strchr(stack->letters, 'z');
    if (planes && (selection->image_axes ? selection->image_axes == 2 : !strchr(stated, 't')))
        *planes = 't';
    return true;
}

static bool is_single_time(const struct stack *stack, int axis)
{
    return stack->source->letters[axis] == 't' && stack->extents[axis] == 1;
}

/* It may leave out the axes that the file says count one frame. */
static struct error *take_letters(struct stack *stack, const char *axes)
{
    size_t singles = 0, count = strlen(axes);
    for (int axis = 0; *stack->source->letters && axis < stack->rank; axis++)
        singles += is_single_time(stack, axis);
    bool is_short = count != (size_t)stack->rank;
    if (is_short && count + singles != (size_t)stack->rank)
        return error_refused("--axes %s names %zu axes, but there are %d", axes, count,
                             stack->rank);
    for (int axis = 0; axis < stack->rank; axis++)
        stack->letters[axis] =
            (char)(is_short && is_single_time(stack, axis) ? 't' : tolower((unsigned char)*axes++));
    return NULL;
}

static struct error *select_channel(struct stack *stack, const struct selection *selection)
{
    struct channel_choice channel = selection->channel;
    const char *letter = strchr(stack->letters, 'c');
    size_t count = letter ? stack->extents[letter - stack->letters] : 1;
    if (channel.given && !letter)
        return error_refused("--channel needs a channel axis; name it c in --axes");
    if (selection->needs_series && !selection->axes && stack_channels_in_turn(stack) > 1)
        return error_refused("it has %zu channels, such as a detector's thresholds; choose one "
                             "with --channel",
                             stack_channels_in_turn(stack));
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

static struct error *choose_letters(struct stack *stack, const struct selection *selection)
{
    if (selection->axes)
        return take_letters(stack, selection->axes);
    return take_stated_letters(stack, selection) ? NULL : guess_letters(stack, selection);
}

/* Under --axes, a size goes with its axis. Frames that become planes have the planes' spacing, as
 * the sections of an MRC file do, but what was not time has no time step. */
static void take_scale(struct stack *stack)
{
    const struct source *source = stack->source;
    stack->scale = source->scale;
    for (int axis = 0; *source->letters && axis < stack->rank; axis++) {
        int own = axis_of_letter(stack->letters[axis]),
            stated = axis_of_letter(source->letters[axis]);
        if (own < AXIS_COUNT)
            stack->scale.pixel_size[own] =
                source->scale.pixel_size[stated < AXIS_COUNT ? stated : AXIS_Z];
        if (stack->letters[axis] == 't' && source->letters[axis] != 't' && stack->extents[axis] > 1)
            stack->scale.time_step = 0;
    }
}

/* The source ends where its loss begins. */
static struct error *check_loss(const struct stack *stack, const struct selection *selection)
{
    const struct error *loss = stack->source->loss;
    size_t frames = stack->letters[0] == 't' && !selection->image_axes;
    for (int axis = 0; axis < stack->rank; axis++)
        frames = size_multiply(frames, stack->letters[axis] == 't' ? stack->extents[axis] : 1);
    if (!loss || (selection->frames.given && selection->frames.range.end <= frames))
        return NULL;
    return frames ? error_new(loss->status, "%s; --frames 0:%zu takes the frames before it",
                              loss->message, frames)
                  : error_new(loss->status, "%s", loss->message);
}

struct error *stack_select(struct stack *stack, const struct selection *selection)
{
    struct source *source = stack->source;
    const struct source_validity *validity = &source->validity;
    *stack = (struct stack){
        .source = source,
        .name = source->name,
        .rank = source->rank,
        .type = source->type,
        .detector_channel_axis = validity->channel_count ? validity->channel_axis : -1,
    };
    memcpy(stack->extents, source->extents, sizeof stack->extents);
    struct error *error = choose_letters(stack, selection);
    struct error *loss = error ? NULL : check_loss(stack, selection);
    if (loss)
        return loss;
    if (!error) {
        take_scale(stack);
        error = measure_frames(stack);
    }
    if (!error)
        error = select_channel(stack, selection);
    if (!error)
        error = select_region(stack, &selection->region);
    return stack_blame(stack, error ? error : select_frames(stack, selection));
}

struct error *stack_open_source(struct stack *stack, struct source *source,
                                const struct selection *selection)
{
    stack->source = source;
    return stack_select(stack, selection);
}

struct error *stack_open(struct stack *stack, const char *name, const struct selection *selection,
                         struct input_log *log)
{
    *stack = (struct stack){0};
    struct source_request request = {name, .axes = selection->axes};
    memcpy(request.not_frames, selection->not_frames, sizeof request.not_frames);
    struct error *error = source_open(&request, log, &stack->source);
    return error ? error : stack_select(stack, selection);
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
