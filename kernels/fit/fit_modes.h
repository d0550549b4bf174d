/* The shapes of which a non-rigid field is a sum: along each axis, the modes of a beam with free
 * ends. Unlike cosines, they let a smooth field keep its slope at an edge. There are as many as
 * nodes, and they are orthonormal. */
#ifndef SLABCORR_KERNELS_FIT_MODES_H
#define SLABCORR_KERNELS_FIT_MODES_H

#include "fit/fit.h"

BEGIN_C_DECLARATIONS

enum { MODE_GROUPS = 48 };

struct mode_traits {
    float roughness; /* the reciprocal of its prior variance, but for a factor */
    float mass;      /* the share of its nodes' sum of squares that is left between them */
    int32_t ranked;  /* the mode that has this one's number as its rank, smoothest first */
};

struct mode_tables {
    /* For z, y and x in turn: each node's value of each mode, and then the transpose. */
    float *bases;
    struct mode_traits *traits;

    /* Modes within a factor of two in roughness over mass, by rank. The constant one is in none. */
    int group_count, group_starts[MODE_GROUPS + 1];
    float group_roughness[MODE_GROUPS];
};

/* Release them after an error too. */
struct error *mode_tables_make(const struct fit_problem *problem, struct mode_tables *tables);
void mode_tables_release(struct mode_tables *tables);

SHARED_INLINE size_t mode_basis_start(struct shape nodes, int axis)
{
    size_t start = 0;
    for (int before = 0; before < axis; before++)
        start += 2 * (size_t)nodes.size[before] * (size_t)nodes.size[before];
    return start;
}

END_C_DECLARATIONS

#endif
