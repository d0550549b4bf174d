/* A device fitted out for a plan: its stages, its arena, and a ring of host buffers with one slot
 * for each stream. */
#ifndef SLABCORR_ENGINE_RUN_EXECUTOR_H
#define SLABCORR_ENGINE_RUN_EXECUTOR_H

#include "engine/plan/plan.h"
#include "engine/run/decoding.h"

/* What a batch is copied from and to. */
struct batch_buffers {
    struct block frames, sums;
    struct block outputs[MAX_OUTPUTS];
};

/* It must not move once it is opened. */
struct executor {
    const struct plan *plan;
    int ordinal;
    size_t sharers; /* executors of any rank on the same GPU, this one included */
    size_t peers;   /* executors in the whole run */
    size_t most_streams;

    struct session_device *own;
    struct device *device; /* the one in `own` */
    struct workspace workspace;
    void *analysis_worker;
    struct open_stage conditioning;
    struct block conditioned;
    struct decoding decoding;

    struct arena ring;
    bool pinning_refused;
    bool frames_stay; /* in the ring, as do the conditioned ones */
    struct batch_buffers host, on_device;
    struct block frame_indices, flags;
    size_t bytes_copied_in; /* by a GPU's batches */
};

/* Creates the context, unless the session has it. */
struct error *executor_open(struct executor *executor, struct session_device *own);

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

/* One batch for one stream. A stream's sums run on over batches, since they may be as large as
 * many frames. */
struct launch {
    size_t stream;
    int pass;
    struct item_range items;
    const uint16_t *flags; /* nonzero for the items to leave out; may be NULL */
    bool starts_sums, ends_sums;
    bool is_decoded; /* the device has decoded the frames, so they need no copy */
};

/* Enqueues the kernels alone, on frames that the device can see. */
struct error *executor_compute(struct executor *executor, const struct launch *launch,
                               const void *frames);

/* Enqueues a batch whose frames are in the stream's slot: copy in, kernels, copy out. */
struct error *executor_launch(struct executor *executor, const struct launch *launch);

/* Enqueues a copy of a batch's input, and counts its bytes. */
struct error *executor_copy_in(struct executor *executor, size_t stream, void *to, const void *host,
                               size_t bytes);

/* Enqueues the copy of a stream's sums to its slot. */
struct error *executor_fetch_sums(struct executor *executor, size_t stream, int pass);

#endif
