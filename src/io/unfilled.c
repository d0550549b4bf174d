#include "io/unfilled.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

static bool has_all(const struct lattice_axis *axis, int first, int count)
{
    bool is_solid = axis->count == 1 || axis->stride == axis->block;
    return is_solid && lattice_axis_has(axis, (size_t)first) &&
           lattice_axis_has(axis, (size_t)(first + count - 1));
}

static bool fills_whole_frames(const struct stack *stack, const struct lattice *lattice)
{
    for (int axis = 0; axis < stack->rank; axis++) {
        int image = axis_of_letter(stack->letters[axis]);
        if (image < AXIS_COUNT && !has_all(&lattice->axes[axis], stack->region.corner.at[image],
                                           stack->region.shape.size[image]))
            return false;
    }
    return true;
}

static bool reaches_frame(const struct stack *stack, const struct lattice *lattice, size_t frame)
{
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        char letter = stack->letters[axis];
        if ((letter == 't' &&
             !lattice_axis_has(&lattice->axes[axis], frame % stack->extents[axis])) ||
            (letter == 'c' && stack->channel_count == 1 &&
             !lattice_axis_has(&lattice->axes[axis], stack->channel)))
            return false;
        frame /= letter == 't' ? stack->extents[axis] : 1;
    }
    return true;
}

/* Along each image axis. */
struct outline {
    struct lattice_axis axes[AXIS_COUNT];
};

static struct outline outline_of(const struct stack *stack, const struct lattice *lattice)
{
    struct outline outline = {{{0, 1, 1, 1}}};
    for (int axis = 0; axis < stack->rank; axis++)
        if (axis_of_letter(stack->letters[axis]) < AXIS_COUNT)
            outline.axes[axis_of_letter(stack->letters[axis])] = lattice->axes[axis];
    return outline;
}

static void paint(struct box region, struct outline outline, uint8_t *filled)
{
    const int *corner = region.corner.at, *size = region.shape.size;
    for (int z = 0; z < size[AXIS_Z]; z++)
        for (int y = 0; y < size[AXIS_Y]; y++, filled += size[AXIS_X]) {
            if (!lattice_axis_has(&outline.axes[AXIS_Z], (size_t)corner[AXIS_Z] + (size_t)z) ||
                !lattice_axis_has(&outline.axes[AXIS_Y], (size_t)corner[AXIS_Y] + (size_t)y))
                continue;
            for (int x = 0; x < size[AXIS_X]; x++)
                filled[x] |=
                    lattice_axis_has(&outline.axes[AXIS_X], (size_t)corner[AXIS_X] + (size_t)x);
        }
}

/* Equal for frames that are filled alike, and 0 for one that is not filled at all. */
static uint64_t layout_of(const struct stack *stack, size_t frame)
{
    const struct source_validity *validity = &stack->source->validity;
    uint64_t layout = 0;
    for (size_t i = 0; i < validity->filled_count; i++) {
        if (!reaches_frame(stack, &validity->filled[i], frame))
            continue;
        struct outline outline = outline_of(stack, &validity->filled[i]);
        layout = hash_bytes(layout ? layout : HASH_START, &outline, sizeof outline);
    }
    return layout;
}

static void mark_frame(const struct stack *stack, size_t frame, uint8_t *filled, uint8_t *mask)
{
    const struct source_validity *validity = &stack->source->validity;
    size_t pixels = shape_volume(stack->region.shape);
    memset(filled, 0, pixels);
    for (size_t i = 0; i < validity->filled_count; i++)
        if (reaches_frame(stack, &validity->filled[i], frame))
            paint(stack->region, outline_of(stack, &validity->filled[i]), filled);
    for (size_t i = 0; i < pixels; i++)
        mask[i] |= !filled[i];
}

struct error *mark_unfilled_pixels(const struct stack *stack, uint8_t *mask)
{
    const struct source_validity *validity = &stack->source->validity;
    size_t whole = 0;
    while (whole < validity->filled_count && fills_whole_frames(stack, &validity->filled[whole]))
        whole++;
    if (whole == validity->filled_count)
        return NULL;
    uint8_t *filled = malloc(shape_volume(stack->region.shape));
    if (!filled)
        return error_out_of_memory();
    /* Marking a frame again does no harm, so only the last few layouts need be remembered. */
    uint64_t seen[64] = {0};
    for (size_t i = 0; i < stack->frame_count; i++) {
        size_t frame = stack->first_frame + i * stack->frame_step;
        uint64_t layout = layout_of(stack, frame), *place = &seen[layout % ARRAY_LENGTH(seen)];
        if (!layout || *place == layout)
            continue;
        *place = layout;
        mark_frame(stack, frame, filled, mask);
    }
    free(filled);
    return NULL;
}
