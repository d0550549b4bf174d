#include "engine/run/damage.h"

#include <string.h>

static void flag_items_of(struct item_frames item, struct item_range items, size_t frame,
                          uint16_t *flags)
{
    for (size_t i = 0; i < items.count; i++) {
        size_t first = item.with_first + (items.first + i) * item.step;
        if (frame >= first && frame < first + item.count)
            flags[i] = FLAG_UNREADABLE;
    }
}

struct error *damage_excuse(struct run *run, struct error *error)
{
    if (error->is_shortage)
        return error;
    if (!atomic_exchange(&run->has_met_damage, true))
        run_notice(run, NOTICE_WARNING, "skipping what cannot be read, starting with %s",
                   error->message);
    error_free(error);
    return NULL;
}

struct error *damage_salvage(struct run *run, const struct stack *stack,
                             const struct task_run *tasks, uint8_t *frames, uint16_t *flags)
{
    const struct plan *plan = &run->plan;
    struct frame_span wanted = pass_frames_of(&run->pass, tasks->items);
    size_t frame_bytes = stack_box_bytes(stack, tasks->pixels);
    bool are_masks = stack != &plan->stack;
    frames += wanted.lead * frame_bytes;
    for (size_t i = 0; i < wanted.count; i++) {
        struct error *error =
            stack_read_box_now(stack, wanted.first + i, 1, tasks->pixels, frames + i * frame_bytes);
        if (!error)
            continue;
        error = damage_excuse(run, are_masks ? blame_mask(error) : error);
        if (error)
            return error;
        /* It may still be in the overlap of an item that was read. A lost mask covers all. */
        memset(frames + i * frame_bytes, are_masks, frame_bytes);
        flag_items_of(plan->analysis.item, tasks->items, wanted.first + i, flags);
    }
    return NULL;
}
