/* A GPU as a device. Nothing here uses the default stream or waits for a whole device. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/topology.h"
#include "device/device.h"
#include "device/gpu_array.h"

struct cuda_backend {
    bool can_pin;
    cudaEvent_t opened;
    cudaEvent_t marks[][MARK_COUNT];
};

static _Thread_local int own_gpu = -1;

int gpu_of_thread(void)
{
    return own_gpu;
}

static struct error *check(cudaError_t status, const char *action)
{
    if (status == cudaSuccess)
        return NULL;
    struct error *error = error_failed("%s: %s", action, cudaGetErrorString(status));
    return status == cudaErrorMemoryAllocation ? error_as_shortage(error) : error;
}

static cudaEvent_t event_of(const struct device *device, size_t stream, enum mark mark)
{
    return ((const struct cuda_backend *)device->backend)->marks[stream][mark];
}

int gpu_count(const char **reason)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        *reason = "the NVIDIA driver is missing, or older than this build's CUDA";
    else
        *reason = cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
    return status == cudaSuccess ? count : 0;
}

struct bus_id gpu_bus_id(int ordinal)
{
    struct bus_id id = {""};
    if (cudaDeviceGetPCIBusId(id.text, sizeof id.text - 1, ordinal) != cudaSuccess)
        cudaGetLastError();
    return id;
}

uint64_t gpu_fingerprint(int ordinal)
{
    struct bus_id id = gpu_bus_id(ordinal);
    uint64_t hash = hash_bytes(HASH_START, &id, sizeof id);
    /* A scheduler names a slice by its own UUID, which some drivers do not give as the device's. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && strstr(visible, "MIG-"))
        hash = hash_bytes(hash, visible, strlen(visible));
    struct cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, ordinal) == cudaSuccess)
        return hash_bytes(hash, &properties.uuid, sizeof properties.uuid);
    cudaGetLastError();
    return hash;
}

int gpu_runtime_version(void)
{
    return CUDART_VERSION;
}

static cudaError_t describe(struct device *device, struct cuda_backend *backend)
{
    struct cudaDeviceProp properties;
    cudaError_t status = cudaGetDeviceProperties(&properties, device->ordinal);
    if (status != cudaSuccess)
        return status;
    snprintf(device->name.text, sizeof device->name.text, "GPU %d (%.128s)", device->ordinal,
             properties.name);
    device->bus_id = gpu_bus_id(device->ordinal);
    device->node = topology_node_of(device->bus_id.text);
    device->cache_bytes = (size_t)properties.l2CacheSize;
    backend->can_pin = properties.hostRegisterSupported;
    return cudaMemGetInfo(&device->free_bytes, &device->total_bytes);
}

static cudaError_t start_clock(const struct device *device)
{
    cudaEvent_t opened = ((const struct cuda_backend *)device->backend)->opened;
    cudaError_t status = cudaEventRecord(opened, device->streams[0]);
    return status == cudaSuccess ? cudaEventSynchronize(opened) : status;
}

static cudaError_t create_streams(struct device *device, struct cuda_backend *backend)
{
    cudaError_t status = cudaEventCreate(&backend->opened);
    for (size_t i = 0; status == cudaSuccess && i < device->stream_count; i++) {
        cudaStream_t stream = NULL;
        status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        device->streams[i] = stream;
        for (int mark = 0; status == cudaSuccess && mark < MARK_COUNT; mark++)
            status = cudaEventCreate(&backend->marks[i][mark]);
    }
    return status == cudaSuccess ? start_clock(device) : status;
}

static struct error *cuda_open(struct device *device)
{
    /* Any other call first would make a context on GPU 0. */
    struct error *error = check(cudaSetDevice(device->ordinal), "creating a context");
    /* What this thread met on a GPU that it gave up would be blamed on its next launch. */
    cudaGetLastError();
    if (error)
        return error;
    own_gpu = device->ordinal;
    struct cuda_backend *backend =
        calloc(1, sizeof *backend + device->stream_count * sizeof backend->marks[0]);
    if (!backend)
        return error_out_of_memory();
    device->backend = backend;
    device->kernels = cuda_kernels;
    device->kernel_backend = &cuda_backend;
    error = check(describe(device, backend), "asking for its properties");
    return error ? error : check(create_streams(device, backend), "creating streams");
}

static struct error *cuda_enter(struct device *device)
{
    cudaError_t status = cudaSetDevice(device->ordinal);
    own_gpu = device->ordinal;
    if (status == cudaSuccess)
        status = cudaMemGetInfo(&device->free_bytes, &device->total_bytes);
    return check(status == cudaSuccess ? start_clock(device) : status, "returning to its context");
}

