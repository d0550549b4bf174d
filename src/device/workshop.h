/* The kernel stages that are open on a device, and the arena that they share. */
#ifndef SLABCORR_DEVICE_WORKSHOP_H
#define SLABCORR_DEVICE_WORKSHOP_H

#include "device/device.h"

enum { WORKSHOP_MAX_STAGES = 24 };

struct open_stage {
    const struct kernel *kernel;
    void *state;
};

/* It must not move once it is started. */
struct workshop {
    struct device *device;
    struct kernel_site site;
    struct arena arena;
    void *memory;
    size_t stage_count;
    struct open_stage stages[WORKSHOP_MAX_STAGES];
};

/* Takes the site's capacity, stream count, crew and spare bytes. */
void workshop_start(struct workshop *workshop, struct device *device, struct kernel_site site);

/* `problem` must outlive the workshop. */
struct error *workshop_open_stage(struct workshop *workshop, enum stage stage, const void *problem,
                                  struct open_stage *opened);

/* A buffer for each stream, with room for `bytes_per_frame` times the capacity. */
void workshop_reserve(struct workshop *workshop, struct block *block, size_t bytes_per_frame);

/* Once every buffer is reserved, makes the one allocation. */
struct error *workshop_allocate(struct workshop *workshop);

/* Copies the constants in, and waits for that. */
struct error *workshop_upload(struct workshop *workshop);

void workshop_close(struct workshop *workshop);

static inline struct error *stage_run(struct open_stage stage, struct kernel_call call)
{
    return stage.kernel->run(stage.state, &call);
}

#endif
