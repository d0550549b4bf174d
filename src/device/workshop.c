#include "device/workshop.h"

#include <stdlib.h>

void workshop_start(struct workshop *workshop, struct device *device, struct kernel_site site)
{
    *workshop = (struct workshop){.device = device, .site = site};
    workshop->arena.on_host = device->is_host;
    workshop->site.arena = &workshop->arena;
    workshop->site.streams = device->streams;
}

struct error *workshop_open_stage(struct workshop *workshop, enum stage stage, const void *problem,
                                  struct open_stage *opened)
{
    if (workshop->stage_count == WORKSHOP_MAX_STAGES)
        return error_failed("an analysis may open only %d stages", WORKSHOP_MAX_STAGES);
    const struct kernel *kernel = workshop->device->kernels[stage];
    *opened = (struct open_stage){kernel, calloc(1, kernel->state_bytes)};
    if (!opened->state)
        return error_out_of_memory();
    workshop->stages[workshop->stage_count++] = *opened;
    return kernel->open(opened->state, problem, &workshop->site);
}

void workshop_reserve(struct workshop *workshop, struct block *block, size_t bytes_per_frame)
{
    arena_reserve(&workshop->arena, block, workshop->site.stream_count,
                  size_multiply(workshop->site.capacity, bytes_per_frame));
}

struct error *workshop_allocate(struct workshop *workshop)
{
    struct device *device = workshop->device;
    struct error *error = device->ops->allocate(device, workshop->arena.bytes, &workshop->memory);
    if (!error)
        arena_carve(&workshop->arena, workshop->memory);
    return error;
}

struct error *workshop_upload(struct workshop *workshop)
{
    struct device *device = workshop->device;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < workshop->arena.entry_count; i++) {
        const struct arena_entry *entry = &workshop->arena.entries[i];
        if (entry->content)
            error = device->ops->copy_in(device, 0, entry->block->base, entry->content,
                                         entry->content_bytes);
    }
    return error ? error : device_drain(device, 0);
}

void workshop_close(struct workshop *workshop)
{
    if (workshop->memory)
        workshop->device->ops->release(workshop->device, workshop->memory, workshop->arena.bytes);
    workshop->memory = NULL;
    while (workshop->stage_count > 0) {
        struct open_stage stage = workshop->stages[--workshop->stage_count];
        if (stage.kernel->close)
            stage.kernel->close(stage.state);
        free(stage.state);
    }
}
