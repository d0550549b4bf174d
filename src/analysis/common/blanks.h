/* Finding the frames of a batch that are constant as stored. */
#ifndef SLABCORR_ANALYSIS_COMMON_BLANKS_H
#define SLABCORR_ANALYSIS_COMMON_BLANKS_H

#include "analysis/analysis.h"
#include "blank/blank.h"

struct blank_finder {
    struct blank_problem problem;
    struct open_stage stage;
    struct block mask;
};

/* `mask` may be NULL, and outlives the workspace. */
struct error *blank_finder_open(struct blank_finder *finder, const struct analysis_input *input,
                                const uint8_t *mask, struct workspace *workspace);

/* For `count` of the batch's frames, after the first `skipped`. */
struct error *find_blank_frames(const struct blank_finder *finder, const struct batch *batch,
                                size_t skipped, size_t count, struct blank_outputs outputs);

#endif
