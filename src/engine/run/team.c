/* The order of a run. Every thread passes every barrier, whatever has failed. */
#include "engine/run/team.h"

#include <omp.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "engine/plan/device_choice.h"
#include "engine/run/placement.h"
#include "engine/run/stats.h"
#include "engine/run/steps.h"
#include "engine/run/worker.h"

/* A barrier, which returns true to one thread. OpenMP's spins, so two threads that the system has
 * put on one core lose a time slice at each, and the checkpointer must fight them all for a core.
 */
static bool barrier(struct run *run)
{
    return pthread_barrier_wait(&run->barrier) != 0;
}

/* One thread decides, once all are there, and all learn its answer. */
static bool decide(struct run *run, bool (*decision)(struct run *))
{
    if (barrier(run))
        run->decision = decision(run);
    barrier(run);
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

static struct error *blame(const struct executor *executor, struct error *error)
{
    return error_add_context(error, "%s", executor->device->name.text);
}

static bool agree_on_start(struct run *run)
{
    run_fail(run, device_choice_weigh_failures(run, &run->starts_again));
    int64_t starts_again = run->starts_again;
    if (agree_on_error(run))
        ranks_merge(&starts_again, 1, true);
    if (!run->error && run->plan.analysis.is_series)
        device_choice_number(run);
    run->starts_again = starts_again && !run->error;
    return !run->error && !run->starts_again;
}

/* Of the machine's free memory, for each executor. */
static size_t host_share(const struct run *run)
{
    return host_available_memory() / 8 * 7 / run->executor_count / run->neighbours.on_machine;
}

/* The first threads do `work` while the others serve them. */
static void work_with_pool(struct run *run, size_t leaders,
                           struct error *(*work)(struct run *, size_t))
{
    if (barrier(run))
        thread_pool_set_leaders(&run->pool, (int)leaders);
    barrier(run);
    size_t thread = (size_t)thread_pool_thread();
    if (thread < leaders) {
        run_fail(run, work(run, thread));
        thread_pool_leave(&run->pool);
    }
    thread_pool_serve(&run->pool);
}

/* One thread takes the step, if all is well. */
static void take_step(struct run *run, struct error *(*step)(struct run *))
{
    if (all_is_well(run) && barrier(run))
        run_fail(run, step(run));
    barrier(run);
}

static struct error *finish_run(struct run *run, size_t thread)
{
    (void)thread;
    return step_finish_run(run);
}

static struct error *finish_pass(struct run *run, size_t thread)
{
    (void)thread;
    run_fail(run, step_end_work(run));
    if (agree_on_error(run))
        run_fail(run, step_finish_pass(run));
    if (agree_on_error(run))
        return step_share_pass(run);
    run->wants_another_pass = false;
    return NULL;
}

static void run_passes(struct run *run, struct executor *executor)
{
    for (bool again = true; again && all_is_well(run);) {
        if (barrier(run))
            step_begin_pass(run);
        work_with_pool(run, run->worker_count, worker_run_pass);
        work_with_pool(run, 1, finish_pass);
        again = run->wants_another_pass;
        if (again && executor && !run->plan.analysis.is_series)
            run_fail(run, blame(executor, workspace_upload(&executor->workspace)));
    }
}

static void run_steps(struct run *run, struct executor *executor)
{
    take_step(run, step_begin_run);
    take_step(run, step_share_result);
    run_passes(run, executor);
    if (all_is_well(run))
        work_with_pool(run, 1, finish_run);
    if (all_is_well(run) && run->plan.job->measure_resident)
        work_with_pool(run, run->worker_count, worker_measure_resident);
    take_step(run, stats_report);
}

static void run_thread(struct run *run)
{
    locale_t locale = host_use_c_locale();
#pragma omp single
    {
        thread_pool_init(&run->pool, omp_get_num_threads());
        pthread_barrier_init(&run->barrier, NULL, (unsigned)run->pool.size);
        device_choice_fit_team(run, run->pool.size);
        run->session->count = size_max(run->session->count, run->executor_count);
    }
    size_t thread = (size_t)thread_pool_thread();
    struct executor *executor = thread < run->executor_count ? &run->executors[thread] : NULL;
    if (executor)
        executor->failure = blame(executor, executor_open(executor));

    /* Memory that is pinned before a context exists is not pinned for that context. */
    bool all_are_open = decide(run, agree_on_start);
    struct placement placement = placement_enter(run);
    if (all_are_open && executor)
        executor->failure = blame(executor, executor_equip(executor, &run->pool, host_share(run)));
    if (all_are_open && decide(run, agree_on_start))
        run_steps(run, executor);
    /* After a failure the streams may be busy or broken. */
    if (executor)
        executor_close(executor, run->keeps_devices && !run->error && !run->starts_again);
    placement_leave(&placement);
    uselocale(locale);
}

/* A ring that was pinned before a context existed would not be pinned for it. */
static void close_other_devices(const struct run *run)
{
    struct session *session = run->session;
    bool are_same = session->count == run->executor_count;
    for (size_t i = 0; are_same && i < session->count; i++)
        are_same = session->devices[i].device.ordinal == run->executors[i].ordinal;
    if (!are_same)
        session_close(session);
}

static void run_team_once(struct run *run, int team_size)
{
    run->starts_again = false;
    close_other_devices(run);
    int was_dynamic = omp_get_dynamic();
    omp_set_dynamic(0);
#pragma omp parallel num_threads(team_size) default(none) shared(run)
    run_thread(run);
    omp_set_dynamic(was_dynamic);
    pthread_barrier_destroy(&run->barrier);
    thread_pool_destroy(&run->pool);
}

void team_run(struct run *run, int team_size)
{
    run_team_once(run, team_size);
    while (run->starts_again) {
        run_fail(run, device_choice_drop_unusable(run));
        run_team_once(run, team_size);
    }
}
