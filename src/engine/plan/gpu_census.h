/* Counting the GPUs starts their driver. That takes longer than planning, and goes on beside it. */
#ifndef SLABCORR_ENGINE_PLAN_GPU_CENSUS_H
#define SLABCORR_ENGINE_PLAN_GPU_CENSUS_H

#include <pthread.h>
#include <stdbool.h>

/* It starts zeroed, which is no GPU. */
struct gpu_census {
    int count;
    const char *reason; /* if there is none */
    pthread_t thread;
    bool has_thread;
    double began_at, ended_at;
};

/* Once the driver runs, a thread would take longer than the count. */
void gpu_census_start(struct gpu_census *census, bool driver_runs);

/* Waits for the count. */
void gpu_census_finish(struct gpu_census *census);

#endif
