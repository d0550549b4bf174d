/* The CPU as a device. Each stream belongs to one thread, and work is done as it is enqueued. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "device/device.h"

struct cpu_backend {
    double opened;
    double marks[][MARK_COUNT];
};

static struct error *cpu_enter(struct device *device)
{
    ((struct cpu_backend *)device->backend)->opened = host_seconds();
    device->free_bytes = host_available_memory();
    return NULL;
}

static struct error *cpu_open(struct device *device)
{
    struct cpu_backend *backend =
        calloc(1, sizeof *backend + device->stream_count * sizeof backend->marks[0]);
    if (!backend)
        return error_out_of_memory();
    long cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    device->backend = backend;
    device->kernels = cpu_kernels;
    device->kernel_backend = &cpu_backend;
    device->is_host = true;
    device->total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    device->cache_bytes = cache_bytes > 0 ? (size_t)cache_bytes : 32 * MEBIBYTE;
    snprintf(device->name.text, sizeof device->name.text, "CPU (%.128s)",
             host_processor_name().text);
    return cpu_enter(device);
}

static void cpu_close(struct device *device)
{
    free(device->backend);
}

static struct error *cpu_allocate(struct device *device, size_t bytes, void **memory)
{
    (void)device;
    *memory = host_map(bytes);
    return *memory ? NULL : error_from_errno("allocating %s", format_bytes(bytes).text);
}

static void cpu_release(struct device *device, void *memory, size_t bytes)
{
    (void)device;
    host_unmap(memory, bytes);
}

static struct error *cpu_pin(struct device *device, void *host, size_t bytes, void **address)
{
    (void)device, (void)bytes;
    *address = host;
    return NULL;
}

static void cpu_unpin(struct device *device, void *host)
{
    (void)device, (void)host;
}

static struct error *cpu_copy(struct device *device, size_t stream, void *to, const void *from,
                              size_t bytes)
{
    (void)device, (void)stream;
    if (to != from)
        memcpy(to, from, bytes);
    return NULL;
}

static struct error *cpu_clear(struct device *device, size_t stream, void *memory, size_t bytes)
{
    (void)device, (void)stream;
    memset(memory, 0, bytes);
    return NULL;
}

static struct error *cpu_mark(struct device *device, size_t stream, enum mark mark)
{
    struct cpu_backend *backend = device->backend;
    backend->marks[stream][mark] = host_seconds() - backend->opened;
    return NULL;
}

static struct error *cpu_follow(struct device *device, size_t stream, size_t other)
{
    (void)device, (void)stream, (void)other;
    return NULL;
}

static struct error *cpu_poll(struct device *device, size_t stream, bool *reached)
{
    (void)device, (void)stream;
    *reached = true;
    return NULL;
}

static struct error *cpu_wait(struct device *device, size_t stream)
{
    (void)device, (void)stream;
    return NULL;
}

static struct error *cpu_mark_times(struct device *device, size_t stream,
                                    double seconds[MARK_COUNT])
{
    const struct cpu_backend *backend = device->backend;
    memcpy(seconds, backend->marks[stream], sizeof backend->marks[stream]);
    return NULL;
}

const struct device_ops cpu_device_ops = {
    .open = cpu_open,
    .close = cpu_close,
    .enter = cpu_enter,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .copy_in = cpu_copy,
    .copy_out = cpu_copy,
    .copy_within = cpu_copy,
    .clear = cpu_clear,
    .mark = cpu_mark,
    .follow = cpu_follow,
    .poll = cpu_poll,
    .wait = cpu_wait,
    .mark_times = cpu_mark_times,
};
