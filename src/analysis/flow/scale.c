#include "analysis/flow/flow.h"

static struct measure_choice stated_pixel_size(const struct analysis_input *input)
{
    struct measure_choice size = {true, input->frame.axis_count, .unit = input->scale.length_unit};
    bool are_equal = true;
    for (int i = 0; i < input->frame.axis_count; i++) {
        size.values[i] = input->scale.pixel_size[AXIS_COUNT - input->frame.axis_count + i];
        are_equal &= size.values[i] == size.values[0];
        if (!(size.values[i] > 0))
            return (struct measure_choice){true};
    }
    size.count = are_equal ? 1 : size.count;
    return size;
}

struct error *flow_plan_scale(struct flow_plan *flow, struct analysis_plan *plan)
{
    const struct scale *scale = &flow->input->scale;
    flow->pixel_size = flow->settings->pixel_size;
    flow->time_step = flow->settings->time_step;
    if (flow->pixel_size.is_auto) {
        flow->pixel_size = stated_pixel_size(flow->input);
        analysis_settle(plan, "pixel-size", format_measure(&flow->pixel_size));
    }
    if (!flow->time_step.is_auto)
        return measure_take_rate(&flow->time_step);
    /* A file states the time between frames, which is not that within a pair. */
    if (scale->time_step > 0 && flow->settings->pairs != PAIRS_AB)
        flow->time_step = (struct measure_choice){true, 1, {scale->time_step}, scale->time_unit};
    analysis_settle(plan, "time-step", format_measure(&flow->time_step));
    return NULL;
}

void flow_mention_scale(const struct flow_plan *plan, FILE *stream)
{
    if (plan->pixel_size.is_auto && plan->pixel_size.count)
        fprintf(stream, " The input's pixel size is %s.", format_measure(&plan->pixel_size).text);
    else if (plan->pixel_size.is_auto && plan->input->scale.pixel_size[AXIS_X] > 0)
        fputs(" The input lacks a pixel size along some axis; --pixel-size gives all.", stream);
    if (plan->time_step.is_auto && plan->time_step.count)
        fprintf(stream, " The input's time step is %s.", format_measure(&plan->time_step).text);
}
