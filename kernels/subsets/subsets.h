/* Digital image and volume correlation: fits each window of the first image into the second with an
 * affine or quadratic map, by inverse-compositional Gauss-Newton on the zero-normalised squared
 * differences (Baker and Matthews 2004; Pan, Li and Tong 2013). Pixels that take no part in either
 * image are cut out, and with them those whose samples or slopes lean on them. Where scattered
 * holes would so cost a subset that is mostly valid, it makes do with narrower slopes and fewer
 * pixels. judging.h says how a fit gets its evidence and its uncertainty. */
#ifndef SLABCORR_KERNELS_SUBSETS_H
#define SLABCORR_KERNELS_SUBSETS_H

#include "common/kernel.h"
#include "common/pair_source.h"
#include "common/proposal.h"

BEGIN_C_DECLARATIONS

/* The first image's gradient takes this many pixels on each side. */
enum { SUBSET_MARGIN = 2 };

enum { SUBSET_ROUNDS = 30, STRICT_ROUNDS = 10 };

/* In pixels, at the subset's corner. The second is for a subset at an edge, which may swing for
 * ever as a pixel enters and leaves it. */
#define SUBSET_TOLERANCE 2e-3
#define LATE_TOLERANCE 0.05

/* Steps shrink by a steady factor. So one this short is also the last if that would make the next a
 * quarter of the tolerance. */
#define LONGEST_LAST_STEP 0.02

#define MIN_SUBSET_SHARE 0.5

/* Holes are scattered if under this share of the valid pixels count; then the next is enough, of
 * all of the subset's. */
#define SCATTERED_SHARE 0.75
#define MIN_SCATTERED_SHARE 0.125

#define MAX_SUBSET_STRETCH 4

/* Below this share of its diagonal element, a pivot leaves its parameter undetermined. */
#define MIN_PIVOT_SHARE 1e-6

struct subsets_problem {
    struct frame_format frame;
    bool is_quadratic;
};

/* Attempt 0 fits every subset from `start`. A later one fits those that have a proposal for it,
 * and keeps a fit that is better than the one there. */
struct subsets_arguments {
    struct pair_source source;
    struct box region;  /* the nodes' windows, and the margin */
    struct field start; /* its grid is the subsets'; attempt 0 keeps its peak ratios */
    struct box nodes;
    size_t pair_count;
    const float *firsts; /* the first images, as the deform stage samples the region */
    int attempt;

    /* Each covers the whole grid. */
    struct vector *vectors;
    struct gradient *gradients;
    struct proposals proposals; /* attempt 0 clears them */
};

static inline struct error *subsets_run(struct open_stage stage, size_t stream,
                                        const struct subsets_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* The affine fits of attempt 0, which it does not judge. */
void subsets_reference(const struct subsets_arguments *own);

END_C_DECLARATIONS

#endif
