#include "engine/mpi/neighbours.h"

#include <sched.h>
#include <stdlib.h>

#include "base/hash.h"
#include "device/device.h"
#include "engine/mpi/ranks.h"

struct view {
    uint64_t node, cores, gpus;
};

static struct view own_view(int gpus_seen)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    struct view view = {(uint64_t)ranks_self().node, hash_bytes(HASH_START, &cores, sizeof cores),
                        HASH_START};
    for (int ordinal = 0; ordinal < gpus_seen; ordinal++) {
        uint64_t id = gpu_fingerprint(ordinal);
        view.gpus = hash_bytes(view.gpus, &id, sizeof id);
    }
    return view;
}

struct neighbours neighbours_find(int gpus_seen)
{
    struct neighbours neighbours = {1, 1, 1, 0};
    struct ranks self = ranks_self();
    if (self.count == 1)
        return neighbours;
    struct view own = own_view(gpus_seen);
    size_t bytes = 0;
    struct view *views = ranks_gather(&own, sizeof own, &bytes);
    for (int rank = 0; rank < self.count; rank++) {
        if (rank == self.index || views[rank].node != own.node)
            continue;
        neighbours.on_machine++;
        neighbours.on_same_cores += views[rank].cores == own.cores;
        neighbours.on_same_gpus += views[rank].gpus == own.gpus;
        neighbours.gpu_place += views[rank].gpus == own.gpus && rank < self.index;
    }
    free(views);
    return neighbours;
}
