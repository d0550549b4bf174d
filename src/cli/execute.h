/* Runs a request as one job, with progress and a summary. */
#ifndef SLABCORR_CLI_EXECUTE_H
#define SLABCORR_CLI_EXECUTE_H

#include "cli/trace.h"
#include "options/request.h"

/* The session may be NULL. Release the report after an error too. */
struct error *execute_job(const struct request *request, struct session *session, bool bench,
                          struct trace *trace, struct run_report *report);

/* The same on its own, with the files that --stats and --trace name. */
struct error *execute(const struct request *request, bool bench);

#endif
