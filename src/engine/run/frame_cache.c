#include "engine/run/frame_cache.h"

#include <string.h>

#include "engine/run/launch.h"

void frame_cache_open(struct executor *executor, size_t limit)
{
    const struct plan *plan = executor->plan;
    struct arena *arena = &executor->workspace.arena;
    size_t bytes = size_multiply(plan->stack.frame_count, stack_frame_bytes(&plan->stack));
    executor->cache = (struct frame_cache){0};
    /* It only adds speed, so it leaves half of the room to other programs. */
    if (!plan->analysis.rereads_frames || executor_transfer(executor) == TRANSFER_MAPPED ||
        executor_holds_input(executor) || plan->has_boxes || detector_mask_stack(&plan->detector) ||
        bytes > (limit - size_min(arena->bytes, limit)) / 2)
        return;
    arena_reserve(arena, &executor->cache.frames, 1, bytes);
    arena_reserve(&executor->ring, &executor->cache.is_filled, 1, plan->stack.frame_count);
}

/* None, if they are not for the cache. */
static struct item_range frames_of(const struct executor *executor, const struct launch *launch)
{
    struct frame_span span = pass_frames_of(launch->pass, launch->run.items);
    return (struct item_range){span.first,
                               executor->cache.frames.base && !span.lead ? span.count : 0};
}

bool frame_cache_has(const struct executor *executor, const struct launch *launch)
{
    struct item_range frames = frames_of(executor, launch);
    return frames.count && !memchr(executor->cache.is_filled.base + frames.first, 0, frames.count);
}

struct error *frame_cache_fetch(struct executor *executor, const struct launch *launch,
                                void *frames)
{
    struct item_range own = frames_of(executor, launch);
    size_t bytes = stack_frame_bytes(&executor->plan->stack);
    return executor->device->ops->copy_within(executor->device, launch->stream, frames,
                                              executor->cache.frames.base + own.first * bytes,
                                              own.count * bytes);
}

/* A damaged frame is read again, and so flagged again. */
static struct item_range new_frames_of(const struct executor *executor, const struct launch *launch)
{
    bool are_new = launch->place == FRAMES_IN_SLOT || launch->place == FRAMES_ENCODED;
    for (size_t i = 0; launch->flags && i < launch->run.items.count; i++)
        are_new &= launch->flags[i] == 0;
    return are_new ? frames_of(executor, launch) : (struct item_range){0};
}

struct error *frame_cache_store(struct executor *executor, const struct launch *launch)
{
    struct item_range own = new_frames_of(executor, launch);
    size_t bytes = stack_frame_bytes(&executor->plan->stack);
    return own.count
               ? executor->device->ops->copy_within(executor->device, launch->stream,
                                                    executor->cache.frames.base + own.first * bytes,
                                                    launch->frames, own.count * bytes)
               : NULL;
}

void frame_cache_note(struct executor *executor, const struct launch *launch)
{
    struct item_range own = new_frames_of(executor, launch);
    if (own.count)
        memset(executor->cache.is_filled.base + own.first, 1, own.count);
}
