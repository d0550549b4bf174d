#include "analysis/align/host_stages.h"

struct error *host_stages_start(struct host_stages *stages)
{
    /* Scratch goes by the thread's number. */
    thread_pool_init(&stages->alone, thread_pool_thread() + 1);
    struct error *error = device_open(&stages->device, DEVICE_CPU, 1);
    workspace_start(&stages->workspace, &stages->device,
                    (struct kernel_site){.capacity = 1, .stream_count = 1, .pool = &stages->alone});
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
