/* --pairs first. Following a coarse grid of points through the increments from frame to frame gives
 * each pair a guess, however far the specimen has moved, and leaves the pairs independent. */
#include <stdlib.h>

#include "analysis/flow/flow.h"

enum { HALFWAY_ROUNDS = 8 };

/* A pair with under this share of the last one's good vectors has only chance matches. */
#define MIN_GOOD_SHARE 0.25

struct tracker {
    const struct flow_plan *plan;
    float *displacements;      /* of one pair, as the result has them */
    uint16_t *statuses;        /* likewise */
    struct vector *increments; /* the last that could be measured */
    bool is_fresh;             /* those are this pair's */
    size_t good_count;         /* of those */
    struct vector *totals;     /* on the guess's grid, in the first image's coordinates */
};

/* Across a frame that is blank or unlit, the motion is taken to go on as it was. */
static struct error *read_increments(struct tracker *tracker, const struct result_view *result,
                                     size_t pair)
{
    size_t axes = (size_t)tracker->plan->input->frame.axis_count,
           nodes = shape_volume(last_grid(tracker->plan)->nodes);
    struct flag_counts flags = {0};
    struct error *error = result->read(result->context, FLOW_STATUS, pair, 1, tracker->statuses);
    flag_counts_add_all(&flags, tracker->statuses, nodes);
    tracker->is_fresh = (double)flags.good > MIN_GOOD_SHARE * (double)tracker->good_count;
    if (error || !tracker->is_fresh)
        return error;
    tracker->good_count = flags.good;
    error = result->read(result->context, FLOW_DISPLACEMENT, pair, 1, tracker->displacements);
    for (size_t i = 0; !error && i < nodes; i++)
        if (!isnan(tracker->displacements[i * axes]))
            memcpy(tracker->increments[i].displacement + AXIS_COUNT - axes,
                   tracker->displacements + i * axes, axes * sizeof(float));
    return error;
}

/* At a node of the guess's grid plus `share` of a displacement, held within the frame. */
static void sample(const struct flow_plan *plan, const struct field *field, size_t index,
                   float share, const float *displacement, float *value)
{
    struct point node = shape_point(plan->guess_grid.nodes, index);
    float place[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] = float_min(float_max(window_centre(&plan->guess_grid, axis, node.at[axis]) +
                                              share * displacement[axis],
                                          0),
                                (float)(plan->input->frame.shape.size[axis] - 1));
    field_at(field, plan->input->frame.axis_count, 0, place, AXIS_COUNT, value);
}

static void advance(const struct tracker *tracker, struct vector *guesses)
{
    const struct flow_plan *plan = tracker->plan;
    const struct field increments = {*last_grid(plan), tracker->increments},
                       totals = {plan->guess_grid, tracker->totals};
    size_t nodes = shape_volume(plan->guess_grid.nodes);
    for (size_t i = 0; i < nodes; i++) {
        float step[AXIS_COUNT];
        sample(plan, &increments, i, 1, tracker->totals[i].displacement, step);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            tracker->totals[i].displacement[axis] += step[axis];
        guesses[i] = tracker->totals[i];
        guesses[i].status = tracker->is_fresh ? 0 : VECTOR_FILLED;
    }
    /* PIV asks for the point that is at the node halfway. */
    for (size_t i = 0; plan->settings->method == METHOD_PIV && i < nodes; i++)
        for (int round = 0; round < HALFWAY_ROUNDS; round++)
            sample(plan, &totals, i, -0.5F, guesses[i].displacement, guesses[i].displacement);
}

bool flow_follows_last(const struct flow_plan *plan, size_t pair)
{
    return !plan->guesses[pair * shape_volume(plan->guess_grid.nodes)].status;
}

struct error *flow_track(struct flow_plan *plan, const struct result_view *result)
{
    size_t nodes = shape_volume(last_grid(plan)->nodes),
           guess_nodes = shape_volume(plan->guess_grid.nodes);
    struct tracker tracker = {plan, calloc(nodes * AXIS_COUNT, sizeof(float)),
                              calloc(nodes, sizeof(uint16_t)), calloc(nodes, sizeof(struct vector)),
                              .totals = calloc(guess_nodes, sizeof(struct vector))};
    struct error *error =
        tracker.displacements && tracker.statuses && tracker.increments && tracker.totals
            ? NULL
            : error_out_of_memory();
    /* A gap at the start has no motion before it, so it takes the first after it. */
    for (size_t pair = 0; !error && !tracker.good_count && pair < plan->pair_count; pair++)
        error = read_increments(&tracker, result, pair);
    for (size_t pair = 0; !error && pair < plan->pair_count; pair++) {
        error = read_increments(&tracker, result, pair);
        advance(&tracker, plan->guesses + pair * guess_nodes);
    }
    free(tracker.displacements);
    free(tracker.statuses);
    free(tracker.increments);
    free(tracker.totals);
    return error;
}
