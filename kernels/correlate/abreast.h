/* The CPU's quick way with the usual windows of an image: several abreast, each in its own lane
 * from its pixels to its peak. So no window's result depends on its companions. */
#ifndef SLABCORR_KERNELS_CORRELATE_ABREAST_H
#define SLABCORR_KERNELS_CORRELATE_ABREAST_H

#include "common/lanes_fft.h"
#include "correlate/correlate.h"

struct abreast {
    struct lanes_fft along_y, along_x;
    struct block fields; /* for each thread */
};

/* Returns false if the problem does not suit. */
bool abreast_open(struct abreast *abreast, const struct correlate_problem *problem,
                  const struct kernel_site *site);

/* For `count` windows along x from `node`, which is at most FFT_LANES. */
void abreast_correlate(const struct abreast *abreast, const struct correlate_arguments *own,
                       size_t pair, struct point node, int count, int thread,
                       struct vector *vectors);

#endif
