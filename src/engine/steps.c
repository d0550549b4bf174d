#include "engine/steps.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "engine/roster.h"

static struct error *set_up_reading(struct run *run)
{
    const struct plan *plan = &run->plan;
    size_t least_batch = SIZE_MAX;
    size_t frames_in_flight = 0;
    for (size_t i = 0; i < run->station_count; i++) {
        size_t batch = station_batch(&run->stations[i]);
        least_batch = size_min(least_batch, batch);
        frames_in_flight += station_streams(&run->stations[i]) *
                            plan_frames_of(plan, (struct item_range){0, batch}).count;
    }
    struct error *error = reader_open(&run->reader, &plan->stack, &run->crew);
    if (!error && least_batch < size_min(plan->item_granule, plan->item_count))
        error = reader_stage(&run->reader, frames_in_flight, host_available_memory() / 2);
    if (!error)
        error = schedule_create(&run->schedule, run->worker_count, plan->item_granule,
                                run->reader.staging != NULL);
    for (size_t i = 0; !error && i < run->worker_count; i++)
        run->schedule.slabs[i].batch = station_batch(run->workers[i].station);
    return error;
}

static struct error *create_result(struct run *run)
{
    size_t size = 0;
    FILE *names = open_memstream(&run->device_names, &size);
    if (!names)
        return error_out_of_memory();
    for (size_t i = 0; i < run->station_count; i++)
        fprintf(names, "%s%s", i ? ", " : "", run->stations[i].device.name.text);
    if (fclose(names) != 0)
        return error_out_of_memory();
    run->plan.result.devices = run->device_names;
    run->plan.result.batch = station_batch(&run->stations[0]);
    return result_create(&run->result);
}

static void announce_devices(struct run *run)
{
    if (run->no_gpu_reason)
        run_notice(run, NOTICE_INFORMATION, "using the CPU with %d thread%s: %s", run->crew.size,
                   run->crew.size == 1 ? "" : "s", run->no_gpu_reason);
    for (size_t i = 0; i < run->station_count; i++) {
        if (run->stations[i].pinning_refused) {
            run_notice(run, NOTICE_WARNING,
                       "host memory cannot be pinned, so copies are pageable and slower; see "
                       "ulimit -l");
            return;
        }
    }
}

struct error *step_begin_run(struct run *run)
{
    run->sums = calloc(run->plan.analysis.sum_count + 1, sizeof *run->sums);
    struct error *error = run->sums ? roster_assign_workers(run) : error_out_of_memory();
    if (!error)
        error = set_up_reading(run);
    if (!error)
        error = create_result(run);
    if (!error)
        announce_devices(run);
    return error;
}

void step_begin_pass(struct run *run)
{
    memset(run->sums, 0, run->plan.analysis.sum_count * sizeof *run->sums);
    run->items_done = 0;
    run_complete_batch(run, (struct item_range){0}, run->sums);
    schedule_deal(&run->schedule, run->plan.item_count);
}

static struct error *read_result(void *result, size_t output, size_t first, size_t count,
                                 void *values)
{
    return result_read(result, output, first, count, values);
}

static struct error *write_result(void *result, size_t output, size_t first, size_t count,
                                  const void *values)
{
    return result_write(result, output, first, count, values);
}

static struct result_view view_of(struct run *run)
{
    return (struct result_view){run->plan.item_count, read_result, write_result, &run->result};
}

struct error *step_finish_pass(struct run *run, bool *again)
{
    const struct analysis *analysis = run->plan.job->analysis;
    struct result_view view = view_of(run);
    *again = false;
    if (!analysis->finish_pass)
        return NULL;
    struct error *error =
        analysis->finish_pass(run->plan.analysis.state, run->pass, run->sums, &view, again);
    run->pass += *again;
    return error;
}

struct error *step_finish_run(struct run *run, struct run_report *report)
{
    size_t size = 0;
    FILE *findings = open_memstream(&report->findings, &size);
    if (!findings)
        return error_out_of_memory();
    struct result_view view = view_of(run);
    struct error *error =
        run->plan.job->analysis->summarise(run->plan.analysis.state, &view, findings);
    fclose(findings);
    return error ? error : result_commit(&run->result);
}

void step_report_devices(const struct run *run, struct run_report *report)
{
    report->item_name = run->plan.analysis.item_kind == ITEM_FRAME ? "frame" : "pair";
    report->device_count = run->station_count;
    for (size_t i = 0; i < run->station_count; i++) {
        const struct station *station = &run->stations[i];
        report->devices[i] = (struct device_report){
            .name = station->device.name,
            .batch = station_batch(station),
            .streams = station_streams(station),
            .arena_bytes =
                station->workshop.arena.bytes + station->device.is_host * station->ring.bytes,
        };
    }
    for (size_t i = 0; i < run->worker_count; i++) {
        const struct worker *worker = &run->workers[i];
        struct device_report *device = &report->devices[worker->station - run->stations];
        report->items += worker->items;
        device->items += worker->items;
        device->resident_rate += worker->resident_rate;
        for (int stage = 0; stage < TIME_COUNT; stage++)
            device->stage_seconds[stage] += worker->stage_seconds[stage];
    }
}