static void cuda_close(struct device *device)
{
    struct cuda_backend *backend = device->backend;
    for (size_t i = 0; i < device->stream_count; i++) {
        for (int mark = 0; mark < MARK_COUNT; mark++)
            if (backend->marks[i][mark])
                cudaEventDestroy(backend->marks[i][mark]);
        if (device->streams[i])
            cudaStreamDestroy(device->streams[i]);
    }
    if (backend->opened)
        cudaEventDestroy(backend->opened);
    free(backend);
}

/* After an error, copies may still be under way from or to memory that is about to be freed. */
static void let_streams_finish(struct device *device)
{
    for (size_t i = 0; i < device->stream_count; i++)
        cudaStreamSynchronize(device->streams[i]);
}

static struct error *cuda_allocate(struct device *device, size_t bytes, void **memory)
{
    (void)device;
    return error_add_context(check(cudaMalloc(memory, bytes), format_bytes(bytes).text),
                             "allocating its arena");
}

static void cuda_release(struct device *device, void *memory, size_t bytes)
{
    (void)bytes;
    let_streams_finish(device);
    cudaFree(memory);
}

static struct error *cuda_pin(struct device *device, void *host, size_t bytes, void **address)
{
    *address = NULL;
    if (!((const struct cuda_backend *)device->backend)->can_pin)
        return NULL;
    if (cudaHostRegister(host, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped)) {
        cudaGetLastError(); /* or the next launch would be blamed for it */
        return NULL;
    }
    cudaError_t status = cudaHostGetDevicePointer(address, host, 0);
    if (status != cudaSuccess)
        cudaHostUnregister(host);
    return check(status, "mapping host memory");
}

static void cuda_unpin(struct device *device, void *host)
{
    let_streams_finish(device);
    cudaHostUnregister(host);
}

static struct error *cuda_copy_in(struct device *device, size_t stream, void *to, const void *host,
                                  size_t bytes)
{
    return check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, device->streams[stream]),
                 "copying to the GPU");
}

static struct error *cuda_copy_out(struct device *device, size_t stream, void *host,
                                   const void *from, size_t bytes)
{
    return check(
        cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, device->streams[stream]),
        "copying from the GPU");
}

static struct error *cuda_copy_within(struct device *device, size_t stream, void *to,
                                      const void *from, size_t bytes)
{
    return check(
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, device->streams[stream]),
        "copying within the GPU");
}

static struct error *cuda_clear(struct device *device, size_t stream, void *memory, size_t bytes)
{
    return check(cudaMemsetAsync(memory, 0, bytes, device->streams[stream]), "clearing memory");
}

static struct error *cuda_mark(struct device *device, size_t stream, enum mark mark)
{
    return check(cudaEventRecord(event_of(device, stream, mark), device->streams[stream]),
                 "recording an event");
}

static struct error *cuda_follow(struct device *device, size_t stream, size_t other)
{
    return check(
        cudaStreamWaitEvent(device->streams[stream], event_of(device, other, MARK_COMPUTED), 0),
        "ordering the streams");
}

static struct error *cuda_poll(struct device *device, size_t stream, bool *reached)
{
    cudaError_t status = cudaEventQuery(event_of(device, stream, MARK_COPIED_OUT));
    *reached = status == cudaSuccess;
    return status == cudaErrorNotReady ? NULL : check(status, "computing");
}

static struct error *cuda_wait(struct device *device, size_t stream)
{
    return check(cudaEventSynchronize(event_of(device, stream, MARK_COPIED_OUT)), "computing");
}

/* Each is timed from the mark before: a float of milliseconds is too coarse late in a long run. */
static struct error *cuda_mark_times(struct device *device, size_t stream,
                                     double seconds[MARK_COUNT])
{
    cudaEvent_t earlier = ((const struct cuda_backend *)device->backend)->opened;
    double total = 0;
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        float milliseconds = 0;
        cudaEvent_t event = event_of(device, stream, mark);
        struct error *error = check(cudaEventElapsedTime(&milliseconds, earlier, event), "timing");
        if (error)
            return error;
        total += milliseconds / 1e3;
        seconds[mark] = total;
        earlier = event;
    }
    return NULL;
}

const struct device_ops cuda_device_ops = {
    .open = cuda_open,
    .close = cuda_close,
    .enter = cuda_enter,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .copy_in = cuda_copy_in,
    .copy_out = cuda_copy_out,
    .copy_within = cuda_copy_within,
    .clear = cuda_clear,
    .mark = cuda_mark,
    .follow = cuda_follow,
    .poll = cuda_poll,
    .wait = cuda_wait,
    .mark_times = cuda_mark_times,
};
