/* The fake's contexts and memory. */

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/option.h"
#include "base/topology.h"
#include "fake.h"

enum { GPU_COUNT = 4, MAX_ALLOCATIONS = 256, GARBAGE = 0xA5 };

static struct gpu {
    double speed;
    size_t memory;
    size_t used;
    bool has_context, has_launched;
    double busy_until;
} gpus[GPU_COUNT] = {
    {1, 1024 * MEBIBYTE}, {1, 4 * MEBIBYTE}, {2, 64 * MEBIBYTE}, {4, 256 * MEBIBYTE}};

static struct allocation {
    char *memory;
    size_t bytes;
    int gpu;
} allocations[MAX_ALLOCATIONS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t call_count;
static atomic_bool any_pinned, any_launched;
static _Thread_local int current = -1;

void fake_violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char text[256];
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "fake CUDA: %s\n", text);
    _exit(FAKE_VIOLATION_STATUS);
}

void fake_log(const char *format, ...)
{
    const char *path = getenv("FAKE_CUDA_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fputc('\n', log);
    fclose(log);
}

size_t fake_setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static cudaError_t count_call(const char *call)
{
    if (++call_count != fake_setting("FAKE_CUDA_FAIL_AT"))
        return cudaSuccess;
    fake_log("failed %s", call);
    return cudaErrorUnknown;
}

cudaError_t fake_enter(const char *call)
{
    if (current < 0)
        fake_violation("%s before cudaSetDevice", call);
    return count_call(call);
}

cudaError_t fake_enter_allocation(const char *call)
{
    if (any_launched)
        fake_violation("%s in the steady state", call);
    return fake_enter(call);
}

int fake_current_gpu(void)
{
    return current;
}

/* -1 past the last visible one. */
static int physical_gpu(int ordinal)
{
    const char *cursor = getenv("CUDA_VISIBLE_DEVICES");
    cursor = cursor ? cursor : "0,1,2,3";
    for (size_t gpu = 0; read_count(&cursor, &gpu) && gpu < GPU_COUNT; cursor += *cursor == ',')
        if (ordinal-- == 0)
            return (int)gpu;
    return -1;
}

const char *cudaGetErrorString(cudaError_t status)
{
    if (status == cudaErrorUnknown)
        return "injected failure";
    if (status == cudaErrorDevicesUnavailable)
        return "busy or unavailable";
    return status == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "out of memory";
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (getenv("FAKE_CUDA_SYSFS"))
        topology_root = getenv("FAKE_CUDA_SYSFS");
    for (*count = 0; physical_gpu(*count) >= 0;)
        ++*count;
    return *count ? count_call(__func__) : cudaErrorNoDevice;
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int ordinal)
{
    cudaError_t status = count_call(__func__);
    if (status == cudaSuccess)
        snprintf(text, (size_t)size, "FA4E:%02X:00.0",
                 fake_setting("FAKE_CUDA_SLICES") ? 0 : physical_gpu(ordinal));
    return status;
}

cudaError_t cudaSetDevice(int ordinal)
{
    cudaError_t status = physical_gpu(ordinal) < 0 ? cudaErrorInvalidDevice : count_call(__func__);
    if (status != cudaSuccess)
        return status;
    if (fake_setting("FAKE_CUDA_TAKEN") >> physical_gpu(ordinal) & 1)
        return cudaErrorDevicesUnavailable;
    current = physical_gpu(ordinal);
    /* A job starts here, and may allocate until it launches. */
    any_launched = false;
    fake_adopt_streams();
    for (size_t waited = 0;
         ordinal > 0 && !any_pinned && waited < fake_setting("FAKE_CUDA_CONTEXT_DELAY");
         waited += 1000)
        usleep(1000);
    pthread_mutex_lock(&lock);
    if (!gpus[current].has_context && any_pinned)
        fake_violation("memory was pinned before GPU %d had its context", current);
    if (!gpus[current].has_context)
        fake_log("context on %d", current);
    gpus[current].has_context = true;
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal)
{
    *properties = (struct cudaDeviceProp){.l2CacheSize = 1 << 16, .hostRegisterSupported = 1};
    snprintf(properties->name, sizeof properties->name, "fake %d", physical_gpu(ordinal));
    properties->uuid.bytes[0] = (char)physical_gpu(ordinal);
    return count_call(__func__);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    cudaError_t status = fake_enter(__func__);
    pthread_mutex_lock(&lock);
    *total_bytes = gpus[current].memory;
    *free_bytes = fake_setting("FAKE_CUDA_FULL") >> current & 1
                      ? 1
                      : gpus[current].memory - gpus[current].used;
    pthread_mutex_unlock(&lock);
    return status;
}

static struct allocation *allocation_at(const void *memory)
{
    for (size_t i = 0; i < MAX_ALLOCATIONS; i++)
        if (allocations[i].memory == memory)
            return &allocations[i];
    fake_violation(memory ? "cudaFree of memory that it did not give" : "too many allocations");
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    cudaError_t status = fake_enter_allocation(__func__);
    pthread_mutex_lock(&lock);
    struct gpu *gpu = &gpus[current];
    char *pages =
        status == cudaSuccess && bytes <= gpu->memory - gpu->used ? host_map(bytes) : NULL;
    if (pages) {
        *allocation_at(NULL) = (struct allocation){pages, bytes, current};
        gpu->used += bytes;
        *memory = memset(pages, GARBAGE, bytes);
    }
    pthread_mutex_unlock(&lock);
    return status == cudaSuccess && !pages ? cudaErrorMemoryAllocation : status;
}

cudaError_t cudaFree(void *memory)
{
    cudaError_t status = fake_enter(__func__);
    pthread_mutex_lock(&lock);
    struct allocation *allocation = allocation_at(memory);
    gpus[allocation->gpu].used -= allocation->bytes;
    host_unmap(memory, allocation->bytes);
    *allocation = (struct allocation){0};
    pthread_mutex_unlock(&lock);
    return status;
}

bool fake_is_device_memory(const void *memory, size_t bytes)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const struct allocation *own = allocations; own < allocations + MAX_ALLOCATIONS; own++) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)own->memory;
        found |= own->memory && own->gpu == current && offset <= own->bytes &&
                 bytes <= own->bytes - offset;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static struct pinning {
    const void *memory;
    size_t bytes;
} pinnings[MAX_ALLOCATIONS];

