/* Counts the ordered pairs of pixels at given offsets, by their bins. The input is the quantise
 * stage's planes; all planes of a frame add to its counts. */
#ifndef SLABCORR_KERNELS_COUNT_H
#define SLABCORR_KERNELS_COUNT_H

#include "quantise/quantise.h"

BEGIN_C_DECLARATIONS

struct offset {
    int dy, dx;
};

/* A row of the result: a Chebyshev ring, or if `distance` is 0 the single offset. */
struct relation {
    int distance;
    struct offset offset;
};

struct count_problem {
    struct shape shape;
    int planes, bins;
    bool is_full; /* counts every pair of bins, not only like with like */
    size_t relation_count;
    const struct relation *relations;
};

/* The first three are uint64, and the last float. */
enum { COUNT_HISTOGRAM, COUNT_COUNT, COUNT_PAIRS, COUNT_PROBABILITY };

extern const struct kernel count_cpu;
extern const struct kernel count_cuda;
void count_reference(const struct count_problem *problem, const struct kernel_call *call);

/* The counts of one relation. */
SHARED_INLINE size_t count_cells(const struct count_problem *problem)
{
    return (size_t)problem->bins * (size_t)(problem->is_full ? problem->bins : 1);
}

END_C_DECLARATIONS

#endif
