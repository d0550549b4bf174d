#include "engine/run/bandwidth.h"

#include <string.h>

#include "base/host.h"

#define SLOT_BYTES (32 * MEBIBYTE)
#define LINK_SECONDS 0.2
#define INPUT_SECONDS 5.0

static size_t whole_bytes(const struct link_buffers *buffers)
{
    return BANDWIDTH_STREAMS * buffers->slot_bytes;
}

struct error *link_buffers_open(struct link_buffers *buffers, struct device *device,
                                size_t frame_bytes)
{
    buffers->slot_bytes =
        size_max(size_min(SLOT_BYTES, device->free_bytes / 2 / BANDWIDTH_STREAMS), frame_bytes);
    size_t bytes = whole_bytes(buffers);
    buffers->pinned = host_map(bytes);
    buffers->pageable = host_map(bytes);
    if (!buffers->pinned || !buffers->pageable)
        return error_out_of_memory();
    /* Pages that were never written are all one page of zeros, which is always in the cache. */
    memset(buffers->pinned, 1, bytes);
    memset(buffers->pageable, 1, bytes);
    void *address = NULL;
    struct error *error = device->ops->pin(device, buffers->pinned, bytes, &address);
    buffers->is_pinned = address != NULL;
    return error || device->is_host ? error
                                    : device->ops->allocate(device, bytes, &buffers->on_device);
}

void link_buffers_close(struct link_buffers *buffers, struct device *device)
{
    if (buffers->on_device)
        device->ops->release(device, buffers->on_device, whole_bytes(buffers));
    if (buffers->is_pinned)
        device->ops->unpin(device, buffers->pinned);
    host_unmap(buffers->pinned, whole_bytes(buffers));
    host_unmap(buffers->pageable, whole_bytes(buffers));
}

struct error *measure_link(struct device *device, const struct link_buffers *buffers,
                           enum link_test test, double *rate)
{
    bool pinned = test == TO_DEVICE_PINNED || test == FROM_DEVICE_PINNED;
    bool inward = test == TO_DEVICE_PINNED || test == TO_DEVICE_PAGEABLE;
    if (device->is_host || (pinned && !buffers->is_pinned))
        return NULL;
    char *host = pinned ? buffers->pinned : buffers->pageable;
    size_t bytes = whole_bytes(buffers);
    size_t copies = 0;
    struct error *error = NULL;
    double began = host_seconds();
    for (; !error && host_seconds() - began < LINK_SECONDS; copies++) {
        error = inward ? device->ops->copy_in(device, 0, buffers->on_device, host, bytes)
                       : device->ops->copy_out(device, 0, host, buffers->on_device, bytes);
        if (!error)
            error = device_drain(device, 0);
    }
    *rate = (double)(copies * bytes) / (host_seconds() - began);
    return error;
}

struct input_ring {
    struct device *device;
    const struct link_buffers *buffers;
    struct reader reader;
    size_t batch;
    size_t started, sent;
    struct frame_read reads[BANDWIDTH_STREAMS];
};

static size_t frames_in(const struct input_ring *ring, size_t batch)
{
    return size_min(ring->batch, ring->reader.stack->frame_count - batch * ring->batch);
}

static struct error *start_read(struct input_ring *ring)
{
    size_t stream = ring->started % BANDWIDTH_STREAMS;
    struct error *error = device_drain(ring->device, stream);
    if (error)
        return error;
    size_t batch = ring->started++;
    return reader_start(&ring->reader, &ring->reads[stream], batch * ring->batch,
                        frames_in(ring, batch),
                        ring->buffers->pinned + stream * ring->buffers->slot_bytes);
}

static struct error *send_oldest(struct input_ring *ring, size_t *bytes_sent)
{
    size_t stream = ring->sent % BANDWIDTH_STREAMS;
    size_t offset = stream * ring->buffers->slot_bytes;
    size_t bytes = frames_in(ring, ring->sent++) * stack_frame_bytes(ring->reader.stack);
    struct error *error = reader_finish(&ring->reader, &ring->reads[stream]);
    *bytes_sent += bytes;
    if (error || ring->device->is_host)
        return error;
    return ring->device->ops->copy_in(ring->device, stream,
                                      (char *)ring->buffers->on_device + offset,
                                      ring->buffers->pinned + offset, bytes);
}

struct error *measure_input(struct device *device, const struct link_buffers *buffers,
                            const struct stack *stack, struct thread_pool *pool, double *rate)
{
    struct input_ring ring = {device, buffers,
                              .batch = buffers->slot_bytes / stack_frame_bytes(stack)};
    struct error *error = reader_open(&ring.reader, stack, pool);
    if (!error && ring.batch < frames_sharing_chunks(stack))
        error = reader_map_or_stage(&ring.reader, ring.batch, BANDWIDTH_STREAMS * ring.batch,
                                    host_available_memory() / 2);
    size_t bytes = 0;
    double began = host_seconds();
    for (;;) {
        bool more = !error && ring.started * ring.batch < stack->frame_count &&
                    host_seconds() - began < INPUT_SECONDS;
        if (more && ring.started - ring.sent < BANDWIDTH_STREAMS / 2)
            error = start_read(&ring);
        else if (ring.sent < ring.started)
            error = error_first(error, send_oldest(&ring, &bytes));
        else
            break;
    }
    for (size_t stream = 0; stream < BANDWIDTH_STREAMS; stream++) {
        error = error_first(error, device_drain(device, stream));
        frame_read_release(&ring.reads[stream]);
    }
    *rate = (double)bytes / (host_seconds() - began);
    reader_close(&ring.reader);
    return error;
}
