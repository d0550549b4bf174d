#include "engine/run/worker.h"

#include <string.h>

#include "base/host.h"
#include "engine/run/damage.h"
#include "engine/run/outputs.h"

/* A device keeps its reductions this long, or longer if merging would take much of the time. */
#define REDUCING_SECONDS 0.25
#define MAX_REDUCING_SECONDS 10.0
#define MERGED_PER_SECOND 2e7

/* A few fill each other's gaps. If all shared the GPU they would end together, and leave it idle
 * while they are written. */
enum { BATCHES_COMPUTED_AT_ONCE = 3 };

struct slot {
    struct launch launch;
    struct frame_read read;
    struct error *read_error;
    struct encoded_slot encoded; /* takes the place of `read` for FRAMES_ENCODED */
    struct frame_read mask_read;
    struct error *mask_error;
    bool is_reading_masks;
    struct output_write write; /* of the batch before, once the next has started */
    struct batch_trace trace;  /* likewise */
};

/* Batches go through the slots in turn. Those from `written` to `retired` are being written, those
 * from there to `launched` are being analysed, those from there to `sent` may be being decoded on
 * the device, and those from there to `started` are being read. */
struct ring {
    struct run *run;
    struct worker *worker;
    struct item_range taken; /* from the schedule, which counts only what earlier runs left */
    size_t started, sent, launched, retired, written;
    struct slot slots[LIMIT_STREAMS];

    /* Tasks that are written, and are not done until the reductions over them are merged. */
    struct range_set unsettled;
    size_t unreadable;
    bool is_reducing;
    size_t part; /* whose reductions the device holds */
    double due_at;
};

static struct slot *slot_of(struct ring *ring, size_t batch)
{
    return &ring->slots[batch % ring->worker->stream_count];
}

static bool is_encoded(const struct slot *slot)
{
    return slot->launch.place == FRAMES_ENCODED;
}

static struct error *blame_batch(const struct ring *ring, const struct launch *launch,
                                 struct error *error)
{
    const struct stack *stack = &ring->run->plan.stack;
    struct frame_span frames = pass_frames_of(launch->pass, launch->run.items);
    size_t first = stack->first_frame + frames.first * stack->frame_step;
    return error_add_context(error, "frames %zu to %zu on %s", first,
                             first + (frames.count - 1) * stack->frame_step,
                             ring->worker->executor->device->name.text);
}

struct error *worker_start_reading(const struct reader *reader, struct frame_read *read,
                                   const struct launch *launch, void *frames)
{
    struct frame_span wanted = pass_frames_of(launch->pass, launch->run.items);
    return reader_start_box(reader, read, wanted.first, wanted.count, launch->run.pixels,
                            (char *)frames +
                                pass_put_lead(launch->pass, &launch->run, reader->stack, frames));
}

static bool is_series(const struct ring *ring)
{
    return ring->run->plan.analysis.is_series;
}

/* The next of all the tasks, with the device's own rows. */
static bool take_from_series(struct ring *ring, struct task_run *tasks)
{
    struct run *run = ring->run;
    const struct executor *executor = ring->worker->executor;
    size_t left = run->pass.task_count - ring->taken.first;
    if (left == 0 || is_cancelled(run->plan.job->cancel) || schedule_is_stopped(&run->schedule))
        return false;
    *tasks = pass_take(&run->pass, (struct item_range){ring->taken.first,
                                                       size_min(left, executor_batch(executor))});
    ring->taken.first += tasks->tasks.count;
    if (!part_must_decode(source_first_part(run->plan.stack.source)))
        tasks->pixels = run->plan.job->analysis->pixels_of(executor->analysis_worker);
    return true;
}

