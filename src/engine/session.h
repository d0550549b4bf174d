/* A session owns the devices, their arenas and their pinned rings, and runs any number of jobs,
 * one at a time. Contexts and pinning cost more than a small job does, so they are kept for the
 * next job that has the same devices. */
#ifndef SLABCORR_ENGINE_SESSION_H
#define SLABCORR_ENGINE_SESSION_H

#include "base/limits.h"
#include "device/device.h"

struct session_device {
    struct device device;
    void *arena;
    char *ring;
    char *ring_address; /* as the device sees it; NULL unless it is pinned */
    size_t arena_bytes, ring_bytes;
    bool ring_is_pageable; /* by choice */
};

/* Starts zeroed. Thread i of a job's team owns device i. */
struct session {
    size_t count;
    struct session_device devices[LIMIT_DEVICES + 1];
};

/* Outside a team. The session is then as it started. */
void session_close(struct session *session);

/* The rest are for the thread that owns the device. */

/* Makes the device the calling thread's, and opens it unless an earlier job did. */
struct error *session_enter(struct session_device *own, int ordinal, size_t stream_count);

/* Only once all devices have been entered. What an earlier job left serves if it is large enough,
 * and no larger than `limit`. A ring that the system will not pin is left pageable. */
struct error *session_provide_arena(struct session_device *own, size_t bytes, size_t limit);
struct error *session_provide_ring(struct session_device *own, size_t bytes, size_t limit,
                                   bool pageable);

/* Waits for whatever is still in the streams, and frees both. */
void session_release_memory(struct session_device *own);

#endif
