/* A GPU's copy of the frames that it has had, for an analysis that goes through them again. */
#ifndef SLABCORR_ENGINE_RUN_FRAME_CACHE_H
#define SLABCORR_ENGINE_RUN_FRAME_CACHE_H

#include "base/arena.h"

struct executor;
struct launch;

/* Both stay empty unless there is room for the whole stack. */
struct frame_cache {
    struct block frames;
    struct block is_filled; /* for each frame, on the host */
};

/* Once all else is reserved. */
void frame_cache_open(struct executor *executor, size_t limit);

bool frame_cache_has(const struct executor *executor, const struct launch *launch);

/* These enqueue a copy, to or from the frames of the launch. */
struct error *frame_cache_fetch(struct executor *executor, const struct launch *launch,
                                void *frames);
struct error *frame_cache_store(struct executor *executor, const struct launch *launch);

/* Once the batch is over, other streams may have its frames. */
void frame_cache_note(struct executor *executor, const struct launch *launch);

#endif
