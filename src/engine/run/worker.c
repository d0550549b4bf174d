#include "engine/run/worker.h"

#include <string.h>

#include "base/host.h"
#include "engine/run/damage.h"

/* A stream keeps its sums this long, or longer if adding them up would take much of the time. */
#define SUM_SECONDS 0.25
#define SUMS_PER_SECOND 2e8

struct slot {
    size_t stream;
    struct item_range items;
    struct frame_read read;
    struct error *read_error;
    bool is_encoded; /* the device decodes it, and `encoded` takes the place of `read` */
    struct encoded_slot encoded;

    /* Items that are written, and are not done until the sums over them have been collected. */
    struct range_set unsettled;
    size_t unreadable;
    double sums_due_at;
    bool ends_sums;
};

/* Batches go through the slots in turn. Those from `retired` to `launched` are being analysed,
 * those from there to `sent` may be being decoded on the device, and those from there to `started`
 * are being read. */
struct ring {
    struct run *run;
    struct worker *worker;
    struct item_range taken; /* from the schedule, which counts only what earlier runs left */
    size_t started, sent, launched, retired;
    struct slot slots[LIMIT_STREAMS];
};

static struct slot *slot_of(struct ring *ring, size_t batch)
{
    return &ring->slots[batch % ring->worker->stream_count];
}

static struct error *blame_batch(const struct ring *ring, const struct slot *slot,
                                 struct error *error)
{
    const struct stack *stack = &ring->run->plan.stack;
    struct frame_span frames = plan_frames_of(&ring->run->plan, slot->items);
    size_t first = stack->first_frame + frames.first * stack->frame_step;
    return error_add_context(error, "frames %zu to %zu on %s", first,
                             first + (frames.count - 1) * stack->frame_step,
                             ring->worker->executor->device->name.text);
}

struct error *worker_start_reading(struct run *run, struct frame_read *read,
                                   struct item_range items, void *frames)
{
    const struct plan *plan = &run->plan;
    struct frame_span wanted = plan_frames_of(plan, items);
    size_t frame_bytes = stack_frame_bytes(&plan->stack);
    if (wanted.lead)
        memcpy(frames, plan->first_frame, frame_bytes);
    return reader_start(&run->reader, read, wanted.first, wanted.count,
                        (char *)frames + wanted.lead * frame_bytes);
}

static bool take_items(struct ring *ring, struct item_range *items)
{
    struct run *run = ring->run;
    if (is_cancelled(run->plan.job->cancel) ||
        (ring->taken.count == 0 &&
         !schedule_take(&run->schedule, (size_t)(ring->worker - run->workers), &ring->taken)))
        return false;
    *items = range_set_absent(&run->done_before, ring->taken);
    ring->taken.first += items->count;
    ring->taken.count -= items->count;
    return true;
}

static void start_decoding_on_host(struct ring *ring, struct slot *slot)
{
    slot->read_error =
        worker_start_reading(ring->run, &slot->read, slot->items,
                             block_at(&ring->worker->executor->host.frames, slot->stream));
}

/* Returns false if no slot is free, or there is nothing to take. */
static bool start_next(struct ring *ring)
{
    struct item_range items;
    if (ring->started - ring->retired == ring->worker->stream_count || !take_items(ring, &items))
        return false;
    struct slot *slot = slot_of(ring, ring->started++);
    slot->items = items;
    double began = host_seconds();
    slot->is_encoded = decoding_start_reading(ring->worker->executor, &ring->run->reader,
                                              slot->stream, items, &slot->encoded);
    if (!slot->is_encoded)
        start_decoding_on_host(ring, slot);
    ring->worker->stage_seconds[TIME_READ] += host_seconds() - began;
    return true;
}

static struct error *finish_reading(struct ring *ring, struct slot *slot)
{
    if (slot->is_encoded) {
        encoded_read_finish(&slot->encoded.read, &slot->encoded.batch);
        return NULL;
    }
    struct error *error =
        error_first(slot->read_error, reader_finish(&ring->run->reader, &slot->read));
    slot->read_error = NULL;
    return error;
}

