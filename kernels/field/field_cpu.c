#include "field/field_math.h"

enum { TASK_NODES = 1024 };

static size_t task_count(const struct field_arguments *own)
{
    return size_divide_up(own->pair_count * shape_volume(own->grid.nodes), TASK_NODES);
}

static struct error *map_nodes(void *context, size_t task, int thread)
{
    (void)thread;
    const struct field_arguments *own = context;
    size_t nodes = shape_volume(own->grid.nodes);
    size_t end = size_min((task + 1) * TASK_NODES, own->pair_count * nodes);
    for (size_t i = task * TASK_NODES; i < end; i++)
        field_node(own, own->step, i / nodes, i % nodes);
    return NULL;
}

void field_on_host(const struct field_arguments *call)
{
    struct field_arguments own = *call;
    for (size_t task = 0; task < task_count(call); task++)
        map_nodes(&own, task, 0);
}

static struct error *run_field(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    struct field_arguments own = *(const struct field_arguments *)arguments;
    if (own.step == FIELD_SPREAD &&
        !gate_admits_any((struct pair_gate){own.proposals.latest, own.attempt - 1}, own.pair_count))
        return NULL;
    return thread_pool_run(((const struct site_state *)opaque)->site->pool, map_nodes, &own,
                           task_count(&own));
}

const struct kernel field_cpu = {sizeof(struct site_state), open_site, run_field};
