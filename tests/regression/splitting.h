/* Runs that are split or stopped, whose result must be that of a plain one. The input is in.h5. */
#ifndef SLABCORR_TESTS_SPLITTING_H
#define SLABCORR_TESTS_SPLITTING_H

#include "analysis/analysis.h"
#include "support/command.h"

/* `PROGRAM JOB OPTIONS` gives the bits in out.h5. The job starts with the analysis's name. */
struct outcome expect_same_run(const char *program, const char *job, const char *options);

/* The run is cancelled during this pass's batch that starts at this item. */
struct stop {
    int pass;
    size_t item;
    bool needs_sums; /* batches without them are passed over */
};

#define NO_STOP ((struct stop){.pass = -1})

/* Starts or resumes a run in this process, in batches of 4. Returns whether it finished. */
bool run_until(const struct analysis *analysis, const void *settings, const char *output,
               struct stop stop);

#endif
