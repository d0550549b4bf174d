/* What stands between the stored pixels and an analysis: masks, dead pixels, dark and flat fields,
 * and the conversion to a working type. */
#ifndef SLABCORR_ENGINE_PLAN_DETECTOR_H
#define SLABCORR_ENGINE_PLAN_DETECTOR_H

#include "condition/condition.h"
#include "engine/job.h"

struct detector {
    struct frame_format frame; /* as the analysis gets it */
    bool needs_conditioning;
    struct condition_problem conditioning;
    uint8_t *mask, *channel_masks;
    struct stack mask_stack; /* open if --mask has one for each frame */
    bool heeds_file;         /* it was told by the input's own of pixels that are not valid */
    struct image dark, gain;
};

/* With no mask and no conversion. It needs no release. */
struct detector detector_as_stored(const struct stack *stack);

struct error *detector_load(struct detector *detector, const struct stack *stack,
                            const struct analysis *analysis, const struct run_settings *settings,
                            struct input_log *log);
void detector_release(struct detector *detector);

/* NULL if there is none. */
static inline const struct stack *detector_mask_stack(const struct detector *detector)
{
    return detector->mask_stack.source ? &detector->mask_stack : NULL;
}

static inline struct error *blame_mask(struct error *error)
{
    return error_add_context(error, "--mask");
}

/* As an analysis gets it, with all its channels. */
static inline size_t detector_frame_bytes(const struct detector *detector)
{
    return shape_volume(detector->conditioning.frame) * pixel_size(detector->frame.type);
}

/* Reads selected frames as an analysis gets them, on up to `threads` threads of its own. But no
 * correction gives a pattern to one that is constant as stored. */
struct error *detector_read_frames(const struct detector *detector, const struct stack *stack,
                                   struct item_range frames, int threads, void *pixels);

#endif
