/* Kernel stages that the host runs on the calling thread, a frame at a time. Each of several
 * threads has a stream. */
#ifndef SLABCORR_ANALYSIS_COMMON_HOST_STAGES_H
#define SLABCORR_ANALYSIS_COMMON_HOST_STAGES_H

#include "device/workspace.h"

/* It starts zeroed, and must not move. */
struct host_stages {
    struct device device;
    struct thread_pool alone;
    struct workspace workspace;
};

/* Then open the workspace's stages, and allocate it. Close it after an error too. */
struct error *host_stages_start(struct host_stages *stages, int threads);
void host_stages_close(struct host_stages *stages);

#endif
