/* The kernel stages that are open on a device, and the arena that they share. */
#ifndef SLABCORR_DEVICE_WORKSPACE_H
#define SLABCORR_DEVICE_WORKSPACE_H

#include "device/device.h"

enum { WORKSPACE_MAX_STAGES = 24 };

/* It must not move once it is started. */
struct workspace {
    struct device *device;
    struct kernel_site site;
    struct arena arena;
    size_t place, peers; /* among the devices of all ranks, for a series */
    void *memory;
    size_t stage_count;
    struct open_stage stages[WORKSPACE_MAX_STAGES];
};

/* Takes the site's capacity, stream count, pool and spare bytes. */
void workspace_start(struct workspace *workspace, struct device *device, struct kernel_site site);

/* `problem` must outlive the workspace. */
struct error *workspace_open_any_stage(struct workspace *workspace, enum stage stage,
                                       const void *problem, struct open_stage *opened);

union stage_problem {
#define STAGE(name, cpu, cuda, problem, ...) const problem *name;
#include "stages.def"
};

/* The same for a stage given by its name, so that the compiler checks the problem's type. */
#define workspace_open_stage(workspace, name, problem, opened)                                     \
    workspace_open_any_stage(workspace, name, (union stage_problem){.name = (problem)}.name, opened)

/* A buffer for each stream, with room for `bytes_per_frame` times the capacity. */
void workspace_reserve(struct workspace *workspace, struct block *block, size_t bytes_per_frame);

/* Once every buffer is reserved, makes the one allocation. */
struct error *workspace_allocate(struct workspace *workspace);

/* Copies the constants in, and waits for that. */
struct error *workspace_upload(struct workspace *workspace);

void workspace_close(struct workspace *workspace);

#endif
