#include "engine/run/executor.h"

#include <stdlib.h>

#include "engine/plan/sizing.h"

static enum transfer_mode transfer_of(const struct executor *executor)
{
    return executor->device->is_host || executor->frames_stay
               ? TRANSFER_MAPPED
               : executor->plan->job->settings->transfer;
}

/* A part of the pinned ring, as the device sees it. */
static void *mapped(const struct executor *executor, const void *host)
{
    return executor->own->ring_address + ((const char *)host - executor->own->ring);
}

struct error *executor_open(struct executor *executor, struct session_device *own)
{
    executor->own = own;
    executor->device = &own->device;
    return session_enter(own, executor->ordinal, executor->most_streams);
}

static void reserve_buffers(const struct plan *plan, struct sizing sizing, struct arena *arena,
                            struct batch_buffers *buffers)
{
    size_t frames =
        sizing.frames_stay && !arena->on_host ? 0 : plan_frame_count(plan, sizing.batch);
    arena_reserve(arena, &buffers->frames, sizing.streams,
                  size_multiply(frames, stack_frame_bytes(&plan->stack)));
    arena_reserve(arena, &buffers->sums, sizing.streams,
                  plan->analysis.sum_count * sizeof(int64_t));
    for (size_t i = 0; i < plan->analysis.output_count; i++)
        if (!plan->analysis.outputs[i].once)
            arena_reserve(arena, &buffers->outputs[i], sizing.streams,
                          size_multiply(sizing.batch, output_bytes(&plan->analysis.outputs[i])));
}

