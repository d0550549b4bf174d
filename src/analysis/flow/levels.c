/* The offset and scale of all frames. Those of a closed shutter would clip every lit frame, so they
 * come from the middle one of a few. */
#include <stdlib.h>

#include "analysis/common/contrast.h"
#include "analysis/flow/flow.h"

enum { WITNESSES = 5, MAX_ATTEMPTS = 32 };

static int compare_scales(const void *one, const void *other)
{
    double a = ((const struct clean_problem *)one)->scale,
           b = ((const struct clean_problem *)other)->scale;
    return (a > b) - (a < b);
}

/* Adds a witness unless the frame is blank. One that cannot be read is for the pass to report. */
static struct error *try_frame(const struct flow_plan *plan, size_t selected, void *frame,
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
    return error;
}

bool flow_takes_frames_as_they_are(const struct flow_plan *plan)
{
    const struct frame_format *frame = &plan->input->frame;
    return pixel_is_integer(frame->type) && !frame->mask && !plan->settings->background &&
           !plan->settings->ensemble;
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
    if (!flow_resamples(plan) && plan->settings->pairs != PAIRS_FIRST)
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
    qsort(witnesses, count, sizeof *witnesses, compare_scales);
    if (count)
        plan->levels = witnesses[(count - 1) / 2];
    return error;
}
