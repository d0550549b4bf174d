#include "engine/run/placement.h"

#include <omp.h>

static cpu_set_t usable_processors(int node, const cpu_set_t *granted)
{
    cpu_set_t processors = topology_processors_of(node);
    CPU_AND(&processors, &processors, granted);
    return processors;
}

int placement_node(const int *nodes, size_t device_count, size_t thread, const cpu_set_t *granted)
{
    if (thread < device_count)
        return nodes[thread];
    int room[LIMIT_DEVICES + 1] = {0};
    for (size_t i = 0; i < device_count; i++) {
        cpu_set_t processors = usable_processors(nodes[i], granted);
        int before = 0, neighbours = 1;
        for (size_t other = 0; other < device_count; other++) {
            before += other < i && nodes[other] == nodes[i];
            neighbours += other != i && nodes[other] == nodes[i];
        }
        room[i] = int_divide_up(CPU_COUNT(&processors) - before, neighbours) - 1;
    }
    size_t next = device_count;
    for (int round = 0; round < CPU_SETSIZE; round++)
        for (size_t i = 0; i < device_count; i++)
            if (round < room[i] && next++ == thread)
                return nodes[i];
    return NO_NODE;
}

struct placement placement_enter(const struct run *run)
{
    struct placement placement = {0};
    /* A user who sets OMP_PROC_BIND has placed the threads already. */
    if (run->plan.job->settings->no_affinity || omp_get_proc_bind() != omp_proc_bind_false ||
        sched_getaffinity(0, sizeof placement.granted, &placement.granted) != 0)
        return placement;
    int nodes[LIMIT_DEVICES + 1] = {0};
    for (size_t i = 0; i < run->executor_count; i++)
        nodes[i] = run->executors[i].device->node;
    int node = placement_node(nodes, run->executor_count, (size_t)thread_pool_thread(),
                              &placement.granted);
    cpu_set_t processors = usable_processors(node, &placement.granted);
    placement.bound =
        CPU_COUNT(&processors) > 0 && sched_setaffinity(0, sizeof processors, &processors) == 0;
    thread_pool_set_home(placement.bound ? node : NO_NODE);
    return placement;
}

void placement_leave(const struct placement *placement)
{
    if (placement->bound)
        sched_setaffinity(0, sizeof placement->granted, &placement->granted);
    thread_pool_set_home(NO_NODE);
}
