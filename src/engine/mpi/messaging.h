/* What ranks.c needs of MPI. messaging_mpi.c is the one file that sees it. */
#ifndef SLABCORR_ENGINE_MPI_MESSAGING_H
#define SLABCORR_ENGINE_MPI_MESSAGING_H

#include "engine/mpi/ranks.h"

struct messaging {
    const char *(*library)(void);
    struct error *(*start)(struct ranks *self);
    void (*finish)(void);
    void (*broadcast)(void *data, size_t bytes, int from);
    void (*merge)(int64_t *sums, size_t count, bool keeps_greatest);
    void (*gather)(const void *data, const int *sizes, const int *offsets, void *all);
    void (*gather_number)(int own, int *all);
    __attribute__((noreturn)) void (*fail_for_memory)(
        void); /* ends every rank, as MPI's own errors do */
};

/* NULL in a build without MPI. */
extern const struct messaging *const messaging;

#endif
