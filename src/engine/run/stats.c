#include "engine/run/stats.h"

#include <stdlib.h>

#include "engine/mpi/ranks.h"

static struct device_report describe(const struct executor *executor)
{
    struct device_report device = {
        .name = executor->device->name,
        .batch = executor_batch(executor),
        .streams = executor_streams(executor),
        .arena_bytes =
            executor->workspace.arena.bytes + executor->device->is_host * executor->ring.bytes,
        .bytes_copied_in = executor->bytes_copied_in,
    };
    if (ranks_self().count > 1)
        snprintf(device.name.text, sizeof device.name.text, "%.160s of rank %d",
                 executor->device->name.text, ranks_self().index);
    return device;
}

static struct device_report *gather_devices(const struct run *run, size_t *count)
{
    struct device_report own[LIMIT_DEVICES + 1] = {0};
    for (size_t i = 0; i < run->executor_count; i++)
        own[i] = describe(&run->executors[i]);
    for (size_t i = 0; i < run->worker_count; i++) {
        const struct worker *worker = &run->workers[i];
        struct device_report *device = &own[worker->executor - run->executors];
        device->items += worker->tasks;
        device->resident_rate += worker->resident_rate;
        for (int stage = 0; stage < TIME_COUNT; stage++)
            device->stage_seconds[stage] += worker->stage_seconds[stage];
    }
    size_t bytes = 0;
    struct device_report *all = ranks_gather(own, run->executor_count * sizeof *own, &bytes);
    *count = bytes / sizeof *all;
    return all;
}

char *stats_device_names(const struct run *run)
{
    size_t count = 0, size = 0;
    struct device_report *devices = gather_devices(run, &count);
    char *names = NULL;
    FILE *stream = devices ? open_memstream(&names, &size) : NULL;
    for (size_t i = 0; stream && i < count; i++)
        fprintf(stream, "%s%s", i ? ", " : "", devices[i].name.text);
    if (stream)
        fclose(stream);
    free(devices);
    return names;
}

struct error *stats_report(struct run *run)
{
    struct run_report *report = run->report;

    report->devices = gather_devices(run, &report->device_count);
    for (size_t i = 0; i < report->device_count; i++)
        report->items += report->devices[i].items;
    /* Each device has had a share of every item of a series. */
    if (run->plan.analysis.is_series && report->device_count)
        report->items /= report->device_count;
    for (size_t i = 0; run->plan.analysis.is_series && i < report->device_count; i++)
        report->devices[i].items = size_divide_up(report->items, report->device_count);
    return report->devices ? NULL : error_out_of_memory();
}
