#include "analysis/flow/flow.h"

#define MIN_SUBSET_SCORE 0.5F

/* Above what noise scores by chance. A wrong increment would mislead every later pair. */
#define MIN_INCREMENT_SCORE 0.3F

static struct error *call_stage(struct validation *validation, enum field_step step,
                                struct kernel_call call)
{
    validation->arguments.step = step;
    call.stream = validation->stream;
    call.count = validation->pair_count;
    call.input = validation->current;
    call.arguments = &validation->arguments;
    call.argument_bytes = sizeof validation->arguments;
    if (validation->stage.kernel)
        return stage_run(validation->stage, call);
    field_on_host(&call);
    return NULL;
}

static struct error *take_step(struct validation *validation, enum field_step step)
{
    struct vector *next = validation->spare;
    struct error *error = call_stage(validation, step, (struct kernel_call){.outputs = {next}});
    validation->spare = validation->current;
    validation->current = next;
    return error;
}

void validation_start(struct validation *validation, const uint8_t *mask)
{
    const struct flow_settings *settings = validation->plan->settings;
    const struct analysis_input *input = validation->plan->input;
    bool is_symmetric = settings->method == METHOD_PIV && validation->sweep != SWEEP_INCREMENTS;
    double interval =
        (settings->time_step.count ? settings->time_step.values[0] : 1) * (double)input->frame_step;
    double growth = settings->pairs == PAIRS_FIRST && !settings->ensemble ? interval : 0;
    struct field_arguments *own = &validation->arguments;
    *own = (struct field_arguments){
        .frame = input->frame,
        .shares = {is_symmetric ? -0.5F : 0, is_symmetric ? 0.5F : 1},
        .median_threshold = (float)settings->median_threshold,
        .sigma = (float)settings->smooth,
        .strain_reach = (int)settings->strain_window / 2,
        .pixel_size = {1, 1, 1},
        .first_pair = validation->first_pair,
        .first_interval = interval,
        .interval_step = growth,
    };
    own->frame.mask = mask;
    const struct measure_choice *size = &settings->pixel_size;
    for (int i = 0; size->count && i < input->frame.axis_count; i++)
        own->pixel_size[AXIS_COUNT - input->frame.axis_count + i] =
            (float)size->values[size->count == 1 ? 0 : i];
}

static float least_score(const struct flow_settings *settings, float otherwise)
{
    return isnan(settings->least_score) ? otherwise : (float)settings->least_score;
}

struct error *validate_peaks(struct validation *validation, const struct window_grid *grid,
                             bool is_last)
{
    const struct flow_settings *settings = validation->plan->settings;
    struct field_arguments *own = &validation->arguments;
    own->grid = *grid;
    own->least_peak_ratio = (float)settings->least_peak_ratio;
    own->least_score = is_last ? least_score(settings, -1) : -1;
    if (is_last && validation->sweep == SWEEP_INCREMENTS)
        own->least_score = fminf(least_score(settings, 1), MIN_INCREMENT_SCORE);
    struct error *error = own->prediction.vectors ? take_step(validation, FIELD_ADD) : NULL;
    return error ? error : take_step(validation, FIELD_VALIDATE);
}

struct error *validate_subsets(struct validation *validation, const struct gradient *gradients)
{
    validation->arguments.gradients = gradients;
    validation->arguments.least_peak_ratio = 0;
    validation->arguments.least_score = least_score(validation->plan->settings, MIN_SUBSET_SCORE);
    return take_step(validation, FIELD_VALIDATE);
}

/* Each round reaches the nodes that are in line with what the one before had. */
static struct error *fill(struct validation *validation, bool fills_masked)
{
    validation->arguments.fills_masked = fills_masked;
    struct error *error = NULL;
    for (int round = 0; !error && round < validation->arguments.frame.axis_count; round++)
        error = take_step(validation, FIELD_FILL);
    return error;
}

struct error *validation_predict(struct validation *validation, struct vector **buffer)
{
    struct error *error = fill(validation, true);
    struct field_arguments *own = &validation->arguments;
    for (own->axis = AXIS_COUNT - own->frame.axis_count; !error && own->axis < AXIS_COUNT;
         own->axis++)
        error = take_step(validation, FIELD_REGRESS);
    struct vector *predicted = validation->current;
    const struct window_grid *grid = &validation->arguments.grid;
    validation->arguments.prediction = (struct field){*grid, predicted, shape_volume(grid->nodes)};
    validation->current = *buffer;
    *buffer = predicted;
    return error;
}

struct error *validation_publish(struct validation *validation,
                                 void *const outputs[FIELD_OUTPUT_COUNT])
{
    const struct flow_settings *settings = validation->plan->settings;
    bool is_interim = validation->sweep == SWEEP_INCREMENTS;
    struct error *error = is_interim || settings->replace ? fill(validation, is_interim) : NULL;
    if (!error && !is_interim && settings->smooth > 0)
        error = take_step(validation, FIELD_SMOOTH);
    struct kernel_call call = {0};
    memcpy(call.outputs, outputs, FIELD_OUTPUT_COUNT * sizeof *outputs);
    return error ? error : call_stage(validation, FIELD_PUBLISH, call);
}
