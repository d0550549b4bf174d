/* How many tasks a device takes at once, and on how many streams. No result depends on either. */
#ifndef SLABCORR_ENGINE_PLAN_SIZING_H
#define SLABCORR_ENGINE_PLAN_SIZING_H

#include "engine/plan/plan.h"

struct sizing {
    size_t batch, streams;
    size_t threads, least_threads; /* that the CPU computes on, each with scratch of its own */
    size_t spare_bytes;            /* see struct kernel_site */
    bool frames_stay; /* in host memory and outside the arena, where the kernels read them */
};

struct memory_need {
    size_t bytes, limit;
};

/* `sharers` workers divide a GPU's memory; the CPU may take `host_bytes`. */
size_t sizing_memory_limit(const struct plan *plan, const struct device *device, size_t sharers,
                           size_t host_bytes);

/* `peers` devices share the tasks; the team has `threads`. Call it on the device's own thread. */
struct sizing sizing_preferred(const struct plan *plan, const struct device *device, size_t limit,
                               size_t peers, size_t threads);

/* Refuses if there is nothing left to give up. */
struct error *sizing_shrink(const struct plan *plan, const struct device *device,
                            struct memory_need need, struct sizing *sizing);

#endif
