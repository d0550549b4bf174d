/* What the summary says of a finished result. */
#ifndef SLABCORR_ENGINE_RUN_FINDINGS_H
#define SLABCORR_ENGINE_RUN_FINDINGS_H

#include "engine/run/run.h"

/* Fills the report's findings and its counts of flags. */
struct error *findings_write(struct run *run, const struct result_view *result);

#endif