static bool take_tasks(struct ring *ring, struct task_run *tasks)
{
    struct run *run = ring->run;
    if (is_series(ring))
        return take_from_series(ring, tasks);
    if (is_cancelled(run->plan.job->cancel) ||
        (ring->taken.count == 0 &&
         !schedule_take(&run->schedule, (size_t)(ring->worker - run->workers), &ring->taken)))
        return false;
    *tasks = pass_take(&run->pass, range_set_absent(&run->done_before, ring->taken));
    ring->taken.first += tasks->tasks.count;
    ring->taken.count -= tasks->tasks.count;
    return true;
}

static void start_decoding_on_host(struct ring *ring, struct slot *slot)
{
    slot->launch.place = FRAMES_IN_SLOT;
    slot->read_error =
        worker_start_reading(&ring->run->reader, &slot->read, &slot->launch,
                             block_at(&ring->worker->executor->host.frames, slot->launch.stream));
}

static const void *view_frames(const struct executor *executor, const struct reader *reader,
                               const struct launch *launch)
{
    enum { GPU_ALIGNMENT = 256 };
    struct frame_span wanted = pass_frames_of(launch->pass, launch->run.items);
    bool is_host = executor->device->is_host;
    if (wanted.lead ||
        (is_host ? reader->stack->source->gpu.fetch != NULL : !executor_holds_input(executor)))
        return NULL;
    const void *view = reader_view(reader, wanted.first, wanted.count, launch->run.pixels);
    return is_host || (uintptr_t)view % GPU_ALIGNMENT == 0 ? view : NULL;
}

static void start_reading(struct ring *ring, struct slot *slot)
{
    struct launch *launch = &slot->launch;
    struct executor *executor = ring->worker->executor;
    struct reader *reader = &ring->run->reader;
    launch->frames = view_frames(executor, reader, launch);
    if (launch->frames)
        launch->place = FRAMES_VIEWED;
    else if (executor_holds_input(executor))
        launch->place = FRAMES_STRIDED;
    else if (frame_cache_has(executor, launch))
        launch->place = FRAMES_CACHED;
    else if (decoding_start_reading(executor, reader, launch, &slot->encoded))
        launch->place = FRAMES_ENCODED;
    else
        start_decoding_on_host(ring, slot);
    slot->is_reading_masks = ring->run->mask_reader.stack != NULL;
    if (slot->is_reading_masks)
        slot->mask_error = worker_start_reading(&ring->run->mask_reader, &slot->mask_read, launch,
                                                block_at(&executor->host.masks, launch->stream));
}

/* Returns false if no slot is free, or there is nothing to take. */
static bool start_next(struct ring *ring)
{
    struct task_run tasks;
    if (ring->started - ring->retired == ring->worker->stream_count || !take_tasks(ring, &tasks))
        return false;
    struct slot *slot = slot_of(ring, ring->started++);
    bool keeps_frames = task_runs_share_frames(&slot->launch.run, &tasks);
    slot->launch.run = tasks;
    double began = host_seconds();
    if (ring->run->pass.kind->has_no_frames)
        slot->launch.frames = block_at(&ring->worker->executor->host.frames, slot->launch.stream);
    if (keeps_frames || ring->run->pass.kind->has_no_frames)
        slot->launch.place = FRAMES_KEPT;
    else
        start_reading(ring, slot);
    ring->worker->stage_seconds[TIME_READ] += host_seconds() - began;
    return true;
}

static struct error *finish_reading(struct ring *ring, struct slot *slot)
{
    if (is_encoded(slot))
        encoded_read_finish(&slot->encoded.read, &slot->encoded.batch);
    if (slot->launch.place != FRAMES_IN_SLOT)
        return NULL;
    struct error *error =
        error_first(slot->read_error, reader_finish(&ring->run->reader, &slot->read));
    slot->read_error = NULL;
    return error;
}

static struct error *finish_reading_masks(struct ring *ring, struct slot *slot)
{
    if (!slot->is_reading_masks)
        return NULL;
    slot->is_reading_masks = false;
    return blame_mask(
        error_first(slot->mask_error, reader_finish(&ring->run->mask_reader, &slot->mask_read)));
}

