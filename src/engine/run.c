#include "engine/run.h"

#include <stdarg.h>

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

bool run_has_failed(struct run *run)
{
    pthread_mutex_lock(&run->lock);
    bool failed = run->error != NULL;
    pthread_mutex_unlock(&run->lock);
    return failed;
}

void run_complete_batch(struct run *run, struct item_range items, const int64_t *sums)
{
    const struct observer *observer = &run->plan.job->observer;
    pthread_mutex_lock(&run->lock);
    for (size_t i = 0; i < run->plan.analysis.sum_count; i++)
        run->sums[i] += sums[i];
    run->items_done += items.count;
    if (observer->progress)
        observer->progress(observer->context, run->pass, run->items_done, run->plan.item_count);
    pthread_mutex_unlock(&run->lock);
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
