/* The host's copies of a pass's reductions, which may be gigabytes. */
#ifndef SLABCORR_ENGINE_RUN_SUMS_H
#define SLABCORR_ENGINE_RUN_SUMS_H

#include "base/thread_pool.h"
#include "engine/plan/pass.h"

void sums_merge(const struct pass *pass, int64_t *total, const int64_t *more);

/* Threads that serve the pool help with these. */
void sums_merge_held(const struct pass *pass, size_t part, int64_t *total, const int64_t *held,
                     struct thread_pool *pool);
void sums_clear(const struct pass *pass, int64_t *sums, struct thread_pool *pool);

#endif