static struct error *send_encoded(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->sent++);
    double began = host_seconds();
    bool is_sent = false;
    struct error *error =
        decoding_send(ring->worker->executor, slot->launch.stream, &slot->encoded, &is_sent);
    if (!is_sent)
        start_decoding_on_host(ring, slot);
    ring->worker->stage_seconds[TIME_READ] += host_seconds() - began;
    return blame_batch(ring, &slot->launch, error);
}

/* The host has the last word on a faulty block, so damage ends the same way on every device. */
static struct error *await_verdict(struct ring *ring, struct slot *slot)
{
    bool is_sound = true;
    struct error *error =
        decoding_await(ring->worker->executor, slot->launch.stream, &slot->encoded, &is_sound);
    if (!is_sound)
        start_decoding_on_host(ring, slot);
    return blame_batch(ring, &slot->launch, error);
}

/* Kept frames keep their flags. */
static struct error *fill_slot(struct ring *ring, struct slot *slot)
{
    struct executor *executor = ring->worker->executor;
    struct launch *launch = &slot->launch;
    uint16_t *flags = block_at(&executor->flags, launch->stream);
    launch->flags = flags;
    for (size_t i = 0; launch->place != FRAMES_KEPT && i < launch->run.items.count; i++)
        flags[i] = ring->run->lacks_first_frame ? FLAG_UNREADABLE : 0;
    struct error *error = finish_reading(ring, slot);
    bool skips = ring->run->plan.job->settings->on_bad_chunk == BAD_CHUNK_IS_SKIPPED;
    if (error && skips) {
        error_free(error);
        error = damage_salvage(ring->run, ring->run->reader.stack, &launch->run,
                               block_at(&executor->host.frames, launch->stream), flags);
    }
    if (error)
        return error;
    error = finish_reading_masks(ring, slot);
    if (error && skips) {
        error_free(error);
        error = damage_salvage(ring->run, ring->run->mask_reader.stack, &launch->run,
                               block_at(&executor->host.masks, launch->stream), flags);
    }
    return error ? error : outputs_read(executor, ring->run->sink, launch);
}

/* No batch is under way, so any stream serves. */
static struct error *settle(struct ring *ring, const struct launch *launch)
{
    const int64_t *reductions = NULL;
    struct error *error = ring->is_reducing
                              ? reductions_fetch(ring->worker->executor, launch->stream,
                                                 pass_held_count(launch->pass), &reductions)
                              : NULL;
    if (error)
        return blame_batch(ring, launch, error);
    error = run_settle(ring->run, &ring->unsettled, ring->part, reductions, ring->unreadable);
    ring->unsettled.count = ring->unreadable = 0;
    ring->is_reducing = false;
    return error;
}

/* A pass with parts has a ring of one, so the batch before is over. */
static struct error *start_reducing(struct ring *ring, const struct launch *launch)
{
    size_t count = pass_held_count(launch->pass);
    struct error *error =
        ring->is_reducing && ring->part != launch->run.part ? settle(ring, launch) : NULL;
    if (error || ring->is_reducing || count == 0)
        return error;
    ring->is_reducing = true;
    ring->part = launch->run.part;
    double merging = (double)(count * ring->run->worker_count) / MERGED_PER_SECOND;
    ring->due_at = host_seconds() + fmin(fmax(merging, REDUCING_SECONDS), MAX_REDUCING_SECONDS);
    ring->due_at = is_series(ring) ? INFINITY : ring->due_at;
    return reductions_clear(ring->worker->executor, launch->stream, count);
}

