#include "engine/run/steps.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "engine/plan/device_choice.h"
#include "engine/resume/checkpoint.h"
#include "engine/resume/recovery.h"
#include "engine/run/damage.h"
#include "engine/run/findings.h"
#include "engine/run/stats.h"
#include "engine/run/worker.h"

/* Between passes no checkpointer keeps the disk busy, so it is started after each so many. */
#define WRITE_BACK_BYTES (8 * MEBIBYTE)

/* Their chunks are their own, and the frames' staging may take half of the memory. */
static struct error *set_up_masks(struct run *run, const struct stack *masks, size_t least_batch,
                                  size_t frames_in_flight)
{
    const struct plan *plan = &run->plan;
    size_t granule =
        size_divide_up(frames_sharing_chunks(masks), plan->analysis.item.step * masks->frame_step);
    struct error *error = reader_open(&run->mask_reader, masks, &run->pool);
    if (error || plan->has_boxes || least_batch >= size_min(granule, plan->item_count))
        return error;
    return reader_map_or_stage(&run->mask_reader, least_batch, frames_in_flight,
                               host_available_memory() / 4 / run->neighbours.on_machine);
}

static struct error *set_up_reading(struct run *run)
{
    const struct plan *plan = &run->plan;
    size_t least_batch = SIZE_MAX;
    size_t frames_in_flight = 0;
    for (size_t i = 0; i < run->executor_count; i++) {
        const struct executor *executor = &run->executors[i];
        least_batch = size_min(least_batch, executor->room.items);
        frames_in_flight += executor_streams(executor) * executor->room.frames;
    }
    struct error *error = reader_open(&run->reader, &plan->stack, &run->pool);
    /* Staging goes through whole frames once. Each box would need that, or each device of a series.
     */
    bool reads_once =
        !plan->has_boxes && !(plan->analysis.is_series && run->executors[0].peers > 1);
    if (!error && reads_once && least_batch < size_min(plan->item_granule, plan->item_count))
        error = reader_map_or_stage(&run->reader, least_batch, frames_in_flight,
                                    host_available_memory() / 2 / run->neighbours.on_machine);
    const struct stack *masks = detector_mask_stack(&plan->detector);
    if (!error && masks)
        error = set_up_masks(run, masks, least_batch, frames_in_flight);
    if (!error)
        error = schedule_create(
            &run->schedule, run->worker_count,
            (struct schedule_rules){.in_order = reader_wants_order(&run->reader) ||
                                                reader_wants_order(&run->mask_reader),
                                    .paced = run->executor_count > 1});
    return error;
}

static void announce_devices(struct run *run)
{
    if (run->no_gpu_reason)
        run_notice(run, NOTICE_INFORMATION, "using the CPU with %d thread%s: %s", run->pool.size,
                   run->pool.size == 1 ? "" : "s", run->no_gpu_reason);
    for (size_t i = 0; i < run->executor_count; i++) {
        if (run->executors[i].pinning_refused) {
            run_notice(run, NOTICE_WARNING,
                       "host memory cannot be pinned, so copies are pageable and slower; see "
                       "ulimit -l");
            return;
        }
    }
}

struct error *step_begin_run(struct run *run)
{
    double beside_plan = fmin(run->census.ended_at, run->planned_at) - run->census.began_at;
    run->report->startup_seconds = beside_plan + host_seconds() - run->planned_at;
    run->plan.result.devices = run->device_names = stats_device_names(run);
    run->plan.result.batch = executor_batch(&run->executors[0]);
    run_enter_phase(run, PHASE_WRITING);
    struct error *error =
        run->device_names ? device_choice_assign_workers(run) : error_out_of_memory();
    if (!error)
        error = set_up_reading(run);
    if (!error)
        announce_devices(run);
    if (!error && ranks_self().index == 0 && run->beginning == BEGIN_AFRESH)
        error = run->sink->ops->create(run->sink);
    /* Other machines are about to open it. */
    if (!error && ranks_self().index == 0 && ranks_self().count > 1)
        error = run->sink->ops->durable->sync(run->sink);
    return error;
}

struct error *step_share_result(struct run *run)
{
    ranks_broadcast(run->sink->layout, run->sink->layout_bytes);
    return ranks_self().index > 0 ? run->sink->ops->durable->join(run->sink) : NULL;
}

static void start_counting(struct run *run)
{
    bool has_all = pass_has_all_items(&run->pass);
    if (has_all || !run->has_begun_work || run->sweep.items_reached == run->plan.item_count)
        run->sweep = (struct sweep_progress){run->pass.number, has_all ? run->plan.item_count : 0};
    if (has_all && !run->plan.analysis.is_series)
        run->items_counted = 0;
    run->sweeps_done += run->plan.analysis.is_series && !run->pass.kind->has_no_frames &&
                        run->pass.items.first == 0 && run->items_counted > 0;
    for (size_t i = 0; has_all && !run->plan.analysis.unit_name && i < run->worker_count; i++)
        run->workers[i].tasks = 0;
    run->tasks_done = 0;
    run_note_others(run, 0);
}

static struct error *hold_first_frame(struct run *run)
{
    struct plan *plan = &run->plan;
    size_t index = run->pass.first_frame;
    struct error *error = index ? plan_hold_frame(plan, index, &plan->later_first) : NULL;
    run->lacks_first_frame = error != NULL;
    return error && plan->job->settings->on_bad_chunk == BAD_CHUNK_IS_SKIPPED
               ? damage_excuse(run, error)
               : error;
}

