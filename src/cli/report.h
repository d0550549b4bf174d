/* A finished run, on the terminal. */
#ifndef SLABCORR_CLI_REPORT_H
#define SLABCORR_CLI_REPORT_H

#include "engine/job.h"

void report_write_summary(FILE *stream, const char *analysis, const struct run_report *report);
struct error *report_write_rates(FILE *stream, const struct run_report *report);

#endif
