#include "engine/run/launch.h"

#include "device/gpu_array.h"
#include "io/frame_read.h"

/* A part of the pinned ring, as the device sees it. */
static void *mapped(const struct executor *executor, const void *host)
{
    return executor->own->ring_address + ((const char *)host - executor->own->ring);
}

/* Of a block that lies where the frames do. */
static void *beside_frames(const struct executor *executor, const struct block *block,
                           size_t stream)
{
    void *own = block_at(block, stream);
    return own && executor->frames_stay ? mapped(executor, own) : own;
}

static int64_t *reductions_in(const struct executor *executor, const struct batch_buffers *buffers,
                              size_t stream)
{
    return block_at(&buffers->reductions, executor->device->is_host ? stream : 0);
}

struct error *reductions_clear(struct executor *executor, size_t stream, size_t count)
{
    struct device *device = executor->device;
    struct error *error =
        device->ops->clear(device, stream, reductions_in(executor, &executor->on_device, stream),
                           count * sizeof(int64_t));
    return error ? error : device_drain(device, stream);
}

struct error *reductions_fetch(struct executor *executor, size_t stream, size_t count,
                               const int64_t **values)
{
    struct device *device = executor->device;
    int64_t *host = reductions_in(executor, &executor->host, stream);
    *values = host;
    struct error *error = device->ops->copy_out(
        device, stream, host, reductions_in(executor, &executor->on_device, stream),
        count * sizeof *host);
    return error ? error : device_drain(device, stream);
}

/* For `count` items from `skipped` on, of those whose frames and outputs the stream holds. */
static struct error *enqueue_items(struct executor *executor, const struct launch *launch,
                                   const char *frames, size_t skipped, size_t count)
{
    const struct plan *plan = executor->plan;
    const struct pass *pass = launch->pass;
    const struct task_run *run = &launch->run;
    struct item_frames item = plan->analysis.item;
    size_t start = (item.with_first + skipped * item.step) * shape_volume(run->pixels.shape);
    struct batch batch = {
        .stream = launch->stream,
        .pass = pass->number,
        .first_item = run->items.first + skipped,
        .item_count = count,
        .variants = run->variants,
        .core = run->core,
        .pixels = run->pixels,
        .has_same_frames = launch->place == FRAMES_KEPT && count == run->items.count,
        .is_unreadable = launch->flags && launch->flags[skipped],
        .frames = frames + start * pixel_size(plan->detector.frame.type),
        .first_frame = frames,
        .stored_frames = (const char *)launch->frames + start * pixel_size(plan->stack.type),
        .first_stored_frame = launch->frames,
        .spare_frames = beside_frames(executor, &executor->spare_frames, launch->stream),
    };
    for (size_t i = 0; i < plan->analysis.output_count; i++) {
        if (!pass_fills(pass, i) && !pass_reads(pass, i))
            continue;
        char *values = (char *)block_at(&executor->on_device.outputs[i], launch->stream) +
                       skipped * (pass_output_bytes(pass, run, i) / run->items.count);
        if (pass_reads(pass, i))
            batch.inputs[i] = values;
        else
            batch.outputs[i] = values;
    }
    for (size_t i = 0; i < MAX_REDUCTIONS; i++) {
        const struct reduction *own = &pass->kind->reductions[i];
        if (own->count)
            batch.reductions[i] =
                reductions_in(executor, &executor->on_device, launch->stream) +
                pass_held_offset(pass, i) +
                (own->per_item ? (batch.first_item - pass->items.first) * own->count : 0);
    }
    return plan->job->analysis->enqueue(executor->analysis_worker, &batch);
}

struct error *launch_kernels(struct executor *executor, const struct launch *launch)
{
    const void *frames = launch->frames;
    struct error *error = NULL;
    if (executor->plan->detector.needs_conditioning) {
        void *conditioned = beside_frames(executor, &executor->conditioned, launch->stream);
        struct frame_span span = pass_frames_of(launch->pass, launch->run.items);
        const struct stack *stack = &executor->plan->stack;
        struct condition_arguments arguments = {
            span.lead + span.count,
            launch->run.pixels,
            frames,
            .working = conditioned,
            .first_frame = stack->first_frame +
                           (span.lead ? launch->pass->first_frame : span.first) * stack->frame_step,
            .second_frame = stack->first_frame + (span.first + !span.lead) * stack->frame_step,
            .frame_step = stack->frame_step,
            .masks = launch->masks,
        };
        if (launch->place != FRAMES_KEPT)
            error = condition_run(executor->conditioning, launch->stream, &arguments);
        frames = conditioned;
    }
    size_t count = launch->run.items.count;
    for (size_t first = 0, end = 0; !error && first < count; first = end) {
        bool is_flagged = launch->flags && launch->flags[first];
        while (end < count && (launch->flags && launch->flags[end]) == is_flagged)
            end++;
        if (!is_flagged || executor->plan->analysis.is_series)
            error = enqueue_items(executor, launch, frames, first, end - first);
    }
    return error;
}

