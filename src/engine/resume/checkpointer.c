#include "engine/resume/checkpointer.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "engine/resume/checkpoint.h"
#include "engine/resume/recovery.h"

enum { NANOSECONDS = 1000000000, ROUND_NANOSECONDS = NANOSECONDS, NUDGES_PER_ROUND = 125 };
enum { COUNT_WORKING, COUNT_FAILED, COUNT_TASKS, COUNT_KINDS };

/* Returns whether any rank is still working. */
static bool hold_round(struct checkpointer *checkpointer)
{
    struct run *run = checkpointer->run;
    pthread_mutex_lock(&run->lock);
    int64_t own[COUNT_KINDS] = {!checkpointer->pass_is_over,
                                run->error || is_cancelled(run->plan.job->cancel),
                                (int64_t)run->tasks_done};
    pthread_mutex_unlock(&run->lock);

    int64_t total[COUNT_KINDS];
    memcpy(total, own, sizeof own);
    ranks_wait();
    ranks_merge(total, COUNT_KINDS, false);

    if (total[COUNT_FAILED])
        schedule_stop(&run->schedule);
    run_note_others(run, (size_t)(total[COUNT_TASKS] - own[COUNT_TASKS]));
    /* Ranks hold their rounds together, so they all count the same. */
    if (total[COUNT_WORKING] > 0 &&
        (run->plan.analysis.is_series || ++checkpointer->rounds < checkpoint_interval(run)))
        return true;
    checkpointer->rounds = 0;
    run_fail(run, checkpoint_take(run));
    if (total[COUNT_WORKING] > 0 && !total[COUNT_FAILED])
        recovery_note(run, MILESTONE_ROUND_SURVIVED);
    return total[COUNT_WORKING] > 0;
}

/* Returns early, and false, once the pass is over. */
static bool sleep_until(struct checkpointer *checkpointer, struct timespec due)
{
    pthread_mutex_t *lock = &checkpointer->run->lock;
    pthread_mutex_lock(lock);
    while (!checkpointer->pass_is_over &&
           pthread_cond_clockwait(&checkpointer->woken, lock, CLOCK_MONOTONIC, &due) != ETIMEDOUT)
        ;
    bool goes_on = !checkpointer->pass_is_over;
    pthread_mutex_unlock(lock);
    return goes_on;
}

/* Keeps the disk busy meanwhile, so that a checkpoint has little to wait for, the last above all.
 */
static void wait_for_round(struct checkpointer *checkpointer)
{
    const struct sink *sink = checkpointer->run->sink;
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int nudge = 0; nudge < NUDGES_PER_ROUND; nudge++) {
        due.tv_nsec += ROUND_NANOSECONDS / NUDGES_PER_ROUND;
        due.tv_sec += due.tv_nsec / NANOSECONDS;
        due.tv_nsec %= NANOSECONDS;
        if (!sleep_until(checkpointer, due))
            return;
        if (sink->ops->durable)
            sink->ops->durable->start_sync(sink);
    }
}

/* While the first batches are under way. Only this thread swaps the arrays. */
static void prepare_sums(const struct run *run)
{
    size_t bytes = pass_reduced_count(&run->pass) * sizeof(int64_t);
    host_populate(run->fresh_sums, bytes);
}

static void *keep_watch(void *checkpointer)
{
    prepare_sums(((struct checkpointer *)checkpointer)->run);
    do
        wait_for_round(checkpointer);
    while (hold_round(checkpointer));
    return NULL;
}

void checkpointer_start(struct checkpointer *checkpointer, struct run *run)
{
    *checkpointer = (struct checkpointer){.run = run};
    pthread_cond_init(&checkpointer->woken, NULL);
    errno = pthread_create(&checkpointer->thread, NULL, keep_watch, checkpointer);
    checkpointer->has_thread = errno == 0;
    if (!checkpointer->has_thread)
        run_fail(run, error_as_shortage(error_from_errno("cannot start a thread")));
}

void checkpointer_finish(struct checkpointer *checkpointer)
{
    pthread_mutex_lock(&checkpointer->run->lock);
    checkpointer->pass_is_over = true;
    pthread_cond_signal(&checkpointer->woken);
    pthread_mutex_unlock(&checkpointer->run->lock);
    if (checkpointer->has_thread)
        pthread_join(checkpointer->thread, NULL);
    else
        keep_watch(checkpointer);
    pthread_cond_destroy(&checkpointer->woken);
}
