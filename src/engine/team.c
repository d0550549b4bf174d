/* The order of a run. Every thread passes every barrier, whatever has failed. */
#include "engine/team.h"

#include <omp.h>

#include "base/host.h"
#include "engine/roster.h"
#include "engine/steps.h"
#include "engine/worker.h"

/* Gives every thread the same answer. */
static bool all_is_well(struct run *run)
{
#pragma omp barrier
    bool well = !run_has_failed(run);
#pragma omp barrier
    return well;
}

static void fail_on(struct run *run, const struct station *station, struct error *error)
{
    run_fail(run, error_add_context(error, "%s", station->device.name.text));
}

static void start_devices(struct run *run, struct station *station)
{
    if (station)
        fail_on(run, station, station_open(station));
    /* Memory that is pinned before a context exists is not pinned for that context. */
    if (!all_is_well(run) || !station)
        return;
    size_t host_bytes = host_available_memory() / 8 * 7 / run->station_count;
    fail_on(run, station, station_equip(station, &run->crew, host_bytes));
}

/* The workers do `work` while the other threads serve them. */
static void work_as_crew(struct run *run, struct error *(*work)(struct run *, size_t))
{
#pragma omp single
    crew_set_leaders(&run->crew, (int)run->worker_count);
    size_t thread = (size_t)crew_thread();
    if (thread < run->worker_count) {
        run_fail(run, work(run, thread));
        crew_leave(&run->crew);
    }
    crew_serve(&run->crew);
}

static void run_passes(struct run *run, struct station *station)
{
    for (bool again = true; again && all_is_well(run);) {
#pragma omp single
        step_begin_pass(run);
        work_as_crew(run, worker_run_pass);
        if (!all_is_well(run))
            return;
#pragma omp single copyprivate(again)
        run_fail(run, step_finish_pass(run, &again));
        if (again && station)
            fail_on(run, station, workshop_upload(&station->workshop));
    }
}

static void run_thread(struct run *run, struct run_report *report)
{
#pragma omp single
    {
        crew_init(&run->crew, omp_get_num_threads());
        roster_fit_team(run, run->crew.size);
    }
    size_t thread = (size_t)crew_thread();
    struct station *station = thread < run->station_count ? &run->stations[thread] : NULL;

    start_devices(run, station);
    if (all_is_well(run)) {
#pragma omp single
        {
            report->startup_seconds = host_seconds() - run->planned_at;
            run_fail(run, step_begin_run(run));
        }
    }
    run_passes(run, station);
    if (all_is_well(run)) {
#pragma omp single
        {
            run_fail(run, step_finish_run(run, report));
            report->seconds = host_seconds() - run->began_at;
        }
    }
    if (all_is_well(run) && run->plan.job->measure_resident)
        work_as_crew(run, worker_measure_resident);
    if (all_is_well(run)) {
#pragma omp single
        step_report_devices(run, report);
    }
    if (station)
        station_close(station);
}

void team_run(struct run *run, int team_size, struct run_report *report)
{
    omp_set_dynamic(0);
#pragma omp parallel num_threads(team_size) default(none) shared(run, report)
    run_thread(run, report);
    crew_destroy(&run->crew);
}
