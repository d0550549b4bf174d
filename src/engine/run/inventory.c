/* As in a run, each device has a thread of its own, and nothing is pinned until all are open. */
#include "engine/run/inventory.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "engine/run/bandwidth.h"

struct device_inspection {
    struct inventory *inventory;
    bool measure_links;
    const struct stack *stack;
    struct thread_pool pool;
    struct error *input_error;
};

/* One faulty GPU does not hide the others. */
static void note_problem(struct inventory_entry *entry, struct error *error)
{
    if (error && !entry->problem)
        entry->problem = strdup(error->message);
    error_free(error);
}

static void measure_links(const struct inventory *inventory, struct inventory_entry *own,
                          const struct link_buffers *buffers)
{
    for (enum link_test test = 0; test < LINK_TESTS; test++) {
        /* The last turn, which would be the CPU's, is that of all GPUs at once. */
        for (size_t turn = 0; turn < inventory->count; turn++) {
#pragma omp barrier
            bool together = turn + 1 == inventory->count;
            if (own && !own->problem && (together || own == &inventory->entries[turn]))
                note_problem(own,
                             measure_link(&own->device, buffers, test,
                                          together ? &own->together[test] : &own->alone[test]));
        }
    }
}

static void measure_inputs(struct device_inspection *inspection, struct inventory_entry *own,
                           const struct link_buffers *buffers)
{
    for (size_t turn = 0; turn < inspection->inventory->count; turn++) {
#pragma omp barrier
#pragma omp single
        thread_pool_set_leaders(&inspection->pool, 1);
        if (own && own == &inspection->inventory->entries[turn]) {
            if (!own->problem && !inspection->input_error)
                inspection->input_error = measure_input(&own->device, buffers, inspection->stack,
                                                        &inspection->pool, &own->from_input);
            thread_pool_leave(&inspection->pool);
        }
        thread_pool_serve(&inspection->pool);
    }
}

static void inspect_device(struct device_inspection *inspection)
{
    struct inventory *inventory = inspection->inventory;
    size_t thread = (size_t)thread_pool_thread();
    struct inventory_entry *own = thread < inventory->count ? &inventory->entries[thread] : NULL;
    if (own) {
        int ordinal = thread + 1 == inventory->count ? DEVICE_CPU : (int)thread;
        note_problem(own, device_open(&own->device, ordinal, BANDWIDTH_STREAMS));
    }
#pragma omp barrier
    struct link_buffers buffers = {0};
    const struct stack *stack = inspection->stack;
    if (own && !own->problem && inspection->measure_links)
        note_problem(
            own, link_buffers_open(&buffers, &own->device, stack ? stack_frame_bytes(stack) : 0));
    if (inspection->measure_links)
        measure_links(inventory, own, &buffers);
    if (stack)
        measure_inputs(inspection, own, &buffers);
    if (own) {
        link_buffers_close(&buffers, &own->device);
        device_close(&own->device);
    }
}

static struct error *inspect_all(struct device_inspection *inspection)
{
    size_t count = inspection->inventory->count;
    int wanted = (int)size_max(count, inspection->stack ? (size_t)omp_get_max_threads() : 1);
    int granted = 0;
    thread_pool_init(&inspection->pool, wanted);
    omp_set_dynamic(0);
#pragma omp parallel num_threads(wanted) default(none) shared(inspection, granted, count)
    {
#pragma omp single
        granted = omp_get_num_threads();
        if ((size_t)granted >= count)
            inspect_device(inspection);
    }
    thread_pool_destroy(&inspection->pool);
    if ((size_t)granted < count)
        return error_refused("%zu devices need as many threads; raise OMP_THREAD_LIMIT", count);
    return inspection->input_error;
}

struct error *inventory_make(struct inventory *inventory, bool measure, const char *input)
{
    const char *reason = NULL;
    size_t gpus = size_min((size_t)gpu_count(&reason), LIMIT_DEVICES);
    *inventory = (struct inventory){gpus ? NULL : reason, omp_get_max_threads(), gpus + 1};
    for (size_t i = 0; i < inventory->count; i++) {
        struct inventory_entry *entry = &inventory->entries[i];
        entry->from_input = NAN;
        for (int test = 0; test < LINK_TESTS; test++)
            entry->alone[test] = entry->together[test] = NAN;
    }

    struct stack stack = {0};
    struct name_list files = {0};
    struct error *error =
        input ? stack_open(&stack, input, &(struct selection){.image_axes = 2}, &files) : NULL;
    if (!error)
        error = inspect_all(
            &(struct device_inspection){inventory, measure || input, input ? &stack : NULL});
    stack_close(&stack);
    name_list_release(&files);
    return error;
}

void inventory_release(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        free(inventory->entries[i].problem);
    inventory->count = 0;
}
