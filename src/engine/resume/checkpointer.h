/* A thread beside the team that wakes about once a second during a pass. It takes the checkpoints,
 * so that no worker waits for the disk. It also keeps the ranks in step: it adds up their progress,
 * and stops this one's workers when another has failed or been interrupted. */
#ifndef SLABCORR_ENGINE_RESUME_CHECKPOINTER_H
#define SLABCORR_ENGINE_RESUME_CHECKPOINTER_H

#include <pthread.h>

#include "base/error.h"

struct run;

struct checkpointer {
    struct run *run;
    int rounds; /* since the last checkpoint */
    bool has_thread, pass_is_over;
    pthread_t thread;
    pthread_cond_t woken;
};

void checkpointer_start(struct checkpointer *checkpointer, struct run *run);

/* Once this rank's workers have stopped. Returns when every rank's have. */
void checkpointer_finish(struct checkpointer *checkpointer);

#endif
