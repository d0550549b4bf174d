#include "engine/run/damage.h"

#include <string.h>

static void flag_items_of(const struct plan *plan, struct item_range items, size_t frame,
                          uint16_t *flags)
{
    for (size_t i = 0; i < items.count; i++) {
        struct frame_span own = plan_frames_of(plan, (struct item_range){items.first + i, 1});
        enum item_kind kind = plan->analysis.item_kind;
        size_t end = own.first + own.count;
        bool needs_both = kind == ITEM_PAIR_SEQUENCE || kind == ITEM_PAIR_SEPARATE;
        if (frame >= (needs_both ? own.first : end - 1) && frame < end)
            flags[i] = FLAG_UNREADABLE;
    }
}

struct error *damage_salvage(struct run *run, struct item_range items, uint8_t *frames,
                             uint16_t *flags)
{
    const struct plan *plan = &run->plan;
    struct frame_span wanted = plan_frames_of(plan, items);
    size_t frame_bytes = stack_frame_bytes(&plan->stack);
    frames += wanted.lead * frame_bytes;
    for (size_t i = 0; i < wanted.count; i++) {
        struct error *error =
            stack_read_now(&plan->stack, wanted.first + i, 1, frames + i * frame_bytes);
        if (!error)
            continue;
        if (error->is_shortage)
            return error;
        if (!atomic_exchange(&run->has_met_damage, true))
            run_notice(run, NOTICE_WARNING, "skipping what cannot be read, starting with %s",
                       error->message);
        error_free(error);
        /* It may still be the frame before an item that was read. */
        memset(frames + i * frame_bytes, 0, frame_bytes);
        flag_items_of(plan, items, wanted.first + i, flags);
    }
    return NULL;
}

void damage_blank_output(const struct output *output, const uint16_t *flags, size_t count,
                         void *values)
{
    size_t bytes = output_bytes(output);
    for (size_t item = 0; item < count; item++) {
        if (!flags[item])
            continue;
        void *own = (char *)values + item * bytes;
        for (size_t i = 0; i < bytes / pixel_size(output->type); i++) {
            if (output->is_status)
                ((uint16_t *)own)[i] = flags[item];
            else
                pixel_store(own, output->type, i, NAN);
        }
    }
}
