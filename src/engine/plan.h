/* Everything about a run that is settled before a device is touched. */
#ifndef SLABCORR_ENGINE_PLAN_H
#define SLABCORR_ENGINE_PLAN_H

#include "engine/detector.h"
#include "engine/job.h"
#include "io/result_file.h"

/* It must not move once it is made. */
struct plan {
    const struct job *job;
    struct name_list input_files;
    struct stack stack;
    struct detector detector;
    struct analysis_plan analysis;
    size_t item_count;
    void *first_frame;   /* for ITEM_PAIR_WITH_FIRST */
    size_t item_granule; /* items that share chunks */
    uint64_t image_hash; /* of the images that the analysis loaded */
    size_t frame_index_output;
    size_t status_output; /* the engine's own, if the analysis has none; otherwise 0 */
    struct result_description result;
};

/* Release it after an error too. */
struct error *plan_make(struct plan *plan, const struct job *job);
void plan_release(struct plan *plan);

/* The selected frames that lie in a batch's buffer. For ITEM_PAIR_WITH_FIRST, the first of them is
 * replaced by the stack's first. */
struct item_range plan_frames_of(const struct plan *plan, struct item_range items);

/* The bytes that an item moves to and from a device. */
size_t plan_item_bytes(const struct plan *plan);

void plan_frame_indices(const struct plan *plan, struct item_range items, uint64_t *indices);

#endif
