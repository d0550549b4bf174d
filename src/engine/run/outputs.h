/* Between a stream's slot and the sink. */
#ifndef SLABCORR_ENGINE_RUN_OUTPUTS_H
#define SLABCORR_ENGINE_RUN_OUTPUTS_H

#include "engine/run/launch.h"

/* The earlier outputs that the pass reads. */
struct error *outputs_read(const struct executor *executor, const struct sink *sink,
                           const struct launch *launch);

/* Those that it fills, and the engine's own. */
struct error *outputs_write(const struct executor *executor, const struct sink *sink,
                            const struct launch *launch);

/* For a plan whose tasks are not its items, so that the batches could not count them. */
struct error *outputs_count_flags(const struct plan *plan, const struct sink *sink,
                                  struct flag_counts *counts);

#endif
