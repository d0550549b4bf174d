/* --reference previous. The pass measures each frame against the one before. Where that one turns
 * out bad, the gap is bridged here on the host, since which frames to compare depends on the
 * outcome for those before. */
#include <stdlib.h>

#include "analysis/align/align.h"

/* The analysis's own stages on this thread alone, opened at the first gap. */
struct bridge {
    const struct align_plan *plan;
    struct device device;
    struct crew alone;
    struct workshop workshop;
    struct align_worker worker;
    char *frames;
};

static struct error *open_bridge(struct bridge *bridge)
{
    const struct align_plan *plan = bridge->plan;
    bridge->frames = calloc(2 * plan->pixels, pixel_size(plan->input->frame.type));
    if (!bridge->frames)
        return error_out_of_memory();
    /* Scratch goes by the thread's number. */
    crew_init(&bridge->alone, crew_thread() + 1);
    struct error *error = device_open(&bridge->device, DEVICE_CPU, 1);
    workshop_start(&bridge->workshop, &bridge->device,
                   (struct kernel_site){.capacity = 1, .stream_count = 1, .crew = &bridge->alone});
    if (!error)
        error = align_open(plan, &bridge->workshop, &bridge->worker);
    return error ? error : workshop_allocate(&bridge->workshop);
}

static void close_bridge(struct bridge *bridge)
{
    if (!bridge->frames)
        return;
    workshop_close(&bridge->workshop);
    device_close(&bridge->device);
    crew_destroy(&bridge->alone);
    free(bridge->frames);
}

static struct error *measure_across(struct bridge *bridge, size_t onto, size_t frame,
                                    struct placing *link)
{
    const struct analysis_input *input = bridge->plan->input;
    size_t frame_bytes = bridge->plan->pixels * pixel_size(input->frame.type);
    struct error *error = bridge->frames ? NULL : open_bridge(bridge);
    for (size_t i = 0; !error && i < 2; i++)
        error = input->read_frames(input->context,
                                   input->first_frame + (i ? frame : onto) * input->frame_step, 1,
                                   bridge->frames + i * frame_bytes);
    float shift[AXIS_COUNT], score = 0;
    uint16_t status = 0;
    struct batch batch = {
        .item_count = 1, .frames = bridge->frames, .outputs = {shift, &score, &status}};
    if (!error)
        error = align_enqueue(&bridge->worker, &batch);
    if (!error)
        *link = *(const struct placing *)bridge->worker.placings.base;
    return error;
}

static bool is_sound(const struct align_plan *plan, struct placing link)
{
    return !link.status && link.score >= plan->course->least_score;
}

/* The first frame that the next one matches, so that a bad first frame does not condemn the rest.
 * Failing that, the first with anything in it. */
static size_t find_anchor(const struct align_plan *plan)
{
    size_t count = plan->input->frame_count, anchor = 0;
    for (size_t i = 0; i + 1 < count; i++)
        if (!is_empty(plan->placings[i]) && is_sound(plan, plan->placings[i + 1]))
            return i;
    while (anchor < count && is_empty(plan->placings[anchor]))
        anchor++;
    return anchor;
}

/* Places the frames on one side of the anchor. `last` starts as the anchor, and ends as the last
 * good frame that way. The sum is kept in double, so that rounding does not add up along the chain.
 */
static struct error *follow(struct bridge *bridge, bool forward, size_t *last)
{
    const struct align_plan *plan = bridge->plan;
    double total[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        total[axis] = plan->placings[*last].shift[axis];
    size_t anchor = *last, count = forward ? plan->input->frame_count - 1 - anchor : anchor;
    for (size_t distance = 1; distance <= count; distance++) {
        size_t frame = forward ? anchor + distance : anchor - distance;
        struct placing *link = &plan->placings[frame];
        if (is_empty(*link))
            continue;
        struct error *error =
            frame == *last + 1 ? NULL : measure_across(bridge, *last, frame, link);
        if (error)
            return error;
        if (!is_sound(plan, *link)) {
            link->status = link->status ? link->status : FLAG_WEAK;
            continue;
        }
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            link->shift[axis] = (float)(total[axis] += link->shift[axis]);
        *last = frame;
    }
    return NULL;
}

struct error *align_chain(struct align_plan *plan, size_t *origin)
{
    size_t anchor = *origin = find_anchor(plan);
    if (anchor == plan->input->frame_count)
        return NULL;
    struct bridge *bridge = calloc(1, sizeof *bridge);
    if (!bridge)
        return error_out_of_memory();
    bridge->plan = plan;
    struct placing *own = &plan->placings[anchor];
    *own = (struct placing){.score = 1};
    struct error *error = follow(bridge, false, origin);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float onto_anchor = plan->placings[*origin].shift[axis];
        for (size_t i = *origin; i <= anchor; i++)
            plan->placings[i].shift[axis] -= onto_anchor;
    }
    if (!error)
        error = follow(bridge, true, &anchor);
    close_bridge(bridge);
    free(bridge);
    return error;
}
