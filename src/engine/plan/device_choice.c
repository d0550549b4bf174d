#include "engine/plan/device_choice.h"

#include <stdlib.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"

/* One batch each in copying and computing, and two being read. A batch that the GPU decodes also
 * waits there for its verdict, and keeps fewer readers busy. */
enum { DEFAULT_GPU_STREAMS = 4, DEFAULT_DECODING_STREAMS = 8 };

static size_t gpu_streams(const struct plan *plan)
{
    const struct run_settings *settings = plan->job->settings;
    if (settings->streams)
        return settings->streams;
    /* Under a cap, more streams would take the room of the batch, and then that of decoding. */
    bool decodes = encoded_read_suits(&plan->stack) && settings->transfer != TRANSFER_MAPPED;
    return decodes && !settings->memory ? DEFAULT_DECODING_STREAMS : DEFAULT_GPU_STREAMS;
}

static struct error *add_executor(struct run *run, int ordinal)
{
    if (ordinal != DEVICE_CPU && run->executor_count == LIMIT_DEVICES)
        return error_refused("--devices: a run may use at most %d GPUs", LIMIT_DEVICES);
    struct error *error = list_grow(&run->executors, run->executor_count, sizeof *run->executors);
    if (error)
        return error;
    run->executors[run->executor_count++] = (struct executor){
        .plan = &run->plan,
        .ordinal = ordinal,
        .most_streams = gpu_streams(&run->plan),
    };
    return NULL;
}

static bool is_automatic(const struct device_choice *choice)
{
    return !choice->all_gpus && !choice->cpu && choice->gpu_count == 0;
}

static struct error *add_gpus(struct run *run, const struct device_choice *choice, int present,
                              const char *reason)
{
    bool automatic = is_automatic(choice);
    if (present == 0 && (automatic || (choice->cpu && choice->gpu_count == 0))) {
        run->no_gpu_reason = reason;
        return NULL;
    }
    if (present == 0 && choice->all_gpus)
        return error_refused("--devices: there is no GPU (%s); use --devices cpu", reason);

    struct error *error = NULL;
    for (int ordinal = 0; !error && (automatic || choice->all_gpus) && ordinal < present; ordinal++)
        error = add_executor(run, ordinal);
    for (size_t i = 0; !error && i < choice->gpu_count; i++) {
        int ordinal = choice->gpus[i];
        if (present == 0)
            return error_refused("--devices: there is no GPU %d (%s); use --devices cpu", ordinal,
                                 reason);
        if (ordinal >= present)
            return error_refused("--devices: there is no GPU %d; the last visible one is %d",
                                 ordinal, present - 1);
        error = add_executor(run, ordinal);
    }
    return error;
}

/* Ranks that see the same GPUs take them in turn. If there are more ranks, each takes one. */
static void keep_own_gpus(struct run *run)
{
    size_t ranks = run->neighbours.on_same_gpus;
    size_t listed = run->executor_count;
    if (listed == 0)
        return;
    size_t turns = size_max(listed, ranks);
    for (size_t i = 0; i < listed; i++)
        for (size_t turn = 0; turn < turns; turn++)
            run->executors[i].sharers +=
                run->executors[turn % listed].ordinal == run->executors[i].ordinal;
    run->executor_count = 0;
    for (size_t turn = run->neighbours.gpu_place; turn < turns; turn += ranks)
        run->executors[run->executor_count++] = run->executors[turn % listed];
}

static void warn_of_binding(struct run *run)
{
    if (ranks_are_launched() && ranks_self().index == 0 && run->plan.job->settings->threads != 1 &&
        host_is_bound_to_one_core(run->neighbours.on_machine))
        run_notice(
            run, NOTICE_WARNING,
            "the launcher has bound this rank to one core, which it must read and compute on; "
            "give mpirun --bind-to none, or srun --cpus-per-task");
}

/* Waking readers for it would take longer than all of the work. */
static bool is_small_array(const struct stack *stack)
{
    return source_first_part(stack->source)->access == ACCESS_MEMORY &&
           size_multiply(stack->frame_count, stack_frame_bytes(stack)) <= MEBIBYTE;
}

/* A run on the CPU alone need not wait for the driver. */
void device_choice_look_ahead(struct run *run, const struct device_choice *choice)
{
    if (!choice->cpu || choice->all_gpus || choice->gpu_count > 0)
        gpu_census_start(&run->census, run->session->count > 0);
}

