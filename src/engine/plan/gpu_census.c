#include "engine/plan/gpu_census.h"

#include "base/host.h"
#include "device/device.h"

static void *count_gpus(void *opaque)
{
    struct gpu_census *census = opaque;
    census->count = gpu_count(&census->reason);
    census->ended_at = host_seconds();
    return NULL;
}

void gpu_census_start(struct gpu_census *census, bool driver_runs)
{
    census->began_at = host_seconds();
    census->has_thread =
        !driver_runs && pthread_create(&census->thread, NULL, count_gpus, census) == 0;
    if (!census->has_thread)
        count_gpus(census);
}

void gpu_census_finish(struct gpu_census *census)
{
    if (census->has_thread)
        pthread_join(census->thread, NULL);
    census->has_thread = false;
}
