/* Everything about a run that is settled before a device is touched. */
#ifndef SLABCORR_ENGINE_PLAN_PLAN_H
#define SLABCORR_ENGINE_PLAN_PLAN_H

#include "engine/job.h"
#include "engine/plan/detector.h"
#include "io/sink.h"

/* A selected frame that batches lead with. */
struct held_frame {
    size_t index;
    void *pixels;
    void *mask; /* of a stack of masks */
};

/* It must not move once it is made. */
struct plan {
    const struct job *job;
    struct input_log log; /* its warnings become the whole run's */
    struct stack stack;
    struct detector detector;
    struct analysis_input input;
    struct analysis_plan analysis;
    size_t item_count;
    size_t item_granule; /* items that share chunks */

    /* The most in any kind of pass, or whether any has it. */
    size_t task_count, task_granule, reduced_count, held_count;
    bool has_boxes, has_lead;
    bool tasks_are_items; /* in all of them */

    struct held_frame first;       /* the stack's, if a batch may lead with it */
    struct held_frame later_first; /* the last that a pass chose in its place */

    /* An analysis plans without the frames that it cannot read, but these may be sound. */
    struct error *_Atomic read_shortage;

    uint64_t image_hash; /* of the images that the analysis loaded */
    size_t frame_index_output;
    size_t status_output; /* the engine adds one if the analysis has none */
    char *config;
    struct result_description result;
};

/* The user's, with what the analysis and the other options imply. */
struct selection job_selection(const struct analysis *analysis,
                               const struct run_settings *settings);

/* Release it after an error too. */
struct error *plan_make(struct plan *plan, const struct job *job);
void plan_release(struct plan *plan);

/* Reads the frame, unless it is held already. */
struct error *plan_hold_frame(const struct plan *plan, size_t index, struct held_frame *held);

/* For work on the host before the team exists; 1 once it does. */
int plan_threads(const struct plan *plan);

void plan_frame_indices(const struct plan *plan, struct item_range items, uint64_t *indices);

#endif
