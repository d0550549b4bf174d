#include <stdlib.h>

#include "base/file.h"
#include "base/host.h"
#include "engine/roster.h"
#include "engine/team.h"

static struct error *check_stats_file(const struct run *run, const char *path)
{
    const struct name_list *inputs = &run->plan.input_files;
    for (size_t i = 0; i < inputs->count; i++)
        if (same_file(path, inputs->names[i]))
            return error_refused("--stats %s would replace an input", path);
    if (same_place(path, run->result.path) || same_place(path, run->result.partial_path))
        return error_refused("--stats %s would replace the result", path);
    if (!file_is_writable(path))
        return error_as_refusal(error_from_errno("--stats: cannot write %s", path));
    return NULL;
}

static struct error *prepare(struct run *run, const struct job *job, int *team_size)
{
    struct plan *plan = &run->plan;
    struct error *error = plan_make(plan, job);
    if (error)
        return error;
    error = result_prepare(&run->result, job->settings->output, job->settings->overwrite,
                           &plan->result, &plan->input_files);
    if (!error)
        error = stack_blame(&plan->stack, result_check_room(&run->result));
    if (!error && job->settings->stats)
        error = check_stats_file(run, job->settings->stats);
    if (error)
        return error;
    run->planned_at = host_seconds();
    return roster_choose_devices(run, team_size);
}

struct error *engine_run(const struct job *job, struct run_report *report)
{
    *report = (struct run_report){0};
    struct run run = {.began_at = host_seconds()};
    pthread_mutex_init(&run.lock, NULL);
    int team_size = 0;
    run.error = prepare(&run, job, &team_size);
    if (!run.error)
        team_run(&run, team_size, report);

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
