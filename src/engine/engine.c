#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "engine/plan/device_choice.h"
#include "engine/resume/checkpoint.h"
#include "engine/resume/recovery.h"
#include "engine/run/team.h"
#include "formats/hdf5/result/file_sink.h"
#include "io/file_state.h"

static struct error *check_report_file(const struct run *run, const char *option, const char *path)
{
    if (!path)
        return NULL;
    const struct name_list *inputs = &run->plan.log.files;
    for (size_t i = 0; i < inputs->count; i++)
        if (is_file_of(path, inputs->names[i]))
            return error_refused("%s %s would replace an input", option, path);
    const struct durable_ops *durable = run->sink->ops->durable;
    if (durable && durable->uses_file(run->sink, path))
        return error_refused("%s %s would replace the result", option, path);
    if (!file_is_writable(path))
        return error_as_refusal(error_from_errno("%s: cannot write %s", option, path));
    return NULL;
}

/* A terminal or a pipe can take both. */
static struct error *check_reports_differ(const char *stats, const char *trace)
{
    struct stat status;
    if (!stats || !trace || !same_place(stats, trace) ||
        (stat(stats, &status) == 0 && !S_ISREG(status.st_mode)))
        return NULL;
    return error_refused("--stats and --trace both name %s", trace);
}

static struct error *prepare(struct run *run, const struct job *job)
{
    struct plan *plan = &run->plan;
    struct error *error = plan_make(plan, job);
    if (!error)
        error = job->result ? memory_sink_open(job->result, &plan->result, &run->sink)
                            : file_sink_open(job->settings->output, &plan->result, &run->sink);
    if (error)
        return error;
    run->report->item_name = is_pair(plan->analysis.item) ? "pair" : "frame";
    run->report->unit_name = plan->analysis.unit_name ? plan->analysis.unit_name
                             : plan->tasks_are_items  ? run->report->item_name
                                                      : "task";
    run->report->result_name = strdup(run->sink->name);
    run->checkpoint.carried = plan->analysis.carried;
    size_t sum_bytes = size_multiply(plan->result.journal.sum_count, sizeof(int64_t));
    run->checkpoint.sums = host_allocate_zeroed(sum_bytes);
    run->fresh_sums = host_allocate_zeroed(sum_bytes);
    run->spare_sums = host_allocate_zeroed(sum_bytes);
    if (!run->report->result_name || !run->checkpoint.sums || !run->fresh_sums || !run->spare_sums)
        return error_out_of_memory();
    error = recovery_identify(run);
    if (error || ranks_self().index > 0)
        return error;

    const char *stats = job->settings->stats;
    stats = stats && means_standard_output(stats) ? NULL : stats;
    error = error_first(check_report_file(run, "--stats", stats),
                        check_report_file(run, "--trace", job->settings->trace));
    return error ? error : check_reports_differ(stats, job->settings->trace);
}

/* What decides how much memory a run needs is the input's shape. */
static struct error *explain_shortage(const struct run *run, struct error *error)
{
    const struct stack *stack = &run->plan.stack;
    if (!error || !error->is_shortage || !stack->name ||
        strstr(error->message, format_extents(stack->extents, stack->rank).text))
        return error;
    struct error *explained = stack_blame(stack, error_new(error->status, "%s", error->message));
    error_free(error);
    return explained;
}

static void release(struct run *run)
{
    gpu_census_finish(&run->census);
    if (run->sink)
        run->sink->ops->close(run->sink);
    reader_close(&run->reader);
    reader_close(&run->mask_reader);
    schedule_destroy(&run->schedule);
    free(run->checkpoint.sums);
    free(run->fresh_sums);
    free(run->spare_sums);
    plan_release(&run->plan);
    pthread_mutex_destroy(&run->lock);
    range_set_release(&run->done_before);
    range_set_release(&run->checkpoint.done);
    range_set_release(&run->fresh);
    free(run->deferred_carried);
    free(run->identity);
    free(run->device_names);
    free(run->workers);
    free(run->executors);
}

void run_report_release(struct run_report *report)
{
    free(report->devices);
    free(report->findings);
    warnings_release(&report->warnings);
    free(report->result_name);
    *report = (struct run_report){0};
}

struct error *engine_run(struct session *session, const struct job *job, struct run_report *report)
{
    *report = (struct run_report){0};
    struct session own_session = {0};
    struct run run = {.session = session ? session : &own_session,
                      .keeps_devices = session != NULL,
                      .report = report,
                      .began_at = host_seconds()};
    pthread_mutex_init(&run.lock, NULL);
    device_choice_look_ahead(&run, &job->settings->devices);
    run.error = ranks_agree(explain_shortage(&run, prepare(&run, job)));
    if (!run.error)
        run.error = ranks_agree(recovery_compare_ranks(&run));
    if (!run.error)
        run.error = ranks_agree(ranks_self().index == 0 ? recovery_decide(&run) : NULL);
    run_announce_warnings(&run, 0);
    if (!run.error)
        run.error = ranks_agree(recovery_share(&run));
    run.planned_at = run.recorded_at = host_seconds();
    int team_size = 0;
    if (!run.error && !report->was_finished)
        run.error = device_choice_resolve(&run, &team_size);
    if (!run.error && !report->was_finished)
        team_run(&run, team_size);

    if (run.error && run.has_begun_work)
        run.error = error_first(run.error, checkpoint_catch_up(&run));
    if (run.error && run.sink && run.error->status > STATUS_SIGNAL_BASE)
        recovery_note(&run, MILESTONE_STOPPED_BY_SIGNAL);
    struct error *error = recovery_advise(&run, explain_shortage(&run, run.error));
    report->warnings = run.plan.log.warnings;
    run.plan.log.warnings = (struct warnings){0};
    release(&run);
    return error;
}
