#include "engine/run/schedule.h"

#include <stdlib.h>

/* What a worker may have under way before its speed is known. */
enum { BATCHES_ON_TRUST = 2 };

struct error *schedule_create(struct schedule *schedule, size_t worker_count,
                              struct schedule_rules rules)
{

    *schedule = (struct schedule){
        .rules = rules,
        .worker_count = worker_count,
        .slabs = calloc(worker_count, sizeof *schedule->slabs),
    };
    if (!schedule->slabs)
        return error_out_of_memory();
    pthread_mutex_init(&schedule->lock, NULL);
    return NULL;
}

void schedule_destroy(struct schedule *schedule)
{
    if (schedule->slabs)
        pthread_mutex_destroy(&schedule->lock);
    free(schedule->slabs);
    schedule->slabs = NULL;
}

struct item_range share_of(struct item_range tasks, size_t granule, size_t index, size_t count)
{
    size_t granules = size_divide_up(tasks.count, granule);
    size_t begin = size_min(size_divide_up(granules * index, count) * granule, tasks.count);
    size_t end = size_min(size_divide_up(granules * (index + 1), count) * granule, tasks.count);
    return (struct item_range){tasks.first + begin, end - begin};
}

void schedule_deal(struct schedule *schedule, struct item_range tasks, size_t granule, double now)
{
    size_t sharers = schedule->rules.in_order ? 1 : schedule->worker_count;
    schedule->granule = schedule->rules.in_order ? 1 : granule;
    schedule->began = now;
    for (size_t worker = 0; worker < schedule->worker_count; worker++) {
        struct slab *slab = &schedule->slabs[worker];
        struct item_range share = share_of(tasks, schedule->granule, worker, sharers);
        *slab = (struct slab){slab->batch, share.first, share.first + share.count,
                              share.first + size_min(slab->batch, share.count)};
    }
}

static size_t spare_tasks(const struct slab *slab)
{
    return slab->end - size_max(slab->begin, slab->pledge);
}

static struct item_range take_from_front(struct slab *slab, size_t batch)
{
    struct item_range tasks = {slab->begin, size_min(batch, slab->end - slab->begin)};
    slab->begin += tasks.count;
    return tasks;
}

static struct item_range take_from_largest(struct schedule *schedule, size_t batch)
{
    struct slab *largest = schedule->slabs;
    for (size_t i = 1; i < schedule->worker_count; i++)
        if (spare_tasks(&schedule->slabs[i]) > spare_tasks(largest))
            largest = &schedule->slabs[i];
    size_t first = largest->end - size_min(batch, spare_tasks(largest));
    size_t aligned = size_round_up(first, schedule->granule);
    first = aligned < largest->end ? aligned : first;
    struct item_range tasks = {first, largest->end - first};
    largest->end = first;
    return tasks;
}

/* Whether the worker would finish another batch about when all of them together finish the rest.
 * The fastest always goes on, so that somebody does. */
static bool keeps_pace(const struct schedule *schedule, const struct slab *own)
{
    if (own->finished == 0)
        return own->pending < BATCHES_ON_TRUST * own->batch;
    double tasks = 0, joint_rate = 0, best_rate = 0;
    for (size_t i = 0; i < schedule->worker_count; i++) {
        const struct slab *slab = &schedule->slabs[i];
        tasks += (double)(slab->end - slab->begin + slab->pending);
        joint_rate += slab->rate;
        best_rate = fmax(best_rate, slab->rate);
    }
    if (own->pending == 0 && own->rate == best_rate)
        return true;
    return (double)(own->pending + own->batch) / own->rate <=
           tasks / joint_rate + (double)own->batch / best_rate;
}

bool schedule_take(struct schedule *schedule, size_t worker, struct item_range *tasks)
{
    struct slab *own = &schedule->slabs[worker];
    *tasks = (struct item_range){0};
    pthread_mutex_lock(&schedule->lock);
    if (!schedule->stopped && (!schedule->rules.paced || keeps_pace(schedule, own))) {
        *tasks = take_from_front(schedule->rules.in_order ? schedule->slabs : own, own->batch);
        if (tasks->count == 0)
            *tasks = take_from_largest(schedule, own->batch);
    }
    own->pending += tasks->count;
    if (own->pending == 0)
        own->rate = 0;
    pthread_mutex_unlock(&schedule->lock);
    return tasks->count > 0;
}

void schedule_finish(struct schedule *schedule, size_t worker, size_t count, double now)
{
    struct slab *own = &schedule->slabs[worker];
    pthread_mutex_lock(&schedule->lock);
    own->pending -= count;
    own->finished += count;
    own->rate = (double)own->finished / fmax(now - schedule->began, 1e-9);
    pthread_mutex_unlock(&schedule->lock);
}

bool schedule_is_stopped(struct schedule *schedule)
{
    pthread_mutex_lock(&schedule->lock);
    bool is_stopped = schedule->stopped;
    pthread_mutex_unlock(&schedule->lock);
    return is_stopped;
}

void schedule_stop(struct schedule *schedule)
{
    pthread_mutex_lock(&schedule->lock);
    schedule->stopped = true;
    pthread_mutex_unlock(&schedule->lock);
}
