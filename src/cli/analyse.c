/* The three ways to run an analysis: by its name, from a config, and timed. */

#include <stdlib.h>

#include "cli/commands.h"
#include "cli/execute.h"
#include "engine/mpi/ranks.h"
#include "options/config_apply.h"
#include "options/config_write.h"
#include "options/help.h"

/* Unless it is given an output, a benchmark writes a file of its own beside the usual one, and
 * removes it. */
static struct error *execute_bench(slabcorr_job *job)
{
    struct request *request = &job->request;
    job->measure_resident = true;
    if (request->run.resume)
        return error_refused("bench times a whole run, so it cannot --resume");
    if (request->each)
        return error_refused("bench times one run, so it has no use for --each");
    if (!request->has_default_output)
        return execute(job);
    char *output = text_format("%s.bench", request->run.output);
    if (!output)
        return error_out_of_memory();
    request->run.output = output;
    request->run.overwrite = true;
    struct error *error = execute(job);
    if (!error && ranks_self().index == 0)
        remove(output);
    request->run.output = NULL;
    free(output);
    return error;
}

static struct error *analyse(const struct analysis *analysis, struct arguments arguments,
                             const struct config *config, bool bench)
{
    slabcorr_job *job = NULL;
    struct error *error = error_from_public(slabcorr_job_new(analysis->name, &job));
    if (error)
        return error;
    struct request *request = &job->request;
    if (arguments_ask_for_help(arguments)) {
        help_write(stdout, "INPUT... [OPTIONS]", analysis->purpose, &request->options);
        printf("\nExample\n  slabcorr %s %s\n", analysis->name, analysis->example);
    } else {
        error = request_read(request, arguments, config);
        if (!error && request->print_config)
            error = config_write(stdout, analysis, &request->options, NULL);
        else if (!error)
            error = bench ? execute_bench(job) : execute(job);
    }
    slabcorr_job_free(job);
    return error;
}

struct error *analysis_main(const struct analysis *analysis, struct arguments arguments)
{
    return analyse(analysis, arguments, NULL, false);
}

/* Gives NULL in `word` if there is only help to print. */
static struct error *take_first_word(const struct command *command, struct arguments *arguments,
                                     const char **word)
{
    *word = NULL;
    bool has_word = arguments->count > 0 && arguments->words[0][0] != '-';
    if (arguments_ask_for_help(*arguments) && !(has_word && analysis_named(arguments->words[0]))) {
        help_write(stdout, command->usage, command->purpose,
                   &(struct option_set){.command = command->name});
        return NULL;
    }
    if (!has_word)
        return error_refused("usage: slabcorr %s %s", command->name, command->usage);
    *word = arguments_take(arguments);
    return NULL;
}

static struct error *run_main(const struct command *command, struct arguments arguments)
{
    const char *path = NULL;
    struct error *error = take_first_word(command, &arguments, &path);
    if (!path)
        return error;
    struct config config;
    const struct analysis *analysis = NULL;
    error = config_load(&config, path);
    if (!error)
        error = config_find_analysis(&config, &analysis);
    if (!error)
        error = analyse(analysis, arguments, &config, false);
    config_release(&config);
    return error;
}

static struct error *bench_main(const struct command *command, struct arguments arguments)
{
    const char *name = NULL;
    struct error *error = take_first_word(command, &arguments, &name);
    if (!name)
        return error;
    if (!analysis_named(name))
        return error_refused("'%s' is not an analysis; usage: slabcorr bench %s", name,
                             command->usage);
    return analyse(analysis_named(name), arguments, NULL, true);
}

const struct command run_command = {
    "run",
    "JOB.ini [OPTIONS]",
    "Run the analysis that a config names. The options are that analysis's, and win over the "
    "config. `slabcorr ANALYSIS --print-config` prints one to start from.",
    run_main,
};

const struct command bench_command = {
    "bench",
    "ANALYSIS INPUT [OPTIONS]",
    "Run an analysis and print its rates as JSON. The options are that analysis's. Rates are in "
    "frames or pairs a second: \"resident\" for the kernels alone, on batches that are already in "
    "the devices' memory, and \"streamed\" for the run from the file to the last write, less the "
    "making of contexts, buffers and plans.",
    bench_main,
};
