#include "formats/hyperstack.h"

#include <stdlib.h>
#include <string.h>

void hyperstack_add_axis(struct hyperstack *stack, char letter, size_t extent)
{
    size_t count = strlen(stack->letters);
    if (extent == 1 || count == MAX_PAGE_AXES)
        return;
    stack->letters[count] = letter;
    stack->extents[count] = extent;
}

size_t hyperstack_planes(const struct hyperstack *stack)
{
    size_t planes = 1;
    for (size_t axis = 0; stack->letters[axis]; axis++)
        planes = size_multiply(planes, stack->extents[axis]);
    return planes;
}

struct short_text hyperstack_describe(const struct hyperstack *stack)
{
    struct short_text text = {"1 plane"};
    for (size_t axis = 0; stack->letters[axis]; axis++) {
        char letter = stack->letters[axis];
        text = format_short("%.140s%s%zu %s", axis ? text.text : "", axis ? " of " : "",
                            stack->extents[axis],
                            letter == 'c'   ? "channels"
                            : letter == 'z' ? "slices"
                                            : "frames");
    }
    return text;
}

struct error *contents_add_image(struct picture_contents *contents, struct hyperstack image)
{
    struct error *error = list_grow(&contents->images, contents->image_count, sizeof image);
    if (!error)
        contents->images[contents->image_count++] = image;
    return error;
}

void contents_release(struct picture_contents *contents)
{
    free(contents->images);
    free(contents->runs);
    name_list_release(&contents->other_files);
    free(contents->metadata_file);
    *contents = (struct picture_contents){0};
}
