/* Everything about a run that is settled before a device is touched. */
#ifndef SLABCORR_ENGINE_PLAN_PLAN_H
#define SLABCORR_ENGINE_PLAN_PLAN_H

#include "engine/job.h"
#include "engine/plan/detector.h"
#include "io/sink.h"

/* It must not move once it is made. */
struct plan {
    const struct job *job;
    struct name_list input_files;
    struct name_list input_names; /* of the stack, images and results read, as FILE:/path */
    struct stack stack;
    struct detector detector;
    struct analysis_input input;
    struct analysis_plan analysis;
    size_t item_count;
    void *first_frame;   /* the stack's, if a batch may lead with it */
    size_t item_granule; /* items that share chunks */
    uint64_t image_hash; /* of the images that the analysis loaded */
    size_t frame_index_output;
    size_t status_output; /* the engine's own, if the analysis has none; otherwise 0 */
    struct result_description result;
};

/* Release it after an error too. */
struct error *plan_make(struct plan *plan, const struct job *job);
void plan_release(struct plan *plan);

/* What lies in a batch's buffer: the stack's first frame if `lead` is 1, then selected frames. */
struct frame_span {
    size_t lead, first, count;
};

struct frame_span plan_frames_of(const struct plan *plan, struct item_range items);

/* The frames in the buffer of a batch of so many items, and those from one item to the next. */
size_t plan_frame_count(const struct plan *plan, size_t item_count);
size_t plan_item_stride(const struct plan *plan);

struct sum_rule plan_sums(const struct plan *plan, int pass);

/* Whether a pass computes a value of this output for each item. */
bool plan_fills(const struct plan *plan, int pass, size_t output);

/* The bytes that an item moves to and from a device. */
size_t plan_item_bytes(const struct plan *plan);

void plan_frame_indices(const struct plan *plan, struct item_range items, uint64_t *indices);

#endif
