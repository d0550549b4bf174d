/* --reference previous. The pass measures each frame against the one before. Where that one turns
 * out bad, the gap is bridged here on the host, since which frames to compare depends on the
 * outcome for those before. */
#include <stdlib.h>

#include "analysis/align/align.h"

/* The analysis's own stages on this thread alone, opened at the first gap. */
struct bridge {
    const struct align_plan *plan;
    struct device device;
    struct thread_pool alone;
    struct workspace workspace;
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
    thread_pool_init(&bridge->alone, thread_pool_thread() + 1);
    struct error *error = device_open(&bridge->device, DEVICE_CPU, 1);
    workspace_start(&bridge->workspace, &bridge->device,
                    (struct kernel_site){.capacity = 1, .stream_count = 1, .pool = &bridge->alone});
    if (!error)
        error = align_open(plan, &bridge->workspace, &bridge->worker);
    return error ? error : workspace_allocate(&bridge->workspace);
}

static void close_bridge(struct bridge *bridge)
{
    if (!bridge->frames)
        return;
    workspace_close(&bridge->workspace);
    device_close(&bridge->device);
    thread_pool_destroy(&bridge->alone);
    free(bridge->frames);
}

static struct error *measure_across(struct bridge *bridge, size_t onto, size_t frame,
                                    struct frame_shift *link)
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
        *link = *(const struct frame_shift *)bridge->worker.frame_shifts.base;
    return error;
}

static bool is_sound(const struct align_plan *plan, struct frame_shift link)
{
    return !link.status && link.score >= plan->pass_state->least_score;
}

/* The start of the longest run of frames that each match the one before, so that a bad start does
 * not condemn the rest. */
static size_t find_anchor(const struct align_plan *plan)
{
    size_t count = plan->input->frame_count, anchor = count, longest = 0, length = 0;
    for (size_t i = 0; i < count; i++) {
        struct frame_shift link = plan->frame_shifts[i];
        length = is_empty(link) ? 0 : is_sound(plan, link) ? length + 1 : 1;
        if (length > longest) {
            longest = length;
            anchor = i + 1 - length;
        }
    }
    return anchor;
}

static struct frame_shift reversed(struct frame_shift link)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        link.shift[axis] = -link.shift[axis];
    return link;
}

/* Flags a link that is not sound, and turns one that is into a shift. The total is kept in
 * double, so that rounding does not add up along the chain. */
static bool add_link(const struct align_plan *plan, struct frame_shift *link, double *total)
{
    if (!is_sound(plan, *link)) {
        link->status = link->status ? link->status : FLAG_WEAK;
        return false;
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        link->shift[axis] = (float)(total[axis] += link->shift[axis]);
    return true;
}

/* Places the anchor and the frames before it on the first good one. `origin` goes from the one to
 * the other. */
static struct error *follow_back(struct bridge *bridge, size_t *origin)
{
    struct frame_shift *frame_shifts = bridge->plan->frame_shifts;
    size_t anchor = *origin;
    struct frame_shift onto_before = frame_shifts[anchor]; /* the origin's, from the pass */
    frame_shifts[anchor] = (struct frame_shift){0};
    double total[AXIS_COUNT] = {0};
    for (size_t frame = anchor; frame-- > 0;) {
        struct frame_shift own = frame_shifts[frame];
        if (is_empty(own))
            continue;
        frame_shifts[frame] = reversed(onto_before);
        struct error *error = frame + 1 == *origin
                                  ? NULL
                                  : measure_across(bridge, *origin, frame, &frame_shifts[frame]);
        if (error)
            return error;
        if (add_link(bridge->plan, &frame_shifts[frame], total)) {
            frame_shifts[*origin].score = frame_shifts[frame].score;
            onto_before = own;
            *origin = frame;
        }
    }
    frame_shifts[*origin].score = 1;
    for (size_t i = *origin; i <= anchor; i++)
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            frame_shifts[i].shift[axis] -= (float)total[axis];
    return NULL;
}

static struct error *follow_on(struct bridge *bridge, size_t anchor)
{
    const struct align_plan *plan = bridge->plan;
    double total[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        total[axis] = plan->frame_shifts[anchor].shift[axis];
    for (size_t last = anchor, frame = anchor + 1; frame < plan->input->frame_count; frame++) {
        struct frame_shift *link = &plan->frame_shifts[frame];
        if (is_empty(*link))
            continue;
        struct error *error = frame == last + 1 ? NULL : measure_across(bridge, last, frame, link);
        if (error)
            return error;
        if (add_link(plan, link, total))
            last = frame;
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
    struct error *error = follow_back(bridge, origin);
    if (!error)
        error = follow_on(bridge, anchor);
    close_bridge(bridge);
    free(bridge);
    return error;
}
