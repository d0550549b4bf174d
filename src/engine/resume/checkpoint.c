#include "engine/resume/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "engine/mpi/ranks.h"
#include "engine/resume/recovery.h"
#include "engine/run/sums.h"

/* As much work as a crash may lose in any case. */
#define YOUNG_SECONDS 1.0

/* A tenth of the pace at which sums are merged, hashed and written. */
#define CHECKPOINT_BYTES_PER_SECOND 3e7
#define MAX_CHECKPOINT_SECONDS 30.0

double checkpoint_interval(const struct run *run)
{
    double bytes = (double)run->plan.reduced_count * sizeof(int64_t);
    return fmin(bytes / CHECKPOINT_BYTES_PER_SECOND, MAX_CHECKPOINT_SECONDS);
}

static bool keeps_journal(const struct run *run)
{
    return run->sink->ops->durable && ranks_self().index == 0;
}

/* In a small job, the records would take longer than the work. While the journal is empty, no pass
 * can write over anything that it vouches for, so they can be put off. */
bool checkpoint_may_wait(const struct run *run)
{
    return keeps_journal(run) && !run->has_recorded && run->beginning == BEGIN_AFRESH &&
           host_seconds() - run->planned_at < YOUNG_SECONDS;
}

/* A sync that has failed once may later claim success for the pages that it dropped. */
static struct error *sync_now(struct run *run)
{
    const struct durable_ops *durable = run->sink->ops->durable;
    struct error *error = durable ? durable->sync(run->sink) : NULL;
    run->cannot_record |= error && run->owes_sync;
    run->cannot_sync |= error != NULL;
    run->owes_sync = false;
    return error;
}

/* Other ranks see what is written only once it is synced. */
static struct error *sync_outputs(struct run *run)
{
    if (ranks_self().count > 1 || !checkpoint_may_wait(run))
        return sync_now(run);
    run->owes_sync = true;
    return NULL;
}

static struct error *record(struct run *run, void *carried)
{
    struct checkpoint checkpoint = run->checkpoint;
    checkpoint.carried = carried;
    run->has_recorded = true;
    run->owes_record = false;
    run->recorded_at = host_seconds();
    struct error *error = run->owes_sync ? sync_now(run) : NULL;
    return error || !keeps_journal(run)
               ? error
               : run->sink->ops->durable->checkpoint(run->sink, &checkpoint);
}

static struct error *record_between_passes(struct run *run)
{
    size_t bytes = run->plan.analysis.carried_bytes;
    run->owes_record =
        run->plan.analysis.passes_repeat &&
        host_seconds() - run->recorded_at < fmax(checkpoint_interval(run), YOUNG_SECONDS);
    if (run->owes_record)
        return NULL;
    bool may_wait = checkpoint_may_wait(run);
    if (may_wait && !run->deferred_carried)
        run->deferred_carried = malloc(bytes + 1);
    if (!may_wait || !run->deferred_carried)
        return record(run, run->checkpoint.carried);
    if (bytes)
        memcpy(run->deferred_carried, run->checkpoint.carried, bytes);
    return NULL;
}

struct error *checkpoint_catch_up(struct run *run)
{
    if (run->owes_record && run->error && !run->cannot_record)
        return record(run, run->checkpoint.carried);
    return run->deferred_carried && !run->has_recorded && !run->cannot_record
               ? record(run, run->deferred_carried)
               : NULL;
}

struct error *checkpoint_gather(const struct range_set *own, struct range_set *done)
{
    size_t bytes = 0;
    struct item_range *runs = ranks_gather(own->runs, own->count * sizeof *runs, &bytes);
    struct error *error =
        runs ? range_set_add_all(done, runs, bytes / sizeof *runs) : error_out_of_memory();
    free(runs);
    return error;
}

struct error *checkpoint_take(struct run *run)
{
    size_t sum_count = run->plan.result.journal.sum_count;
    pthread_mutex_lock(&run->lock);
    struct range_set fresh = run->fresh;
    int64_t *sums = run->fresh_sums;
    run->fresh = (struct range_set){0};
    run->fresh_sums = run->spare_sums;
    run->spare_sums = sums;
    pthread_mutex_unlock(&run->lock);

    struct error *error = fresh.count ? sync_outputs(run) : NULL;
    if (run->cannot_sync) {
        range_set_release(&fresh);
        memset(sums, 0, sum_count * sizeof *sums);
    }
    size_t done_before = range_set_size(&run->checkpoint.done);
    struct error *incomplete = checkpoint_gather(&fresh, &run->checkpoint.done);
    range_set_release(&fresh);
    const struct pass *pass = &run->pass;
    int64_t *unreadable = sums + sum_count - 1;
    for (size_t i = 0; i < MAX_REDUCTIONS; i++)
        if (pass->kind->reductions[i].count)
            ranks_merge(sums + pass->offsets[i], pass->offsets[i + 1] - pass->offsets[i],
                        pass->kind->reductions[i].rule == REDUCE_GREATEST);
    ranks_merge(unreadable, 1, false);
    size_t done = range_set_size(&run->checkpoint.done);
    if (done_before == 0 && (done > 0 || run->plan.analysis.is_series)) {
        /* They are all 0 so far, which spares two walks through what may be gigabytes. */
        run->spare_sums = run->checkpoint.sums;
        run->checkpoint.sums = sums;
    } else {
        sums_merge(pass, run->checkpoint.sums, sums);
        run->checkpoint.sums[sum_count - 1] += *unreadable;
        memset(sums, 0, pass_reduced_count(pass) * sizeof *sums);
        *unreadable = 0;
    }

    if (!incomplete && !run->cannot_record && done > done_before)
        incomplete = done == pass->task_count ? record_between_passes(run)
                                              : record(run, run->checkpoint.carried);
    /* The journal's sync may be the one that learns of outputs lost since the sync above. */
    run->cannot_record |= incomplete != NULL;
    return error_first(error, incomplete);
}

static struct error *record_series(struct run *run)
{
    struct error *error = sync_now(run);
    if (!error)
        error = record(run, run->checkpoint.carried);
    if (error)
        return error;
    run->safe_items = run->pass.items.first;
    recovery_note(run, MILESTONE_PASS_DONE);
    return NULL;
}

struct error *checkpoint_start_next_pass(struct run *run)
{
    sums_clear(&run->pass, run->checkpoint.sums, &run->pool);
    run->checkpoint.sums[run->plan.reduced_count] = 0;
    run->pass = plan_pass(&run->plan, ++run->checkpoint.pass);
    range_set_release(&run->checkpoint.done);
    range_set_release(&run->done_before);
    if (run->plan.analysis.is_series)
        return plan_choice(&run->plan, run->pass.number).is_checkpoint ? record_series(run) : NULL;
    struct error *error = sync_outputs(run);
    run->cannot_record |= error != NULL;
    return error ? error : record_between_passes(run);
}
