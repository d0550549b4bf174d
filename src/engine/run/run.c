#include "engine/run/run.h"

#include <stdarg.h>
#include <string.h>

#include "engine/mpi/ranks.h"
#include "engine/run/sums.h"

void run_fail(struct run *run, struct error *error)
{
    if (!error)
        return;
    pthread_mutex_lock(&run->lock);
    run->error = error_first(run->error, error);
    pthread_mutex_unlock(&run->lock);
    if (run->schedule.slabs)
        schedule_stop(&run->schedule);
}

size_t run_units_done(const struct run *run, size_t tasks)
{
    const struct pass *pass = &run->pass;
    size_t units = run->plan.analysis.kinds[0].units_per_item;
    if (pass->kind->has_no_frames)
        return pass->items.first;
    return pass->kind->units_per_item
               ? pass->items.first * units + pass_units(pass, (struct item_range){0, tasks})
               : (pass->items.first + pass->items.count) * units;
}

static void report_progress(struct run *run)
{
    const struct observer *observer = &run->plan.job->observer;
    const struct pass *pass = &run->pass;
    size_t done = run->tasks_done + run->tasks_done_by_others, total = pass->task_count;
    size_t units = pass->kind->units_per_item;
    if (run->plan.analysis.unit_name) {
        if (units && observer->progress)
            observer->progress(observer->context, run->sweeps_done, run_units_done(run, done),
                               run->plan.item_count * units);
        return;
    }
    if (!pass_has_all_items(pass)) {
        double share = (double)done / (double)total;
        size_t reached = pass->items.first + (size_t)llrint(share * (double)pass->items.count);
        done = run->sweep.items_reached = size_max(run->sweep.items_reached, reached);
        total = run->plan.item_count;
    }
    if (observer->progress)
        observer->progress(observer->context, run->sweep.first_pass, done, total);
}

void run_count_batch(struct run *run, const struct batch_trace *batch, bool is_progress)
{
    const struct observer *observer = &run->plan.job->observer;
    pthread_mutex_lock(&run->lock);
    run->tasks_done += is_progress ? batch->tasks.count : 0;
    if (observer->trace)
        observer->trace(observer->trace_context, batch);
    report_progress(run);
    pthread_mutex_unlock(&run->lock);
}

struct error *run_settle(struct run *run, const struct range_set *tasks, size_t part,
                         const int64_t *reductions, size_t unreadable)
{
    size_t reduced_count = run->plan.reduced_count;
    pthread_mutex_lock(&run->lock);
    /* One device's work on a series finishes no task. */
    struct error *error = range_set_add_all(&run->fresh, tasks->runs,
                                            run->plan.analysis.is_series ? 0 : tasks->count);
    if (error) {
        /* Some of the tasks may have got in without their reductions. */
        range_set_release(&run->fresh);
        memset(run->fresh_sums, 0, (reduced_count + 1) * sizeof(int64_t));
    } else {
        sums_merge_held(&run->pass, part, run->fresh_sums, reductions, &run->pool);
        run->fresh_sums[reduced_count] += (int64_t)unreadable;
    }
    pthread_mutex_unlock(&run->lock);
    return error;
}

void run_note_others(struct run *run, size_t tasks_done)
{
    pthread_mutex_lock(&run->lock);
    run->tasks_done_by_others = tasks_done + range_set_size(&run->done_before);
    report_progress(run);
    pthread_mutex_unlock(&run->lock);
}

void run_enter_phase(const struct run *run, enum run_phase phase)
{
    const struct observer *observer = &run->plan.job->observer;
    if (observer->enter_phase)
        observer->enter_phase(phase);
}

void run_announce_warnings(const struct run *run, size_t first)
{
    const struct observer *observer = &run->plan.job->observer;
    const struct name_list *texts = &run->plan.log.warnings.texts;
    for (size_t i = first; observer->notice && ranks_self().index == 0 && i < texts->count; i++)
        observer->notice(observer->context, NOTICE_WARNING, texts->names[i]);
}

void run_notice(struct run *run, enum notice_kind kind, const char *format, ...)
{
    const struct observer *observer = &run->plan.job->observer;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&run->lock);
    if (kind == NOTICE_WARNING)
        warnings_add(&run->plan.log.warnings, "%s", text);
    if (observer->notice)
        observer->notice(observer->context, kind, text);
    pthread_mutex_unlock(&run->lock);
}
