/* Which processors and memory lie nearest a PCI device, as Linux's sysfs tells it. */
#ifndef SLABCORR_BASE_TOPOLOGY_H
#define SLABCORR_BASE_TOPOLOGY_H

#include <sched.h>

#include "base/portable.h"

enum { NO_NODE = -1 };

/* "/sys", unless a test describes another machine. */
extern const char *topology_root;

/* `bus_id` is as CUDA gives it: 0000:3B:00.0. */
int topology_node_of(const char *bus_id);

/* Empty if the node is not known. */
cpu_set_t topology_processors_of(int node);

int topology_node_count(void);

#endif
