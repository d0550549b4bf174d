/* Keeps each GPU's thread, and a share of the readers, on that GPU's NUMA node. Buffers follow,
 * because pages go to the node of the thread that first touches them. */
#ifndef SLABCORR_ENGINE_RUN_PLACEMENT_H
#define SLABCORR_ENGINE_RUN_PLACEMENT_H

#include "base/topology.h"
#include "engine/run/run.h"

struct placement {
    bool bound;
    cpu_set_t granted; /* by the scheduler; a thread never leaves it */
};

/* A thread's node, given those of the devices. Readers are dealt to the devices in turn, until a
 * node has a thread for each of its processors. Any that are left get NO_NODE, so that decoding
 * can still use the other nodes. */
int placement_node(const int *nodes, size_t device_count, size_t thread, const cpu_set_t *granted);

/* For each thread of the team, once the executors are open. */
struct placement placement_enter(const struct run *run);
void placement_leave(const struct placement *placement);

#endif
