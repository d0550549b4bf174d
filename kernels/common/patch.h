/* The CPU's way to sample a pair's image: a small box of pixels at a time, from a copy in floats of
 * just the part of the frame that they reach. */
#ifndef SLABCORR_KERNELS_PATCH_H
#define SLABCORR_KERNELS_PATCH_H

#include "common/pair_source.h"

enum { PATCH_PIXELS = 2048, WIDEST_PATCH = 64, PATCH_FLOATS = 1 << 15 };

/* A thread's scratch. The caller fills in the box, of at most PATCH_PIXELS, and its displacements.
 */
struct patch {
    struct box box;
    float displacements[AXIS_COUNT][PATCH_PIXELS];
    float samples[PATCH_PIXELS];

    int cells[AXIS_COUNT][PATCH_PIXELS];
    float places[AXIS_COUNT][PATCH_PIXELS];
    float copy[PATCH_FLOATS];
};

/* The `index`th of the boxes that cover a region. */
size_t patch_count(struct shape region, int axis_count);
struct box patch_box(struct box region, int axis_count, size_t index);

/* Sets the samples, at each pixel's place plus `share` of its displacement. */
void patch_sample(struct patch *patch, const struct pair_source *source, int image, size_t pair,
                  float share);

/* pair_pixel for `length` pixels along x. */
void pair_load_row(const struct pair_source *source, int image, size_t pair, struct point start,
                   int length, float *row);

#endif
