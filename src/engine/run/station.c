#include "engine/run/station.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "engine/plan/sizing.h"

static enum transfer_mode transfer_of(const struct station *station)
{
    return station->device.is_host || station->frames_stay ? TRANSFER_MAPPED
                                                           : station->plan->job->settings->transfer;
}

/* A part of the pinned ring, as the device sees it. */
static void *mapped(const struct station *station, const void *host)
{
    return station->ring_address + ((const char *)host - station->ring_memory);
}

struct error *station_open(struct station *station)
{
    return device_open(&station->device, station->ordinal, station->most_streams);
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
static struct error *open_stages(struct station *station, struct crew *crew, struct sizing sizing)
{
    const struct plan *plan = station->plan;
    const struct detector *detector = &plan->detector;
    struct workshop *workshop = &station->workshop;
    if (station->device.is_host)
        crew->computing = (int)sizing.threads;
    workshop_start(workshop, &station->device,
                   (struct kernel_site){.capacity = sizing.batch,
                                        .stream_count = sizing.streams,
                                        .crew = crew,
                                        .spare_bytes = sizing.spare_bytes});
    station->frames_stay = sizing.frames_stay;
    station->ring = (struct arena){.on_host = true};
    reserve_buffers(plan, sizing, &station->ring, &station->host);
    arena_reserve(&station->ring, &station->frame_indices, sizing.streams,
                  2 * sizing.batch * sizeof(uint64_t));
    arena_reserve(&station->ring, &station->flags, sizing.streams, sizing.batch * sizeof(uint16_t));
    if (!station->device.is_host)
        reserve_buffers(plan, sizing, &workshop->arena, &station->on_device);

