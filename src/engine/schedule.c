#include "engine/schedule.h"

#include <stdlib.h>

struct error *schedule_create(struct schedule *schedule, size_t worker_count, size_t granule,
                              bool in_order)
{
    *schedule = (struct schedule){
        .granule = in_order ? 1 : granule,
        .in_order = in_order,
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

void schedule_deal(struct schedule *schedule, size_t item_count)
{
    size_t sharers = schedule->in_order ? 1 : schedule->worker_count;
    size_t granules = size_divide_up(item_count, schedule->granule);
    size_t begin = 0;
    for (size_t worker = 0; worker < schedule->worker_count; worker++) {
        struct slab *slab = &schedule->slabs[worker];
        size_t end = size_divide_up(granules * (worker + 1), sharers) * schedule->granule;
        slab->begin = begin;
        slab->end = begin = size_min(end, item_count);
        slab->pledge = size_min(slab->begin + slab->batch, slab->end);
    }
}

static size_t spare_items(const struct slab *slab)
{
    return slab->end - size_max(slab->begin, slab->pledge);
}

static struct item_range take_from_front(struct slab *slab, size_t batch)
{
    struct item_range items = {slab->begin, size_min(batch, slab->end - slab->begin)};
    slab->begin += items.count;
    return items;
}

static struct item_range take_from_largest(struct schedule *schedule, size_t batch)
{
    struct slab *largest = schedule->slabs;
    for (size_t i = 1; i < schedule->worker_count; i++)
        if (spare_items(&schedule->slabs[i]) > spare_items(largest))
            largest = &schedule->slabs[i];
    size_t first = largest->end - size_min(batch, spare_items(largest));
    size_t aligned = size_round_up(first, schedule->granule);
    first = aligned < largest->end ? aligned : first;
    struct item_range items = {first, largest->end - first};
    largest->end = first;
    return items;
}

bool schedule_take(struct schedule *schedule, size_t worker, struct item_range *items)
{
    size_t batch = schedule->slabs[worker].batch;
    *items = (struct item_range){0};
    pthread_mutex_lock(&schedule->lock);
    if (!schedule->stopped)
        *items = take_from_front(&schedule->slabs[schedule->in_order ? 0 : worker], batch);
    if (!schedule->stopped && items->count == 0)
        *items = take_from_largest(schedule, batch);
    pthread_mutex_unlock(&schedule->lock);
    return items->count > 0;
}

void schedule_stop(struct schedule *schedule)
{
    pthread_mutex_lock(&schedule->lock);
    schedule->stopped = true;
    pthread_mutex_unlock(&schedule->lock);
}
