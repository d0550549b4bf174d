/* Measures how fast data reaches a device. */
#ifndef SLABCORR_ENGINE_RUN_BANDWIDTH_H
#define SLABCORR_ENGINE_RUN_BANDWIDTH_H

#include "engine/run/inventory.h"
#include "io/reader.h"

enum { BANDWIDTH_STREAMS = 4 };

/* Each buffer has a slot for each stream. Starts zeroed. */
struct link_buffers {
    size_t slot_bytes;
    char *pinned, *pageable;
    void *on_device;
    bool is_pinned;
};

/* Only once every device is open. A slot holds at least `frame_bytes`. */
struct error *link_buffers_open(struct link_buffers *buffers, struct device *device,
                                size_t frame_bytes);
void link_buffers_close(struct link_buffers *buffers, struct device *device);

struct error *measure_link(struct device *device, const struct link_buffers *buffers,
                           enum link_test test, double *rate);

/* Reads the stack as a run would, for a few seconds at most. */
struct error *measure_input(struct device *device, const struct link_buffers *buffers,
                            const struct stack *stack, struct thread_pool *pool, double *rate);

#endif
