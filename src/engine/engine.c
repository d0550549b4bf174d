#include <stdlib.h>

#include "base/file.h"
#include "base/host.h"
#include "engine/ranks.h"
#include "engine/roster.h"
#include "engine/team.h"

static struct error *check_report_file(const struct run *run, const char *option, const char *path)
{
    if (!path)
        return NULL;
    const struct name_list *inputs = &run->plan.input_files;
    for (size_t i = 0; i < inputs->count; i++)
        if (same_file(path, inputs->names[i]))
            return error_refused("%s %s would replace an input", option, path);
    if (same_place(path, run->result.path) || same_place(path, run->result.partial_path))
        return error_refused("%s %s would replace the result", option, path);
    if (!file_is_writable(path))
        return error_as_refusal(error_from_errno("%s: cannot write %s", option, path));
    return NULL;
}

static struct error *prepare(struct run *run, const struct job *job)
{
    struct plan *plan = &run->plan;
    struct error *error = plan_make(plan, job);
    if (!error)
        error = result_name(&run->result, job->settings->output, job->settings->overwrite,
                            &plan->result);
    if (error || ranks_self().index > 0)
        return error;
    error = result_check_target(&run->result, &plan->input_files);
    if (!error)
        error = stack_blame(&plan->stack, result_check_room(&run->result));
    if (!error)
        error = check_report_file(run, "--stats", job->settings->stats);
    return error ? error : check_report_file(run, "--trace", job->settings->trace);
}

void run_report_release(struct run_report *report)
{
    free(report->devices);
    free(report->findings);
    *report = (struct run_report){0};
}

struct error *engine_run(const struct job *job, struct run_report *report)
{
    *report = (struct run_report){0};
    struct run run = {.report = report, .began_at = host_seconds()};
    pthread_mutex_init(&run.lock, NULL);
    int team_size = 0;
    run.error = ranks_agree(prepare(&run, job));
    run.planned_at = host_seconds();
    if (!run.error)
        run.error = roster_choose_devices(&run, &team_size);
    if (!run.error)
        team_run(&run, team_size);

    result_close(&run.result);
    reader_close(&run.reader);
    schedule_destroy(&run.schedule);
    plan_release(&run.plan);
    pthread_mutex_destroy(&run.lock);
    free(run.sums);
    free(run.device_names);
    free(run.workers);
    free(run.stations);
    return run.error;
}
