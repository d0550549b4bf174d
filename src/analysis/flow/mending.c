#include "analysis/flow/flow.h"

#define LEAST_SUBSET_SCORE 0.5F

/* Above what noise scores by chance. A wrong increment would mislead every later pair. */
#define LEAST_INCREMENT_SCORE 0.3F

static struct error *call_stage(struct mending *mending, enum field_step step,
                                struct kernel_call call)
{
    mending->arguments.step = step;
    call.stream = mending->stream;
    call.count = mending->pair_count;
    call.input = mending->current;
    call.arguments = &mending->arguments;
    call.argument_bytes = sizeof mending->arguments;
    if (mending->stage.kernel)
        return stage_run(mending->stage, call);
    field_on_host(&call);
    return NULL;
}

static struct error *take_step(struct mending *mending, enum field_step step)
{
    struct vector *next = mending->spare;
    struct error *error = call_stage(mending, step, (struct kernel_call){.outputs = {next}});
    mending->spare = mending->current;
    mending->current = next;
    return error;
}

void mending_start(struct mending *mending, const uint8_t *mask)
{
    const struct flow_settings *settings = mending->plan->settings;
    const struct analysis_input *input = mending->plan->input;
    bool is_symmetric = settings->method == METHOD_PIV && mending->sweep != SWEEP_INCREMENTS;
    double interval =
        (settings->time_step.count ? settings->time_step.values[0] : 1) * (double)input->frame_step;
    double growth = settings->pairs == PAIRS_FIRST && !settings->ensemble ? interval : 0;
    struct field_arguments *own = &mending->arguments;
    *own = (struct field_arguments){
        .frame = input->frame,
        .shares = {is_symmetric ? -0.5F : 0, is_symmetric ? 0.5F : 1},
        .median_threshold = (float)settings->median_threshold,
        .sigma = (float)settings->smooth,
        .strain_reach = (int)settings->strain_window / 2,
        .pixel_size = {1, 1, 1},
        .first_pair = mending->first_pair,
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

struct error *mending_judge_peaks(struct mending *mending, const struct window_grid *grid,
                                  bool is_last)
{
    const struct flow_settings *settings = mending->plan->settings;
    struct field_arguments *own = &mending->arguments;
    own->grid = *grid;
    own->least_peak_ratio = (float)settings->least_peak_ratio;
    own->least_score = is_last ? least_score(settings, -1) : -1;
    if (is_last && mending->sweep == SWEEP_INCREMENTS)
        own->least_score = fminf(least_score(settings, 1), LEAST_INCREMENT_SCORE);
    struct error *error = own->prediction.vectors ? take_step(mending, FIELD_ADD) : NULL;
    return error ? error : take_step(mending, FIELD_JUDGE);
}

struct error *mending_judge_subsets(struct mending *mending, const struct gradient *gradients)
{
    mending->arguments.gradients = gradients;
    mending->arguments.least_peak_ratio = 0;
    mending->arguments.least_score = least_score(mending->plan->settings, LEAST_SUBSET_SCORE);
    return take_step(mending, FIELD_JUDGE);
}

/* Each round reaches the nodes that are in line with what the one before had. */
static struct error *fill(struct mending *mending, bool fills_masked)
{
    mending->arguments.fills_masked = fills_masked;
    struct error *error = NULL;
    for (int round = 0; !error && round < mending->arguments.frame.axis_count; round++)
        error = take_step(mending, FIELD_FILL);
    return error;
}

struct error *mending_predict(struct mending *mending, struct vector **buffer)
{
    struct error *error = fill(mending, true);
    struct field_arguments *own = &mending->arguments;
    for (own->axis = AXIS_COUNT - own->frame.axis_count; !error && own->axis < AXIS_COUNT;
         own->axis++)
        error = take_step(mending, FIELD_REGRESS);
    struct vector *predicted = mending->current;
    const struct window_grid *grid = &mending->arguments.grid;
    mending->arguments.prediction = (struct field){*grid, predicted, shape_volume(grid->nodes)};
    mending->current = *buffer;
    *buffer = predicted;
    return error;
}

struct error *mending_publish(struct mending *mending, void *const outputs[FIELD_OUTPUT_COUNT])
{
    const struct flow_settings *settings = mending->plan->settings;
    bool is_draft = mending->sweep == SWEEP_INCREMENTS;
    struct error *error = is_draft || settings->replace ? fill(mending, is_draft) : NULL;
    if (!error && !is_draft && settings->smooth > 0)
        error = take_step(mending, FIELD_SMOOTH);
    struct kernel_call call = {0};
    memcpy(call.outputs, outputs, FIELD_OUTPUT_COUNT * sizeof *outputs);
    return error ? error : call_stage(mending, FIELD_PUBLISH, call);
}