/* Lists every buffer and makes every plan, for one choice of sizes. */
static struct error *open_stages(struct executor *executor, struct thread_pool *pool,
                                 struct sizing sizing)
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
    executor->ring = (struct arena){.on_host = true};
    reserve_buffers(plan, sizing, &executor->ring, &executor->host);
    arena_reserve(&executor->ring, &executor->frame_indices, sizing.streams,
                  2 * sizing.batch * sizeof(uint64_t));
    arena_reserve(&executor->ring, &executor->flags, sizing.streams,
                  sizing.batch * sizeof(uint16_t));
    if (!executor->device->is_host)
        reserve_buffers(plan, sizing, &workspace->arena, &executor->on_device);

    executor->analysis_worker = calloc(1, plan->job->analysis->worker_bytes);
    if (!executor->analysis_worker)
        return error_out_of_memory();
    struct error *error = decoding_open(executor);
    if (!error && detector->needs_conditioning) {
        size_t frames = plan_frame_count(plan, sizing.batch);
        arena_reserve(sizing.frames_stay ? &executor->ring : &workspace->arena,
                      &executor->conditioned, sizing.streams,
                      frames * detector_frame_bytes(detector));
        error = workspace_open_stage(workspace, STAGE_CONDITION, &detector->conditioning,
                                     &executor->conditioning);
    }
    return error ? error
                 : plan->job->analysis->open(plan->analysis.state, workspace,
                                             executor->analysis_worker);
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
    executor->decoding.is_wanted = transfer_of(executor) != TRANSFER_MAPPED;
    for (;;) {
        struct error *error = open_stages(executor, pool, sizing);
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
    bool pageable = transfer_of(executor) == TRANSFER_PAGEABLE;
    struct error *error =
        session_provide_ring(executor->own, executor->ring.bytes, limit, pageable);
    if (error)
        return error;
    arena_carve(&executor->ring, executor->own->ring);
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

/* For the items from `skipped` on, of those whose frames and outputs the stream holds. */
static struct error *enqueue_run(struct executor *executor, struct batch batch, size_t skipped,
                                 size_t count)
{
    const struct plan *plan = executor->plan;
    size_t frame_bytes = detector_frame_bytes(&plan->detector);
    batch.first_item += skipped;
    batch.item_count = count;
    size_t lead = plan->analysis.item_kind == ITEM_PAIR_WITH_FIRST;
    batch.frames =
        (const char *)batch.frames + (lead + skipped * plan_item_stride(plan)) * frame_bytes;
    for (size_t i = 0; i < plan->analysis.output_count; i++)
        if (plan_fills(plan, batch.pass, i))
            batch.outputs[i] = (char *)block_at(&executor->on_device.outputs[i], batch.stream) +
                               skipped * output_bytes(&plan->analysis.outputs[i]);
    return plan->job->analysis->enqueue(executor->analysis_worker, &batch);
}

struct error *executor_compute(struct executor *executor, const struct launch *launch,
                               const void *frames)
{
    const struct plan *plan = executor->plan;
    struct device *device = executor->device;
    size_t stream = launch->stream, count = launch->items.count;
    int64_t *sums = block_at(&executor->on_device.sums, stream);
    struct error *error = NULL;
    size_t sum_count = plan_sums(plan, launch->pass).count;
    if (launch->starts_sums && sum_count)
        error = device->ops->clear(device, stream, sums, sum_count * sizeof *sums);
    if (!error && plan->detector.needs_conditioning) {
        void *conditioned = block_at(&executor->conditioned, stream);
        if (executor->frames_stay)
            conditioned = mapped(executor, conditioned);
        error = condition_run(
            executor->conditioning, stream,
            &(struct condition_arguments){plan_frame_count(plan, count), frames, conditioned});
        frames = conditioned;
    }
    struct batch batch = {stream, launch->pass, launch->items.first, count,
                          frames, frames,       .sums = sums};
    for (size_t first = 0, end = 0; !error && first < count; first = ++end) {
        while (end < count && !(launch->flags && launch->flags[end]))
            end++;
        if (end > first)
            error = enqueue_run(executor, batch, first, end - first);
    }
    return error;
}

struct error *executor_copy_in(struct executor *executor, size_t stream, void *to, const void *host,
                               size_t bytes)
{
    if (!executor->device->is_host)
        executor->bytes_copied_in += bytes;
    return executor->device->ops->copy_in(executor->device, stream, to, host, bytes);
}

static struct error *copy_in(struct executor *executor, size_t stream, struct item_range items,
                             const void **frames)
{
    char *host = block_at(&executor->host.frames, stream);
    if (transfer_of(executor) == TRANSFER_MAPPED && executor->own->ring_address) {
        *frames = mapped(executor, host);
        return NULL;
    }
    const struct plan *plan = executor->plan;
    void *on_device = block_at(&executor->on_device.frames, stream);
    *frames = on_device;
    size_t bytes = plan_frame_count(plan, items.count) * stack_frame_bytes(&plan->stack);
    return executor_copy_in(executor, stream, on_device, host, bytes);
}

struct error *executor_fetch_sums(struct executor *executor, size_t stream, int pass)
{
    size_t bytes = plan_sums(executor->plan, pass).count * sizeof(int64_t);
    return bytes
               ? executor->device->ops->copy_out(executor->device, stream,
                                                 block_at(&executor->host.sums, stream),
                                                 block_at(&executor->on_device.sums, stream), bytes)
               : NULL;
}

static struct error *copy_out(struct executor *executor, const struct launch *launch)
{
    const struct analysis_plan *analysis = &executor->plan->analysis;
    struct device *device = executor->device;
    size_t stream = launch->stream;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < analysis->output_count; i++)
        if (plan_fills(executor->plan, launch->pass, i))
            error =
                device->ops->copy_out(device, stream, block_at(&executor->host.outputs[i], stream),
                                      block_at(&executor->on_device.outputs[i], stream),
                                      launch->items.count * output_bytes(&analysis->outputs[i]));
    return error || !launch->ends_sums ? error
                                       : executor_fetch_sums(executor, stream, launch->pass);
}

static struct error *bring_frames(struct executor *executor, const struct launch *launch,
                                  const void **frames)
{
    struct device *device = executor->device;
    if (launch->is_decoded) {
        *frames = block_at(&executor->on_device.frames, launch->stream);
        return NULL;
    }
    struct error *error = device->ops->mark(device, launch->stream, MARK_START);
    if (!error)
        error = copy_in(executor, launch->stream, launch->items, frames);
    return error ? error : device->ops->mark(device, launch->stream, MARK_COPIED_IN);
}

struct error *executor_launch(struct executor *executor, const struct launch *launch)
{
    struct device *device = executor->device;
    size_t stream = launch->stream;
    const void *frames = NULL;
    struct error *error = bring_frames(executor, launch, &frames);
    if (!error)
        error = executor_compute(executor, launch, frames);
    if (!error)
        error = device->ops->mark(device, stream, MARK_COMPUTED);
    if (!error)
        error = copy_out(executor, launch);
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_OUT);
}
