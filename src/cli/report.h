/* A finished run, for people and for scripts. */
#ifndef SLABCORR_CLI_REPORT_H
#define SLABCORR_CLI_REPORT_H

#include "engine/job.h"

void report_write_summary(FILE *stream, const struct job *job, const struct run_report *report);

/* Adds what --stats tells of. The total starts zeroed, and finished. */
struct error *report_add(struct run_report *total, const struct run_report *report);

struct error *report_write_rates(FILE *stream, const struct run_report *report);
struct error *report_write_stats(const char *path, const struct run_report *report);

#endif