/* Batches are sized for the largest pass, and one of them might hold all of a short one. */
static void fit_batches(struct run *run, size_t tasks)
{
    size_t most = pass_has_all_items(&run->pass)
                      ? SIZE_MAX
                      : size_max(size_divide_up(tasks, run->worker_count), 1);
    for (size_t i = 0; i < run->worker_count; i++)
        run->schedule.slabs[i].batch = size_min(executor_batch(run->workers[i].executor), most);
}

void step_begin_pass(struct run *run)
{
    start_counting(run);
    run->has_begun_work = true;
    run_fail(run, resident_note_pass(run));
    run_fail(run, hold_first_frame(run));
    struct ranks self = ranks_self();
    if (self.count > 1 && run->pass.kind->reads)
        run->sink->ops->durable->refresh(run->sink);
    struct item_range all = {0, run->pass.task_count - range_set_size(&run->done_before)};
    size_t granule = size_clamp(all.count / (size_t)self.count, 1, run->pass.granule);
    struct item_range own = share_of(all, granule, (size_t)self.index, (size_t)self.count);
    fit_batches(run, own.count);
    schedule_deal(&run->schedule, own, run->pass.granule, host_seconds());
    checkpointer_start(&run->checkpointer, run);
}

struct error *step_end_work(struct run *run)
{
    checkpointer_finish(&run->checkpointer);
    if (!run->pass.kind->has_no_frames)
        run->items_counted =
            size_max(run->items_counted, run->pass.items.first + run->pass.items.count);
    return error_if_cancelled(run->plan.job->cancel);
}

static struct error *read_result(void *sink, size_t output, size_t first, size_t count,
                                 void *values)
{
    return sink_read(sink, (struct output_box){output, {first, count}}, values);
}

static struct error *write_result(void *sink, size_t output, size_t first, size_t count,
                                  const void *values)
{
    return sink_write(sink, (struct output_box){output, {first, count}}, values);
}

static struct error *write_result_bytes(void *context, size_t output, size_t offset, size_t bytes,
                                        const void *values)
{
    const struct sink *sink = context;
    struct error *error = sink->ops->write(sink, output, offset, bytes, values);
    if (sink->ops->durable && offset / WRITE_BACK_BYTES != (offset + bytes) / WRITE_BACK_BYTES)
        sink->ops->durable->start_sync(sink);
    return error;
}

static struct result_view view_of(struct run *run)
{
    return (struct result_view){run->plan.item_count, read_result, write_result, run->sink,
                                write_result_bytes,   &run->pool};
}

struct error *step_finish_pass(struct run *run)
{
    const struct analysis *analysis = run->plan.job->analysis;
    struct result_view view = view_of(run);
    run->wants_another_pass = false;
    if (!run->plan.analysis.is_series)
        recovery_note(run, MILESTONE_PASS_DONE);
    if (ranks_self().count > 1)
        run->sink->ops->durable->refresh(run->sink);
    if (!analysis->finish_pass || ranks_self().index > 0)
        return NULL;
    const int64_t *reductions[MAX_REDUCTIONS];
    for (size_t i = 0; i < MAX_REDUCTIONS; i++)
        reductions[i] = run->checkpoint.sums + run->pass.offsets[i];
    size_t announced = run->plan.log.warnings.texts.count;
    struct error *error = analysis->finish_pass(run->plan.analysis.state, run->pass.number,
                                                reductions, &view, &run->wants_another_pass);
    run_announce_warnings(run, announced);
    return error;
}

struct error *step_share_pass(struct run *run)
{
    ranks_broadcast(&run->wants_another_pass, sizeof run->wants_another_pass);
    ranks_broadcast(run->plan.analysis.carried,
                    run->plan.analysis.carried_bytes - run->plan.analysis.unshared_bytes);
    return run->wants_another_pass ? checkpoint_start_next_pass(run) : NULL;
}

static bool compresses(const struct sink *sink)
{
    return sink->ops->compresses && sink->ops->compresses(sink);
}

static struct error *compress_result(struct run *run)
{
    const struct sink *sink = run->sink;
    if (!compresses(sink))
        return NULL;
    run_notice(run, NOTICE_INFORMATION, "compressing the result");
    return sink->ops->compress(sink, &run->pool, run->plan.job->cancel);
}

/* Each rank has said its own already. */
static struct error *gather_warnings(struct run *run)
{
    if (ranks_self().count == 1)
        return NULL;
    char *own = warnings_join(&run->plan.log.warnings);
    size_t bytes = 0;
    char *all = ranks_gather(own, own ? strlen(own) + 1 : 0, &bytes);
    for (size_t start = 0; start < bytes; start += strlen(all + start) + 1)
        warnings_add_joined(&run->plan.log.warnings, all + start);
    struct error *error = own ? NULL : error_out_of_memory();
    free(all);
    free(own);
    return error;
}

struct error *step_finish_run(struct run *run)
{
    bool ends_young = checkpoint_may_wait(run) && !compresses(run->sink);
    struct error *error =
        error_first(gather_warnings(run), ends_young ? NULL : checkpoint_catch_up(run));
    if (error || ranks_self().index > 0)
        return error;
    struct result_view view = view_of(run);
    error = findings_write(run, &view);
    if (!error)
        error = recovery_check_input(run);
    if (!error)
        error = compress_result(run);
    run->is_committing = !error;
    run_enter_phase(run, PHASE_COMMITTING);
    if (!error)
        error = run->sink->ops->commit(run->sink, run->checkpoint.may_replace);
    run->report->seconds = host_seconds() - run->began_at;
    return error;
}
