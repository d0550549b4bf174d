/* The offset and scale of all frames. Those of a closed shutter would clip every lit frame, so they
 * come from a typical one of a few. */
#include <stdlib.h>

#include "analysis/common/contrast.h"
#include "analysis/flow/flow.h"
#include "base/host.h"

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

struct attempt {
    size_t number; /* in the input */
    void *frame;
    struct clean_problem levels;
    bool was_read, is_blank;
};

struct hearing {
    struct flow_plan *plan;
    struct attempt attempts[MAX_ATTEMPTS], *next;
    struct clean_problem witnesses[WITNESSES];
    size_t count;
};

/* A frame that cannot be read is for the pass to report. */
static struct error *try_frame(void *context, size_t index, int thread)
{
    (void)thread;
    const struct hearing *hearing = context;
    const struct analysis_input *input = hearing->plan->input;
    struct attempt *own = hearing->next + index;
    struct error *unread = input->read_frames(input->context, own->number, 1, own->frame);
    own->was_read = !unread;
    error_free(unread);
    return own->was_read ? contrast_measure(&own->levels, own->frame, 0, &own->is_blank) : NULL;
}

static struct error *admit_witness(struct hearing *hearing, const struct attempt *own)
{
    struct flow_plan *plan = hearing->plan;
    if (own->is_blank && own->number == plan->input->first_frame &&
        plan->settings->pairs == PAIRS_FIRST)
        return error_refused("frame %zu is blank, and --pairs first compares every frame with it; "
                             "start later with --frames",
                             own->number);
    if (!own->was_read || own->is_blank)
        return NULL;
    hearing->witnesses[hearing->count++] = own->levels;
    return note_holes(plan, own->frame);
}

/* Each round goes through the whole stack. Returns their end. */
static struct attempt *list_attempts(struct hearing *hearing)
{
    const struct analysis_input *input = hearing->plan->input;
    size_t count = size_min(input->frame_count, MAX_ATTEMPTS),
           stride = size_divide_up(count, WITNESSES);
    struct attempt *end = hearing->next = hearing->attempts;
    for (size_t start = 0; start < stride; start++)
        for (size_t i = start; i < count; i += stride)
            *end++ = (struct attempt){input->first_frame +
                                          i * input->frame_count / count * input->frame_step,
                                      .levels = hearing->plan->levels};
    return end;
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
    size_t bytes = shape_volume(input->frame.shape) * pixel_size(input->frame.type);
    /* A lone pair needs both of its frames, so either will do. */
    size_t wanted = input->frame_count > 2 ? WITNESSES : 1,
           most = input->reads_at_once ? wanted : 1;
    char *frames = host_allocate(most * bytes);
    struct error *error = frames ? NULL : error_out_of_memory();
    struct hearing hearing = {plan};
    const struct attempt *end = list_attempts(&hearing);
    while (!error && hearing.count < wanted && hearing.next < end) {
        size_t count =
            size_min(size_min(wanted - hearing.count, most), (size_t)(end - hearing.next));
        for (size_t i = 0; i < count; i++)
            hearing.next[i].frame = frames + i * bytes;
        error = thread_pool_run_once(input->threads, try_frame, &hearing, count);
        for (size_t i = 0; !error && i < count; i++)
            error = admit_witness(&hearing, hearing.next++);
    }
    free(frames);
    if (hearing.count)
        plan->levels = hearing.witnesses[contrast_find_typical(hearing.witnesses, hearing.count)];
    return error;
}
