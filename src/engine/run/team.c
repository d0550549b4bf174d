/* The order of a run. Every thread passes every barrier, whatever has failed. */
#include "engine/run/team.h"

#include <omp.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "engine/plan/roster.h"
#include "engine/run/placement.h"
#include "engine/run/steps.h"
#include "engine/run/tally.h"
#include "engine/run/worker.h"
#include "formats/hdf5/result/result_pack.h"

/* A barrier, which returns true to one thread. OpenMP's spins, so two threads that the system has
 * put on one core lose a time slice at each, and the steward must fight them all for a core. */
static bool meet(struct run *run)
{
    return pthread_barrier_wait(&run->barrier) != 0;
}

/* One thread decides, once all are there, and all learn its answer. */
static bool decide(struct run *run, bool (*decision)(struct run *))
{
    if (meet(run))
        run->decision = decision(run);
    meet(run);
    return run->decision;
}

static bool agree_on_error(struct run *run)
{
    run->error = ranks_agree(run->error);
    return !run->error;
}

/* Gives every thread of every rank the same answer. */
static bool all_is_well(struct run *run)
{
    return decide(run, agree_on_error);
}

static void fail_on(struct run *run, const struct station *station, struct error *error)
{
    run_fail(run, error_add_context(error, "%s", station->device.name.text));
}

/* Of the machine's free memory, for each station. */
static size_t host_share(const struct run *run)
{
    return host_available_memory() / 8 * 7 / run->station_count / run->neighbours.on_machine;
}

/* The workers do `work` while the other threads serve them. */
static void work_as_crew(struct run *run, struct error *(*work)(struct run *, size_t))
{
    if (meet(run))
        crew_set_leaders(&run->crew, (int)run->worker_count);
    meet(run);
    size_t thread = (size_t)crew_thread();
    if (thread < run->worker_count) {
        run_fail(run, work(run, thread));
        crew_leave(&run->crew);
    }
    crew_serve(&run->crew);
}

/* One thread takes the step, if all is well. */
static void take_step(struct run *run, struct error *(*step)(struct run *))
{
    if (all_is_well(run) && meet(run))
        run_fail(run, step(run));
    meet(run);
}

/* Compressing hands out OpenMP tasks, which only threads at OpenMP's own barrier take. */
static void finish_run(struct run *run)
{
    if (!result_needs_packing(&run->plan.result)) {
        take_step(run, step_finish_run);
    } else if (all_is_well(run)) {
#pragma omp single
        run_fail(run, step_finish_run(run));
    }
}

static void run_passes(struct run *run, struct station *station)
{
    for (bool again = true; again && all_is_well(run);) {
        if (meet(run))
            step_begin_pass(run);
        work_as_crew(run, worker_run_pass);
        if (meet(run))
            run_fail(run, step_end_work(run));
        take_step(run, step_finish_pass);
        if (!all_is_well(run))
            return;
        again = decide(run, step_share_pass);
        if (again && station)
            fail_on(run, station, workshop_upload(&station->workshop));
    }
}

static void run_thread(struct run *run)
{
#pragma omp single
    {
        crew_init(&run->crew, omp_get_num_threads());
        pthread_barrier_init(&run->barrier, NULL, (unsigned)run->crew.size);
        roster_fit_team(run, run->crew.size);
    }
    size_t thread = (size_t)crew_thread();
    struct station *station = thread < run->station_count ? &run->stations[thread] : NULL;
    if (station)
        fail_on(run, station, station_open(station));

    /* Memory that is pinned before a context exists is not pinned for that context. */
    bool all_are_open = all_is_well(run);
    struct placement placement = placement_enter(run);
    if (all_are_open && station)
        fail_on(run, station, station_equip(station, &run->crew, host_share(run)));

    take_step(run, step_begin_run);
    take_step(run, step_share_result);
    run_passes(run, station);
    finish_run(run);
    if (all_is_well(run) && run->plan.job->measure_resident)
        work_as_crew(run, worker_measure_resident);
    take_step(run, tally_report);
    if (station)
        station_close(station);
    placement_leave(&placement);
}

void team_run(struct run *run, int team_size)
{
    omp_set_dynamic(0);
#pragma omp parallel num_threads(team_size) default(none) shared(run)
    run_thread(run);
    pthread_barrier_destroy(&run->barrier);
    crew_destroy(&run->crew);
}
