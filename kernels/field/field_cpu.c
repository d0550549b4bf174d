#include "field/field_math.h"

enum { TASK_NODES = 1024 };

struct field_state {
    const struct kernel_site *site;
};

static size_t node_count(const struct kernel_call *call)
{
    return shape_volume(((const struct field_arguments *)call->arguments)->grid.nodes);
}

static size_t task_count(const struct kernel_call *call)
{
    return size_divide_up(call->count * node_count(call), TASK_NODES);
}

static struct error *map_nodes(void *context, size_t task, int thread)
{
    (void)thread;
    const struct kernel_call *call = context;
    const struct field_arguments *own = call->arguments;
    size_t nodes = node_count(call);
    for (size_t i = task * TASK_NODES; i < size_min((task + 1) * TASK_NODES, call->count * nodes);
         i++)
        field_node(own, own->step, call->input, i / nodes, i % nodes, call->outputs);
    return NULL;
}

void field_on_host(const struct kernel_call *call)
{
    struct kernel_call own = *call;
    for (size_t task = 0; task < task_count(call); task++)
        map_nodes(&own, task, 0);
}

static struct error *open_field(void *opaque, const void *problem, const struct kernel_site *site)
{
    (void)problem;
    ((struct field_state *)opaque)->site = site;
    return NULL;
}

static struct error *run_field(void *opaque, const struct kernel_call *call)
{
    struct kernel_call own = *call;
    return thread_pool_run(((const struct field_state *)opaque)->site->pool, map_nodes, &own,
                           task_count(call));
}

const struct kernel field_cpu = {sizeof(struct field_state), open_field, run_field};
