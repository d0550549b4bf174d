#include "library/each.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "formats/hdf5/result/result_reader.h"
#include "io/file_state.h"
#include "io/locator.h"
#include "library/stats.h"

struct runs {
    slabcorr_job *job;
    struct request *request;
    struct name_list inputs, outputs;
    bool *is_result; /* for each input: of another, as when a glob is used again */
    struct session *session;
    struct trace trace;
    struct run_report total;
    size_t done, failed;
    const char *first_failed;
    int first_status;
};

/* A glob means what it would unquoted. One that matches nothing is a bad input like any other. */
static struct error *list_jobs(struct runs *runs, const char *folder)
{
    struct name_list given = {0};
    struct error *error = name_split(runs->request->run.input, &given);
    for (size_t i = 0; !error && i < given.count; i++) {
        error = name_expand(given.names[i], &runs->inputs);
        if (error && error->status == STATUS_REFUSED) {
            error_free(error);
            error = name_list_take(&runs->inputs, strdup(given.names[i]));
        }
    }
    for (size_t i = 0; !error && i < runs->inputs.count; i++) {
        char *name = request_result_name(runs->request, runs->inputs.names[i]);
        const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        error = name_list_take(&runs->outputs, !name ? NULL
                                               : strcmp(folder, ".") == 0
                                                   ? strdup(name)
                                                   : text_format("%s%s%s", folder, slash, name));
        free(name);
    }
    name_list_release(&given);
    return error;
}

/* Both are places in a list of names. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void keep_name(void *name)
{
    (void)name;
}

static bool holds_result(const char *name, const char *analysis)
{
    struct result_reader reader;
    struct error *error = result_reader_open(&reader, name, analysis);
    bool is_result = !error;
    result_reader_close(&reader);
    error_free(error);
    return is_result;
}

/* A run spares its own input, but knows nothing of the others. */
static struct error *spare_input(struct runs *runs, void *const *outputs, size_t job)
{
    const struct run_settings *settings = &runs->request->run;
    const char *input = runs->inputs.names[job];
    struct locator locator;
    struct error *error = locator_parse(input, &locator);
    char *real = error ? NULL : realpath(locator.file, NULL);
    char *folder = path_folder(runs->outputs.names[0]);
    char *twin = real && folder ? path_join(folder, path_base_name(real)) : NULL;
    if (twin && tfind(&twin, outputs, compare_names) && same_file(twin, real)) {
        runs->is_result[job] = holds_result(twin, runs->request->analysis->name);
        if (!runs->is_result[job])
            error = error_refused("--each: %s is both an input and the name of another's result; "
                                  "leave it out, or give -o another folder",
                                  input);
    } else if (real && ((settings->stats && is_file_of(settings->stats, real)) ||
                        (settings->trace && is_file_of(settings->trace, real)))) {
        error = error_refused("--stats or --trace would replace the input %s", input);
    }
    free(twin);
    free(folder);
    free(real);
    locator_release(&locator);
    return error;
}

/* The files of a folder or set are not known until its turn, so only JSON may be replaced. */
static struct error *check_report(const struct runs *runs, const char *option, const char *path)
{
    if (!path || means_standard_output(path))
        return NULL;
    for (size_t i = 0; i < runs->outputs.count; i++)
        if (same_place(path, runs->outputs.names[i]))
            return error_refused("%s %s would replace a result", option, path);
    struct stat status;
    FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return NULL;
    int first = fgetc(stream);
    fclose(stream);
    return first == EOF || first == '{' || first == '['
               ? NULL
               : error_refused("%s %s would replace a file that is no report", option, path);
}

static struct error *refuse_collisions(struct runs *runs)
{
    void *outputs = NULL;
    runs->is_result = calloc(runs->inputs.count, sizeof *runs->is_result);
    struct error *error = runs->is_result ? NULL : error_out_of_memory();
    for (size_t i = 0; !error && i < runs->outputs.count; i++) {
        char **own = &runs->outputs.names[i];
        char **const *found = tsearch(own, &outputs, compare_names);
        if (!found)
            error = error_out_of_memory();
        else if (*found != own)
            error = error_refused("--each: %s and %s would both have the result %s; rename one, or "
                                  "run them into different folders",
                                  runs->inputs.names[*found - runs->outputs.names],
                                  runs->inputs.names[i], *own);
    }
    for (size_t i = 0; !error && i < runs->inputs.count; i++)
        error = spare_input(runs, &outputs, i);
    tdestroy(outputs, keep_name);
    if (!error)
        error = check_report(runs, "--stats", runs->request->run.stats);
    return error ? error : check_report(runs, "--trace", runs->request->run.trace);
}

