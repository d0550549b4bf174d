#include <stdlib.h>
#include <string.h>

#include "formats/flat_file.h"
#include "formats/pictures/picture.h"
#include "io/reader.h"

#define BLOCK_BYTES (256 * MEBIBYTE)

struct array_pages {
    struct stack stack; /* with a page for each frame */
    uint64_t address;   /* of the first, if they are plain */

    /* The pages that share their chunks with the last one read. */
    uint8_t *block;
    size_t block_first, block_count;
};

static bool has_rules(const struct source_validity *validity)
{
    const struct validity *detector = &validity->detector;
    return detector->masks.count || detector->has_least || detector->has_most ||
           validity->marks_dead_pixels || validity->is_ambiguous || validity->channel_count ||
           validity->filled_count;
}

/* Every axis but y, x and a last one of colours counts pages. */
static struct error *select_pages(struct picture *picture, struct stack *stack)
{
    char letters[sizeof stack->letters];
    struct hyperstack image = {.scale = stack->source->scale};
    memcpy(letters, stack->letters, sizeof letters);
    for (int axis = 0; axis < stack->rank; axis++) {
        char letter = letters[axis];
        if (letter == 'y' || letter == 'x' || (letter == 'c' && !letters[axis + 1]))
            continue;
        hyperstack_add_axis(&image, letter, stack->extents[axis]);
        letters[axis] = 't';
    }
    struct error *error =
        stack_select(stack, &(struct selection){.axes = letters, .allows_channels = true});
    if (error)
        return error;
    picture->form = (struct frame_form){stack->type, (size_t)stack->whole.size[AXIS_Y],
                                        (size_t)stack->whole.size[AXIS_X], stack->channel_count};
    if (stack->channel_count > 1)
        stack_take_channels(stack);
    return picture->wants_contents ? contents_add_image(&picture->contents, image) : NULL;
}

static struct error *seek_array(struct picture *picture)
{
    const struct array_pages *pages = picture->state;
    if (pages->address)
        picture->place =
            (struct page_place){pages->address + picture->page * frame_form_bytes(picture->form),
                                true, pages->stack.source->parts[0]->swapped};
    return NULL;
}

static struct error *open_array(struct picture *picture)
{
    struct array_pages *pages = picture->state = calloc(1, sizeof *pages);
    if (!pages)
        return error_out_of_memory();
    struct stack *stack = &pages->stack;
    struct input_log own_log = {0};
    struct error *error = source_open(&(struct source_request){picture->path},
                                      picture->log ? picture->log : &own_log, &stack->source);
    input_log_release(&own_log);
    if (error)
        return error;
    if (has_rules(&stack->source->validity))
        return error_refused("%s says which of its pixels are invalid, and joining or copying it "
                             "would lose that; analyse it alone, or with --each",
                             stack->source->name);
    /* Of several channels any will do, to learn the letters. */
    struct selection selection = {.channel.given = strchr(stack->source->letters, 'c') != NULL,
                                  .allows_channels = true};
    error = stack_select(stack, &selection);
    if (!error)
        error = select_pages(picture, stack);
    pages->address = flat_file_address(stack->source);
    return error ? error : seek_array(picture);
}

static struct error *advance_array(struct picture *picture)
{
    const struct array_pages *pages = picture->state;
    picture->has_page = ++picture->page < pages->stack.frame_count;
    return seek_array(picture);
}

static struct error *read_array(struct picture *picture, void *pixels)
{
    struct array_pages *pages = picture->state;
    const struct stack *stack = &pages->stack;
    size_t page = picture->page, bytes = stack_frame_bytes(stack);
    size_t most = size_min(frames_sharing_chunks(stack), BLOCK_BYTES / bytes);
    if (most < 2)
        return stack_read_now(stack, page, 1, pixels);
    if (page - pages->block_first >= pages->block_count) {
        pages->block = pages->block ? pages->block : malloc(most * bytes);
        if (!pages->block)
            return error_out_of_memory();
        pages->block_first = page / most * most;
        size_t count = size_min(most, stack->frame_count - pages->block_first);
        struct error *error = stack_read_now(stack, pages->block_first, count, pages->block);
        pages->block_count = error ? 0 : count;
        if (error)
            return error;
    }
    memcpy(pixels, pages->block + (page - pages->block_first) * bytes, bytes);
    return NULL;
}

static void close_array(struct picture *picture)
{
    struct array_pages *pages = picture->state;
    stack_close(&pages->stack);
    free(pages->block);
    free(pages);
}

const struct picture_format picture_array = {NULL,        open_array,    read_array,
                                             close_array, advance_array, seek_array};
