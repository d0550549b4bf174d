#include "engine/run/decoding.h"

#include <string.h>

#include "engine/run/launch.h"

enum { LONGEST_PAUSE_BATCHES = 63 };

struct error *decoding_open(struct executor *executor)
{
    struct decoding *decoding = &executor->decoding;
    const struct stack *stack = &executor->plan->stack;
    size_t bytes = size_multiply(executor->room.pixels, pixel_size(stack->type));
    *decoding = (struct decoding){decoding->is_wanted, {pixel_size(stack->type)}};
    if (!decoding->is_wanted || bytes > UINT32_MAX || !encoded_read_suits(stack))
        return NULL;
    struct arena *arena = &executor->workspace.arena;
    size_t streams = executor_streams(executor), blocks = encoded_read_most_blocks(stack, bytes);
    decoding->slot_bytes = bytes;
    arena_reserve(arena, &decoding->encoded, streams, bytes);
    arena_reserve(arena, &decoding->faults, streams, blocks);
    arena_reserve(&executor->ring, &decoding->faults_on_host, streams, blocks);
    return workspace_open_any_stage(&executor->workspace, decode_stage(encoded_read_decoder(stack)),
                                    &decoding->problem, &decoding->stage);
}

bool decoding_start_reading(struct executor *executor, const struct reader *reader,
                            const struct launch *launch, struct encoded_slot *slot)
{
    struct decoding *decoding = &executor->decoding;
    if (!decoding->stage.kernel)
        return false;
    if (decoding->batches_to_pass > 0) {
        decoding->batches_to_pass--;
        return false;
    }
    struct frame_span wanted = pass_frames_of(launch->pass, launch->run.items);
    char *host = block_at(&executor->host.frames, launch->stream);
    slot->lead_bytes = pass_put_lead(launch->pass, &launch->run, reader->stack, host);
    size_t taken = size_round_up(slot->lead_bytes, ENCODED_ALIGNMENT);
    return taken < decoding->slot_bytes &&
           encoded_read_start(&slot->read, reader, wanted.first, wanted.count, host + taken,
                              decoding->slot_bytes - taken);
}

static void note_turned_down(struct decoding *decoding)
{
    decoding->batches_to_pass = decoding->next_pause;
    decoding->next_pause = size_min(2 * decoding->next_pause + 1, LONGEST_PAUSE_BATCHES);
}

static struct error *copy_in(struct executor *executor, size_t stream,
                             const struct encoded_slot *slot)
{
    struct device *device = executor->device;
    struct error *error = device->ops->mark(device, stream, MARK_START);
    if (!error && slot->lead_bytes)
        error = launch_copy_in(executor, stream, block_at(&executor->on_device.frames, stream),
                               block_at(&executor->host.frames, stream), slot->lead_bytes);
    if (!error)
        error = launch_copy_in(executor, stream, block_at(&executor->decoding.encoded, stream),
                               slot->batch.table, slot->batch.bytes);
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_IN);
}

static struct error *decode(struct executor *executor, size_t stream,
                            const struct encoded_slot *slot)
{
    const struct decoding *decoding = &executor->decoding;
    const struct encoded_batch *batch = &slot->batch;
    struct device *device = executor->device;
    const struct encoded_block *table = block_at(&decoding->encoded, stream);
    uint8_t *frames = block_at(&executor->on_device.frames, stream);
    void *faults = block_at(&decoding->faults, stream);
    struct decode_arguments arguments = {
        .block_count = batch->block_count,
        .table = table,
        .stored = (const uint8_t *)(table + batch->block_count),
        .max_stored_bytes = batch->most_stored_bytes,
        .max_decoded_bytes = batch->most_decoded_bytes,
        .pixels = frames + slot->lead_bytes,
        .faults = faults,
    };
    struct error *error = decode_run(decoding->stage, stream, &arguments);
    if (!error)
        error = device->ops->copy_out(device, stream, block_at(&decoding->faults_on_host, stream),
                                      faults, batch->block_count);
    return error ? error : device->ops->mark(device, stream, MARK_COPIED_OUT);
}

struct error *decoding_send(struct executor *executor, size_t stream, struct encoded_slot *slot,
                            bool *sent)
{
    *sent = encoded_read_finish(&slot->read, &slot->batch);
    if (!*sent) {
        note_turned_down(&executor->decoding);
        return NULL;
    }
    struct error *error = copy_in(executor, stream, slot);
    return error ? error : decode(executor, stream, slot);
}

struct error *decoding_await(struct executor *executor, size_t stream,
                             const struct encoded_slot *slot, bool *sound)
{
    struct decoding *decoding = &executor->decoding;
    struct error *error = executor->device->ops->wait(executor->device, stream);
    if (error)
        return error;
    *sound = !memchr(block_at(&decoding->faults_on_host, stream), 1, slot->batch.block_count);
    if (*sound)
        decoding->next_pause = 0;
    else
        note_turned_down(decoding);
    return NULL;
}
