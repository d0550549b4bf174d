/* The processes of one run, under an MPI launcher. Without one there is a single rank, and all of
 * this is trivial.
 *
 * Every rank must make the same calls in the same order, one at a time. A rank that fails skips to
 * its next ranks_agree, so each of the exchanges must follow a ranks_agree that found no error. */
#ifndef SLABCORR_ENGINE_MPI_RANKS_H
#define SLABCORR_ENGINE_MPI_RANKS_H

#include "base/error.h"

struct ranks {
    int index, count;
    int node; /* the same for the ranks of one machine */
};

struct error *ranks_start(void);
void ranks_finish(void);
struct ranks ranks_self(void);
bool ranks_are_launched(void); /* even if there is only one */

/* Gives every rank the error of the lowest that has one. After that, it only hands back `error`. */
struct error *ranks_agree(struct error *error);

/* For all ranks, to go on after an error that they have agreed on. */
void ranks_forget_error(void);

/* Sleeps until all are here. The two that follow spin, on a core that may have work to do. */
void ranks_wait(void);

/* From rank 0. */
void ranks_broadcast(void *data, size_t bytes);

/* Gives every rank the total of each value, or the greatest. */
void ranks_merge(int64_t *sums, size_t count, bool keeps_greatest);

/* Gives every rank all the ranks' data, in their order. Free it. A single rank gets NULL and no
 * bytes if memory runs out. */
void *ranks_gather(const void *data, size_t bytes, size_t *total_bytes);

/* The MPI library of this build, or NULL. */
const char *ranks_library(void);

#endif