struct error *launch_copy_in(struct executor *executor, size_t stream, void *to, const void *host,
                             size_t bytes)
{
    if (!executor->device->is_host)
        executor->bytes_copied_in += bytes;
    return executor->device->ops->copy_in(executor->device, stream, to, host, bytes);
}

/* `stack` is the plan's, or that of its masks. */
static struct error *copy_frames_in(struct executor *executor, struct launch *launch,
                                    const struct stack *stack)
{
    bool are_masks = stack != &executor->plan->stack;
    const void **place = are_masks ? &launch->masks : &launch->frames;
    char *host =
        block_at(are_masks ? &executor->host.masks : &executor->host.frames, launch->stream);
    if (executor_transfer(executor) == TRANSFER_MAPPED && executor->own->ring_address) {
        *place = mapped(executor, host);
        return NULL;
    }
    void *on_device = block_at(are_masks ? &executor->on_device.masks : &executor->on_device.frames,
                               launch->stream);
    *place = on_device;
    return launch_copy_in(executor, launch->stream, on_device, host,
                          pass_frame_bytes(launch->pass, &launch->run, stack));
}

struct gathering {
    void *stream;
    char *to;
};

static struct error *gather(void *context, const struct strided_copy *copy, const void *from,
                            size_t offset)
{
    const struct gathering *own = context;
    return gpu_array_gather(own->stream, copy, from, own->to + offset);
}

static struct error *gather_frames(struct executor *executor, const struct launch *launch,
                                   void *frames)
{
    const struct stack *stack = &executor->plan->stack;
    struct box pixels = launch->run.pixels;
    struct frame_span span = pass_frames_of(launch->pass, launch->run.items);
    struct gathering own = {executor->device->streams[launch->stream], frames};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < span.lead; i++, own.to += stack_box_bytes(stack, pixels))
        error = frames_copy_with(stack, i ? 0 : launch->pass->first_frame, 1, pixels, gather, &own);
    return error ? error : frames_copy_with(stack, span.first, span.count, pixels, gather, &own);
}

static struct error *copy_in(struct executor *executor, struct launch *launch)
{
    struct device *device = executor->device;
    size_t stream = launch->stream;
    /* Sending the chunks has set the marks. */
    bool is_marked = launch->place == FRAMES_ENCODED;
    void *on_device = block_at(&executor->on_device.frames, stream);
    if (is_marked || launch->place == FRAMES_CACHED || launch->place == FRAMES_STRIDED)
        launch->frames = on_device;
    struct error *error = is_marked ? NULL : device->ops->mark(device, stream, MARK_START);
    if (!error && launch->place == FRAMES_IN_SLOT)
        error = copy_frames_in(executor, launch, &executor->plan->stack);
    if (!error && launch->place == FRAMES_STRIDED)
        error = gather_frames(executor, launch, on_device);
    if (!error)
        error = launch->place == FRAMES_CACHED ? frame_cache_fetch(executor, launch, on_device)
                                               : frame_cache_store(executor, launch);
    const struct stack *masks = detector_mask_stack(&executor->plan->detector);
    if (!error && masks && launch->place != FRAMES_KEPT)
        error = copy_frames_in(executor, launch, masks);
    for (size_t i = 0; !error && i < executor->plan->analysis.output_count; i++)
        if (pass_reads(launch->pass, i))
            error =
                launch_copy_in(executor, stream, block_at(&executor->on_device.outputs[i], stream),
                               block_at(&executor->host.outputs[i], stream),
                               pass_output_bytes(launch->pass, &launch->run, i));
    if (!error && launch->follows)
        error = device->ops->follow(device, stream, launch->follows->stream);
    return error || (is_marked && !launch->follows)
               ? error
               : device->ops->mark(device, stream, MARK_COPIED_IN);
}

static struct error *copy_out(struct executor *executor, const struct launch *launch)
{
    struct device *device = executor->device;
    size_t stream = launch->stream;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < executor->plan->analysis.output_count; i++)
        if (pass_fills(launch->pass, i))
            error =
                device->ops->copy_out(device, stream, block_at(&executor->host.outputs[i], stream),
                                      block_at(&executor->on_device.outputs[i], stream),
                                      pass_output_bytes(launch->pass, &launch->run, i));
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_OUT);
}

struct error *launch_batch(struct executor *executor, struct launch *launch)
{
    struct device *device = executor->device;
    struct error *error = copy_in(executor, launch);
    if (!error)
        error = launch_kernels(executor, launch);
    if (!error)
        error = device->ops->mark(device, launch->stream, MARK_COMPUTED);
    return error ? error : copy_out(executor, launch);
}