struct error *device_choice_resolve(struct run *run, int *team_size)
{
    const struct run_settings *settings = run->plan.job->settings;
    const struct device_choice *choice = &settings->devices;
    struct gpu_memory home = run->plan.stack.source->gpu;
    struct device_choice home_alone = {.gpu_count = 1, .gpus = {home.ordinal}};
    choice = home.fetch && is_automatic(choice) ? &home_alone : choice;
    gpu_census_finish(&run->census);
    run->neighbours = neighbours_find(run->census.count);
    struct error *error = add_gpus(run, choice, run->census.count, run->census.reason);
    keep_own_gpus(run);
    bool uses_cpu = choice->cpu || run->executor_count == 0;
    if (!error && uses_cpu)
        error = add_executor(run, DEVICE_CPU);
    size_t threads = settings->threads ? settings->threads
                     : !uses_cpu && is_small_array(&run->plan.stack)
                         ? 1
                         : (size_t)host_default_threads(run->neighbours.on_same_cores);
    warn_of_binding(run);
    *team_size = (int)size_max(size_min(threads, LIMIT_THREADS), run->executor_count);
    return error;
}

/* What every GPU refuses is the request's fault, and the CPU would only take longer over it. */
struct error *device_choice_weigh_failures(struct run *run, bool *drops_any)
{
    bool has_sound_one = false;
    for (size_t i = 0; i < run->executor_count; i++)
        has_sound_one |= !run->executors[i].failure;
    struct error *error = NULL;
    for (struct executor *executor = run->executors;
         executor < run->executors + run->executor_count; executor++) {
        struct error *failure = executor->failure;
        executor->failure = NULL;
        executor->is_unusable = failure && executor->ordinal != DEVICE_CPU &&
                                is_automatic(&run->plan.job->settings->devices) &&
                                (has_sound_one || failure->status == STATUS_FAILED);
        if (!executor->is_unusable) {
            error = error_first(error, failure);
            continue;
        }
        *drops_any = true;
        run_notice(run, NOTICE_WARNING,
                   "going on without a GPU, which --devices can also leave out: %s",
                   failure->message);
        error_free(failure);
    }
    return error;
}

struct error *device_choice_drop_unusable(struct run *run)
{
    size_t listed = run->executor_count;
    run->executor_count = 0;
    for (size_t i = 0; i < listed; i++) {
        struct executor old = run->executors[i];
        if (!old.is_unusable)
            run->executors[run->executor_count++] =
                (struct executor){.plan = old.plan,
                                  .ordinal = old.ordinal,
                                  .sharers = old.sharers,
                                  .most_streams = old.most_streams};
    }
    if (run->executor_count > 0)
        return NULL;
    run->no_gpu_reason = "no GPU can be used";
    return add_executor(run, DEVICE_CPU);
}

void device_choice_fit_team(struct run *run, int team_size)
{
    if (run->executor_count > (size_t)team_size) {
        run_notice(run, NOTICE_WARNING,
                   "OpenMP allows only %d of the %zu threads that the devices need, so the last "
                   "are left idle; see OMP_THREAD_LIMIT",
                   team_size, run->executor_count);
        run->executor_count = (size_t)team_size;
    }
    for (size_t i = 0; i < run->executor_count; i++) {
        struct executor *executor = &run->executors[i];
        executor->own = &run->session->devices[i];
        executor->device = &executor->own->device;
        executor->peers = run->executor_count * (size_t)ranks_self().count;
        /* Beside GPUs the CPU has one batch at a time, which the readers help with when idle. */
        if (executor->ordinal == DEVICE_CPU)
            executor->most_streams = run->executor_count == 1 ? (size_t)team_size : 1;
    }
}

void device_choice_number(struct run *run)
{
    int64_t own = (int64_t)run->executor_count, all = own, before = 0;
    ranks_merge(&all, 1, false);
    for (int rank = 0; rank < ranks_self().count; rank++) {
        int64_t count = rank == ranks_self().index ? own : 0;
        ranks_merge(&count, 1, false);
        before += rank < ranks_self().index ? count : 0;
    }
    for (size_t i = 0; i < run->executor_count; i++) {
        run->executors[i].peers = (size_t)all;
        run->executors[i].place = (size_t)before + i;
    }
}

struct error *device_choice_assign_workers(struct run *run)
{
    run->workers = calloc((size_t)run->pool.size, sizeof *run->workers);
    if (!run->workers)
        return error_out_of_memory();
    for (size_t i = 0; i < run->executor_count; i++) {
        struct executor *executor = &run->executors[i];
        size_t each = executor->device->is_host ? 1 : executor_streams(executor);
        for (size_t stream = 0; stream < executor_streams(executor); stream += each)
            run->workers[run->worker_count++] =
                (struct worker){executor, .first_stream = stream, .stream_count = each};
    }
    return NULL;
}
