#include "analysis/common/host_stages.h"

struct error *host_stages_start(struct host_stages *stages, int threads)
{
    /* Scratch goes by the thread's number. */
    thread_pool_init(&stages->alone, int_max(thread_pool_thread() + 1, threads));
    struct error *error = device_open(&stages->device, DEVICE_CPU, (size_t)threads);
    workspace_start(&stages->workspace, &stages->device,
                    (struct kernel_site){
                        .capacity = 1, .stream_count = (size_t)threads, .pool = &stages->alone});
    return error;
}

void host_stages_close(struct host_stages *stages)
{
    if (!stages->workspace.device)
        return;
    workspace_close(&stages->workspace);
    device_close(&stages->device);
    thread_pool_destroy(&stages->alone);
}
