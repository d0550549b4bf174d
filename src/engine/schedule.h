/* Deals out the items of a pass. Each worker goes through a contiguous slab of its own, and then
 * takes batches from the far end of the largest slab left, so unlike devices finish together. */
#ifndef SLABCORR_ENGINE_SCHEDULE_H
#define SLABCORR_ENGINE_SCHEDULE_H

#include <pthread.h>

#include "engine/plan.h"

struct slab {
    size_t begin, end;
    size_t batch;  /* its worker's */
    size_t pledge; /* items before this are its worker's first batch, which nobody else takes */
};

struct schedule {
    pthread_mutex_t lock;
    size_t granule;
    bool in_order; /* one slab for all, for staged reading */
    bool stopped;
    size_t worker_count;
    struct slab *slabs;
};

/* Batches start on multiples of `granule` where they are large enough. */
struct error *schedule_create(struct schedule *schedule, size_t worker_count, size_t granule,
                              bool in_order);
void schedule_destroy(struct schedule *schedule);

/* Starts a pass, once each slab's `batch` is set. */
void schedule_deal(struct schedule *schedule, size_t item_count);

/* Returns false when there is nothing left for this worker. */
bool schedule_take(struct schedule *schedule, size_t worker, struct item_range *items);

void schedule_stop(struct schedule *schedule);

#endif
