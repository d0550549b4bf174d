/* Between a stream's slot and the sink. */
#ifndef SLABCORR_ENGINE_RUN_OUTPUTS_H
#define SLABCORR_ENGINE_RUN_OUTPUTS_H

#include "engine/run/launch.h"

/* The earlier outputs that the pass reads. */
struct error *outputs_read(const struct executor *executor, const struct sink *sink,
                           const struct launch *launch);

/* Of those that a batch has filled, and the engine's own. It starts zeroed. */
struct output_write {
    const struct executor *executor;
    const struct sink *sink;
    struct launch launch;
    struct thread_pool_job job;
};

/* A GPU's thread leaves it to the pool. The stream's outputs and flags are in use until the job has
 * been waited for, which gives the error. */
void outputs_start_writing(struct output_write *write, const struct executor *executor,
                           const struct sink *sink, const struct launch *launch);

/* For a plan whose tasks are not its items, so that the batches could not count them. */
struct error *outputs_count_flags(const struct plan *plan, const struct sink *sink,
                                  struct thread_pool *pool, struct flag_counts *counts);

#endif
