/* What the devices of all ranks are, and what each did. Both are exchanges among the ranks. */
#ifndef SLABCORR_ENGINE_RUN_TALLY_H
#define SLABCORR_ENGINE_RUN_TALLY_H

#include "engine/run/run.h"

/* A string to free, or NULL if memory ran out. */
char *tally_device_names(const struct run *run);

/* Completes run->report. */
struct error *tally_report(struct run *run);

#endif
