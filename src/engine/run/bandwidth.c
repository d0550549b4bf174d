#include "engine/run/bandwidth.h"

#include <string.h>

#include "base/host.h"
#include "engine/job.h"

#define LINK_BYTES (128 * MEBIBYTE)
#define LINK_SECONDS 0.2
#define INPUT_SECONDS 5.0

struct error *link_buffers_open(struct link_buffers *buffers, struct device *device)
{
    size_t bytes = buffers->bytes = size_min(LINK_BYTES, device->free_bytes / 2);
    buffers->pinned = host_map(bytes);
    buffers->pageable = host_map(bytes);
    if (!buffers->pinned || !buffers->pageable)
        return error_out_of_memory();
    /* Pages that were never written are all one page of zeros, which is always in the cache. */
    memset(buffers->pinned, 1, bytes);
    memset(buffers->pageable, 1, bytes);
    void *address = NULL;
    struct error *error = device->ops->pin(device, buffers->pinned, bytes, &address);
    buffers->is_pinned = address != NULL;
    return error ? error : device->ops->allocate(device, bytes, &buffers->on_device);
}

void link_buffers_close(struct link_buffers *buffers, struct device *device)
{
    if (buffers->on_device)
        device->ops->release(device, buffers->on_device, buffers->bytes);
    if (buffers->is_pinned)
        device->ops->unpin(device, buffers->pinned);
    host_unmap(buffers->pinned, buffers->bytes);
    host_unmap(buffers->pageable, buffers->bytes);
}

struct error *measure_link(struct device *device, const struct link_buffers *buffers,
                           enum link_test test, double *rate)
{
    bool pinned = test == TO_DEVICE_PINNED || test == FROM_DEVICE_PINNED;
    bool inward = test == TO_DEVICE_PINNED || test == TO_DEVICE_PAGEABLE;
    if (device->is_host || (pinned && !buffers->is_pinned))
        return NULL;
    char *host = pinned ? buffers->pinned : buffers->pageable;
    size_t bytes = buffers->bytes;
    size_t copies = 0;
    struct error *error = NULL;
    double began = host_seconds();
    for (; !error && host_seconds() - began < LINK_SECONDS; copies++) {
        error = inward ? device->ops->copy_in(device, 0, buffers->on_device, host, bytes)
                       : device->ops->copy_out(device, 0, host, buffers->on_device, bytes);
        if (!error)
            error = device_drain(device, 0);
    }
    *rate = (double)(copies * bytes) / (host_seconds() - began);
    return error;
}

struct reading {
    size_t frame_bytes, frames;
    double began, seconds;
    atomic_int cancel;
};

static struct error *plan_nothing(const void *settings, const struct analysis_input *input,
                                  struct analysis_plan *plan)
{
    (void)plan;
    struct reading *reading = *(struct reading *const *)settings;
    reading->frame_bytes = shape_volume(input->frame.shape) * pixel_size(input->frame.type);
    return NULL;
}

static struct error *open_nothing(const void *state, struct workspace *workspace, void *worker)
{
    (void)state, (void)workspace, (void)worker;
    return NULL;
}

static struct error *enqueue_nothing(void *worker, const struct batch *batch)
{
    (void)worker, (void)batch;
    return NULL;
}

static const struct analysis reading_alone = {
    .name = "read",
    .plan_bytes = 1,
    .worker_bytes = 1,
    .takes_stored_pixels = true,
    .plan = plan_nothing,
    .open = open_nothing,
    .enqueue = enqueue_nothing,
};

/* The first call comes when the pass begins. */
static void time_reading(void *context, int pass, size_t done, size_t total)
{
    (void)pass, (void)total;
    struct reading *reading = context;
    double now = host_seconds();
    if (reading->began == 0)
        reading->began = now;
    if (done > reading->frames) {
        reading->frames = done;
        reading->seconds = now - reading->began;
    }
    if (reading->seconds >= INPUT_SECONDS)
        reading->cancel = SIGTERM;
}

struct error *measure_input(int ordinal, const char *input, double *rate)
{
    bool is_cpu = ordinal == DEVICE_CPU;
    struct run_settings settings = {
        .input = input,
        .selection.image_axes = 2,
        .devices = {.cpu = is_cpu, .gpu_count = !is_cpu, .gpus = {ordinal}}};
    struct reading reading = {0}, *own = &reading;
    struct memory_result result = {0};
    struct job job = {&reading_alone,
                      (const void *)&own,
                      &settings,
                      .observer = {.progress = time_reading, .context = own},
                      .cancel = &reading.cancel,
                      .result = &result};
    struct run_report report;
    struct error *error = engine_run(NULL, &job, &report);
    run_report_release(&report);
    memory_result_release(&result);
    if (error && error->status != STATUS_SIGNAL_BASE + SIGTERM)
        return error;
    error_free(error);
    *rate = (double)reading.frames * (double)reading.frame_bytes / reading.seconds;
    return NULL;
}
