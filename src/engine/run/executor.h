/* A device fitted out for a plan: its stages, its arena, and a ring of host buffers with one slot
 * for each stream. */
#ifndef SLABCORR_ENGINE_RUN_EXECUTOR_H
#define SLABCORR_ENGINE_RUN_EXECUTOR_H

#include "engine/run/decoding.h"
#include "engine/run/frame_cache.h"

/* What a batch is copied from and to. */
struct batch_buffers {
    struct block frames;
    struct block masks;      /* of a stack of them, laid out as the frames are */
    struct block reductions; /* one for a GPU, and one for each of the CPU's streams */
    struct block outputs[MAX_OUTPUTS];
};

/* It must not move once it is opened. */
struct executor {
    struct error *failure; /* to start */
    bool is_unusable;

    const struct plan *plan;
    int ordinal;
    size_t sharers; /* executors of any rank on the same GPU, this one included */
    size_t peers;   /* executors in the whole run */
    size_t place;   /* among those, for a series */
    size_t most_streams;

    struct session_device *own;
    struct device *device; /* the one in `own` */
    struct batch_room room;
    struct workspace workspace;
    void *analysis_worker;
    struct open_stage conditioning;
    struct block conditioned, spare_frames;
    struct decoding decoding;
    struct frame_cache cache;

    struct arena ring;
    bool pinning_refused;
    bool frames_stay; /* in the ring, as do the conditioned and the spare ones */
    struct batch_buffers host, on_device;
    struct block frame_indices, flags;
    size_t bytes_copied_in; /* by a GPU's batches */
};

/* Creates the context, unless the session has it. */
struct error *executor_open(struct executor *executor);

/* Only once every executor is open: sizes the batches to the device's memory, and allocates. */
struct error *executor_equip(struct executor *executor, struct thread_pool *pool,
                             size_t host_bytes);

/* Unless the session is to keep the device, closes that too. */
void executor_close(struct executor *executor, bool keeps_device);

static inline size_t executor_batch(const struct executor *executor)
{
    return executor->workspace.site.capacity;
}

static inline size_t executor_streams(const struct executor *executor)
{
    return executor->workspace.site.stream_count;
}

/* Whether the input is an array in this GPU's own memory, and is read there. */
static inline bool executor_holds_input(const struct executor *executor)
{
    return source_is_on_gpu(executor->plan->stack.source, executor->ordinal) &&
           !executor->frames_stay;
}

static inline enum transfer_mode executor_transfer(const struct executor *executor)
{
    return executor->device->is_host || executor->frames_stay
               ? TRANSFER_MAPPED
               : executor->plan->job->settings->transfer;
}

#endif
