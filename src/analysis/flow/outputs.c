/* The datasets of a result. */
#include "analysis/flow/flow.h"

enum layout { FOR_EACH_PAIR, FOR_ALL_PAIRS };

/* A dataset on the grid, whose values have `rank` axes of the images' number of axes. */
static void add_field(struct flow_plan *flow, struct analysis_plan *plan, int kind,
                      enum layout layout, int rank, struct output output)
{
    int axis_count = flow->input->frame.axis_count;
    output.once = layout == FOR_ALL_PAIRS || flow->settings->ensemble;
    /* So that a script reads an ensemble as it does a single pair. */
    if (layout == FOR_EACH_PAIR && flow->settings->ensemble)
        output.extents[output.axis_count++] = 1;
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
        output.extents[output.axis_count++] = (size_t)last_grid(flow)->nodes.size[axis];
    for (int i = 0; i < rank; i++)
        output.extents[output.axis_count++] = (size_t)axis_count;
    flow->outputs[kind] = (int)plan->output_count;
    plan->outputs[plan->output_count++] = output;
}

static struct output floats(const char *name, const char *units, const char *description)
{
    return (struct output){name, units, description, PIXEL_F32};
}

static const char *unit_of(const struct measure_choice *choice, const char *absent,
                           const char *unnamed)
{
    return !choice->count ? absent : *choice->unit ? choice->unit : unnamed;
}

static void add_derived(struct flow_plan *flow, struct analysis_plan *plan)
{
    int turn_rank = flow->input->frame.axis_count == 3;
    const struct {
        int rank;
        const char *units, *description;
    } kinds[ARRAY_LENGTH(flow_derived_names)] = {
        {turn_rank, flow->rate_units,
         "dv_x/dy - dv_y/dx, positive anticlockwise on a screen; in volumes a vector, with this as "
         "its z"},
        {0, flow->rate_units, "The trace of the velocity gradient"},
        {0, flow->rate_units, "The largest imaginary part of the velocity gradient's eigenvalues"},
        {turn_rank, "degree",
         "Of R in F = RU, positive anticlockwise on a screen; in volumes a rotation vector"},
        {1, "1", "The eigenvalues of the Green-Lagrange strain, largest first"},
        {2, "1", "Hencky's strain tensor, log U"},
    };
    for (int i = 0; i < (int)ARRAY_LENGTH(kinds); i++)
        if (flow->settings->derived >> i & 1)
            add_field(flow, plan, FLOW_VORTICITY + i, FOR_EACH_PAIR, kinds[i].rank,
                      floats(flow_derived_names[i], kinds[i].units, kinds[i].description));
}

static void add_background(struct flow_plan *flow, struct analysis_plan *plan)
{
    struct output output =
        analysis_image_output(flow->input, "background", "What was subtracted from every frame");
    if (flow->settings->background_per_pulse) {
        memmove(output.extents + 1, output.extents,
                (size_t)output.axis_count++ * sizeof *output.extents);
        output.extents[0] = 2;
        output.description =
            "What was subtracted from the first frame of every pair, and from the second";
    }
    flow->outputs[FLOW_BACKGROUND] = (int)plan->output_count;
    plan->outputs[plan->output_count++] = output;
}

