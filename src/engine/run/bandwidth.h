/* Measures how fast data reaches a device. */
#ifndef SLABCORR_ENGINE_RUN_BANDWIDTH_H
#define SLABCORR_ENGINE_RUN_BANDWIDTH_H

#include "engine/run/inventory.h"

/* Starts zeroed. */
struct link_buffers {
    size_t bytes;
    char *pinned, *pageable;
    void *on_device;
    bool is_pinned;
};

/* Only once every device is open.  */
struct error *link_buffers_open(struct link_buffers *buffers, struct device *device);
void link_buffers_close(struct link_buffers *buffers, struct device *device);

struct error *measure_link(struct device *device, const struct link_buffers *buffers,
                           enum link_test test, double *rate);

/* Outside a team: runs an analysis that does nothing, for a few seconds at most. */
struct error *measure_input(int ordinal, const char *input, double *rate);

#endif
