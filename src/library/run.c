/* Sessions, and the ways to get a result. They run in a process that is not ours. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "device/gpu_array.h"
#include "engine/mpi/ranks.h"
#include "formats/hdf5/abilities.h"
#include "formats/hdf5/result/result_load.h"
#include "library/each.h"
#include "library/result.h"
#include "library/stats.h"
#include "options/config_write.h"

struct slabcorr_session {
    struct session devices;
};

/* Each job takes all cores and most of the free memory, so two would only hinder each other. */
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;

/* Neither OpenMP's threads nor CUDA's contexts outlive a fork. */
static _Atomic pid_t first_runner;

static bool is_forked(void)
{
    return first_runner && first_runner != getpid();
}

slabcorr_error *slabcorr_session_new(slabcorr_session **session)
{
    *session = calloc(1, sizeof **session);
    return *session ? NULL : error_to_public(error_out_of_memory());
}

void slabcorr_session_free(slabcorr_session *session)
{
    if (session && !is_forked())
        session_close(&session->devices);
    free(session);
}

static struct error *read_request(slabcorr_job *job, bool wants_result)
{
    struct request *request = &job->request;
    char *words[] = {"libslabcorr", (char *)request->analysis->name, NULL};
    request->may_stay_in_memory = wants_result;
    struct error *error = request_read(request, (struct arguments){.whole = words}, NULL);
    if (error || request->print_config)
        return error;
    if (request->run.stats && means_standard_output(request->run.stats))
        return error_refused("--stats needs a file here, since the library prints nothing");
    if (request->each && name_list_has(&job->array_names, request->run.input))
        return error_refused("--each takes files, not an array");
    if (!wants_result && request->has_default_output &&
        name_list_has(&job->array_names, request->run.input))
        return error_refused(
            "an array has no name to give its result; set an output, or take the result");
    if (request->each && wants_result && request->has_default_output)
        return error_refused("--each needs an output, as the folder of the results");
    for (size_t i = 0; !error && i < job->array_names.count; i++) {
        const struct memory_array *array = &job->arrays[i].array;
        if (array->gpu.fetch)
            error = error_add_context(gpu_array_await(array->gpu.ordinal, array->pixels), "%s",
                                      job->arrays[i].name);
    }
    return error;
}

static struct error *describe_config(const slabcorr_job *job, struct memory_result *result)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return error_out_of_memory();
    struct error *error = config_write(stream, job->request.analysis, &job->request.options, NULL);
    if (fclose(stream) != 0)
        error = error_first(error, error_out_of_memory());
    if (!error)
        error = memory_result_describe(result, json_pack("{so}", "config", string_to_json(text)));
    free(text);
    return error;
}

static struct error *run_single(slabcorr_job *job, struct session *session,
                                struct memory_result *result)
{
    const struct run_settings *settings = &job->request.run;
    struct trace trace = {settings->trace};
    struct run_report report;
    struct error *error =
        job_run_input(job, session, &trace, settings->output ? NULL : result, &report);
    if (!error && ranks_self().index == 0 && settings->stats)
        error = stats_write(settings->stats, job->standard_output, &report);
    if (!error && result && settings->output)
        error = error_add_context(result_load(report.result_name, result),
                                  "the result is complete, but it cannot be returned");
    run_report_release(&report);
    return error_first(error, trace_close(&trace));
}

/* `result` is NULL if none is wanted. */
static struct error *run(slabcorr_job *job, struct session *session, struct memory_result *result)
{
    if (job->has_run)
        return error_refused("a job runs once; make another");
    job->has_run = true;
    struct error *error = job->is_read ? NULL : read_request(job, result != NULL);
    if (error)
        return error;
    if (job->request.print_config)
        return result ? describe_config(job, result) : NULL;
    return job->request.each ? each_run(job, session, result) : run_single(job, session, result);
}

slabcorr_error *slabcorr_run(slabcorr_session *session, slabcorr_job *job, slabcorr_result **result)
{
    struct memory_result arrays = {0};
    struct error *error = NULL;
    if (is_forked()) {
        error = error_failed(
            "this process was forked from one that had run a job, so its threads and GPUs "
            "are gone; start it afresh instead, as with multiprocessing's spawn");
    } else {
        first_runner = getpid();
        locale_t locale = host_use_c_locale();
        pthread_mutex_lock(&running);
        error = run(job, session ? &session->devices : NULL, result ? &arrays : NULL);
        hdf5_withdraw_filters();
        pthread_mutex_unlock(&running);
        uselocale(locale);
    }
    return error_to_public(result_publish(&arrays, error, result));
}

slabcorr_error *slabcorr_result_open(const char *name, slabcorr_result **result)
{
    struct memory_result arrays = {0};
    locale_t locale = host_use_c_locale();
    struct error *error = result_load(name, &arrays);
    /* A job that is running needs them, and withdraws them itself. */
    if (pthread_mutex_trylock(&running) == 0) {
        hdf5_withdraw_filters();
        pthread_mutex_unlock(&running);
    }
    uselocale(locale);
    return error_to_public(result_publish(&arrays, error, result));
}
