#include "engine/run/outputs.h"

#include <stdlib.h>

struct error *outputs_read(const struct executor *executor, const struct sink *sink,
                           const struct launch *launch)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < executor->plan->analysis.output_count; i++)
        if (pass_reads(launch->pass, i))
            error = sink_read(sink, pass_output_box(launch->pass, &launch->run, i),
                              block_at(&executor->host.outputs[i], launch->stream));
    return error;
}

/* Makes each flagged item's values say that nothing was measured. */
static void blank_flagged(const struct launch *launch, size_t index, char *values)
{
    const struct output *output = &launch->pass->plan->analysis.outputs[index];
    size_t count = launch->run.items.count;
    size_t bytes = pass_output_bytes(launch->pass, &launch->run, index) / count;
    for (size_t item = 0; item < count; item++) {
        void *own = values + item * bytes;
        for (size_t i = 0; launch->flags[item] && i < bytes / pixel_size(output->type); i++) {
            if (output->is_status)
                ((uint16_t *)own)[i] = launch->flags[item];
            else
                pixel_store(own, output->type, i, output->is_index ? -1 : NAN);
        }
    }
}

/* An item with several tasks stays flagged if any could not read its part. */
static struct error *write_status(const struct sink *sink, const struct launch *launch)
{
    const struct plan *plan = launch->pass->plan;
    struct item_range items = launch->run.items;
    if (!pass_is_split(launch->pass))
        return plan->status_output < plan->analysis.output_count
                   ? NULL
                   : sink_write(sink, (struct output_box){plan->status_output, items},
                                launch->flags);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < items.count; i++)
        if (launch->flags[i])
            error = sink_write(sink, (struct output_box){plan->status_output, {items.first + i, 1}},
                               &launch->flags[i]);
    return error;
}

static struct error *write_own_outputs(const struct output_write *write)
{
    const struct executor *executor = write->executor;
    const struct plan *plan = executor->plan;
    const struct task_run *run = &write->launch.run;
    struct error *error = write_status(write->sink, &write->launch);
    if (error || executor->place > 0 || run->variants.first > 0 ||
        shape_index(plan->stack.region.shape, run->core.corner))
        return error;
    uint64_t *indices = block_at(&executor->frame_indices, write->launch.stream);
    plan_frame_indices(plan, run->items, indices);
    return sink_write(write->sink, (struct output_box){plan->frame_index_output, run->items},
                      indices);
}

/* After the analysis's come the engine's own. */
static struct error *write_output(void *context, size_t index, int thread)
{
    (void)thread;
    const struct output_write *write = context;
    const struct launch *launch = &write->launch;
    if (index == write->executor->plan->analysis.output_count)
        return write_own_outputs(write);
    if (!pass_fills(launch->pass, index))
        return NULL;
    void *values = block_at(&write->executor->host.outputs[index], launch->stream);
    blank_flagged(launch, index, values);
    return sink_write(write->sink, pass_output_box(launch->pass, &launch->run, index), values);
}

static struct error *write_in_turn(void *context, size_t task, int thread)
{
    (void)task;
    const struct output_write *write = context;
    struct error *error = NULL;
    for (size_t i = 0; !error && i <= write->executor->plan->analysis.output_count; i++)
        error = write_output(context, i, thread);
    return error;
}

/* A GPU can fill fresh pages faster than one thread gets them. A file takes one write at a time. */
static bool wants_several_threads(const struct output_write *write)
{
    const struct launch *launch = &write->launch;
    size_t bytes = 0;
    for (size_t i = 0; i < write->executor->plan->analysis.output_count; i++)
        bytes += pass_fills(launch->pass, i) ? pass_output_bytes(launch->pass, &launch->run, i) : 0;
    return !write->sink->ops->durable && bytes >= MEBIBYTE / 4;
}

void outputs_start_writing(struct output_write *write, const struct executor *executor,
                           const struct sink *sink, const struct launch *launch)
{
    *write = (struct output_write){executor, sink, *launch};
    struct thread_pool *pool = executor->workspace.site.pool;
    if (executor->device->is_host)
        write->job.error = write_in_turn(write, 0, 0);
    else if (wants_several_threads(write))
        thread_pool_post_first(pool, &write->job, write_output, write,
                               executor->plan->analysis.output_count + 1);
    else
        thread_pool_post_first(pool, &write->job, write_in_turn, write, 1);
}

enum { STATUSES_AT_ONCE = 1 << 15, STATUSES_PER_TASK = 8 * STATUSES_AT_ONCE };

struct flag_counting {
    const struct plan *plan;
    const struct sink *sink;
    size_t total, per_item, per_task; /* statuses; a task has whole items */
    struct flag_counts *by_thread;
};

static struct error *count_flags(void *context, size_t task, int thread)
{
    const struct flag_counting *own = context;
    struct flag_counts counts = own->by_thread[thread];
    uint16_t statuses[STATUSES_AT_ONCE];
    size_t end = size_min((task + 1) * own->per_task, own->total);
    size_t good_before = counts.good, rest = own->per_item;
    struct error *error = NULL;
    for (size_t first = task * own->per_task; !error && first < end; first += STATUSES_AT_ONCE) {
        size_t count = size_min(STATUSES_AT_ONCE, end - first);
        error = own->sink->ops->read(own->sink, own->plan->status_output, first * sizeof *statuses,
                                     count * sizeof *statuses, statuses);
        for (size_t done = 0; !error && done < count;) {
            size_t part = size_min(rest, count - done);
            flag_counts_add_all(&counts, statuses + done, part);
            done += part;
            rest -= part;
            if (rest)
                break;
            rest = own->per_item;
            counts.empty_items +=
                counts.good == good_before && !(statuses[done - 1] & FLAG_UNREADABLE);
            good_before = counts.good;
        }
    }
    own->by_thread[thread] = counts;
    return error;
}

struct error *outputs_count_flags(const struct plan *plan, const struct sink *sink,
                                  struct thread_pool *pool, struct flag_counts *counts)
{
    size_t per_item =
        size_max(output_bytes(&plan->result.outputs[plan->status_output]) / sizeof(uint16_t), 1);
    struct flag_counting own = {plan,
                                sink,
                                result_output_bytes(&plan->result, plan->status_output) /
                                    sizeof(uint16_t),
                                per_item,
                                size_round_up(STATUSES_PER_TASK, per_item),
                                calloc((size_t)pool->size, sizeof *own.by_thread)};
    if (!own.by_thread)
        return error_out_of_memory();
    struct error *error =
        thread_pool_run(pool, count_flags, &own, size_divide_up(own.total, own.per_task));
    for (int thread = 0; thread < pool->size; thread++)
        flag_counts_merge(counts, &own.by_thread[thread]);
    free(own.by_thread);
    return error;
}
