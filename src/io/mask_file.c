#include "io/mask_file.h"

#include <ctype.h>
#include <string.h>

#include "io/image_file.h"

/* Gives the masks' axes the input's letters, if the shapes agree. Formats differ in the axes of
 * length 1 that they keep, and a stack that is cut short has only the frames before the cut. */
static bool match_axes(const struct source *masks, const struct stack *input, bool has_channels,
                       char *letters)
{
    bool is_cut = (masks->loss || input->source->loss) && input->letters[0] == 't';
    int own = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        char letter = input->letters[axis];
        size_t extent = input->extents[axis];
        if (letter == 'c' ? !has_channels : letter == 't' && extent == 1)
            continue;
        while (own < masks->rank && masks->extents[own] == 1 && extent > 1)
            letters[own++] = 't';
        if (own == masks->rank || (masks->extents[own] != extent && !(is_cut && axis == 0)))
            return false;
        letters[own++] = letter;
    }
    while (own < masks->rank && masks->extents[own] == 1)
        letters[own++] = 't';
    letters[own] = '\0';
    return own == masks->rank;
}

static bool has_shape_of(const struct stack *masks, const struct stack *input, char *letters)
{
    return masks->name && (match_axes(masks->source, input, true, letters) ||
                           match_axes(masks->source, input, false, letters));
}

/* --axes can make the files of a series an axis of their own. Returns whether the shapes then
 * agree; `masks` changes only if they do. */
static bool reopen_with_axes(const char *name, const struct stack *input, const char *axes,
                             struct input_log *log, struct stack *masks, char *letters)
{
    char without_channel[LIMIT_DATASET_AXES + 1] = "";
    for (size_t i = 0, count = 0; axes[i] && count < LIMIT_DATASET_AXES; i++)
        if (tolower((unsigned char)axes[i]) != 'c')
            without_channel[count++] = axes[i];
    const char *choices[] = {without_channel, strpbrk(axes, "cC") ? axes : NULL};
    for (size_t i = 0; i < ARRAY_LENGTH(choices) && choices[i]; i++) {
        struct stack other;
        error_free(stack_open(&other, name, &(struct selection){choices[i]}, log));
        if (has_shape_of(&other, input, letters)) {
            stack_close(masks);
            *masks = other;
            return true;
        }
        stack_close(&other);
    }
    return false;
}

struct error *mask_file_open(const char *name, const struct stack *input,
                             const struct selection *selection, const char *single_taker,
                             struct input_log *log, struct image *image, struct stack *masks)
{
    struct error *as_image = image_load_frame(name, input, log, masks, image);
    if (!as_image || as_image->is_shortage) {
        stack_close(masks);
        return as_image;
    }
    char letters[LIMIT_DATASET_AXES + 1];
    bool is_stack = masks->frame_count > 1;
    bool fits =
        has_shape_of(masks, input, letters) ||
        (selection->axes && reopen_with_axes(name, input, selection->axes, log, masks, letters));
    if (fits ? !strchr(letters, 't') : !is_stack)
        return as_image;
    error_free(as_image);
    const char *hint = masks->rank == 3 && input->rank > 3 && input->axis_count == 2
                           ? "; for volumes, give --axes, as in tzyx"
                           : "";
    if (single_taker)
        return stack_blame(masks, error_refused("%s takes one mask for all frames, not a stack%s",
                                                single_taker, hint));
    if (!fits)
        return stack_blame(masks,
                           error_refused("a stack of masks must have the input's shape, %s%s",
                                         format_extents(input->extents, input->rank).text, hint));
    struct selection own = {letters, .frames = selection->frames, .region = selection->region};
    if (strchr(letters, 'c'))
        own.channel = selection->channel;
    return stack_select(masks, &own);
}