static struct error *send_encoded(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->sent++);
    double began = host_seconds();
    struct error *error =
        decoding_send(ring->worker->executor, slot->stream, &slot->encoded, &slot->is_encoded);
    if (!slot->is_encoded)
        start_decoding_on_host(ring, slot);
    ring->worker->stage_seconds[TIME_READ] += host_seconds() - began;
    return blame_batch(ring, slot, error);
}

/* The host has the last word on a faulty block, so damage ends the same way on every device. */
static struct error *await_verdict(struct ring *ring, struct slot *slot)
{
    struct error *error =
        decoding_await(ring->worker->executor, slot->stream, &slot->encoded, &slot->is_encoded);
    if (!slot->is_encoded)
        start_decoding_on_host(ring, slot);
    return blame_batch(ring, slot, error);
}

static struct error *launch_next(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->launched++);
    struct executor *executor = ring->worker->executor;
    struct error *error = slot->is_encoded ? await_verdict(ring, slot) : NULL;
    if (error)
        return error;
    uint16_t *flags =
        memset(block_at(&executor->flags, slot->stream), 0, slot->items.count * sizeof *flags);
    double began = host_seconds();
    error = finish_reading(ring, slot);
    if (error && ring->run->plan.job->settings->on_bad_chunk == BAD_CHUNK_IS_SKIPPED) {
        error_free(error);
        error = damage_salvage(ring->run, slot->items,
                               block_at(&executor->host.frames, slot->stream), flags);
    }
    ring->worker->stage_seconds[TIME_READ] += host_seconds() - began;
    if (error)
        return error;
    size_t sum_count = plan_sums(&ring->run->plan, ring->run->checkpoint.pass).count;
    bool starts_sums = slot->unsettled.count == 0;
    if (starts_sums)
        slot->sums_due_at =
            began +
            fmax(SUM_SECONDS, (double)(sum_count * ring->run->worker_count) / SUMS_PER_SECOND);
    slot->ends_sums = sum_count == 0 || began >= slot->sums_due_at;
    struct launch launch = {slot->stream,    ring->run->checkpoint.pass,
                            slot->items,     flags,
                            starts_sums,     slot->ends_sums,
                            slot->is_encoded};
    return blame_batch(ring, slot, executor_launch(executor, &launch));
}

static struct error *write_outputs(const struct ring *ring, const struct slot *slot,
                                   struct item_range items)
{
    const struct plan *plan = &ring->run->plan;
    const struct executor *executor = ring->worker->executor;
    const struct sink *sink = ring->run->sink;
    const uint16_t *flags = block_at(&executor->flags, slot->stream);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < plan->analysis.output_count; i++) {
        if (!plan_fills(plan, ring->run->checkpoint.pass, i))
            continue;
        void *values = block_at(&executor->host.outputs[i], slot->stream);
        damage_blank_output(&plan->analysis.outputs[i], flags, items.count, values);
        error = sink_write(sink, (struct output_box){i, items}, values);
    }
    if (!error && plan->status_output)
        error = sink_write(sink, (struct output_box){plan->status_output, items}, flags);
    uint64_t *indices = block_at(&executor->frame_indices, slot->stream);
    plan_frame_indices(plan, items, indices);
    return error ? error
                 : sink_write(sink, (struct output_box){plan->frame_index_output, items}, indices);
}

static size_t count_flagged(const struct ring *ring, const struct slot *slot, size_t items)
{
    const uint16_t *flags = block_at(&ring->worker->executor->flags, slot->stream);
    size_t count = 0;
    for (size_t i = 0; i < items; i++)
        count += flags[i] != 0;
    return count;
}

static struct error *settle(struct ring *ring, struct slot *slot)
{
    struct error *error =
        run_settle(ring->run, &slot->unsettled,
                   block_at(&ring->worker->executor->host.sums, slot->stream), slot->unreadable);
    slot->unsettled.count = slot->unreadable = 0;
    return error;
}

/* For a stream whose last batch left its sums on the device. */
static struct error *settle_idle(struct ring *ring, struct slot *slot)
{
    struct executor *executor = ring->worker->executor;
    struct error *error = executor_fetch_sums(executor, slot->stream, ring->run->checkpoint.pass);
    if (!error)
        error = device_drain(executor->device, slot->stream);
    return error ? blame_batch(ring, slot, error) : settle(ring, slot);
}

