#include "base/host.h"
#include "engine/run/worker.h"

#define MIN_SECONDS 0.5
/* Kernels this slow owe nothing to the cache, and a whole round could take minutes. */
#define MAX_SECONDS 5.0
/* The limit on batches matters only for an input so small that launches are all of its cost. */
enum { CACHE_MULTIPLE = 4, MAX_BATCHES = 1024 };

/* A measurement's own allocation, apart from the arena. */
struct resident_batches {
    struct worker *worker;
    struct item_range items;
    size_t count, stride;
    void *memory;
};

/* Different batches of the input where it has so many, through the worker's first slot. */
static struct error *load_batches(struct run *run, size_t index, struct resident_batches *batches)
{
    struct executor *executor = batches->worker->executor;
    struct device *device = executor->device;
    size_t stream = batches->worker->first_stream;
    void *host = block_at(&executor->host.frames, stream);
    size_t whole_batches = run->plan.item_count / batches->items.count;
    struct frame_read read = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < batches->count; i++) {
        struct item_range items = batches->items;
        items.first = (index * batches->count + i) % whole_batches * items.count;
        error = worker_start_reading(run, &read, items, host);
        error = error_first(error, reader_finish(&run->reader, &read));
        if (!error)
            error =
                device->ops->copy_in(device, stream, (char *)batches->memory + i * batches->stride,
                                     host, batches->stride);
        if (!error)
            error = device_drain(device, stream);
    }
    frame_read_release(&read);
    return error;
}

/* Keeps every stream busy for at least `seconds`, and for one round of the batches if that is
 * quick. */
static struct error *time_batches(const struct run *run, const struct resident_batches *batches,
                                  double seconds, double *rate)
{
    const struct worker *worker = batches->worker;
    struct device *device = worker->executor->device;
    struct error *error = NULL;
    double began = host_seconds();
    size_t done = 0;
    for (; !error && host_seconds() - began < (done < batches->count ? MAX_SECONDS : seconds);
         done++) {
        size_t stream = worker->first_stream + done % worker->stream_count;
        const char *frames = (char *)batches->memory + done % batches->count * batches->stride;
        if (done >= worker->stream_count)
            error = device->ops->wait(device, stream);
        struct launch launch = {stream, 0, batches->items,
                                .starts_sums = done < worker->stream_count};
        for (; !error && launch.pass <= run->checkpoint.pass; launch.pass++)
            error = executor_compute(worker->executor, &launch, frames);
        if (!error)
            error = device->ops->mark(device, stream, MARK_COPIED_OUT);
    }
    for (size_t i = 0; !error && i < worker->stream_count; i++)
        error = device_drain(device, worker->first_stream + i);
    *rate = (double)(done * batches->items.count) / (host_seconds() - began);
    return error;
}

struct error *worker_measure_resident(struct run *run, size_t index)
{
    struct worker *worker = &run->workers[index];
    struct executor *executor = worker->executor;
    struct device *device = executor->device;
    struct resident_batches batches = {
        .worker = worker,
        .items = {0, executor_batch(executor)},
        .stride = executor->host.frames.stride,
    };
    size_t sharers = executor_streams(executor) / worker->stream_count;
    batches.count = size_divide_up(CACHE_MULTIPLE * device->cache_bytes / sharers, batches.stride);
    batches.count = size_min(batches.count, MAX_BATCHES);
    size_t bytes = batches.count * batches.stride;

    struct error *error = device->ops->allocate(device, bytes, &batches.memory);
    if (error)
        return error;
    error = load_batches(run, index, &batches);
    if (!error)
        error = time_batches(run, &batches, MIN_SECONDS, &worker->resident_rate);
    device->ops->release(device, batches.memory, bytes);
    return error;
}
