/* What the threads of a run share. */
#ifndef SLABCORR_ENGINE_RUN_RUN_H
#define SLABCORR_ENGINE_RUN_RUN_H

#include <stdatomic.h>

#include "engine/mpi/neighbours.h"
#include "engine/plan/gpu_census.h"
#include "engine/resume/checkpointer.h"
#include "engine/run/executor.h"
#include "engine/run/schedule.h"
#include "io/reader.h"

/* A thread that takes batches through some of an executor's streams: all of a GPU's, or one of the
 * CPU's. */
struct worker {
    struct executor *executor;
    size_t first_stream, stream_count;
    size_t tasks; /* since the last pass over all items began, but not those that it repeated; or
                     the plan's units */
    double stage_seconds[TIME_COUNT];
    double resident_rate;
};

/* Passes that go through the stack in parts show as one, or short ones would show nothing. */
struct sweep_progress {
    int first_pass;
    size_t items_reached;
};

struct run {
    struct plan plan;
    struct session *session;
    bool keeps_devices; /* in the session, for the next job */
    struct sink *sink;
    struct thread_pool pool;
    pthread_barrier_t barrier;
    bool decision; /* what one thread found at a barrier */
    struct reader reader;
    struct reader mask_reader; /* its stack is NULL unless there is a stack of masks */
    struct schedule schedule;
    struct checkpointer checkpointer;
    struct neighbours neighbours;
    struct gpu_census census;

    /* Thread i owns executor i and is worker i. The CPU's executor is the last, and its other
     * workers follow. The remaining threads serve the pool. */
    size_t executor_count, worker_count;
    struct executor *executors;
    struct worker *workers;
    bool starts_again;         /* without a GPU that some rank cannot use */
    const char *no_gpu_reason; /* if "auto" came to the CPU */
    char *device_names;

    struct run_report *report;
    double began_at, planned_at;
    struct pass pass;
    bool lacks_first_frame; /* the pass's, which could not be read */
    size_t items_counted;   /* in the workers' tasks by earlier passes, from the first item on */
    uint64_t choices_hash;  /* of the passes so far, for bench */
    int sweeps_done;        /* through a series */
    size_t safe_items;      /* of a series, by its last checkpoint */
    bool wants_another_pass;
    bool has_begun_work, is_committing;
    atomic_bool has_met_damage;

    char *identity;
    enum beginning beginning;
    struct range_set done_before; /* this pass, by earlier runs */
    struct checkpoint checkpoint; /* of all ranks; the checkpointer's during a pass */
    bool cannot_sync, cannot_record, has_recorded, owes_sync, owes_record;
    double recorded_at;
    void *deferred_carried; /* as it was when a record was last put off */
    int64_t *spare_sums;    /* sums are the reductions, and then the count of unreadable items */

    pthread_mutex_t lock; /* of the rest */
    struct error *error;
    size_t tasks_done, tasks_done_by_others; /* in this pass; others are ranks and earlier runs */
    struct sweep_progress sweep;
    struct range_set fresh; /* finished since the last checkpoint */
    int64_t *fresh_sums;
};

/* Keeps the first error, and stops every worker. NULL is ignored. */
void run_fail(struct run *run, struct error *error);

/* Those of the plan's log from `first` on, which are the analysis's or the input's. Rank 0 speaks.
 */
void run_announce_warnings(const struct run *run, size_t first);

/* The plan's units in the whole run, once so many of this pass's tasks are done. The first kind of
 * pass has them all. */
size_t run_units_done(const struct run *run, size_t tasks);

/* Reports a batch whose outputs are written. Of a series, one device counts for all. */
void run_count_batch(struct run *run, const struct batch_trace *batch, bool is_progress);

/* Hands written tasks, and the reductions over them, to the next checkpoint. */
struct error *run_settle(struct run *run, const struct range_set *tasks, size_t part,
                         const int64_t *reductions, size_t unreadable);
void run_note_others(struct run *run, size_t tasks_done);

void run_enter_phase(const struct run *run, enum run_phase phase);
void run_notice(struct run *run, enum notice_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
