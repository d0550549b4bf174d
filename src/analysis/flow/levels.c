/* The offset and scale of all frames. Those of a closed shutter would clip every lit frame, so they
 * come from a typical one of a few. */
#include <stdlib.h>

#include "analysis/common/contrast.h"
#include "analysis/flow/flow.h"

enum { MAX_ATTEMPTS = 32 };

/* An ensemble is validated without its frames, and NaNs that they all have must count as a mask. */
static struct error *note_holes(struct flow_plan *plan, const void *frame)
{
    const struct frame_format *format = &plan->input->frame;
    size_t pixels = shape_volume(format->shape);
    if (!plan->settings->ensemble || pixel_is_integer(format->type))
        return NULL;
    bool is_first = !plan->holes;
    if (is_first)
        plan->holes = malloc(pixels);
    if (!plan->holes)
        return error_out_of_memory();
    for (size_t i = 0; i < pixels; i++)
        plan->holes[i] =
            (is_first || plan->holes[i]) &&
            ((format->mask && format->mask[i]) || !isfinite(pixel_load(frame, format->type, i)));
    return NULL;
}

/* Adds a witness unless the frame is blank. One that cannot be read is for the pass to report. */
static struct error *try_frame(struct flow_plan *plan, size_t selected, void *frame,
                               struct clean_problem *witnesses, size_t *count)
{
    const struct analysis_input *input = plan->input;
    size_t number = input->first_frame + selected * input->frame_step;
    struct error *error = input->read_frames(input->context, number, 1, frame);
    if (error) {
        error_free(error);
        return NULL;
    }
    bool is_blank = true;
    witnesses[*count] = plan->levels;
    error = contrast_measure(&witnesses[*count], frame, 0, &is_blank);
    *count += !is_blank;
    if (!error && is_blank && selected == 0 && plan->settings->pairs == PAIRS_FIRST)
        return error_refused("frame %zu is blank, and --pairs first compares every frame with it; "
                             "start later with --frames",
                             number);
    return error || is_blank ? error : note_holes(plan, frame);
}

bool flow_takes_frames_as_they_are(const struct flow_plan *plan)
{
    const struct frame_format *frame = &plan->input->frame;
    return pixel_is_integer(frame->type) && !frame->mask && !plan->settings->background &&
           !plan->settings->ensemble && !plan->settings->equalise;
}

bool flow_resamples(const struct flow_plan *plan)
{
    return !flow_takes_frames_as_they_are(plan) || plan->grid_count > 1 ||
           plan->settings->method == METHOD_DIC;
}

struct error *flow_find_levels(struct flow_plan *plan)
{
    const struct analysis_input *input = plan->input;
    plan->levels = (struct clean_problem){input->frame, 0, 1};
    /* Only copies are scaled, but a blank first frame must still be noticed. */
    if (!flow_resamples(plan) && !plan->finds_hot_pixels && plan->settings->pairs != PAIRS_FIRST)
        return NULL;
    void *frame = calloc(shape_volume(input->frame.shape), pixel_size(input->frame.type));
    struct error *error = frame ? NULL : error_out_of_memory();
    struct clean_problem witnesses[WITNESSES];
    /* A lone pair needs both of its frames, so either will do. */
    size_t count = 0, wanted = input->frame_count > 2 ? WITNESSES : 1;
    size_t attempts = size_min(input->frame_count, MAX_ATTEMPTS);
    size_t stride = size_divide_up(attempts, WITNESSES);
    for (size_t start = 0; start < stride; start++)
        for (size_t i = start; !error && count < wanted && i < attempts; i += stride)
            error = try_frame(plan, i * input->frame_count / attempts, frame, witnesses, &count);
    free(frame);
    if (count)
        plan->levels = witnesses[contrast_find_typical(witnesses, count)];
    return error;
}
