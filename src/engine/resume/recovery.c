#include "engine/resume/recovery.h"

#include <stdlib.h>

#include "engine/mpi/ranks.h"
#include "engine/resume/checkpoint.h"
#include "engine/resume/identity.h"
#include "formats/hdf5/result/result_compress.h"
#include "formats/hdf5/result/result_reopen.h"
#include "formats/hdf5/result/result_target.h"

static struct error *check_same_run(const char *stored, const char *current)
{
    struct error *difference = identity_compare(stored, current);
    if (!difference)
        return NULL;
    struct error *error =
        error_refused("%s; --overwrite without --resume starts again", difference->message);
    error_free(difference);
    return error;
}

static struct error *resume(struct run *run, const struct result_target *target)
{
    struct result_file *result = &run->result;
    char *identity = NULL;
    struct error *error = result_reopen(result, &identity);
    if (identity)
        error = error_first(check_same_run(identity, run->identity), error);
    free(identity);
    if (!error)
        error = journal_read(&result->journal, run->plan.result.journal, &run->checkpoint);
    if (error)
        return error_add_context(error, "cannot resume %s", result->partial_path);

    run->beginning = BEGIN_RESUMED;
    run->checkpoint.may_replace |= run->plan.job->settings->overwrite;
    if (!target->is_taken || run->checkpoint.may_replace)
        return NULL;
    /* A kill may have come between copying the result into its group and removing this file. */
    error = target->identity ? identity_compare(target->identity, run->identity)
                             : error_refused("it is something else");
    run->checkpoint.may_replace = !error;
    error_free(error);
    return run->checkpoint.may_replace
               ? NULL
               : error_refused(
                     "the result %s has appeared since the run began; --overwrite replaces it",
                     run->report->result_name);
}

static struct error *begin_without_checkpoint(struct run *run, const struct result_target *target)
{
    const struct run_settings *settings = run->plan.job->settings;
    const char *name = run->result.is_inplace ? run->report->result_name : run->result.path;
    run->checkpoint.may_replace = settings->overwrite;
    if (!target->is_taken)
        return NULL;
    struct error *error = NULL;
    if (!settings->resume || !target->identity)
        error = error_refused("the result %s exists; --overwrite replaces it", name);
    else
        error = error_add_context(
            identity_compare(target->identity, run->identity),
            "%s is the finished result of another run, which --overwrite replaces", name);
    if (!error)
        run->beginning = BEGIN_FINISHED;
    if (!settings->overwrite)
        return error;
    error_free(error);
    return NULL;
}

struct error *recovery_decide(struct run *run)
{
    const struct run_settings *settings = run->plan.job->settings;
    struct result_file *result = &run->result;
    struct result_target target;
    bool has_checkpoint = false;
    struct error *error = result_examine_target(result, &run->plan.input_files, &target);
    if (!error)
        error = result_find_partial(result, &has_checkpoint);
    if (!error)
        error = identity_make(&run->plan, result->is_inplace ? result->path : NULL, &run->identity);
    run->plan.result.identity = run->identity;
    if (!error && has_checkpoint && settings->resume)
        error = resume(run, &target);
    else if (!error && has_checkpoint && !settings->overwrite)
        error = error_refused(
            "%s holds an interrupted run; --resume goes on with it, and --overwrite starts again",
            result->partial_path);
    else if (!error)
        error = begin_without_checkpoint(run, &target);
    free(target.identity);
    if (error || run->beginning == BEGIN_FINISHED)
        return error;
    error = result_check_compression(result->description);
    return error ? error : stack_blame(&run->plan.stack, result_check_room(result));
}

struct error *recovery_share(struct run *run)
{
    struct checkpoint *checkpoint = &run->checkpoint;
    ranks_broadcast(&run->beginning, sizeof run->beginning);
    ranks_broadcast(&checkpoint->pass, sizeof checkpoint->pass);
    ranks_broadcast(checkpoint->carried, run->plan.analysis.carried_bytes);
    struct error *error = checkpoint_gather(&checkpoint->done, &run->done_before);
    run->report->resumed_items = range_set_size(&run->done_before);
    run->report->was_finished = run->beginning == BEGIN_FINISHED;
    return error;
}

void recovery_note(struct run *run, enum milestone milestone)
{
    if (milestone == MILESTONE_PASS_DONE || run->checkpoint.done.count > 0)
        result_keep_partial(&run->result);
}

struct error *recovery_advise(const struct run *run, struct error *error)
{
    if (!error || !run->has_begun_work || run->is_committing || !result_keeps_partial(&run->result))
        return error;
    struct error *advised =
        error_new(error->status,
                  "%s; %zu of %zu %ss%s are safe in %s, and the same command with --resume goes on",
                  error->message, range_set_size(&run->checkpoint.done), run->plan.item_count,
                  run->report->item_name, run->checkpoint.pass ? " of this pass" : "",
                  run->result.partial_path);
    error_free(error);
    return advised;
}
