#include "base/hash.h"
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
    struct task_run tasks;
    size_t count, stride; /* a batch's masks, if any, follow its frames */
    void *memory;
};

static bool is_split(const struct run *run)
{
    return !run->plan.tasks_are_items;
}

static uint64_t hash_choice(const struct plan *plan, int number, uint64_t hash)
{
    struct pass_choice choice = plan_choice(plan, number);
    return hash_bytes(number ? hash : HASH_START, &choice, sizeof choice);
}

static struct error *refuse_passes(const struct run *run)
{
    return error_refused("bench cannot time %s with these options, since it goes through the stack "
                         "in steps that depend on each other; --stats gives the time of a run",
                         run->plan.job->analysis->name);
}

struct error *resident_note_pass(struct run *run)
{
    if (!run->plan.job->measure_resident || is_split(run))
        return NULL;
    run->choices_hash = hash_choice(&run->plan, run->pass.number, run->choices_hash);
    return pass_has_all_items(&run->pass) && !run->pass.first_frame ? NULL : refuse_passes(run);
}

/* They are repeated with the state that the last has left. */
static bool can_repeat_passes(const struct run *run)
{
    uint64_t hash = 0;
    for (int number = 0; number <= run->pass.number; number++)
        hash = hash_choice(&run->plan, number, hash);
    return hash == run->choices_hash;
}

/* Different batches of the input where it has so many, through the worker's first slot. */
static struct error *load_batches(const struct reader *reader, const struct block *slots,
                                  size_t index, const struct resident_batches *batches,
                                  size_t offset)
{
    struct executor *executor = batches->worker->executor;
    struct device *device = executor->device;
    size_t stream = batches->worker->first_stream;
    void *host = block_at(slots, stream);
    struct pass pass = plan_pass(executor->plan, 0);
    size_t whole_batches = pass.task_count / batches->tasks.tasks.count;
    struct frame_read read = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < batches->count; i++) {
        struct item_range tasks = batches->tasks.tasks;
        tasks.first = (index * batches->count + i) % whole_batches * tasks.count;
        error = worker_start_reading(
            reader, &read, &(struct launch){stream, &pass, pass_take(&pass, tasks)}, host);
        error = error_first(error, reader_finish(reader, &read));
        if (!error)
            error = device->ops->copy_in(device, stream,
                                         (char *)batches->memory + i * batches->stride + offset,
                                         host, slots->stride);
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
    struct error *error =
        run->plan.held_count
            ? reductions_clear(worker->executor, worker->first_stream, run->plan.held_count)
            : NULL;
    double began = host_seconds();
    size_t done = 0;
    for (; !error && host_seconds() - began < (done < batches->count ? MAX_SECONDS : seconds);
         done++) {
        size_t stream = worker->first_stream + done % worker->stream_count;
        const char *frames = (char *)batches->memory + done % batches->count * batches->stride;
        const char *masks =
            run->mask_reader.stack ? frames + worker->executor->host.frames.stride : NULL;
        if (done >= worker->stream_count)
            error = device->ops->wait(device, stream);
        for (int number = 0; !error && number <= run->pass.number; number++) {
            struct pass pass = plan_pass(&run->plan, number);
            error = launch_kernels(
                worker->executor,
                &(struct launch){stream, &pass, batches->tasks, .frames = frames, .masks = masks});
        }
        if (!error)
            error = device->ops->mark(device, stream, MARK_COPIED_OUT);
    }
    for (size_t i = 0; !error && i < worker->stream_count; i++)
        error = device_drain(device, worker->first_stream + i);
    size_t tasks = done * batches->tasks.tasks.count;
    *rate =
        (double)(tasks * size_max(run->pass.kind->units_per_item, 1)) / (host_seconds() - began);
    return error;
}

/* All of a pass's tasks, a batch at a time. Only the time of
 * the kernels counts. */
