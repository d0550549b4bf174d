/* Deals out the tasks of a pass. Each worker goes through a contiguous slab of its own, and then
 * takes batches from the far end of the largest slab left, so unlike devices finish together. */
#ifndef SLABCORR_ENGINE_RUN_SCHEDULE_H
#define SLABCORR_ENGINE_RUN_SCHEDULE_H

#include <pthread.h>

#include "engine/plan/plan.h"

struct slab {
    size_t batch; /* its worker's */
    size_t begin, end;
    size_t pledge; /* tasks before this are its worker's first batch, which nobody else takes */

    size_t pending, finished; /* of the tasks that its worker has taken */
    double rate;              /* 0 until it has finished some, and once it has left */
};

struct schedule_rules {

    bool in_order; /* one slab for all, for staged reading */
    bool paced;    /* workers may be unlike, so a slow one must not take the last batches */
};

struct schedule {
    pthread_mutex_t lock;
    struct schedule_rules rules;
    size_t granule; /* batches start on its multiples, where they are large enough */
    bool stopped;
    double began;
    size_t worker_count;
    struct slab *slabs;
};

struct error *schedule_create(struct schedule *schedule, size_t worker_count,
                              struct schedule_rules rules);
void schedule_destroy(struct schedule *schedule);

/* One of `count` nearly equal parts of `tasks`, which starts on a granule. */
struct item_range share_of(struct item_range tasks, size_t granule, size_t index, size_t count);

/* Starts a pass, once each slab's `batch` is set. Times are in seconds, on any one clock. */
void schedule_deal(struct schedule *schedule, struct item_range tasks, size_t granule, double now);

/* After a false, a worker asks again only once it has finished a batch; with none it is done. */
bool schedule_take(struct schedule *schedule, size_t worker, struct item_range *tasks);
void schedule_finish(struct schedule *schedule, size_t worker, size_t count, double now);

void schedule_stop(struct schedule *schedule);
bool schedule_is_stopped(struct schedule *schedule);

#endif
