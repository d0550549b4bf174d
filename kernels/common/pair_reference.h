/* The plain way to sample a pair's image, for the references. */
#ifndef SLABCORR_KERNELS_PAIR_REFERENCE_H
#define SLABCORR_KERNELS_PAIR_REFERENCE_H

#include "common/pair_source.h"

/* At a pixel's place plus `share` of a displacement. */
double pair_sample_reference(const struct pair_source *source, int image, size_t pair,
                             struct point at, const float displacement[AXIS_COUNT], double share);

#endif
