/* Stands in for cuda.c and gpu_array.cu in a build without CUDA. */
#include "device/device.h"
#include "device/gpu_array.h"

static const char no_cuda[] = "this build has no CUDA";

int gpu_count(const char **reason)
{
    *reason = no_cuda;
    return 0;
}

struct bus_id gpu_bus_id(int ordinal)
{
    (void)ordinal;
    return (struct bus_id){""};
}

uint64_t gpu_fingerprint(int ordinal)
{
    (void)ordinal;
    return 0;
}

int gpu_runtime_version(void)
{
    return 0;
}

static struct error *refuse_to_open(struct device *device)
{
    (void)device;
    return error_refused("%s", no_cuda);
}

const struct device_ops cuda_device_ops = {.open = refuse_to_open};

struct error *gpu_array_await(int ordinal, const void *pixels)
{
    (void)pixels;
    return error_refused("it is on GPU %d, but %s", ordinal, no_cuda);
}

struct error *gpu_array_fetch(int ordinal, const struct strided_copy *copy, const void *from,
                              void *host)
{
    (void)copy, (void)host;
    return gpu_array_await(ordinal, from);
}

struct error *gpu_array_gather(void *stream, const struct strided_copy *copy, const void *from,
                               void *to)
{
    (void)stream;
    return gpu_array_fetch(0, copy, from, to);
}
