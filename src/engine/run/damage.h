/* --on-bad-chunk skip: frames that cannot be read are flagged, and the run goes on. */
#ifndef SLABCORR_ENGINE_RUN_DAMAGE_H
#define SLABCORR_ENGINE_RUN_DAMAGE_H

#include "engine/run/run.h"

/* Takes a read's error, and warns of the run's first. It gives back only a shortage. */
struct error *damage_excuse(struct run *run, struct error *error);

/* After a batch's read has failed: reads its frames one by one, blanks those that fail, and flags
 * their items. `stack` is the plan's, or that of its masks. */
struct error *damage_salvage(struct run *run, const struct stack *stack,
                             const struct task_run *tasks, uint8_t *frames, uint16_t *flags);

#endif
