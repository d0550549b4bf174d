/* --stats: a finished run, for scripts. */
#ifndef SLABCORR_LIBRARY_STATS_H
#define SLABCORR_LIBRARY_STATS_H

#include "engine/job.h"

/* The total starts zeroed, and finished. */
struct error *stats_add(struct run_report *total, const struct run_report *report);

struct error *stats_write(const char *path, FILE *standard_output, const struct run_report *report);

#endif
