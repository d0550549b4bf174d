/* What an executor enqueues on a stream. */
#ifndef SLABCORR_ENGINE_RUN_LAUNCH_H
#define SLABCORR_ENGINE_RUN_LAUNCH_H

#include "engine/run/executor.h"

/* Where a batch's frames are. */
enum frame_place {
    FRAMES_IN_SLOT,
    FRAMES_ENCODED, /* the device decodes them, so they need no copy */
    FRAMES_VIEWED,  /* in the device's own memory, where the input has them */
    FRAMES_STRIDED, /* in the GPU's own memory, from where it gathers them */
    FRAMES_CACHED,  /* on the device, since an earlier pass */
    FRAMES_KEPT,    /* the stream's last batch had the same */
};

/* One batch for one stream. */
struct launch {
    size_t stream;
    const struct pass *pass;
    struct task_run run;
    const uint16_t *flags; /* nonzero for the items to leave out; may be NULL */
    enum frame_place place;
    const void *frames; /* as the device sees them; launch_batch sets it, unless viewed or kept */
    const void *masks;  /* likewise, if there is a stack of them; they are never viewed */
    const struct launch *follows; /* if not NULL, its kernels wait for those of that one */
};

/* Copy in, kernels, copy out. */
struct error *launch_batch(struct executor *executor, struct launch *launch);

/* The kernels alone. */
struct error *launch_kernels(struct executor *executor, const struct launch *launch);

/* A copy of a batch's input, whose bytes are counted. */
struct error *launch_copy_in(struct executor *executor, size_t stream, void *to, const void *host,
                             size_t bytes);

/* Reductions run on over batches, since they may be as large as many frames. A GPU's streams share
 * them, so none may have a batch under way for these two, which wait for their work. */
struct error *reductions_clear(struct executor *executor, size_t stream, size_t count);
struct error *reductions_fetch(struct executor *executor, size_t stream, size_t count,
                               const int64_t **values);

#endif
