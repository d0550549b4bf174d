#include "engine/resume/steward.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "base/host.h"
#include "engine/interrupt.h"
#include "engine/mpi/ranks.h"
#include "engine/resume/checkpoint.h"
#include "engine/resume/recovery.h"

enum { NANOSECONDS = 1000000000, ROUND_NANOSECONDS = NANOSECONDS, NUDGES_PER_ROUND = 40 };
enum { TALLY_WORKING, TALLY_FAILED, TALLY_ITEMS, TALLY_COUNT };

/* Returns whether any rank is still working. */
static bool hold_round(struct steward *steward)
{
    struct run *run = steward->run;
    pthread_mutex_lock(&run->lock);
    int64_t own[TALLY_COUNT] = {!steward->pass_is_over, run->error || interrupt_signal(),
                                (int64_t)run->items_done};
    pthread_mutex_unlock(&run->lock);

    size_t bytes = 0;
    int64_t *tallies = ranks_gather(own, sizeof own, &bytes);
    int64_t total[TALLY_COUNT] = {0};
    for (size_t i = 0; i < bytes / sizeof *tallies; i++)
        total[i % TALLY_COUNT] += tallies[i];
    free(tallies);

    if (total[TALLY_FAILED])
        schedule_stop(&run->schedule);
    run_note_others(run, (size_t)(total[TALLY_ITEMS] - own[TALLY_ITEMS]));
    run_fail(run, checkpoint_take(run));
    if (total[TALLY_WORKING] > 0 && !total[TALLY_FAILED])
        recovery_note(run, MILESTONE_ROUND_SURVIVED);
    return total[TALLY_WORKING] > 0;
}

/* Returns early, and false, once the pass is over. */
static bool sleep_until(struct steward *steward, struct timespec due)
{
    pthread_mutex_t *lock = &steward->run->lock;
    pthread_mutex_lock(lock);
    while (!steward->pass_is_over &&
           pthread_cond_clockwait(&steward->woken, lock, CLOCK_MONOTONIC, &due) != ETIMEDOUT)
        ;
    bool goes_on = !steward->pass_is_over;
    pthread_mutex_unlock(lock);
    return goes_on;
}

/* Keeps the disk busy meanwhile, so that a checkpoint has little to wait for, the last above all.
 */
static void wait_for_round(struct steward *steward)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int nudge = 0; nudge < NUDGES_PER_ROUND; nudge++) {
        due.tv_nsec += ROUND_NANOSECONDS / NUDGES_PER_ROUND;
        due.tv_sec += due.tv_nsec / NANOSECONDS;
        due.tv_nsec %= NANOSECONDS;
        if (!sleep_until(steward, due))
            return;
        result_start_writing_back(&steward->run->result);
    }
}

/* While the first batches are under way. Only this thread swaps the arrays. */
static void prepare_sums(const struct run *run)
{
    size_t bytes = plan_sums(&run->plan, run->checkpoint.pass).count * sizeof(int64_t);
    host_populate(run->fresh_sums, bytes);
    host_populate(run->checkpoint.sums, bytes);
}

static void *keep_watch(void *steward)
{
    prepare_sums(((struct steward *)steward)->run);
    do
        wait_for_round(steward);
    while (hold_round(steward));
    return NULL;
}

void steward_start(struct steward *steward, struct run *run)
{
    *steward = (struct steward){.run = run};
    pthread_cond_init(&steward->woken, NULL);
    errno = pthread_create(&steward->thread, NULL, keep_watch, steward);
    steward->has_thread = errno == 0;
    if (!steward->has_thread)
        run_fail(run, error_from_errno("cannot start a thread"));
}

void steward_finish(struct steward *steward)
{
    pthread_mutex_lock(&steward->run->lock);
    steward->pass_is_over = true;
    pthread_cond_signal(&steward->woken);
    pthread_mutex_unlock(&steward->run->lock);
    if (steward->has_thread)
        pthread_join(steward->thread, NULL);
    else
        keep_watch(steward);
    pthread_cond_destroy(&steward->woken);
}
