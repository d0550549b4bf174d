/* The stages and buffers of `align` on one device. */
#ifndef SLABCORR_ANALYSIS_ALIGN_WORKER_H
#define SLABCORR_ANALYSIS_ALIGN_WORKER_H

#include "analysis/align/align.h"
#include "analysis/common/blanks.h"

/* Clean and filtered images, whole and then at each of a fit's levels. */
struct pyramid {
    struct block images[MAX_FIT_LEVELS], levels;
};

struct align_worker {
    const struct align_plan *plan;
    struct device *device;
    struct open_stage clean, clean_reference, clean_others, filter, resample, coarse, refine, fit;
    struct open_stage subshift, move, interim_mean, leave_out;
    struct blank_finder blanks;                         /* for corrected frames */
    struct block reference, known_shifts, known_starts; /* constants */
    struct pyramid frames, shared, others;
    struct block unfiltered, left_out, turned, starts, frame_shifts, subshifted;
    bool has_shared[LIMIT_THREADS]; /* for each stream */
};

/* Of a batch's frames. */
struct known_motion {
    const struct frame_shift *frame_shifts;
    const float *fields;
};

/* batches.c */
struct error *align_open(const void *state, struct workspace *workspace, void *worker);
struct error *align_enqueue(void *worker, const struct batch *batch);

/* measuring.c */
struct error *measuring_open(struct align_worker *worker, struct workspace *workspace);

/* Into the first level of the worker's frames. */
struct error *measuring_prepare(struct align_worker *worker, enum step step,
                                const struct batch *batch);

/* Into its frame shifts, and the batch's outputs. Without `starts` it searches. */
struct error *measuring_run(struct align_worker *worker, enum step step, const struct batch *batch,
                            struct known_motion known, const struct frame_shift *starts);

/* models.c: the turns to try, which lie evenly about 0. */
struct turns {
    int count;
    double step, limit; /* in radians */
};

struct turns turns_to_search(const struct align_plan *plan, double slack);

#endif
