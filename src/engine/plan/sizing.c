#include "engine/plan/sizing.h"

#include "engine/plan/pass.h"

/* A GPU's batch must fill the card and dwarf the launches, but pinning costs time by the byte. A
 * CPU's should stay in the last cache from one stage to the next. */
#define GPU_BATCH_BYTES (32 * MEBIBYTE)
#define CPU_BATCH_BYTES MEBIBYTE
#define MAX_SPARE_BYTES (512 * MEBIBYTE)
#define LONE_SPARE_BYTES (3 * GIBIBYTE)

/* Frames that lie on the GPU need no pinning. */
#define GPU_ARRAY_BATCH_BYTES (64 * MEBIBYTE)

/* A batch may grow this many times over to take in whole chunks. */
enum { GROWTH_FOR_CHUNKS = 8 };

/* How many threads a CPU batch of the usual size keeps busy. */
enum { THREADS_PER_CPU_BATCH = 4 };

/* For each device, so that a short stack still overlaps its stages, and can be shared. */
enum { MIN_BATCHES = 16 };

size_t sizing_memory_limit(const struct plan *plan, const struct device *device, size_t sharers,
                           size_t host_bytes)
{
    /* The driver and cuFFT's plans need some of a GPU's memory too. */
    size_t limit = device->is_host ? host_bytes : device->free_bytes / 8 * 7 / sharers;
    size_t cap = plan->job->settings->memory;
    return cap ? size_min(cap, limit) : limit;
}

static size_t most_streams(const struct plan *plan, const struct device *device)
{
    return plan->analysis.fills_device || (plan->analysis.is_series && device->is_host)
               ? 1
               : device->stream_count;
}

static size_t round_to_chunks(const struct plan *plan, size_t batch)
{
    return batch >= plan->task_granule ? batch / plan->task_granule * plan->task_granule : batch;
}

static size_t preferred_batch(const struct plan *plan, const struct device *device, size_t peers,
                              size_t threads)
{
    size_t task_bytes = plan_task_bytes(plan);
    size_t least = size_max(CPU_BATCH_BYTES / task_bytes, 1);
    size_t threads_per_batch = threads / most_streams(plan, device);
    size_t most_bytes =
        device->is_host ? CPU_BATCH_BYTES * threads_per_batch / THREADS_PER_CPU_BATCH
        : source_is_on_gpu(plan->stack.source, device->ordinal) ? GPU_ARRAY_BATCH_BYTES
                                                                : GPU_BATCH_BYTES;
    size_t most = size_max((most_bytes + task_bytes / 2) / task_bytes, least);
    size_t sharers = plan->analysis.is_series ? 1 : peers;
    size_t batch = size_clamp(size_divide_up(plan->task_count, MIN_BATCHES * sharers), least, most);
    if (plan->task_granule <= GROWTH_FOR_CHUNKS * batch)
        batch = size_max(batch, plan->task_granule);
    return round_to_chunks(plan, size_min(batch, LIMIT_BATCH - 1));
}

struct sizing sizing_preferred(const struct plan *plan, const struct device *device, size_t limit,
                               size_t peers, size_t threads)
{
    size_t asked = plan->job->settings->batch;
    size_t batch = size_clamp(asked ? asked : preferred_batch(plan, device, peers, threads), 1,
                              plan->task_count);
    size_t streams =
        size_clamp(size_divide_up(plan->task_count, batch), 1, most_streams(plan, device));
    /* A lone stream may have what several would. */
    size_t spare_bytes = plan->analysis.fills_device ? LONE_SPARE_BYTES : MAX_SPARE_BYTES;
    return (struct sizing){batch, streams, threads, (size_t)thread_pool_thread() + 1,
                           size_min(limit / 4 / streams, spare_bytes)};
}

/* In proportion, and by at least one. */
static size_t scaled_down(size_t count, struct memory_need need)
{
    double share = (double)need.limit / (double)need.bytes;
    return size_clamp((size_t)((double)count * share * 0.9), 1, count - 1);
}

struct error *sizing_shrink(const struct plan *plan, const struct device *device,
                            struct memory_need need, struct sizing *sizing)
{
    const struct run_settings *settings = plan->job->settings;
    if (sizing->batch > 1 && !settings->batch) {
        sizing->batch = round_to_chunks(plan, scaled_down(sizing->batch, need));
    } else if (sizing->streams > 1) {
        sizing->streams = scaled_down(sizing->streams, need);
    } else if (plan->analysis.works_in_tiles && !sizing->frames_stay) {
        sizing->frames_stay = true;
    } else if (sizing->spare_bytes > 0) {
        sizing->spare_bytes = 0;
    } else if (device->is_host && sizing->threads > sizing->least_threads) {
        sizing->threads = size_max(scaled_down(sizing->threads, need), sizing->least_threads);
    } else {
        const char *advice = need.limit == settings->memory ? "raise --memory" : "use --roi";
        return stack_blame(&plan->stack,
                           error_refused("a batch of %zu needs %s, but there is only %s; %s%s",
                                         sizing->batch, format_bytes(need.bytes).text,
                                         format_bytes(need.limit).text,
                                         sizing->batch > 1 ? "lower --batch, or " : "", advice));
    }
    return NULL;
}