static void add_statistics(struct flow_plan *flow, struct analysis_plan *plan)
{
    add_field(flow, plan, FLOW_COUNT, FOR_ALL_PAIRS, 0,
              (struct output){"vector_count", "1", "The pairs whose vector here is not flagged",
                              PIXEL_U64});
    add_field(flow, plan, FLOW_MEAN, FOR_ALL_PAIRS, 1,
              floats("mean_displacement", "pixel", "The mean over those pairs"));
    add_field(flow, plan, FLOW_RMS, FOR_ALL_PAIRS, 1,
              floats("rms_displacement", "pixel",
                     "The root mean square of each component about its mean"));
    add_field(
        flow, plan, FLOW_REYNOLDS_STRESS, FOR_ALL_PAIRS, 2,
        floats("reynolds_stress", flow->stress_units,
               "The mean over those pairs of v'_i v'_j, where v' is the velocity less its mean"));
    if (!flow->velocity_units)
        return;
    add_field(flow, plan, FLOW_MEAN_VELOCITY, FOR_ALL_PAIRS, 1,
              floats("mean_velocity", flow->velocity_units,
                     "The mean over the pairs that vector_count counts"));
    add_field(flow, plan, FLOW_RMS_VELOCITY, FOR_ALL_PAIRS, 1,
              floats("rms_velocity", flow->velocity_units,
                     "The root mean square of each component about its mean"));
}

struct error *flow_declare_outputs(struct flow_plan *flow, struct analysis_plan *plan)
{
    const struct flow_settings *settings = flow->settings;
    bool is_dic = settings->method == METHOD_DIC;
    for (int kind = 0; kind < FLOW_OUTPUT_KINDS; kind++)
        flow->outputs[kind] = -1;
    add_field(
        flow, plan, FLOW_DISPLACEMENT, FOR_EACH_PAIR, 1,
        floats(
            "displacement", "pixel",
            is_dic
                ? "From the first image to the second, of the point that is at position in the "
                  "first"
                : "From the first image to the second, of the point that is at position halfway"));
    add_field(flow, plan, FLOW_SCORE, FOR_EACH_PAIR, 0,
              floats("score", "1", "The correlation coefficient of the two windows, once matched"));
    add_field(
        flow, plan, FLOW_PEAK_RATIO, FOR_EACH_PAIR, 0,
        floats("peak_ratio", "1", "The highest peak of the correlation over the next, up to 1000"));
    add_field(flow, plan, FLOW_STATUS, FOR_EACH_PAIR, 0, status_output());
    add_field(
        flow, plan, FLOW_POSITION, FOR_ALL_PAIRS, 1,
        floats("position", "pixel", "The windows' centres in the whole frame, in array order"));
    const char *length = unit_of(&flow->pixel_size, "pixel", "length"),
               *time = unit_of(&flow->time_step, "frame", "time");
    flow->stress_units = text_format("%s^2/%s^2", length, time);
    flow->rate_units = text_format("1/%s", time);
    if (!flow->stress_units || !flow->rate_units)
        return error_out_of_memory();
    if (flow->pixel_size.count || flow->time_step.count) {
        flow->velocity_units = text_format("%s/%s", length, time);
        if (!flow->velocity_units)
            return error_out_of_memory();
        add_field(
            flow, plan, FLOW_VELOCITY, FOR_EACH_PAIR, 1,
            floats(
                "velocity", flow->velocity_units,
                "The displacement times the pixel size, over the time between the pair's frames"));
    }
    if (is_dic) {
        add_field(flow, plan, FLOW_GRADIENT, FOR_EACH_PAIR, 2,
                  floats("gradient", "1", "du_i/dx_j, in the first image's coordinates"));
        add_field(flow, plan, FLOW_STRAIN, FOR_EACH_PAIR, 2,
                  floats("strain", "1", "The Green-Lagrange strain tensor"));
        flow->outputs[FLOW_REFERENCE] = (int)plan->output_count;
        plan->outputs[plan->output_count++] = (struct output){
            "reference_frame", "1", "The frame of the input that the subsets came from", PIXEL_U64};
    }
    if (!settings->no_uncertainty)
        add_field(flow, plan, FLOW_UNCERTAINTY, FOR_EACH_PAIR, 1,
                  floats("uncertainty", "pixel",
                         "One standard deviation of each component's random error; NaN where the "
                         "vector is flagged"));
    add_derived(flow, plan);
    if (flow->sweeps[0] == SWEEP_BACKGROUND)
        add_background(flow, plan);
    if (settings->statistics)
        add_statistics(flow, plan);
    return NULL;
}
