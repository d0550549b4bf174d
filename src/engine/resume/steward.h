/* A thread beside the team that wakes about once a second during a pass. It takes the checkpoints,
 * so that no worker waits for the disk. It also keeps the ranks in step: it adds up their progress,
 * and stops this one's workers when another has failed or been interrupted. */
#ifndef SLABCORR_ENGINE_RESUME_STEWARD_H
#define SLABCORR_ENGINE_RESUME_STEWARD_H

#include <pthread.h>

#include "base/error.h"

struct run;

struct steward {
    struct run *run;
    bool has_thread, pass_is_over;
    pthread_t thread;
    pthread_cond_t woken;
};

void steward_start(struct steward *steward, struct run *run);

/* Once this rank's workers have stopped. Returns when every rank's have. */
void steward_finish(struct steward *steward);

#endif
