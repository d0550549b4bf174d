/* Digital image and volume correlation: fits each window of the first image into the second with an
 * affine map, by inverse-compositional Gauss-Newton on the zero-normalised squared differences
 * (Baker and Matthews 2004; Pan, Li and Tong 2013). Pixels that take no part in either image are
 * cut out, and with them those whose samples or slopes lean on them. Where scattered holes would so
 * cost a subset that is mostly valid, it makes do with narrower slopes and fewer pixels. */
#ifndef SLABCORR_KERNELS_SUBSETS_H
#define SLABCORR_KERNELS_SUBSETS_H

#include "common/pair_source.h"
#include "field/field.h"

BEGIN_C_DECLARATIONS

/* The first image's gradient takes this many pixels on each side. */
enum { SUBSET_MARGIN = 2 };

enum { SUBSET_ROUNDS = 30, STRICT_ROUNDS = 10 };

/* In pixels, at the subset's corner. The second is for a subset at an edge, which may swing for
 * ever as a pixel enters and leaves it. */
#define SUBSET_TOLERANCE 2e-3
#define LATE_TOLERANCE 0.05

#define MIN_SUBSET_SHARE 0.5

/* Holes are scattered if under this share of the valid pixels count; then the next is enough, of
 * all of the subset's. */
#define SCATTERED_SHARE 0.75
#define MIN_SCATTERED_SHARE 0.125

#define MAX_SUBSET_STRETCH 4

/* Below this share of its diagonal element, a pivot leaves its parameter undetermined. */
#define MIN_PIVOT_SHARE 1e-6

/* The problem is the frames' frame_format. */
struct subsets_arguments {
    struct pair_source source;
    struct box region;  /* the nodes' windows, and the margin */
    struct field start; /* its grid is the subsets'; each keeps its peak ratio */
    struct box nodes;
    size_t pair_count;
    const float *firsts; /* the first images, as the deform stage samples the region in place */

    /* Each covers the whole grid. */
    struct vector *vectors;
    struct gradient *gradients;
};

static inline struct error *subsets_run(struct open_stage stage, size_t stream,
                                        const struct subsets_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void subsets_reference(const struct subsets_arguments *own);

END_C_DECLARATIONS

#endif
