#include "formats/hdf5/result/result_resume.h"

#include <stdlib.h>

#include "formats/hdf5/inplace/inplace.h"
#include "formats/hdf5/result/result_compress.h"
#include "formats/hdf5/result/result_reopen.h"
#include "formats/hdf5/result/result_target.h"
#include "io/identity_compare.h"

struct start {
    struct result_file *result;
    const char *name;
    const struct sink_request *request;
    enum beginning *beginning;
    struct checkpoint *checkpoint;
    struct result_target target;
};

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

/* Nothing else of an outdated checkpoint counts. */
static bool had_leave_to_replace(struct result_file *result)
{
    struct journal_shape shape = result->description->journal;
    struct checkpoint old = {.sums = calloc(shape.sum_count + 1, sizeof(int64_t)),
                             .carried = malloc(shape.carried_bytes + 1)};
    if (old.sums && old.carried)
        error_free(journal_read(&result->journal, shape, &old));
    range_set_release(&old.done);
    free(old.sums);
    free(old.carried);
    return old.may_replace;
}

static struct error *resume(const struct start *start)
{
    struct result_file *result = start->result;
    const struct result_target *target = &start->target;
    char *identity = NULL;
    struct error *error = result_reopen(result, &identity);
    if (identity)
        error = error_first(check_same_run(identity, start->result->description->identity), error);
    free(identity);
    if (!error && result->is_outdated)
        start->checkpoint->may_replace = had_leave_to_replace(result);
    else if (!error)
        error = journal_read(&result->journal, result->description->journal, start->checkpoint);
    if (error)
        return error_add_context(error, "cannot resume %s", result->partial_path);

    *start->beginning = result->is_outdated ? BEGIN_AFRESH : BEGIN_RESUMED;
    if (result->stored_warnings)
        warnings_add_joined(result->description->warnings, result->stored_warnings);
    start->checkpoint->may_replace |= start->request->overwrite;
    if (!target->is_taken || start->checkpoint->may_replace)
        return NULL;
    /* A kill may have come between copying the result into its group and removing this file. */
    error = target->identity
                ? identity_compare(target->identity, start->result->description->identity)
                : error_refused("it is something else");
    start->checkpoint->may_replace = !error;
    error_free(error);
    return start->checkpoint->may_replace
               ? NULL
               : error_refused(
                     "the result %s has appeared since the run began; --overwrite replaces it",
                     start->name);
}

static struct error *begin_without_checkpoint(const struct start *start)
{
    const struct sink_request *request = start->request;
    const struct result_target *target = &start->target;
    const char *name = start->result->is_inplace ? start->name : start->result->path;
    start->checkpoint->may_replace = request->overwrite;
    if (!target->is_taken)
        return NULL;
    struct error *error = NULL;
    if (!request->resume || !target->identity)
        error = error_refused("the result %s exists; --overwrite replaces it", name);
    else
        error = error_add_context(
            identity_compare(target->identity, start->result->description->identity),
            "%s is the finished result of another run, which --overwrite replaces", name);
    if (!error)
        *start->beginning = BEGIN_FINISHED;
    if (!request->overwrite)
        return error;
    error_free(error);
    return NULL;
}

/* The group that a result replaces must not hold what it is computed from. */
static struct error *check_inputs_are_spared(const struct result_file *result,
                                             const struct name_list *inputs)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && result->is_inplace && i < inputs->count; i++)
        error = inplace_check_spares(result, inputs->names[i]);
    return error;
}

struct error *result_begin(struct result_file *result, const char *name,
                           const struct sink_request *request, enum beginning *beginning,
                           struct checkpoint *checkpoint)
{
    struct start start = {result, name, request, beginning, checkpoint};
    bool has_checkpoint = false;
    struct error *error = check_inputs_are_spared(result, request->input_names);
    if (!error)
        error = result_examine_target(result, request->input_files, &start.target);
    if (!error)
        error = result_find_partial(result, &has_checkpoint);
    if (!error && has_checkpoint && request->resume)
        error = resume(&start);
    else if (!error && has_checkpoint && !request->overwrite)
        error = error_refused(
            "%s holds an interrupted run; --resume goes on with it, and --overwrite starts again",
            result->partial_path);
    else if (!error)
        error = begin_without_checkpoint(&start);
    result->replaces_group = result->is_inplace && start.target.is_taken;
    free(start.target.identity);
    return error || *beginning == BEGIN_FINISHED ? error
                                                 : result_check_compression(result->description);
}
