/* What the devices of all ranks are, and what each did. Both are exchanges among the ranks. */
#ifndef SLABCORR_ENGINE_RUN_STATS_H
#define SLABCORR_ENGINE_RUN_STATS_H

#include "engine/run/run.h"

/* A string to free, or NULL if memory ran out. */
char *stats_device_names(const struct run *run);

/* Completes run->report. */
struct error *stats_report(struct run *run);

#endif
