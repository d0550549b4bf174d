#include "engine/run/run.h"

#include <stdarg.h>
#include <string.h>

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

static void report_progress(const struct run *run)
{
    const struct observer *observer = &run->plan.job->observer;
    if (observer->progress)
        observer->progress(observer->context, run->checkpoint.pass,
                           run->items_done + run->items_done_by_others, run->plan.item_count);
}

void run_count_batch(struct run *run, const struct batch_trace *batch)
{
    const struct observer *observer = &run->plan.job->observer;
    pthread_mutex_lock(&run->lock);
    run->items_done += batch->item_count;
    if (observer->trace)
        observer->trace(observer->trace_context, batch);
    report_progress(run);
    pthread_mutex_unlock(&run->lock);
}

void run_merge_sums(const struct run *run, int64_t *total, const int64_t *sums)
{
    struct sum_rule rule = plan_sums(&run->plan, run->checkpoint.pass);
    if (rule.keeps_greatest) {
        for (size_t i = 0; i < rule.count; i++)
            total[i] = sums[i] > total[i] ? sums[i] : total[i];
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < rule.count; i++)
        total[i] += sums[i];
}

struct error *run_settle(struct run *run, const struct range_set *items, const int64_t *sums,
                         size_t unreadable)
{
    size_t sum_count = run->plan.analysis.sum_count;
    pthread_mutex_lock(&run->lock);
    struct error *error = range_set_add_all(&run->fresh, items->runs, items->count);
    if (error) {
        /* Some of the items may have got in without their sums. */
        range_set_release(&run->fresh);
        memset(run->fresh_sums, 0, (sum_count + 1) * sizeof *sums);
    } else {
        run_merge_sums(run, run->fresh_sums, sums);
        run->fresh_sums[sum_count] += (int64_t)unreadable;
    }
    pthread_mutex_unlock(&run->lock);
    return error;
}

void run_note_others(struct run *run, size_t items_done)
{
    pthread_mutex_lock(&run->lock);
    run->items_done_by_others = items_done + range_set_size(&run->done_before);
    report_progress(run);
    pthread_mutex_unlock(&run->lock);
}

void run_enter_phase(const struct run *run, enum run_phase phase)
{
    const struct observer *observer = &run->plan.job->observer;
    if (observer->enter_phase)
        observer->enter_phase(phase);
}

void run_notice(struct run *run, enum notice_kind kind, const char *format, ...)
{
    const struct observer *observer = &run->plan.job->observer;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&run->lock);
    if (observer->notice)
        observer->notice(observer->context, kind, text);
    pthread_mutex_unlock(&run->lock);
}
