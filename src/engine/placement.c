#include "engine/placement.h"

#include <omp.h>

static cpu_set_t usable_processors(int node, const cpu_set_t *granted)
{
    cpu_set_t processors = topology_processors_of(node);
    CPU_AND(&processors, &processors, granted);
    return processors;
}

/* Readers are dealt to the GPUs in turn, until a node has a thread for each of its processors. Any
 * that are left stay unbound, so that decoding can still use the other nodes. */
static int node_for_reader(const struct run *run, size_t thread, const cpu_set_t *granted)
{
    int room[LIMIT_DEVICES + 1] = {0};
    for (size_t i = 0; i < run->station_count; i++) {
        int node = run->stations[i].device.node;
        cpu_set_t processors = usable_processors(node, granted);
        int before = 0, neighbours = 1;
        for (size_t other = 0; other < run->station_count; other++) {
            before += other < i && run->stations[other].device.node == node;
            neighbours += other != i && run->stations[other].device.node == node;
        }
        room[i] = (CPU_COUNT(&processors) + neighbours - 1 - before) / neighbours - 1;
    }
    size_t next = run->station_count;
    for (int round = 0; round < CPU_SETSIZE; round++)
        for (size_t i = 0; i < run->station_count; i++)
            if (round < room[i] && next++ == thread)
                return run->stations[i].device.node;
    return NO_NODE;
}

struct placement placement_enter(const struct run *run)
{
    struct placement placement = {0};
    /* A user who sets OMP_PROC_BIND has placed the threads already. */
    if (run->plan.job->settings->no_affinity || omp_get_proc_bind() != omp_proc_bind_false ||
        sched_getaffinity(0, sizeof placement.granted, &placement.granted) != 0)
        return placement;
    size_t thread = (size_t)crew_thread();
    int node = thread < run->station_count ? run->stations[thread].device.node
                                           : node_for_reader(run, thread, &placement.granted);
    cpu_set_t processors = usable_processors(node, &placement.granted);
    placement.bound =
        CPU_COUNT(&processors) > 0 && sched_setaffinity(0, sizeof processors, &processors) == 0;
    crew_set_home(placement.bound ? node : NO_NODE);
    return placement;
}

void placement_leave(const struct placement *placement)
{
    if (placement->bound)
        sched_setaffinity(0, sizeof placement->granted, &placement->granted);
    crew_set_home(NO_NODE);
}
