/* An input as frames: which axis is which, and which frames and pixels are wanted. */
#ifndef SLABCORR_IO_STACK_H
#define SLABCORR_IO_STACK_H

#include "base/limits.h"
#include "base/pixel.h"
#include "base/text.h"
#include "io/source.h"

#define OPEN_END SIZE_MAX

enum { MAX_COLOURS = 4 };

struct range {
    size_t begin, end, step;
};

struct frame_choice {
    bool given;
    struct range range;
};

struct region_choice {
    int count; /* of ranges, for the last image axes */
    struct range ranges[AXIS_COUNT];
};

struct channel_choice {
    bool given;
    size_t index;
};

struct scan_choice {
    int count; /* 0 or 2 */
    size_t extents[2];
};

/* Zeroed, it selects everything. */
struct selection {
    const char *axes;
    int image_axes;       /* if not 0: how many the image has; unless the file says, the last */
    bool allows_channels; /* several, without a choice among them; see stack_take_channels */
    bool needs_series;    /* so a detector's channels may not count as frames */
    const char *not_frames[MAX_NOT_FRAMES];
    struct channel_choice channel;
    struct frame_choice frames;
    struct region_choice region;
    struct scan_choice scan;
};

struct stack {
    struct source *source;
    const char *name; /* the source's, as FILE:/path with the path resolved */

    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    char letters[LIMIT_DATASET_AXES + 1];
    enum pixel_type type;
    int detector_channel_axis; /* or -1; it may be a t, and then the channels take turns as frames
                                */

    struct scale scale; /* the source's, along the axes as they were chosen */

    int axis_count;
    struct shape whole;
    struct box region;
    size_t channel, channel_count;

    /* Frames are counted with all t axes flattened. */
    size_t first_frame, frame_step, frame_count;
    int leading_count;
    size_t leading[LIMIT_DATASET_AXES];
};

/* The log gains every file that the stack depends on. Close it after an error too. */
struct error *stack_open(struct stack *stack, const char *name, const struct selection *selection,
                         struct input_log *log);

/* The same for a source that is open, which is the stack's from now on. */
struct error *stack_open_source(struct stack *stack, struct source *source,
                                const struct selection *selection);

/* Replaces the selection of an open stack. */
struct error *stack_select(struct stack *stack, const struct selection *selection);
void stack_close(struct stack *stack);

/* From now on a frame of a stack of images has all its channels, as a volume does its planes. They
 * stay interleaved if they are stored so, and this returns whether they are. */
bool stack_take_channels(struct stack *stack);

/* Whether it has y and x once, z and c at most once, and otherwise only t, in either case. */
bool are_axis_letters(const char *text);

/* The image axis that a letter names; AXIS_COUNT for t and c. */
int axis_of_letter(char letter);

/* "NAME (12x61x83 uint8)" before the message. */
struct error *stack_blame(const struct stack *stack, struct error *error);

/* How many of a detector's channels take turns as frames; 1 if none do. */
static inline size_t stack_channels_in_turn(const struct stack *stack)
{
    int axis = stack->detector_channel_axis;
    return axis >= 0 && stack->letters[axis] == 't' ? stack->extents[axis] : 1;
}

/* All of the region, as a box of pixels within it. */
static inline struct box stack_all_pixels(const struct stack *stack)
{
    return (struct box){.shape = stack->region.shape};
}

static inline size_t stack_box_bytes(const struct stack *stack, struct box pixels)
{
    return shape_volume(pixels.shape) * pixel_size(stack->type);
}

static inline size_t stack_frame_bytes(const struct stack *stack)
{
    return stack_box_bytes(stack, stack->region);
}

#endif
