/* Stands in for src/device/gpu_array.cu. The fake's memory is the host's. */
#include "device/gpu_array.h"

#include "fake.h"

struct error *gpu_array_await(int ordinal, const void *pixels)
{
    (void)ordinal, (void)pixels;
    return NULL;
}

struct error *gpu_array_fetch(int ordinal, const struct strided_copy *copy, const void *from,
                              void *host)
{
    (void)ordinal;
    strided_copy_run(copy, from, host);
    return NULL;
}

struct gathering {
    struct strided_copy copy;
    const void *from;
    void *to;
};

static struct error *gather(void *state, size_t stream, const void *arguments)
{
    (void)state, (void)stream;
    const struct gathering *own = arguments;
    strided_copy_run(&own->copy, own->from, own->to);
    return NULL;
}

struct error *gpu_array_gather(void *stream, const struct strided_copy *copy, const void *from,
                               void *to)
{
    static const struct kernel kernel = {.run = gather};
    if (!fake_is_device_memory(from, 1) ||
        !fake_is_device_memory(to, copy->axes[0].count * copy->axes[0].to_stride))
        fake_violation("gathering reaches outside this GPU's memory");
    struct gathering own = {*copy, from, to};
    cudaError_t status =
        fake_launch(stream, (struct fake_kernel_call){{&kernel}, 0, &own, sizeof own}, 0);
    return status == cudaSuccess ? NULL : error_failed("launching: %s", cudaGetErrorString(status));
}
