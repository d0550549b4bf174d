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

struct count_arguments {
    size_t frame_count;
    const uint16_t *planes;
    uint64_t *histograms; /* [frame][bin] */
    uint64_t *counts;     /* [frame][relation][cell] */
    uint64_t *pairs;      /* [frame][relation][bin] */
    float *probabilities; /* as the counts */
};

static inline struct error *count_run(struct open_stage stage, size_t stream,
                                      const struct count_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void count_reference(const struct count_problem *problem, const struct count_arguments *call);

/* The counts of one relation. */
SHARED_INLINE size_t count_cells(const struct count_problem *problem)
{
    return (size_t)problem->bins * (size_t)(problem->is_full ? problem->bins : 1);
}

END_C_DECLARATIONS

#endif
