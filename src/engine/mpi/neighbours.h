/* The ranks that share this one's machine, and so must divide it. */
#ifndef SLABCORR_ENGINE_MPI_NEIGHBOURS_H
#define SLABCORR_ENGINE_MPI_NEIGHBOURS_H

#include "base/portable.h"

/* Each count includes this rank. A scheduler may have given each rank GPUs or cores of its own
 * already; only those that see the same ones share them. */
struct neighbours {
    size_t on_machine;
    size_t on_same_cores;
    size_t on_same_gpus;
    size_t gpu_place; /* this rank's among those */
};

/* An exchange among all ranks. `gpus_seen` is this rank's gpu_count. */
struct neighbours neighbours_find(int gpus_seen);

#endif
