#ifndef SLABCORR_ENGINE_RESUME_CHECKPOINT_H
#define SLABCORR_ENGINE_RESUME_CHECKPOINT_H

#include "engine/run/run.h"

/* An exchange: every rank puts what it has finished on the disk, and only then does rank 0 record
 * it. run->checkpoint is then that record. */
struct error *checkpoint_take(struct run *run);

/* Forgets the pass that is over, on every rank. Rank 0 records that before the next pass writes
 * over the outputs that its last step read. */
struct error *checkpoint_start_next_pass(struct run *run);

/* In a run's first second, the two above put off the record of a whole pass or a new one. */
bool checkpoint_may_wait(const struct run *run);

/* Writes the last of those. It is for a run that fails, or has more to do after its last pass. */
struct error *checkpoint_catch_up(struct run *run);

/* Adds to `done` what every rank has in `own`. */
struct error *checkpoint_gather(const struct range_set *own, struct range_set *done);

/* The seconds that should pass between checkpoints, for their size. */
double checkpoint_interval(const struct run *run);

#endif