static struct error *launch_next(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->launched++);
    struct error *error = is_encoded(slot) ? await_verdict(ring, slot) : NULL;
    if (error)
        return error;
    double began = host_seconds();
    error = fill_slot(ring, slot);
    ring->worker->stage_seconds[TIME_READ] += host_seconds() - began;
    if (error)
        return error;
    size_t at_once = is_series(ring) ? 1 : BATCHES_COMPUTED_AT_ONCE;
    bool follows = ring->retired + at_once < ring->launched;
    slot->launch.follows = follows ? &slot_of(ring, ring->launched - 1 - at_once)->launch : NULL;
    error = start_reducing(ring, &slot->launch);
    if (!error)
        error = launch_batch(ring->worker->executor, &slot->launch);
    return blame_batch(ring, &slot->launch, error);
}

/* No batch is launched then, until those under way are over and the reductions are merged. */
static bool is_due(const struct ring *ring)
{
    return ring->is_reducing && host_seconds() >= ring->due_at;
}

static size_t count_new_tasks(const struct run *run, const struct task_run *tasks)
{
    if (run->pass.kind->has_no_frames)
        return 0;
    if (run->plan.analysis.unit_name && !run->plan.analysis.is_series)
        return pass_units(&run->pass, tasks->tasks);
    struct item_range items = tasks->items;
    size_t counted = size_clamp(run->items_counted, items.first, items.first + items.count);
    return size_divide_up(tasks->tasks.count * (items.first + items.count - counted), items.count);
}

static struct error *retire(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->retired++);
    struct launch launch = slot->launch;
    struct worker *worker = ring->worker;
    struct device *device = worker->executor->device;
    slot->trace = (struct batch_trace){(size_t)(worker->executor - ring->run->executors),
                                       launch.stream, device->name.text, launch.run.tasks};
    double *marks = slot->trace.marks;
    /* A GPU's faults surface late; here they are laid to the right batch. */
    struct error *error = device->ops->wait(device, launch.stream);
    if (!error)
        error = device->ops->mark_times(device, launch.stream, marks);
    if (error)
        return blame_batch(ring, &launch, error);
    worker->stage_seconds[TIME_COPY_IN] += marks[MARK_COPIED_IN] - marks[MARK_START];
    worker->stage_seconds[TIME_KERNELS] += marks[MARK_COMPUTED] - marks[MARK_COPIED_IN];
    worker->stage_seconds[TIME_COPY_OUT] += marks[MARK_COPIED_OUT] - marks[MARK_COMPUTED];

    frame_cache_note(worker->executor, &launch);
    if (!is_series(ring))
        schedule_finish(&ring->run->schedule, (size_t)(worker - ring->run->workers),
                        launch.run.tasks.count, host_seconds());
    double began = host_seconds();
    outputs_start_writing(&slot->write, worker->executor, ring->run->sink, &launch);
    worker->stage_seconds[TIME_WRITE] += host_seconds() - began;
    return NULL;
}

static struct error *finish_writing(struct ring *ring)
{
    struct slot *slot = slot_of(ring, ring->written++);
    const struct launch *launch = &slot->write.launch;
    struct worker *worker = ring->worker;
    double began = host_seconds();
    struct error *error = thread_pool_wait(&ring->run->pool, &slot->write.job);
    worker->stage_seconds[TIME_WRITE] += host_seconds() - began;
    if (error)
        return error;
    worker->tasks += count_new_tasks(ring->run, &launch->run);
    run_count_batch(ring->run, &slot->trace, !is_series(ring) || worker->executor->place == 0);
    for (size_t i = 0; i < launch->run.items.count; i++)
        ring->unreadable += launch->flags[i] != 0;
    error = range_set_add(&ring->unsettled, launch->run.tasks);
    bool settles = !ring->is_reducing || (ring->written == ring->launched && is_due(ring));
    return error || !settles ? error : settle(ring, launch);
}

