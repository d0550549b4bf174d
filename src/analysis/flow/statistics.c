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
    double mean, squares;
};

static struct error *gather(const struct result_view *result, size_t output,
                            const struct pair_values *own, uint64_t *counts,
                            struct running *running)
{
    struct error *error = NULL;
    for (size_t pair = 0; !error && pair < result->item_count; pair++) {
        error = result->read(result->context, FLOW_STATUS, pair, 1, own->statuses);
        if (!error)
            error = result->read(result->context, output, pair, 1, own->values);
        for (size_t node = 0; !error && node < own->nodes; node++) {
            if (own->statuses[node])
                continue;
            counts[node]++;
            for (size_t i = node * own->axes; i < (node + 1) * own->axes; i++) {
                double deviation = own->values[i] - running[i].mean;
                running[i].mean += deviation / (double)counts[node];
                running[i].squares += deviation * (own->values[i] - running[i].mean);
            }
        }
    }
    return error;
}

/* The RMS is the kind after the mean. */
static struct error *write_statistics(const struct flow_plan *plan,
                                      const struct result_view *result,
                                      const struct pair_values *own, int source, int mean)
{
    uint64_t *counts = calloc(own->nodes, sizeof *counts);
    struct running *running = calloc(own->nodes * own->axes, sizeof *running);
    struct error *error = counts && running
                              ? gather(result, (size_t)plan->outputs[source], own, counts, running)
                              : error_out_of_memory();
    for (int kind = mean; !error && kind <= mean + 1; kind++) {
        for (size_t i = 0; i < own->nodes * own->axes; i++) {
            size_t node = i / own->axes;
            double count = (double)counts[node];
            own->values[i] = count == 0 ? NAN
                                        : (float)(kind == mean ? running[i].mean
                                                               : sqrt(running[i].squares / count));
        }
        error = result->write(result->context, (size_t)plan->outputs[kind], 0, 1, own->values);
    }
    if (!error)
        error = result->write(result->context, (size_t)plan->outputs[FLOW_COUNT], 0, 1, counts);
    free(counts);
    free(running);
    return error;
}

struct error *flow_write_statistics(const struct flow_plan *plan, const struct result_view *result)
{
    struct pair_values own;
    struct error *error = values_open(plan, &own);
    if (!error)
        error = write_statistics(plan, result, &own, FLOW_DISPLACEMENT, FLOW_MEAN);
    if (!error && plan->velocity_units)
        error = write_statistics(plan, result, &own, FLOW_VELOCITY, FLOW_MEAN_VELOCITY);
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
    fprintf(stream, "Measured a grid of %s; %.1f%% of the vectors are good",
            format_shape(last_grid(plan)->nodes, (int)own.axes).text,
            floor(1000.0 * (double)flags->good / (double)(pairs * own.nodes)) / 10);
    if (lengths[1] > 0)
        fprintf(stream, ", and typically %.3g px long", lengths[0] / lengths[1]);
    fputc('.', stream);
    flag_counts_write(flags, stream);
    if (plan->settings->pairs == PAIRS_AB && plan->input->frame_count % 2)
        fputs(" The last frame has no partner.", stream);
    flow_mention_scale(plan, stream);
    fputc('\n', stream);
    return error;
}
