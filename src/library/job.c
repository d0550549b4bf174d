#include "library/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "library/tensor.h"

#define PROGRESS_SECONDS 0.05

static void observe_progress(void *context, int pass, size_t done, size_t total)
{
    slabcorr_job *job = context;
    job->passes = job->earlier_passes + pass + 1;
    double now = host_seconds();
    if (!job->progress || (now < job->reports_at && done < total))
        return;
    job->reports_at = done ? now + PROGRESS_SECONDS : now;
    if (job->progress(job->context, job->passes - 1, done, total))
        slabcorr_job_cancel(job);
}

static void observe_notice(void *context, enum notice_kind kind, const char *text)
{
    const slabcorr_job *job = context;
    if (kind == NOTICE_WARNING && job->warning)
        job->warning(job->context, text);
}

slabcorr_error *slabcorr_job_new(const char *analysis, slabcorr_job **job)
{
    *job = NULL;
    if (!analysis_named(analysis))
        return error_to_public(error_refused("'%s' is not an analysis", analysis));
    slabcorr_job *own = calloc(1, sizeof *own);
    if (!own)
        return error_to_public(error_out_of_memory());
    own->observer = (struct observer){observe_notice, observe_progress, .context = own};
    own->cancel = &own->own_cancel;
    struct error *error = request_begin(&own->request, analysis_named(analysis));
    if (error)
        slabcorr_job_free(own);
    else
        *job = own;
    return error_to_public(error);
}

void slabcorr_job_free(slabcorr_job *job)
{
    if (!job)
        return;
    request_release(&job->request);
    name_list_release(&job->array_names);
    free(job->arrays);
    free(job);
}

static struct error *refuse_option(const slabcorr_job *job, const char *option)
{
    const struct option_set *set = &job->request.options;
    return error_refused("%s has no option %s; the nearest is %s", set->command, option,
                         option_set_nearest(set, option));
}

static struct error *refuse_more_inputs(void)
{
    return error_refused("an array must be the only input; stack several into one");
}

slabcorr_error *slabcorr_job_set(slabcorr_job *job, const char *option, const char *value)
{
    struct setting *setting = option_set_find(&job->request.options, option);
    if (!setting)
        return error_to_public(refuse_option(job, option));
    if (setting->spec->repeats && setting->text && name_list_has(&job->array_names, setting->text))
        return error_to_public(refuse_more_inputs());
    return error_to_public(setting_add(setting, strdup(value), text_format("--%s", option)));
}

static struct error *set_array(slabcorr_job *job, struct setting *setting, const DLTensor *tensor)
{
    const struct option_spec *spec = setting->spec;
    if (!option_takes_array(spec))
        return error_refused("--%s takes no array", spec->name);
    if (spec->repeats && setting->text)
        return refuse_more_inputs();
    struct short_text name = format_short(ARRAY_NAME_FORMAT, spec->name);
    struct memory_array array;
    struct error *error = error_add_context(tensor_to_array(tensor, &array), "%s", name.text);
    if (error)
        return error;
    size_t place = 0;
    while (place < job->array_names.count && strcmp(job->arrays[place].name, name.text) != 0)
        place++;
    if (place == job->array_names.count) {
        error = list_grow(&job->arrays, place, sizeof *job->arrays);
        if (!error)
            error = name_list_take(&job->array_names, strdup(name.text));
    }
    if (error)
        return error;
    job->arrays[place] = (struct named_array){job->array_names.names[place], array};
    return setting_give(setting, strdup(name.text), text_format("--%s", spec->name));
}

slabcorr_error *slabcorr_job_set_array(slabcorr_job *job, const char *option, const DLTensor *array)
{
    struct setting *setting = option_set_find(&job->request.options, option);
    return error_to_public(setting ? set_array(job, setting, array) : refuse_option(job, option));
}

void slabcorr_job_watch(slabcorr_job *job, slabcorr_progress *progress, slabcorr_warning *warning,
                        void *context)
{
    job->progress = progress;
    job->warning = warning;
    job->context = context;
}

void slabcorr_job_cancel(slabcorr_job *job)
{
    job->own_cancel = SIGINT;
}

struct error *job_run_input(slabcorr_job *job, struct session *session, struct trace *trace,
                            struct memory_result *result, struct run_report *report)
{
    const struct request *request = &job->request;
    struct job own = {
        .analysis = request->analysis,
        .analysis_settings = request->analysis_settings,
        .settings = &request->run,
        .command = request->command,
        .write_config = request_write_config,
        .config_context = request,
        .choices = request->choices,
        .observer = job->observer,
        .measure_resident = job->measure_resident,
        .cancel = job->cancel,
        .arrays = {job->arrays, job->array_names.count},
        .result = result,
    };
    if (ranks_self().index == 0 && trace->path) {
        own.observer.trace = trace_batch;
        own.observer.trace_context = trace;
    }
    job->earlier_passes = job->passes;
    struct error *error = engine_run(session, &own, report);
    /* A device that has failed may fail again until it is opened afresh. */
    if (session && error && error->status == STATUS_FAILED)
        session_close(session);
    return job->conclude ? job->conclude(job->observer.context, report, error) : error;
}
