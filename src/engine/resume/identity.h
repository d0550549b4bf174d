/* What a run's numbers depend on, as lines of "name = value": its options that are not at their
 * defaults, and the state of its input. A result stores this, and --resume compares it. Leaving
 * defaults out lets a later version, with more options, go on with this one's runs. */
#ifndef SLABCORR_ENGINE_RESUME_IDENTITY_H
#define SLABCORR_ENGINE_RESUME_IDENTITY_H

#include "base/thread_pool.h"
#include "engine/plan/plan.h"

/* `written_file` is one that the result goes into, or NULL. Free the identity. */
struct error *identity_make(const struct plan *plan, const char *written_file,
                            struct thread_pool *pool, char **identity);

/* Adds all the selected pixels to the plan's hash, if the stack is an array in memory. It may be
 * NULL. */
struct error *identity_hash_array(struct plan *plan, const struct stack *stack);

/* Or else the files' sizes and times stand for all that the job loads. */
bool identity_may_need_pixels(const struct job *job);

#endif
