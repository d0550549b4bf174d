/* What a device holds for flow, and what it has in hand during a batch. */
#ifndef SLABCORR_ANALYSIS_FLOW_WORKER_H
#define SLABCORR_ANALYSIS_FLOW_WORKER_H

#include "analysis/common/tiles.h"
#include "analysis/flow/flow.h"
#include "deform/deform.h"

struct flow_worker {
    const struct flow_plan *plan;
    struct open_stage deform, correlate[LIMIT_WINDOWS], field, background_stage, hot, equalise;
    struct open_stage polish, subsets, features;
    struct blank_finder blanks;                     /* for frames that are corrected */
    struct block mask, background, guesses, origin; /* constants */
    struct block frame_statuses, hot_marks, hot_pairs, equalised, tile, vectors[3], kept;
    struct block gradients, proposals, latest_attempts, twins;
    size_t tile_pixels; /* of one image */
};

struct flow_batch {
    const struct flow_worker *worker;
    const struct batch *batch;
    struct pair_source frames; /* as they came */
    struct pair_source source; /* what is correlated */

    /* Under a later reference frame, where the first frame's points are in that, and its mask. */
    struct field origin;
    const uint8_t *outline;

    struct validation validation;
    struct vector *third; /* the buffer that the validation does not have */
};

/* worker.c */
struct error *flow_open(const void *state, struct workspace *workspace, void *worker);

/* batches.c */
struct error *flow_enqueue(void *worker, const struct batch *batch);

/* windows.c: into the validation's current vectors, or an ensemble's sums. */
struct error *flow_correlate_windows(const struct flow_batch *own, size_t window, bool is_last);
struct error *flow_flag_blank_windows(const struct flow_batch *own, const struct window_grid *grid);

/* Of the first images alone, into the tile. */
struct deform_arguments flow_first_images(const struct flow_batch *own);

/* fitting.c: from the validation's prediction to validated subsets. */
struct error *flow_fit_subsets(struct flow_batch *own);

#endif
