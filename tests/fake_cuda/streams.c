/* The fake's streams and events. Each belongs to one thread at a time, which is the design's rule,
 * and so they need no lock. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/host.h"
#include "base/limits.h"
#include "base/random.h"
#include "fake.h"

enum { QUEUE_LENGTH = 1024, POISON = 0xEE };

struct fake_event {
    struct fake_stream *stream;
    size_t after; /* so many of the stream's operations */
    double at;
};

struct operation {
    enum { COPY_IN, COPY_OUT, CLEAR, WAIT, KERNEL } kind;
    void *to;
    const void *from;
    size_t bytes;
    uint64_t hash; /* of a copy's host data when it was enqueued */
    int value;
    struct fake_event awaited;
    struct fake_kernel_call call;
    _Alignas(8) char arguments[1024]; /* a launch copies them */
};

struct fake_stream {
    int gpu;
    size_t turn; /* its owner's */
    size_t enqueued, executed;
    double ready_at; /* when all that is enqueued would be over */
    struct operation queue[QUEUE_LENGTH];
};

static _Thread_local struct fake_stream *own_streams[LIMIT_STREAMS];
static _Thread_local struct random order;

/* Each cudaSetDevice starts a turn. */
static atomic_size_t turns;
static _Thread_local size_t own_turn;

void fake_adopt_streams(void)
{
    own_turn = ++turns;
    memset((void *)own_streams, 0, sizeof own_streams);
    order.state = fake_setting("FAKE_CUDA_SEED") * 16 + (size_t)fake_current_gpu();
}

static struct fake_stream **place_of(const struct fake_stream *stream)
{
    for (size_t i = 0; i < LIMIT_STREAMS; i++)
        if (own_streams[i] == stream)
            return &own_streams[i];
    fake_violation("a stream was used by a thread that does not own its GPU");
}

static cudaError_t enter_stream(const char *call, struct fake_stream *stream)
{
    cudaError_t status = fake_enter(call);
    if (!stream)
        fake_violation("%s on the default stream", call);
    if (stream->turn < own_turn && stream->gpu == fake_current_gpu() &&
        stream->executed == stream->enqueued) {
        stream->turn = own_turn;
        *place_of(NULL) = stream;
    }
    place_of(stream);
    return status;
}

static bool has_happened(const struct fake_event *event)
{
    return event->stream && event->stream->executed >= event->after;
}

static void execute_next(struct fake_stream *stream)
{
    struct operation *next = &stream->queue[stream->executed++ % QUEUE_LENGTH];
    if (next->kind == COPY_IN && hash_bytes(HASH_START, next->from, next->bytes) != next->hash)
        fake_violation("a host buffer was reused before its copy to the GPU had run");
    if (next->kind == COPY_IN || next->kind == COPY_OUT)
        memcpy(next->to, next->from, next->bytes);
    else if (next->kind == CLEAR)
        memset(next->to, next->value, next->bytes);
    else if (next->kind == WAIT)
        while (!has_happened(&next->awaited))
            execute_next(next->awaited.stream);
    else if (stage_run(next->call.stage, next->call.stream, next->arguments))
        fake_violation("a kernel failed");
}

/* Other streams move on too, at random, while this one gets that far. */
static void execute_until(struct fake_stream *stream, size_t count, double time)
{
    while (stream->executed < count) {
        struct fake_stream *other = own_streams[random_bits(&order) % 8];
        execute_next(other && other->executed < other->enqueued ? other : stream);
    }
    double left = time - host_seconds();
    if (left > 0)
        usleep((useconds_t)(1e6 * left));
}

static void enqueue(struct fake_stream *stream, struct operation operation)
{
    if (stream->enqueued - stream->executed == QUEUE_LENGTH)
        execute_next(stream);
    stream->queue[stream->enqueued++ % QUEUE_LENGTH] = operation;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    cudaError_t status = fake_enter_allocation(__func__);
    if (!(flags & cudaStreamNonBlocking))
        fake_violation("a stream waits for the default stream");
    if (status != cudaSuccess)
        return status;
    *stream = *place_of(NULL) = calloc(1, sizeof **stream);
    if (!*stream)
        return cudaErrorMemoryAllocation;
    (*stream)->gpu = fake_current_gpu();
    (*stream)->turn = own_turn;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    cudaError_t status = enter_stream(__func__, stream);
    *place_of(stream) = NULL;
    free(stream);
    return status;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    cudaError_t status = enter_stream(__func__, stream);
    execute_until(stream, stream->enqueued, stream->ready_at);
    return status;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    cudaError_t status = enter_stream(__func__, stream);
    bool inward = kind == cudaMemcpyHostToDevice;
    bool outward = kind == cudaMemcpyDeviceToHost;
    if ((!outward && !fake_is_device_memory(to, bytes)) ||
        (!inward && !fake_is_device_memory(from, bytes)))
        fake_violation("a copy reaches outside this GPU's memory");
    if (status != cudaSuccess)
        return status;
    /* What the host reads before it has waited is then wrong, and not merely old. */
    if (outward)
        memset(to, POISON, bytes);
    enqueue(stream, (struct operation){inward ? COPY_IN : COPY_OUT, to, from, bytes,
                                       inward ? hash_bytes(HASH_START, from, bytes) : 0});
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream)
{
    cudaError_t status = enter_stream(__func__, stream);
    if (status == cudaSuccess)
        enqueue(stream, (struct operation){CLEAR, memory, .bytes = bytes, .value = value});
    return status;
}

cudaError_t fake_launch(cudaStream_t stream, struct fake_kernel_call call, size_t frames)
{
    cudaError_t status = enter_stream("a kernel launch", stream);
    if (status != cudaSuccess)
        return status;
    stream->ready_at = fake_book_time(frames);
    struct operation launch = {KERNEL, .call = call};
    if (call.argument_bytes > sizeof launch.arguments)
        fake_violation("a kernel has too many arguments");
    memcpy(launch.arguments, call.arguments, call.argument_bytes);
    enqueue(stream, launch);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    cudaError_t status = fake_enter_allocation(__func__);
    if (status == cudaSuccess)
        *event = calloc(1, sizeof **event);
    return status;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return fake_enter(__func__);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    cudaError_t status = enter_stream(__func__, stream);
    if (status == cudaSuccess)
        *event =
            (struct fake_event){stream, stream->enqueued, fmax(stream->ready_at, host_seconds())};
    return status;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)flags;
    cudaError_t status = enter_stream(__func__, stream);
    if (!event->stream)
        fake_violation("a stream waits for an event that was never recorded");
    if (status == cudaSuccess)
        enqueue(stream, (struct operation){WAIT, .awaited = *event});
    return status;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    cudaError_t status = fake_enter(__func__);
    if (status != cudaSuccess || !event->stream)
        return status;
    if (host_seconds() < event->at || (!has_happened(event) && random_bits(&order) % 3))
        return cudaErrorNotReady;
    execute_until(event->stream, event->after, event->at);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    cudaError_t status = fake_enter(__func__);
    if (status == cudaSuccess && event->stream)
        execute_until(event->stream, event->after, event->at);
    return status;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    cudaError_t status = fake_enter(__func__);
    if (!has_happened(start) || !has_happened(end))
        fake_violation("the host went on without waiting for an event");
    *milliseconds = (float)(1e3 * (end->at - start->at));
    return status;
}