static struct error *time_pass(struct run *run, const struct worker *worker,
                               const struct pass *pass, double *seconds)
{
    struct executor *executor = worker->executor;
    struct device *device = executor->device;
    struct launch launch = {worker->first_stream, pass};
    struct frame_read read = {0};
    struct error *error = NULL;
    for (size_t task = 0; !error && task < pass->task_count; task += launch.run.tasks.count) {
        struct task_run before = launch.run;
        launch.run = pass_take(pass, (struct item_range){task, size_min(executor_batch(executor),
                                                                        pass->task_count - task)});
        launch.place =
            task && task_runs_share_frames(&before, &launch.run) ? FRAMES_KEPT : FRAMES_IN_SLOT;
        for (int i = 0;
             !error && launch.place == FRAMES_IN_SLOT && i < 1 + !!run->mask_reader.stack; i++) {
            const struct reader *reader = i ? &run->mask_reader : &run->reader;
            error = worker_start_reading(
                reader, &read, &launch,
                block_at(i ? &executor->host.masks : &executor->host.frames, launch.stream));
            error = error_first(error, reader_finish(reader, &read));
        }
        if (!error && pass_held_count(pass) && (task == 0 || before.part != launch.run.part))
            error = reductions_clear(executor, launch.stream, pass_held_count(pass));
        double marks[MARK_COUNT] = {0};
        if (!error)
            error = launch_batch(executor, &launch);
        if (!error)
            error = device->ops->wait(device, launch.stream);
        if (!error)
            error = device->ops->mark_times(device, launch.stream, marks);
        *seconds += marks[MARK_COMPUTED] - marks[MARK_COPIED_IN];
    }
    frame_read_release(&read);
    return error;
}

/* The last pass, and those before it that have the same items. */
static struct error *time_split_items(struct run *run, struct worker *worker)
{
    double seconds = 0, units = 0;
    struct error *error = NULL;
    for (int number = run->pass.number; !error && number >= 0; number--) {
        struct pass pass = plan_pass(&run->plan, number);
        if (pass.items.first != run->pass.items.first)
            break;
        error = time_pass(run, worker, &pass, &seconds);
        units += (double)pass_units(&pass, (struct item_range){0, pass.task_count});
    }
    worker->resident_rate = units / seconds;
    return error;
}

struct error *worker_measure_resident(struct run *run, size_t index)
{
    /* The batches of a series cannot be repeated, but their kernels have had the device in turn. */
    if (run->plan.analysis.is_series) {
        struct worker *own = &run->workers[index];
        own->resident_rate =
            (double)own->tasks / (double)own->executor->peers / own->stage_seconds[TIME_KERNELS];
        return NULL;
    }
    if (is_split(run))
        return time_split_items(run, &run->workers[index]);
    if (!can_repeat_passes(run))
        return refuse_passes(run);
    struct worker *worker = &run->workers[index];
    struct executor *executor = worker->executor;
    struct device *device = executor->device;
    struct resident_batches batches = {
        .worker = worker,
        .tasks = pass_take(&run->pass, (struct item_range){0, executor_batch(executor)}),
        .stride = executor->host.frames.stride + executor->host.masks.stride,
    };
    size_t sharers = executor_streams(executor) / worker->stream_count;
    batches.count = size_divide_up(CACHE_MULTIPLE * device->cache_bytes / sharers, batches.stride);
    batches.count = size_min(batches.count, MAX_BATCHES);
    size_t bytes = batches.count * batches.stride;

    struct error *error = device->ops->allocate(device, bytes, &batches.memory);
    if (error)
        return error;
    const struct batch_buffers *host = &executor->host;
    error = load_batches(&run->reader, &host->frames, index, &batches, 0);
    if (!error && run->mask_reader.stack)
        error = load_batches(&run->mask_reader, &host->masks, index, &batches, host->frames.stride);
    if (!error)
        error = time_batches(run, &batches, MIN_SECONDS, &worker->resident_rate);
    device->ops->release(device, batches.memory, bytes);
    return error;
}
