#include "engine/damage.h"

#include <string.h>

static void flag_items_of(const struct plan *plan, struct item_range items, size_t frame,
                          uint16_t *flags)
{
    for (size_t i = 0; i < items.count; i++) {
        struct item_range own = plan_frames_of(plan, (struct item_range){items.first + i, 1});
        if (frame >= own.first + (plan->first_frame != NULL) && frame < own.first + own.count)
            flags[i] = FLAG_UNREADABLE;
    }
}

struct error *damage_salvage(struct run *run, struct item_range items, uint8_t *frames,
                             uint16_t *flags)
{
    const struct plan *plan = &run->plan;
    struct item_range wanted = plan_frames_of(plan, items);
    size_t frame_bytes = stack_frame_bytes(&plan->stack);
    for (size_t i = plan->first_frame != NULL; i < wanted.count; i++) {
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
        /* An analysis leaves a blank frame out of its sums by itself. */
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
        void *own = memset((char *)values + item * bytes, 0, bytes);
        for (size_t i = 0; i < bytes / pixel_size(output->type); i++) {
            if (output->is_status)
                ((uint16_t *)own)[i] = flags[item];
            else if (output->type == PIXEL_F32)
                ((float *)own)[i] = NAN;
            else if (output->type == PIXEL_F64)
                ((double *)own)[i] = NAN;
        }
    }
}
