#include "engine/run/executor.h"

#include <stdlib.h>
#include <string.h>

#include "engine/plan/sizing.h"

struct error *executor_open(struct executor *executor)
{
    return session_enter(executor->own, executor->ordinal, executor->most_streams);
}

static void reserve_buffers(const struct executor *executor, struct arena *arena,
                            struct batch_buffers *buffers)
{
    const struct plan *plan = executor->plan;
    size_t streams = executor_streams(executor);
    size_t pixels = executor->frames_stay && !arena->on_host ? 0 : executor->room.pixels;
    bool lacks_frames = arena->on_host && executor_holds_input(executor);
    arena_reserve(arena, &buffers->frames, streams,
                  size_multiply(lacks_frames ? 0 : pixels, pixel_size(plan->stack.type)));
    const struct stack *masks = detector_mask_stack(&plan->detector);
    if (masks)
        arena_reserve(arena, &buffers->masks, streams,
                      size_multiply(pixels, pixel_size(masks->type)));
    arena_reserve(arena, &buffers->reductions, executor->device->is_host ? streams : 1,
                  plan->held_count * sizeof(int64_t));
    for (size_t i = 0; i < plan->analysis.output_count; i++)
        if (executor->room.output_bytes[i])
            arena_reserve(arena, &buffers->outputs[i], streams, executor->room.output_bytes[i]);
}

/* Lists every buffer and makes every plan, for one choice of sizes. */
static struct error *open_stages(struct executor *executor, struct thread_pool *pool,
                                 struct sizing sizing, size_t limit)
{
    const struct plan *plan = executor->plan;
    const struct detector *detector = &plan->detector;
    struct workspace *workspace = &executor->workspace;
    if (executor->device->is_host)
        pool->computing = (int)sizing.threads;
    workspace_start(workspace, executor->device,
                    (struct kernel_site){.capacity = sizing.batch,
                                         .stream_count = sizing.streams,
                                         .pool = pool,
                                         .spare_bytes = sizing.spare_bytes});
    executor->frames_stay = sizing.frames_stay;
    executor->room = plan_room(plan, sizing.batch);
    executor->ring = (struct arena){.on_host = true};
    reserve_buffers(executor, &executor->ring, &executor->host);
    arena_reserve(&executor->ring, &executor->frame_indices, sizing.streams,
                  2 * executor->room.items * sizeof(uint64_t));
    arena_reserve(&executor->ring, &executor->flags, sizing.streams,
                  executor->room.items * sizeof(uint16_t));
    if (!executor->device->is_host)
        reserve_buffers(executor, &workspace->arena, &executor->on_device);

    executor->analysis_worker = calloc(1, plan->job->analysis->worker_bytes);
    if (!executor->analysis_worker)
        return error_out_of_memory();
    struct error *error = decoding_open(executor);
    struct arena *beside_frames = sizing.frames_stay ? &executor->ring : &workspace->arena;
    if (plan->analysis.spare_pixel_bytes)
        arena_reserve(beside_frames, &executor->spare_frames, sizing.streams,
                      size_multiply(executor->room.pixels, plan->analysis.spare_pixel_bytes));
    if (!error && detector->needs_conditioning) {
        arena_reserve(beside_frames, &executor->conditioned, sizing.streams,
                      size_multiply(executor->room.pixels, pixel_size(detector->frame.type)));
        error = workspace_open_stage(workspace, STAGE_CONDITION, &detector->conditioning,
                                     &executor->conditioning);
    }
    size_t beside = executor->device->is_host && !sizing.frames_stay ? executor->ring.bytes : 0;
    workspace->site.arena_limit = limit - size_min(beside, limit);
    workspace->place = executor->place;
    workspace->peers = executor->peers;
    if (!error)
        error =
            plan->job->analysis->open(plan->analysis.state, workspace, executor->analysis_worker);
    frame_cache_open(executor, limit);
    return error;
}

static void close_stages(struct executor *executor)
{
    workspace_close(&executor->workspace);
    free(executor->analysis_worker);
    executor->analysis_worker = NULL;
}

static struct error *fit_to_memory(struct executor *executor, struct thread_pool *pool,
                                   size_t limit, size_t host_bytes)
{
    const struct plan *plan = executor->plan;
    const struct device *device = executor->device;
    struct sizing sizing =
        sizing_preferred(plan, device, limit, executor->peers, (size_t)pool->size);
    executor->decoding.is_wanted =
        executor_transfer(executor) != TRANSFER_MAPPED && !plan->has_boxes;
    for (;;) {
        struct error *error = open_stages(executor, pool, sizing, limit);
        if (error)
            return error;
        size_t ring_bytes = executor->ring.bytes;
        struct memory_need need = {executor->workspace.arena.bytes, limit};
        if (device->is_host && !sizing.frames_stay)
            need.bytes = size_add(need.bytes, ring_bytes);
        else if (need.bytes <= limit && ring_bytes > host_bytes)
            need = (struct memory_need){ring_bytes, host_bytes};
        if (need.bytes <= need.limit)
            return NULL;
        close_stages(executor);
        /* Decoding on the GPU only adds speed: give it up once the batch cannot shrink. */
        if (executor->decoding.is_wanted && (sizing.batch == 1 || plan->job->settings->batch)) {
            executor->decoding.is_wanted = false;
            continue;
        }
        error = sizing_shrink(plan, device, need, &sizing);
        if (error)
            return error;
    }
}

static struct error *make_ring(struct executor *executor, size_t limit)
{
    bool pageable = executor_transfer(executor) == TRANSFER_PAGEABLE;
    struct error *error =
        session_provide_ring(executor->own, executor->ring.bytes, limit, pageable);
    if (error)
        return error;
    arena_carve(&executor->ring, executor->own->ring);
    if (executor->cache.is_filled.base)
        memset(executor->cache.is_filled.base, 0, executor->cache.is_filled.stride);
    if (executor->device->is_host)
        executor->on_device = executor->host;
    executor->pinning_refused = !pageable && !executor->own->ring_address;
    if (executor->pinning_refused && executor->frames_stay)
        return error_refused("the frames do not fit its memory, and %s of the host's cannot be "
                             "pinned for it; see ulimit -l",
                             format_bytes(executor->ring.bytes).text);
    return NULL;
}

struct error *executor_equip(struct executor *executor, struct thread_pool *pool, size_t host_bytes)
{
    struct session_device *own = executor->own;
    bool is_host = own->device.is_host;
    /* What the session holds is as good as free. */
    own->device.free_bytes += own->arena_bytes;
    host_bytes += own->ring_bytes + (is_host ? own->arena_bytes : 0);
    size_t limit = sizing_memory_limit(executor->plan, &own->device, executor->sharers, host_bytes);
    struct error *error = fit_to_memory(executor, pool, limit, host_bytes);
    if (error)
        return error;
    /* The CPU's ring counts against its limit too. */
    bool has_one_limit = is_host && !executor->frames_stay;
    struct arena *arena = &executor->workspace.arena;
    error = session_provide_arena(own, arena->bytes,
                                  has_one_limit ? limit - executor->ring.bytes : limit);
    if (error)
        return error;
    arena_carve(arena, own->arena);
    error = make_ring(executor, has_one_limit ? limit - own->arena_bytes : host_bytes);
    return error ? error : workspace_upload(&executor->workspace);
}

void executor_close(struct executor *executor, bool keeps_device)
{
    if (!keeps_device)
        session_release_memory(executor->own);
    close_stages(executor);
    if (!keeps_device)
        device_close(executor->device);
}
