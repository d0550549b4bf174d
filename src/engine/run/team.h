#ifndef SLABCORR_ENGINE_RUN_TEAM_H
#define SLABCORR_ENGINE_RUN_TEAM_H

#include "engine/run/run.h"

/* Runs the one OpenMP team, from creating the contexts to committing the result.
 * Any error is left in the run. */
void team_run(struct run *run, int team_size);

#endif