static struct error *retire(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->retired++);
    struct worker *worker = ring->worker;
    struct device *device = worker->executor->device;
    struct batch_trace trace = {(size_t)(worker->executor - ring->run->executors), slot->stream,
                                device->name.text, slot->items.first, slot->items.count};
    double *marks = trace.marks;
    /* A GPU's faults surface late; here they are laid to the right batch. */
    struct error *error = device->ops->wait(device, slot->stream);
    if (!error)
        error = device->ops->mark_times(device, slot->stream, marks);
    if (error)
        return blame_batch(ring, slot, error);
    worker->stage_seconds[TIME_COPY_IN] += marks[MARK_COPIED_IN] - marks[MARK_START];
    worker->stage_seconds[TIME_KERNELS] += marks[MARK_COMPUTED] - marks[MARK_COPIED_IN];
    worker->stage_seconds[TIME_COPY_OUT] += marks[MARK_COPIED_OUT] - marks[MARK_COMPUTED];

    struct item_range items = slot->items;
    schedule_finish(&ring->run->schedule, (size_t)(worker - ring->run->workers), items.count,
                    host_seconds());
    /* The slot's frames are free, so the readers need not wait for its outputs to be written. */
    if (!device->is_host)
        start_next(ring);
    double began = host_seconds();
    error = write_outputs(ring, slot, items);
    worker->stage_seconds[TIME_WRITE] += host_seconds() - began;
    if (error)
        return error;
    worker->items += items.count;
    run_count_batch(ring->run, &trace);
    slot->unreadable += count_flagged(ring, slot, items.count);
    error = range_set_add(&slot->unsettled, items);
    return error || !slot->ends_sums ? error : settle(ring, slot);
}

/* Rather than wait for one batch's verdict, sends the next if that has been read. */
static struct error *feed(struct ring *ring)
{
    const struct slot *oldest = slot_of(ring, ring->launched);
    if (ring->sent == ring->launched && oldest->is_encoded)
        return send_encoded(ring);
    if (ring->sent == ring->launched)
        ring->sent++;
    const struct slot *next = slot_of(ring, ring->sent);
    bool launches = !oldest->is_encoded || ring->sent == ring->started || !next->is_encoded ||
                    !encoded_read_is_over(&next->encoded.read);
    if (!launches) {
        struct device *device = ring->worker->executor->device;
        struct error *error = device->ops->poll(device, oldest->stream, &launches);
        if (error)
            return blame_batch(ring, oldest, error);
    }
    return launches ? launch_next(ring) : send_encoded(ring);
}

/* Frees a slot if one is ready, since that lets the readers go on; otherwise feeds the device. */
static struct error *advance(struct ring *ring)
{
    bool ready = ring->launched == ring->started;
    if (!ready && ring->retired < ring->launched) {
        struct device *device = ring->worker->executor->device;
        const struct slot *oldest = slot_of(ring, ring->retired);
        struct error *error = device->ops->poll(device, oldest->stream, &ready);
        if (error)
            return blame_batch(ring, oldest, error);
    }
    return ready ? retire(ring) : feed(ring);
}

struct error *worker_run_pass(struct run *run, size_t index)
{
    struct ring ring = {.run = run, .worker = &run->workers[index]};
    size_t size = ring.worker->stream_count;
    for (size_t i = 0; i < size; i++)
        ring.slots[i].stream = ring.worker->first_stream + i;
    ring.worker->items = 0;

    struct error *error = NULL;
    while (!error) {
        if (start_next(&ring))
            continue;
        if (ring.retired == ring.started)
            break;
        error = advance(&ring);
    }

    while (ring.launched < ring.started)
        error_free(finish_reading(&ring, slot_of(&ring, ring.launched++)));
    for (size_t i = 0; i < size; i++) {
        if (!error && ring.slots[i].unsettled.count)
            error = settle_idle(&ring, &ring.slots[i]);
        range_set_release(&ring.slots[i].unsettled);
        frame_read_release(&ring.slots[i].read);
    }
    return error;
}
