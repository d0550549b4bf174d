/* What is read back from the finished fields: their statistics, and the summary. */
#include <stdlib.h>

#include "analysis/flow/flow.h"

/* The summary's typical displacement comes from this many pairs, so that it takes no time. */
enum { SAMPLED_PAIRS = 8 };

/* One pair's vectors. */
struct pair_values {
    size_t nodes, axes;
    uint16_t *statuses;
    float *values;
};

static struct error *values_open(const struct flow_plan *plan, struct pair_values *own)
{
    own->nodes = shape_volume(last_grid(plan)->nodes);
    own->axes = (size_t)plan->input->frame.axis_count;
    own->statuses = calloc(own->nodes, sizeof *own->statuses);
    own->values = calloc(own->nodes * own->axes, sizeof *own->values);
    return own->statuses && own->values ? NULL : error_out_of_memory();
}

static void values_close(struct pair_values *own)
{
    free(own->statuses);
    free(own->values);
}

/* Welford's update, which loses nothing to a large mean. */
struct running {
    double count, means[AXIS_COUNT], products[AXIS_COUNT][AXIS_COUNT];
};

static void running_add(struct running *running, const float *values, size_t axes, double scale)
{
    double deviations[AXIS_COUNT];
    running->count++;
    for (size_t i = 0; i < axes; i++) {
        deviations[i] = scale * values[i] - running->means[i];
        running->means[i] += deviations[i] / running->count;
        for (size_t j = 0; j <= i; j++)
            running->products[j][i] = running->products[i][j] +=
                deviations[j] * (scale * values[i] - running->means[i]);
    }
}

/* Of the displacements, or of the velocities: in pixels a frame, if the result has none. */
static struct error *gather(const struct flow_plan *plan, const struct result_view *result,
                            int kind, const struct pair_values *own, struct running *running)
{
    bool is_stored = plan->outputs[kind] >= 0;
    memset(running, 0, own->nodes * sizeof *running);
    struct error *error = NULL;
    for (size_t pair = 0; !error && pair < result->item_count; pair++) {
        error = result->read(result->context, FLOW_STATUS, pair, 1, own->statuses);
        if (!error)
            error = result->read(result->context,
                                 is_stored ? (size_t)plan->outputs[kind] : FLOW_DISPLACEMENT, pair,
                                 1, own->values);
        double scale = is_stored ? 1 : 1 / flow_pair_interval(plan, pair);
        for (size_t node = 0; !error && node < own->nodes; node++)
            if (!own->statuses[node])
                running_add(running + node, own->values + node * own->axes, own->axes, scale);
    }
    return error;
}

/* `room` holds a tensor for each node. */
static struct error *write_statistic(const struct flow_plan *plan, const struct result_view *result,
                                     int kind, const struct running *running, void *room)
{
    if (plan->outputs[kind] < 0)
        return NULL;
    size_t axes = (size_t)plan->input->frame.axis_count;
    size_t each = kind == FLOW_COUNT ? 1 : kind == FLOW_REYNOLDS_STRESS ? axes * axes : axes;
    for (size_t at = 0; at < shape_volume(last_grid(plan)->nodes) * each; at++) {
        const struct running *own = running + at / each;
        size_t i = at % each;
        double value = kind == FLOW_COUNT ? own->count
                       : own->count == 0  ? NAN
                       : kind == FLOW_REYNOLDS_STRESS
                           ? own->products[i / axes][i % axes] / own->count
                       : kind == FLOW_MEAN || kind == FLOW_MEAN_VELOCITY
                           ? own->means[i]
                           : sqrt(own->products[i][i] / own->count);
        pixel_store(room, kind == FLOW_COUNT ? PIXEL_U64 : PIXEL_F32, at, value);
    }
    return result->write(result->context, (size_t)plan->outputs[kind], 0, 1, room);
}

struct error *flow_write_statistics(const struct flow_plan *plan, const struct result_view *result)
{
    struct pair_values own;
    struct error *error = values_open(plan, &own);
    struct running *running = calloc(own.nodes, sizeof *running);
    float *room = calloc(own.nodes, own.axes * own.axes * sizeof *room);
    if (!error && !(running && room))
        error = error_out_of_memory();
    for (int kind = FLOW_COUNT; !error && kind <= FLOW_REYNOLDS_STRESS; kind++) {
        if (kind == FLOW_COUNT || kind == FLOW_MEAN_VELOCITY)
            error = gather(plan, result, kind == FLOW_COUNT ? FLOW_DISPLACEMENT : FLOW_VELOCITY,
                           &own, running);
        if (!error)
            error = write_statistic(plan, result, kind, running, room);
    }
    free(running);
    free(room);
    values_close(&own);
    return error;
}

/* Adds the lengths of the good vectors to the first, and their number to the second. */
static void add_lengths(const struct pair_values *own, double totals[2])
{
    for (size_t node = 0; node < own->nodes; node++) {
        double squares = 0;
        for (size_t i = node * own->axes; i < (node + 1) * own->axes; i++)
            squares += (double)own->values[i] * own->values[i];
        totals[0] += own->statuses[node] ? 0 : sqrt(squares);
        totals[1] += !own->statuses[node];
    }
}

static void warn_of_empty_pairs(const struct flow_plan *plan, size_t count, size_t pairs)
{
    if (!count)
        return;
    warnings_add(
        plan->input->warnings,
        "%zu of %zu pair%s no good vector; check --pairs and any --mask, and try %s", count, pairs,
        pairs == 1   ? " has"
        : count == 1 ? "s has"
                     : "s have",
        plan->settings->method == METHOD_DIC
            ? "a larger --window, or --equalise under uneven light"
            : "a larger first --window for a long motion, --equalise or --background for faint "
              "particles, or --method dic for a turn");
}

struct error *flow_summarise(const void *state, const struct result_view *result,
                             const struct flag_counts *flags, FILE *stream)
{
    const struct flow_plan *plan = state;
    size_t pairs = plan->settings->ensemble ? 1 : result->item_count;
    double lengths[2] = {0};
    struct pair_values own;
    struct error *error = values_open(plan, &own);
    for (size_t pair = 0; !error && pair < pairs; pair += size_divide_up(pairs, SAMPLED_PAIRS)) {
        error = result->read(result->context, FLOW_STATUS, pair, 1, own.statuses);
        if (!error)
            error = result->read(result->context, FLOW_DISPLACEMENT, pair, 1, own.values);
        if (!error)
            add_lengths(&own, lengths);
    }
    values_close(&own);
    warn_of_empty_pairs(plan, flags->empty_items, pairs);
    fprintf(stream, "Measured a grid of %s; %.1f%% of the vectors are good",
            format_shape(last_grid(plan)->nodes, (int)own.axes).text,
            floor(1000.0 * (double)flags->good / (double)(pairs * own.nodes)) / 10);
    if (lengths[1] > 0)
        fprintf(stream, ", and typically %.3g px long", lengths[0] / lengths[1]);
    fputc('.', stream);
    flag_counts_write(flags, stream);
    if (plan->settings->pairs == PAIRS_AB && plan->input->frame_count % 2)
        fputs(" The last frame has no partner.", stream);
    if (plan->series && plan->series->reference)
        fputs(
            " The pattern faded, so later frames took over as the reference; see reference_frame.",
            stream);
    flow_mention_scale(plan, stream);
    fputc('\n', stream);
    return error;
}
