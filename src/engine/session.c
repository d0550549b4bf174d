#include "engine/session.h"

#include <omp.h>
#include <string.h>

#include "base/host.h"

struct error *session_enter(struct session_device *own, int ordinal, size_t stream_count)
{
    struct device *device = &own->device;
    if (!device->backend)
        return device_open(device, ordinal, stream_count);
    struct error *error = device->ops->enter(device);
    if (error || device->stream_count == stream_count)
        return error;
    device_close(device);
    return device_open(device, ordinal, stream_count);
}

static void release_arena(struct session_device *own)
{
    if (own->arena)
        own->device.ops->release(&own->device, own->arena, own->arena_bytes);
    own->arena = NULL;
    own->arena_bytes = 0;
}

static void release_ring(struct session_device *own)
{
    if (own->ring_address)
        own->device.ops->unpin(&own->device, own->ring);
    host_unmap(own->ring, own->ring_bytes);
    own->ring = own->ring_address = NULL;
    own->ring_bytes = 0;
}

struct error *session_provide_arena(struct session_device *own, size_t bytes, size_t limit)
{
    if (own->arena && bytes <= own->arena_bytes && own->arena_bytes <= limit)
        return NULL;
    release_arena(own);
    void *arena = NULL;
    struct error *error = own->device.ops->allocate(&own->device, bytes, &arena);
    if (error)
        return error;
    own->arena = arena;
    own->arena_bytes = bytes;
    return NULL;
}

struct error *session_provide_ring(struct session_device *own, size_t bytes, size_t limit,
                                   bool pageable)
{
    if (own->ring && bytes <= own->ring_bytes && own->ring_bytes <= limit &&
        own->ring_is_pageable == pageable)
        return NULL;
    release_ring(own);
    own->ring = host_map(bytes);
    if (!own->ring)
        return error_from_errno("allocating %s of buffers", format_bytes(bytes).text);
    own->ring_bytes = bytes;
    own->ring_is_pageable = pageable;
    if (pageable) {
        /* Puts the pages on this thread's NUMA node, as pinning would. */
        memset(own->ring, 0, bytes);
        return NULL;
    }
    void *address = NULL;
    struct error *error = own->device.ops->pin(&own->device, own->ring, bytes, &address);
    own->ring_address = address;
    return error;
}

void session_release_memory(struct session_device *own)
{
    release_arena(own);
    release_ring(own);
}

void session_close(struct session *session)
{
    size_t count = session->count;
    if (count == 0)
        return;
#pragma omp parallel for num_threads((int)count) schedule(static, 1) default(none)                 \
    shared(session, count)
    for (size_t i = 0; i < count; i++) {
        struct session_device *own = &session->devices[i];
        if (own->device.backend)
            error_free(own->device.ops->enter(&own->device));
        session_release_memory(own);
        device_close(&own->device);
    }
    session->count = 0;
}