/* A free place has NULL. */
static void replace_pinning(const void *memory, struct pinning next)
{
    pthread_mutex_lock(&lock);
    struct pinning *own = pinnings;
    while (own < pinnings + MAX_ALLOCATIONS && own->memory != memory)
        own++;
    if (own < pinnings + MAX_ALLOCATIONS)
        *own = next;
    pthread_mutex_unlock(&lock);
}

static bool has_pinnings(void)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const struct pinning *own = pinnings; own < pinnings + MAX_ALLOCATIONS; own++)
        found |= own->memory != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

bool fake_is_pinned(const void *memory)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const struct pinning *own = pinnings; own < pinnings + MAX_ALLOCATIONS; own++)
        found |= (uintptr_t)memory - (uintptr_t)own->memory < own->bytes;
    pthread_mutex_unlock(&lock);
    return found;
}

cudaError_t cudaHostRegister(void *host, size_t bytes, unsigned flags)
{
    cudaError_t status = fake_enter_allocation(__func__);
    if (!(flags & cudaHostRegisterPortable))
        fake_violation("memory was pinned for one GPU only");
    any_pinned = true;
    fake_log("pinning for %d", current);
    if (fake_setting("FAKE_CUDA_NO_PINNING"))
        return cudaErrorMemoryAllocation;
    if (status == cudaSuccess)
        replace_pinning(NULL, (struct pinning){host, bytes});
    return status;
}

cudaError_t cudaHostUnregister(void *host)
{
    replace_pinning(host, (struct pinning){0});
    any_pinned = has_pinnings();
    return fake_enter(__func__);
}

cudaError_t cudaHostGetDevicePointer(void **address, void *host, unsigned flags)
{
    (void)flags;
    cudaError_t status = fake_enter(__func__);
    if (status == cudaSuccess)
        *address = host;
    return status;
}

/* The calling thread's processor if it is held to one; otherwise -1. */
static int only_processor(void)
{
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0 || CPU_COUNT(&set) != 1)
        return -1;
    int processor = 0;
    while (!CPU_ISSET(processor, &set))
        processor++;
    return processor;
}

double fake_book_time(size_t frames)
{
    any_launched = true;
    pthread_mutex_lock(&lock);
    struct gpu *gpu = &gpus[current];
    if (!gpu->has_launched)
        fake_log("launch on %d from processor %d", current, only_processor());
    gpu->has_launched = true;
    double seconds = 1e-6 * (double)(frames * fake_setting("FAKE_CUDA_MICROSECONDS")) / gpu->speed;
    double end = gpu->busy_until = fmax(gpu->busy_until, host_seconds()) + seconds;
    pthread_mutex_unlock(&lock);
    return end;
}
