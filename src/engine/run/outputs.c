#include "engine/run/outputs.h"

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

struct writing {
    const struct executor *executor;
    const struct sink *sink;
    const struct launch *launch;
};

static struct error *write_output(void *context, size_t index, int thread)
{
    (void)thread;
    const struct writing *own = context;
    const struct launch *launch = own->launch;
    if (!pass_fills(launch->pass, index))
        return NULL;
    void *values = block_at(&own->executor->host.outputs[index], launch->stream);
    blank_flagged(launch, index, values);
    return sink_write(own->sink, pass_output_box(launch->pass, &launch->run, index), values);
}

/* A GPU can fill fresh pages faster than one thread gets them. A file takes one write at a time. */
static bool wants_help(const struct writing *own)
{
    const struct launch *launch = own->launch;
    size_t bytes = 0;
    for (size_t i = 0; i < own->executor->plan->analysis.output_count; i++)
        bytes += pass_fills(launch->pass, i) ? pass_output_bytes(launch->pass, &launch->run, i) : 0;
    return !own->executor->device->is_host && !own->sink->ops->durable && bytes >= MEBIBYTE / 4;
}

struct error *outputs_write(const struct executor *executor, const struct sink *sink,
                            const struct launch *launch)
{
    const struct plan *plan = executor->plan;
    const struct task_run *run = &launch->run;
    struct writing own = {executor, sink, launch};
    size_t count = plan->analysis.output_count;
    struct error *error = NULL;
    if (wants_help(&own))
        error = thread_pool_run(executor->workspace.site.pool, write_output, &own, count);
    else
        for (size_t i = 0; !error && i < count; i++)
            error = write_output(&own, i, 0);
    if (!error)
        error = write_status(sink, launch);
    if (error || executor->place > 0 || run->variants.first > 0 ||
        shape_index(plan->stack.region.shape, run->core.corner))
        return error;
    uint64_t *indices = block_at(&executor->frame_indices, launch->stream);
    plan_frame_indices(plan, run->items, indices);
    return sink_write(sink, (struct output_box){plan->frame_index_output, run->items}, indices);
}

struct error *outputs_count_flags(const struct plan *plan, const struct sink *sink,
                                  struct flag_counts *counts)
{
    enum { AT_ONCE = 1 << 15 };
    uint16_t statuses[AT_ONCE];
    size_t total = result_output_bytes(&plan->result, plan->status_output) / sizeof *statuses;
    size_t per_item = output_bytes(&plan->result.outputs[plan->status_output]) / sizeof *statuses;
    size_t good_before = counts->good, rest = per_item;
    struct error *error = NULL;
    for (size_t first = 0; !error && first < total; first += AT_ONCE) {
        size_t count = size_min(AT_ONCE, total - first);
        error = sink->ops->read(sink, plan->status_output, first * sizeof *statuses,
                                count * sizeof *statuses, statuses);
        for (size_t done = 0; !error && done < count;) {
            size_t part = size_min(rest, count - done);
            flag_counts_add_all(counts, statuses + done, part);
            done += part;
            rest -= part;
            if (rest)
                break;
            rest = per_item;
            counts->empty_items +=
                counts->good == good_before && !(statuses[done - 1] & FLAG_UNREADABLE);
            good_before = counts->good;
        }
    }
    return error;
}