    station->analysis_worker = calloc(1, plan->job->analysis->worker_bytes);
    if (!station->analysis_worker)
        return error_out_of_memory();
    struct error *error = unpacking_open(station);
    if (!error && detector->needs_conditioning) {
        size_t frames = plan_frame_count(plan, sizing.batch);
        arena_reserve(sizing.frames_stay ? &station->ring : &workshop->arena, &station->conditioned,
                      sizing.streams, frames * detector_frame_bytes(detector));
        error = workshop_open_stage(workshop, STAGE_CONDITION, &detector->conditioning,
                                    &station->conditioning);
    }
    return error ? error
                 : plan->job->analysis->open(plan->analysis.state, workshop,
                                             station->analysis_worker);
}

static void close_stages(struct station *station)
{
    workshop_close(&station->workshop);
    free(station->analysis_worker);
    station->analysis_worker = NULL;
}

static struct error *fit_to_memory(struct station *station, struct crew *crew, size_t host_bytes)
{
    const struct plan *plan = station->plan;
    const struct device *device = &station->device;
    size_t limit = sizing_memory_limit(plan, device, station->sharers, host_bytes);
    struct sizing sizing =
        sizing_preferred(plan, device, limit, station->peers, (size_t)crew->size);
    station->unpacking.is_wanted = transfer_of(station) != TRANSFER_MAPPED;
    for (;;) {
        struct error *error = open_stages(station, crew, sizing);
        if (error)
            return error;
        size_t ring_bytes = station->ring.bytes;
        struct memory_need need = {station->workshop.arena.bytes, limit};
        if (device->is_host && !sizing.frames_stay)
            need.bytes = size_add(need.bytes, ring_bytes);
        else if (need.bytes <= limit && ring_bytes > host_bytes)
            need = (struct memory_need){ring_bytes, host_bytes};
        if (need.bytes <= need.limit)
            return NULL;
        close_stages(station);
        /* Decoding on the GPU only adds speed: give it up once the batch cannot shrink. */
        if (station->unpacking.is_wanted && (sizing.batch == 1 || plan->job->settings->batch)) {
            station->unpacking.is_wanted = false;
            continue;
        }
        error = sizing_shrink(plan, device, need, &sizing);
        if (error)
            return error;
    }
}

static struct error *make_ring(struct station *station)
{
    struct device *device = &station->device;
    station->ring_memory = host_map(station->ring.bytes);
    if (!station->ring_memory)
        return error_from_errno("allocating %s of buffers", format_bytes(station->ring.bytes).text);
    arena_carve(&station->ring, station->ring_memory);
    if (device->is_host)
        station->on_device = station->host;
    if (transfer_of(station) == TRANSFER_PAGEABLE) {
        /* Puts the pages on this thread's NUMA node, as pinning would. */
        memset(station->ring_memory, 0, station->ring.bytes);
        return NULL;
    }
    void *address = NULL;
    struct error *error =
        device->ops->pin(device, station->ring_memory, station->ring.bytes, &address);
    station->ring_address = address;
    station->pinning_refused = !error && !address;
    if (station->pinning_refused && station->frames_stay)
        return error_refused("the frames do not fit its memory, and %s of the host's cannot be "
                             "pinned for it; see ulimit -l",
                             format_bytes(station->ring.bytes).text);
    return error;
}

struct error *station_equip(struct station *station, struct crew *crew, size_t host_bytes)
{
    struct error *error = fit_to_memory(station, crew, host_bytes);
    if (!error)
        error = workshop_allocate(&station->workshop);
    if (!error)
        error = make_ring(station);
    return error ? error : workshop_upload(&station->workshop);
}

void station_close(struct station *station)
{
    if (station->ring_address)
        station->device.ops->unpin(&station->device, station->ring_memory);
    close_stages(station);
    host_unmap(station->ring_memory, station->ring.bytes);
    device_close(&station->device);
}

/* For the items from `skipped` on, of those whose frames and outputs the stream holds. */
static struct error *enqueue_run(struct station *station, struct batch batch, size_t skipped,
                                 size_t count)
{
    const struct plan *plan = station->plan;
    size_t frame_bytes = detector_frame_bytes(&plan->detector);
    batch.first_item += skipped;
    batch.item_count = count;
    size_t lead = plan->analysis.item_kind == ITEM_PAIR_WITH_FIRST;
    batch.frames =
        (const char *)batch.frames + (lead + skipped * plan_item_stride(plan)) * frame_bytes;
    for (size_t i = 0; i < plan->analysis.output_count; i++)
        if (plan_fills(plan, batch.pass, i))
            batch.outputs[i] = (char *)block_at(&station->on_device.outputs[i], batch.stream) +
                               skipped * output_bytes(&plan->analysis.outputs[i]);
    return plan->job->analysis->enqueue(station->analysis_worker, &batch);
}

struct error *station_compute(struct station *station, const struct order *order,
                              const void *frames)
{
    const struct plan *plan = station->plan;
    struct device *device = &station->device;
    size_t stream = order->stream, count = order->items.count;
    int64_t *sums = block_at(&station->on_device.sums, stream);
    struct error *error = NULL;
    size_t sum_count = plan_sums(plan, order->pass).count;
    if (order->starts_sums && sum_count)
        error = device->ops->clear(device, stream, sums, sum_count * sizeof *sums);
    if (!error && plan->detector.needs_conditioning) {
        void *conditioned = block_at(&station->conditioned, stream);
        if (station->frames_stay)
            conditioned = mapped(station, conditioned);
        error = stage_run(
            station->conditioning,
            (struct kernel_call){stream, plan_frame_count(plan, count), frames, {conditioned}});
        frames = conditioned;
    }
    struct batch batch = {stream, order->pass, order->items.first, count,
                          frames, frames,      .sums = sums};
    for (size_t first = 0, end = 0; !error && first < count; first = ++end) {
        while (end < count && !(order->flags && order->flags[end]))
            end++;
        if (end > first)
            error = enqueue_run(station, batch, first, end - first);
    }
    return error;
}

struct error *station_copy_in(struct station *station, size_t stream, void *to, const void *host,
                              size_t bytes)
{
    if (!station->device.is_host)
        station->bytes_copied_in += bytes;
    return station->device.ops->copy_in(&station->device, stream, to, host, bytes);
}

static struct error *copy_in(struct station *station, size_t stream, struct item_range items,
                             const void **frames)
{
    char *host = block_at(&station->host.frames, stream);
    if (transfer_of(station) == TRANSFER_MAPPED && station->ring_address) {
        *frames = mapped(station, host);
        return NULL;
    }
    const struct plan *plan = station->plan;
    void *on_device = block_at(&station->on_device.frames, stream);
    *frames = on_device;
    size_t bytes = plan_frame_count(plan, items.count) * stack_frame_bytes(&plan->stack);
    return station_copy_in(station, stream, on_device, host, bytes);
}

struct error *station_fetch_sums(struct station *station, size_t stream, int pass)
{
    size_t bytes = plan_sums(station->plan, pass).count * sizeof(int64_t);
    return bytes ? station->device.ops->copy_out(&station->device, stream,
                                                 block_at(&station->host.sums, stream),
                                                 block_at(&station->on_device.sums, stream), bytes)
                 : NULL;
}

static struct error *copy_out(struct station *station, const struct order *order)
{
    const struct analysis_plan *analysis = &station->plan->analysis;
    struct device *device = &station->device;
    size_t stream = order->stream;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < analysis->output_count; i++)
        if (plan_fills(station->plan, order->pass, i))
            error =
                device->ops->copy_out(device, stream, block_at(&station->host.outputs[i], stream),
                                      block_at(&station->on_device.outputs[i], stream),
                                      order->items.count * output_bytes(&analysis->outputs[i]));
    return error || !order->ends_sums ? error : station_fetch_sums(station, stream, order->pass);
}

static struct error *bring_frames(struct station *station, const struct order *order,
                                  const void **frames)
{
    struct device *device = &station->device;
    if (order->is_unpacked) {
        *frames = block_at(&station->on_device.frames, order->stream);
        return NULL;
    }
    struct error *error = device->ops->mark(device, order->stream, MARK_START);
    if (!error)
        error = copy_in(station, order->stream, order->items, frames);
    return error ? error : device->ops->mark(device, order->stream, MARK_COPIED_IN);
}

struct error *station_launch(struct station *station, const struct order *order)
{
    struct device *device = &station->device;
    size_t stream = order->stream;
    const void *frames = NULL;
    struct error *error = bring_frames(station, order, &frames);
    if (!error)
        error = station_compute(station, order, frames);
    if (!error)
        error = device->ops->mark(device, stream, MARK_COMPUTED);
    if (!error)
        error = copy_out(station, order);
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_OUT);
}
