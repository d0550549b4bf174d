/* As in a run, each device has a thread of its own, and nothing is pinned until all are open. */
#include "engine/run/inventory.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "engine/run/bandwidth.h"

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
            if (!own->problem && (together || own == &inventory->entries[turn]))
                note_problem(own,
                             measure_link(&own->device, buffers, test,
                                          together ? &own->together[test] : &own->alone[test]));
        }
    }
}

static void inspect_device(struct inventory *inventory, bool measure)
{
    size_t thread = (size_t)thread_pool_thread();
    struct inventory_entry *own = &inventory->entries[thread];
    note_problem(own, device_open(&own->device,
                                  thread + 1 == inventory->count ? DEVICE_CPU : (int)thread, 1));
#pragma omp barrier
    struct link_buffers buffers = {0};
    if (measure && !own->problem && !own->device.is_host)
        note_problem(own, link_buffers_open(&buffers, &own->device));
    if (measure)
        measure_links(inventory, own, &buffers);
    link_buffers_close(&buffers, &own->device);
    device_close(&own->device);
}

static struct error *inspect_all(struct inventory *inventory, bool measure)
{
    int wanted = (int)inventory->count, granted = 0;
    omp_set_dynamic(0);
#pragma omp parallel num_threads(wanted) default(none) shared(inventory, measure, wanted, granted)
    {
#pragma omp single
        granted = omp_get_num_threads();
        if (granted == wanted)
            inspect_device(inventory, measure);
    }
    return granted == wanted
               ? NULL
               : error_refused("%d devices need as many threads; raise OMP_THREAD_LIMIT", wanted);
}

/* The CPU goes first, so that a bad input is an error and not every GPU's problem. */
static struct error *measure_inputs(struct inventory *inventory, const char *input)
{
    size_t gpus = inventory->count - 1;
    struct error *error = measure_input(DEVICE_CPU, input, &inventory->entries[gpus].from_input);
    for (size_t i = 0; !error && i < gpus; i++) {
        struct inventory_entry *entry = &inventory->entries[i];
        if (!entry->problem)
            note_problem(entry, measure_input((int)i, input, &entry->from_input));
    }
    return error;
}

struct error *inventory_make(struct inventory *inventory, bool measure, const char *input)
{
    const char *reason = NULL;
    size_t gpus = size_min((size_t)gpu_count(&reason), LIMIT_DEVICES);
    *inventory = (struct inventory){gpus ? NULL : reason, host_default_threads(1), gpus + 1};
    for (size_t i = 0; i < inventory->count; i++) {
        struct inventory_entry *entry = &inventory->entries[i];
        entry->from_input = NAN;
        for (int test = 0; test < LINK_TESTS; test++)
            entry->alone[test] = entry->together[test] = NAN;
    }

    struct error *error = inspect_all(inventory, measure || input);
    return error || !input ? error : measure_inputs(inventory, input);
}

void inventory_release(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        free(inventory->entries[i].problem);
    inventory->count = 0;
}
