#include "engine/run/unpacking.h"

#include <string.h>

#include "engine/run/station.h"

enum { LONGEST_PAUSE_BATCHES = 63 };

struct error *unpacking_open(struct station *station)
{
    struct unpacking *unpacking = &station->unpacking;
    const struct stack *stack = &station->plan->stack;
    size_t bytes = size_multiply(plan_frame_count(station->plan, station_batch(station)),
                                 stack_frame_bytes(stack));
    *unpacking = (struct unpacking){unpacking->is_wanted, {pixel_size(stack->type)}};
    if (!unpacking->is_wanted || bytes > UINT32_MAX || !packed_read_suits(stack))
        return NULL;
    struct arena *arena = &station->workshop.arena;
    size_t streams = station_streams(station), blocks = packed_read_most_blocks(stack, bytes);
    unpacking->slot_bytes = bytes;
    arena_reserve(arena, &unpacking->packed, streams, bytes);
    arena_reserve(arena, &unpacking->faults, streams, blocks);
    arena_reserve(&station->ring, &unpacking->faults_on_host, streams, blocks);
    return workshop_open_stage(&station->workshop, STAGE_UNPACK, &unpacking->problem,
                               &unpacking->stage);
}

bool unpacking_start_reading(struct station *station, const struct reader *reader, size_t stream,
                             struct item_range items, struct packed_slot *slot)
{
    struct unpacking *unpacking = &station->unpacking;
    if (!unpacking->stage.kernel)
        return false;
    if (unpacking->batches_to_pass > 0) {
        unpacking->batches_to_pass--;
        return false;
    }
    const struct plan *plan = station->plan;
    struct frame_span wanted = plan_frames_of(plan, items);
    char *host = block_at(&station->host.frames, stream);
    slot->lead_bytes = wanted.lead * stack_frame_bytes(&plan->stack);
    if (wanted.lead)
        memcpy(host, plan->first_frame, slot->lead_bytes);
    size_t taken = size_round_up(slot->lead_bytes, PACKED_ALIGNMENT);
    return taken < unpacking->slot_bytes &&
           packed_read_start(&slot->read, reader, wanted.first, wanted.count, host + taken,
                             unpacking->slot_bytes - taken);
}

static void note_turned_down(struct unpacking *unpacking)
{
    unpacking->batches_to_pass = unpacking->next_pause;
    unpacking->next_pause = size_min(2 * unpacking->next_pause + 1, LONGEST_PAUSE_BATCHES);
}

static struct error *copy_in(struct station *station, size_t stream, const struct packed_slot *slot)
{
    struct device *device = &station->device;
    struct error *error = device->ops->mark(device, stream, MARK_START);
    if (!error && slot->lead_bytes)
        error = station_copy_in(station, stream, block_at(&station->on_device.frames, stream),
                                block_at(&station->host.frames, stream), slot->lead_bytes);
    if (!error)
        error = station_copy_in(station, stream, block_at(&station->unpacking.packed, stream),
                                slot->batch.table, slot->batch.bytes);
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_IN);
}

static struct error *decode(struct station *station, size_t stream, const struct packed_slot *slot)
{
    const struct unpacking *unpacking = &station->unpacking;
    const struct packed_batch *batch = &slot->batch;
    struct device *device = &station->device;
    const struct packed_block *table = block_at(&unpacking->packed, stream);
    char *frames = block_at(&station->on_device.frames, stream);
    void *faults = block_at(&unpacking->faults, stream);
    struct kernel_call call = {
        .stream = stream,
        .count = batch->block_count,
        .input = table,
        .outputs = {[UNPACK_PIXELS] = frames + slot->lead_bytes, [UNPACK_FAULTS] = faults},
        .extras = {table + batch->block_count},
        .numbers = {[UNPACK_MOST_STORED] = (double)batch->most_stored_bytes,
                    [UNPACK_MOST_DECODED] = (double)batch->most_decoded_bytes},
    };
    struct error *error = stage_run(unpacking->stage, call);
    if (!error)
        error = device->ops->copy_out(device, stream, block_at(&unpacking->faults_on_host, stream),
                                      faults, batch->block_count);
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_OUT);
}

struct error *unpacking_send(struct station *station, size_t stream, struct packed_slot *slot,
                             bool *sent)
{
    *sent = packed_read_finish(&slot->read, &slot->batch);
    if (!*sent) {
        note_turned_down(&station->unpacking);
        return NULL;
    }
    struct error *error = copy_in(station, stream, slot);
    return error ? error : decode(station, stream, slot);
}

struct error *unpacking_await(struct station *station, size_t stream,
                              const struct packed_slot *slot, bool *sound)
{
    struct unpacking *unpacking = &station->unpacking;
    struct error *error = station->device.ops->wait(&station->device, stream);
    if (error)
        return error;
    *sound = !memchr(block_at(&unpacking->faults_on_host, stream), 1, slot->batch.block_count);
    if (*sound)
        unpacking->next_pause = 0;
    else
        note_turned_down(unpacking);
    return NULL;
}
