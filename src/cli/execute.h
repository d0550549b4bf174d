/* Runs a job of the library, with progress, a summary and signals. */
#ifndef SLABCORR_CLI_EXECUTE_H
#define SLABCORR_CLI_EXECUTE_H

#include "library/job.h"

/* Its request must have been read. */
struct error *execute(slabcorr_job *job);

#endif
