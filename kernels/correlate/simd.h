/* The CPU's fast way with the usual windows of an image: several at once, each in its own lane
 * from its pixels to its peak. So no window's result depends on its companions. */
#ifndef SLABCORR_KERNELS_SIMD_H
#define SLABCORR_KERNELS_SIMD_H

#include "common/lanes_fft.h"
#include "correlate/correlate.h"

struct simd_windows {
    struct lanes_fft along_y, along_x;
    struct block fields; /* for each thread */
};

/* Returns false if the problem does not suit. */
bool simd_windows_open(struct simd_windows *simd, const struct correlate_problem *problem,
                       const struct kernel_site *site);

/* For `count` windows along x from `node`, which is at most FFT_LANES. */
void simd_windows_correlate(const struct simd_windows *simd, const struct correlate_arguments *own,
                            size_t pair, struct point node, int count, int thread,
                            struct vector *vectors);

#endif