static struct error *prepare(struct runs *runs)
{
    const char *folder = runs->request->run.output ? runs->request->run.output : ".";
    struct locator locator;
    struct error *error = locator_parse(folder, &locator);
    if (!error && (locator.path || (file_exists(folder) && !is_folder(folder)) ||
                   (!file_exists(folder) && path_has_suffix(folder, ".h5"))))
        error = error_refused("with --each, -o names the folder of the results, and %s is none",
                              folder);
    locator_release(&locator);
    if (!error)
        error = list_jobs(runs, folder);
    if (!error)
        error = refuse_collisions(runs);
    if (!error && !folder_make(folder))
        error = error_as_refusal(error_from_errno("cannot make the folder %s", folder));
    return error;
}

/* Only a signal or a lack of memory for the report is an error. */
static struct error *run_job(struct runs *runs, size_t job)
{
    const char *input = runs->inputs.names[job];
    struct run_report report = {0};
    struct error *error =
        ranks_agree(request_narrow(runs->request, input, runs->outputs.names[job]));
    if (!error)
        error = job_run_input(runs->job, runs->session, &runs->trace, NULL, &report);
    error = ranks_agree(error);
    if (!error) {
        runs->done++;
        error = stats_add(&runs->total, &report);
    } else if (error->status < STATUS_SIGNAL_BASE) {
        if (!strstr(error->message, input))
            error = error_add_context(error, "%s", input);
        if (ranks_self().index == 0)
            runs->job->observer.notice(runs->job->observer.context, NOTICE_WARNING, error->message);
        if (runs->failed++ == 0) {
            runs->first_failed = input;
            runs->first_status = error->status;
        }
        /* Also on the ranks that only heard of the failure. */
        if (error->status == STATUS_FAILED)
            session_close(runs->session);
        error_free(error);
        error = NULL;
        ranks_forget_error();
    }
    run_report_release(&report);
    int signal = *runs->job->cancel;
    if (!error && signal && job + 1 < runs->inputs.count)
        error = error_new(STATUS_SIGNAL_BASE + signal,
                          "stopped after %s; the same command with --resume goes on", input);
    return ranks_agree(error);
}

static struct error *list_results(const struct runs *runs, struct memory_result *result)
{
    json_t *names = json_array();
    for (size_t i = 0; i < runs->outputs.count; i++)
        if (!runs->is_result[i])
            names = with_element(names, text_to_json(runs->outputs.names[i]));
    return memory_result_describe(result, json_pack("{so}", "results", names));
}

struct error *each_run(slabcorr_job *job, struct session *session, struct memory_result *result)
{
    double began = host_seconds();
    struct request *request = &job->request;
    struct session own = {0};
    struct runs runs = {job, request, .session = session ? session : &own,
                        .trace = {request->run.trace}, .total.was_finished = true};
    struct error *error = ranks_agree(prepare(&runs));
    for (size_t i = 0; !error && i < runs.inputs.count; i++)
        error = runs.is_result[i] ? NULL : run_job(&runs, i);
    session_close(&own);
    runs.total.seconds = host_seconds() - began;
    /* A run that succeeded has checked that file. */
    if (!error && runs.done && request->run.stats && ranks_self().index == 0)
        error = stats_write(request->run.stats, job->standard_output, &runs.total);
    if (!error && runs.failed)
        error = error_new(runs.first_status, "%zu of %zu inputs got no result, starting with %s",
                          runs.failed, runs.done + runs.failed, runs.first_failed);
    if (!error && result)
        error = list_results(&runs, result);
    run_report_release(&runs.total);
    name_list_release(&runs.inputs);
    name_list_release(&runs.outputs);
    free(runs.is_result);
    return error_first(error, trace_close(&runs.trace));
}
