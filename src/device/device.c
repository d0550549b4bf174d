#include "device/device.h"

#include <stdlib.h>

#include "base/topology.h"

struct error *device_open(struct device *device, int ordinal, size_t stream_count)
{
    *device = (struct device){
        .ops = ordinal == DEVICE_CPU ? &cpu_device_ops : &cuda_device_ops,
        .ordinal = ordinal,
        .node = NO_NODE,
        .stream_count = stream_count,
        .streams = calloc(stream_count, sizeof *device->streams),
    };
    snprintf(device->name.text, sizeof device->name.text, "GPU %d", ordinal);
    return device->streams ? device->ops->open(device) : error_out_of_memory();
}

void device_close(struct device *device)
{
    if (device->backend)
        device->ops->close(device);
    free(device->streams);
    device->streams = NULL;
    device->backend = NULL;
}

struct error *device_drain(struct device *device, size_t stream)
{
    struct error *error = device->ops->mark(device, stream, MARK_COPIED_OUT);
    return error ? error : device->ops->wait(device, stream);
}
