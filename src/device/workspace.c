#include "device/workspace.h"

#include <stdlib.h>

void workspace_start(struct workspace *workspace, struct device *device, struct kernel_site site)
{
    *workspace = (struct workspace){.device = device, .site = site};
    workspace->arena.on_host = device->is_host;
    workspace->site.backend = device->kernel_backend;
    workspace->site.arena = &workspace->arena;
    workspace->site.streams = device->streams;
}

struct error *workspace_open_any_stage(struct workspace *workspace, enum stage stage,
                                       const void *problem, struct open_stage *opened)
{
    if (workspace->stage_count == WORKSPACE_MAX_STAGES)
        return error_failed("an analysis may open only %d stages", WORKSPACE_MAX_STAGES);
    const struct kernel *kernel = workspace->device->kernels[stage];
    *opened = (struct open_stage){kernel, calloc(1, kernel->state_bytes)};
    if (!opened->state)
        return error_out_of_memory();
    workspace->stages[workspace->stage_count++] = *opened;
    return kernel->open(opened->state, problem, &workspace->site);
}

void workspace_reserve(struct workspace *workspace, struct block *block, size_t bytes_per_frame)
{
    arena_reserve(&workspace->arena, block, workspace->site.stream_count,
                  size_multiply(workspace->site.capacity, bytes_per_frame));
}

struct error *workspace_allocate(struct workspace *workspace)
{
    struct device *device = workspace->device;
    struct error *error = device->ops->allocate(device, workspace->arena.bytes, &workspace->memory);
    if (!error)
        arena_carve(&workspace->arena, workspace->memory);
    return error;
}

struct error *workspace_upload(struct workspace *workspace)
{
    struct device *device = workspace->device;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < workspace->arena.entry_count; i++) {
        const struct arena_entry *entry = &workspace->arena.entries[i];
        if (entry->content)
            error = device->ops->copy_in(device, 0, entry->block->base, entry->content,
                                         entry->content_bytes);
    }
    return error ? error : device_drain(device, 0);
}

void workspace_close(struct workspace *workspace)
{
    if (workspace->memory)
        workspace->device->ops->release(workspace->device, workspace->memory,
                                        workspace->arena.bytes);
    workspace->memory = NULL;
    while (workspace->stage_count > 0) {
        struct open_stage stage = workspace->stages[--workspace->stage_count];
        if (stage.kernel->close)
            stage.kernel->close(stage.state);
        free(stage.state);
    }
}
