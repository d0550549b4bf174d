/* The steps of a run that one thread of each rank takes while the others wait. Each may exchange
 * data among the ranks, so it is taken only when all have agreed that all is well. */
#ifndef SLABCORR_ENGINE_RUN_STEPS_H
#define SLABCORR_ENGINE_RUN_STEPS_H

#include "engine/run/run.h"

/* Once the executors are equipped: sets up workers, reading and the result file. */
struct error *step_begin_run(struct run *run);

/* The other ranks open the file that rank 0 created. */
struct error *step_share_result(struct run *run);

void step_begin_pass(struct run *run);

/* This one is taken after an error too. */
struct error *step_end_work(struct run *run);

/* Rank 0 takes the analysis's step on the host, and then all learn its outcome. */
struct error *step_finish_pass(struct run *run);
struct error *step_share_pass(struct run *run);

/* Summarises the result and commits it. The thread must lead the pool. */
struct error *step_finish_run(struct run *run);

#endif
