/* How a run begins, given what earlier ones left, and what it leaves for later ones. */
#ifndef SLABCORR_ENGINE_RESUME_RECOVERY_H
#define SLABCORR_ENGINE_RESUME_RECOVERY_H

#include "engine/run/run.h"

/* Notes what decides the numbers, if the result outlasts the run. */
struct error *recovery_identify(struct run *run);

/* An exchange: refuses a rank whose job is not that of rank 0. */
struct error *recovery_compare_ranks(struct run *run);

/* For rank 0, once all frames are read: warns if an input is no longer as it was. */
struct error *recovery_check_input(struct run *run);

/* For rank 0. Sets run->beginning, and for BEGIN_RESUMED loads run->checkpoint. */
struct error *recovery_decide(struct run *run);

/* An exchange: the other ranks learn what rank 0 decided. */
struct error *recovery_share(struct run *run);

/* For rank 0, once a run has failed or been stopped: says in the error how to go on. */
struct error *recovery_advise(const struct run *run, struct error *error);

/* A run that fails within its first second leaves nothing behind. Its partial file is kept from the
 * first of these that finds work done. */
enum milestone {
    MILESTONE_ROUND_SURVIVED, /* the checkpointer's, with the pass going on and nothing wrong */
    MILESTONE_PASS_DONE,
    MILESTONE_STOPPED_BY_SIGNAL,
};
void recovery_note(struct run *run, enum milestone milestone);

#endif