/* Rather than wait for one batch's verdict, sends the next if that has been read. */
static struct error *feed(struct ring *ring)
{
    const struct slot *oldest = slot_of(ring, ring->launched);
    if (ring->sent == ring->launched && is_encoded(oldest))
        return send_encoded(ring);
    if (ring->sent == ring->launched)
        ring->sent++;
    const struct slot *next = slot_of(ring, ring->sent);
    bool launches = !is_encoded(oldest) || ring->sent == ring->started || !is_encoded(next) ||
                    !encoded_read_is_over(&next->encoded.read);
    if (!launches) {
        struct device *device = ring->worker->executor->device;
        struct error *error = device->ops->poll(device, oldest->launch.stream, &launches);
        if (error)
            return blame_batch(ring, &oldest->launch, error);
    }
    return launches ? launch_next(ring) : send_encoded(ring);
}

static bool may_feed(const struct ring *ring)
{
    size_t unwritten = ring->launched - ring->written;
    return ring->launched < ring->started && unwritten < ring->worker->stream_count &&
           !(unwritten && is_due(ring));
}

/* The pool's job that the next step would wait for, or NULL. */
static struct thread_pool_job *awaited_job(struct ring *ring)
{
    struct slot *next = slot_of(ring, ring->launched);
    struct thread_pool_job *job = NULL;
    if (may_feed(ring))
        job = next->launch.place == FRAMES_IN_SLOT ? &next->read.job : NULL;
    else if (ring->written < ring->retired)
        job = &slot_of(ring, ring->written)->write.job;
    return job && !thread_pool_is_over(&ring->run->pool, job) ? job : NULL;
}

/* Frees a slot if one is ready, since that lets the readers go on; otherwise feeds the device.
 * It watches the device while frames are read or results written, or the readers would run out of
 * slots. */
static struct error *advance(struct ring *ring)
{
    if (ring->retired < ring->launched) {
        struct device *device = ring->worker->executor->device;
        const struct launch *oldest = &slot_of(ring, ring->retired)->launch;
        bool is_computed = false;
        struct error *error = device->ops->poll(device, oldest->stream, &is_computed);
        if (error)
            return blame_batch(ring, oldest, error);
        if (is_computed)
            return retire(ring);
        struct thread_pool_job *job = awaited_job(ring);
        if (job) {
            double began = host_seconds();
            thread_pool_help(&ring->run->pool, job);
            ring->worker->stage_seconds[may_feed(ring) ? TIME_READ : TIME_WRITE] +=
                host_seconds() - began;
            return NULL;
        }
    }
    if (may_feed(ring))
        return feed(ring);
    return ring->written < ring->retired ? finish_writing(ring) : retire(ring);
}

static bool is_written(struct ring *ring)
{
    return ring->written < ring->retired &&
           thread_pool_is_over(&ring->run->pool, &slot_of(ring, ring->written)->write.job);
}

struct error *worker_run_pass(struct run *run, size_t index)
{
    struct ring ring = {.run = run, .worker = &run->workers[index]};
    size_t size = ring.worker->stream_count;
    for (size_t i = 0; i < size; i++)
        ring.slots[i].launch = (struct launch){ring.worker->first_stream + i, &run->pass};

    struct error *error = NULL;
    while (!error) {
        if (is_written(&ring))
            error = finish_writing(&ring);
        else if (start_next(&ring))
            continue;
        else if (ring.written == ring.started)
            break;
        else
            error = advance(&ring);
    }

    while (ring.launched < ring.started)
        error_free(finish_reading(&ring, slot_of(&ring, ring.launched++)));
    if (!error && ring.unsettled.count)
        error = settle(&ring, &slot_of(&ring, ring.retired - 1)->launch);
    range_set_release(&ring.unsettled);
    for (size_t i = 0; i < size; i++) {
        error_free(thread_pool_wait(&run->pool, &ring.slots[i].write.job));
        error_free(finish_reading_masks(&ring, &ring.slots[i]));
        frame_read_release(&ring.slots[i].mask_read);
        frame_read_release(&ring.slots[i].read);
    }
    return error;
}
