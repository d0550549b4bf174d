#include "engine/resume/recovery.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "engine/mpi/ranks.h"
#include "engine/resume/checkpoint.h"
#include "engine/resume/identity.h"
#include "io/identity_compare.h"

/* Looking at a file for each frame takes a good part of the time that reading them does. */
static int threads_for_identity(const struct plan *plan)
{
    const struct input_log *log = &plan->log;
    bool has_many_files = log->series_count > 0;
    for (size_t i = 0; !has_many_files && i < log->files.count; i++)
        has_many_files = is_folder(log->files.names[i]);
    return has_many_files ? plan_threads(plan) : 1;
}

struct error *recovery_identify(struct run *run)
{
    if (!run->sink->ops->durable)
        return NULL;
    struct plan *plan = &run->plan;
    struct error *error = identity_hash_array(plan, &plan->stack);
    if (!error)
        error = identity_hash_array(plan, detector_mask_stack(&plan->detector));
    if (error)
        return error;
    struct thread_pool pool;
    thread_pool_init(&pool, threads_for_identity(&run->plan));
    thread_pool_set_leaders(&pool, 1);
#pragma omp parallel num_threads(pool.size) default(none) shared(run, pool, error)
    {
        if (thread_pool_thread() == 0) {
            error = identity_make(&run->plan, run->sink->host_file, &pool, &run->identity);
            thread_pool_leave(&pool);
        }
        thread_pool_serve(&pool);
    }
    thread_pool_destroy(&pool);
    run->plan.result.identity = run->identity;
    return error;
}

struct error *recovery_compare_ranks(struct run *run)
{
    if (ranks_self().count == 1 || !run->identity)
        return NULL;
    char *result = path_absolute(run->sink->name);
    char *own = result ? text_format("the analysis = %s\n%sthe result = %s\n",
                                     run->plan.job->analysis->name, run->identity, result)
                       : NULL;
    size_t bytes = 0;
    char *first = ranks_gather(own, own && ranks_self().index == 0 ? strlen(own) + 1 : 0, &bytes);
    struct error *error = !own    ? error_out_of_memory()
                          : bytes ? identity_compare_ranks(first, own)
                                  : NULL;
    free(first);
    free(own);
    free(result);
    return error;
}

struct error *recovery_check_input(struct run *run)
{
    if (!run->identity)
        return NULL;
    char *now = NULL;
    struct error *difference = identity_make(&run->plan, run->sink->host_file, &run->pool, &now);
    if (!difference)
        difference = identity_compare_inputs(run->identity, now, &run->plan.log.growing_files);
    free(now);
    if (!difference || difference->is_shortage)
        return difference;
    run_notice(run, NOTICE_WARNING,
               "an input changed during the run, so the result may mix old and new pixels; run "
               "again with --overwrite once it is complete: %s",
               difference->message);
    error_free(difference);
    return NULL;
}

struct error *recovery_decide(struct run *run)
{
    const struct run_settings *settings = run->plan.job->settings;
    struct plan *plan = &run->plan;
    struct sink *sink = run->sink;
    struct error *error = NULL;
    if (sink->ops->durable) {
        struct sink_request request = {&plan->log.files, &plan->log.names, settings->overwrite,
                                       settings->resume};
        error = sink->ops->durable->begin(sink, &request, &run->beginning, &run->checkpoint);
    } else if (ranks_self().count > 1) {
        error = error_refused("ranks cannot share a result in memory");
    }
    if (error || run->beginning == BEGIN_FINISHED)
        return error;
    return stack_blame(&plan->stack, sink->ops->check_room(sink));
}

struct error *recovery_share(struct run *run)
{
    struct checkpoint *checkpoint = &run->checkpoint;
    ranks_broadcast(&run->beginning, sizeof run->beginning);
    ranks_broadcast(&checkpoint->pass, sizeof checkpoint->pass);
    ranks_broadcast(checkpoint->carried, run->plan.analysis.carried_bytes);
    run->pass = plan_pass(&run->plan, checkpoint->pass);
    struct error *error = checkpoint_gather(&checkpoint->done, &run->done_before);
    run->report->resumed_items = range_set_size(&run->done_before);
    if (run->plan.analysis.unit_name)
        run->report->resumed_items = run_units_done(run, run->report->resumed_items);
    else if (run->beginning == BEGIN_RESUMED && run->plan.tasks_are_items)
        run->report->resumed_items += run->pass.items.first;
    run->safe_items = run->pass.items.first;
    run->report->was_finished = run->beginning == BEGIN_FINISHED;
    return error;
}

void recovery_note(struct run *run, enum milestone milestone)
{
    const struct durable_ops *durable = run->sink->ops->durable;
    if (durable && (milestone == MILESTONE_PASS_DONE || run->checkpoint.done.count > 0))
        durable->keep(run->sink);
}

struct error *recovery_advise(const struct run *run, struct error *error)
{
    if (!error || !run->has_begun_work || run->is_committing || !run->sink->ops->durable ||
        run->plan.job->measure_resident)
        return error;
    const char *partial = run->sink->ops->durable->kept_in(run->sink);
    if (!partial)
        return error;
    size_t done = range_set_size(&run->checkpoint.done), total = run->pass.task_count;
    bool is_of_pass = run->checkpoint.pass || !pass_has_all_items(&run->pass);
    if (run->plan.analysis.unit_name) {
        done = run->plan.analysis.is_series ? run->safe_items : run_units_done(run, done);
        total = run->plan.item_count * run->plan.analysis.kinds[0].units_per_item;
        is_of_pass = false;
    }
    /* A series that has a checkpoint at its first frame has been through them before. */
    struct short_text safe =
        run->plan.analysis.is_series && done == 0
            ? format_short("the finished sweeps")
            : format_short("%zu of %zu %ss%s", done, total, run->report->unit_name,
                           is_of_pass ? " of this pass" : "");
    struct error *advised = error_new(
        error->status, "%s; %s are safe in %s, and the same command with --resume goes on",
        error->message, safe.text, partial);
    error_free(error);
    return advised;
}
