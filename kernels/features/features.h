/* Proposes where some of the subsets in doubt have gone, however far, turned and stretched. For
 * images, not volumes.
 *
 * Both images are binned and blurred into thumbnails, whose peaks and pits are the features. A
 * feature is described by a spiral of samples about it, turned to face its brighter side. Each seed
 * is the feature nearest to a doubtful subset. It is described under several stretches, and the
 * second image's most similar feature gives a map. Wrong maps do no harm, since the subsets stage
 * tests each. */
#ifndef SLABCORR_KERNELS_FEATURES_H
#define SLABCORR_KERNELS_FEATURES_H

#include "common/pair_source.h"
#include "common/proposal.h"

BEGIN_C_DECLARATIONS

struct features_problem {
    struct frame_format frame;
    struct window_grid grid;
};

struct features_arguments {
    struct pair_source source;
    struct field origin;    /* where the first image is sampled, as for the deform stage */
    const uint8_t *outline; /* likewise */
    struct pair_gate gate;
    int attempt;
    bool is_first; /* so it is not yet known whether the pattern repeats */
    size_t pair_count;
    const struct vector *vectors;
    struct proposals proposals;
};

static inline struct error *features_run(struct open_stage stage, size_t stream,
                                         const struct features_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

END_C_DECLARATIONS

#endif
