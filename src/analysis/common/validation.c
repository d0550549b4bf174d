#include "analysis/common/validation.h"

static struct error *call_stage(struct validation *validation, enum field_step step)
{
    struct field_arguments *own = &validation->arguments;
    own->step = step;
    own->vectors = validation->current;
    own->next = validation->spare;
    if (validation->stage.kernel)
        return field_run(validation->stage, validation->stream, own);
    field_on_host(own);
    return NULL;
}

static struct error *take_step(struct validation *validation, enum field_step step)
{
    struct error *error = call_stage(validation, step);
    validation->spare = validation->current;
    validation->current = validation->arguments.next;
    return error;
}

struct error *validate_peaks(struct validation *validation, const struct window_grid *grid,
                             float least_peak_ratio, float least_score)
{
    struct field_arguments *own = &validation->arguments;
    own->grid = *grid;
    own->least_peak_ratio = least_peak_ratio;
    own->least_score = least_score;
    struct error *error = own->prediction.vectors ? take_step(validation, FIELD_ADD) : NULL;
    return error ? error : take_step(validation, FIELD_VALIDATE);
}

struct error *validation_spread(struct validation *validation, const struct gradient *gradients,
                                struct proposals proposals, int attempt)
{
    validation->arguments.gradients = gradients;
    validation->arguments.proposals = proposals;
    validation->arguments.attempt = attempt;
    return call_stage(validation, FIELD_SPREAD);
}

struct error *validate_subsets(struct validation *validation, const struct gradient *gradients,
                               float least_score)
{
    validation->arguments.gradients = gradients;
    validation->arguments.weighs_chance = true;
    validation->arguments.least_peak_ratio = 0;
    validation->arguments.least_score = least_score;
    return take_step(validation, FIELD_VALIDATE);
}

/* Each round reaches the nodes that are in line with what the one before had. */
struct error *validation_fill(struct validation *validation, bool fills_masked)
{
    validation->arguments.fills_masked = fills_masked;
    struct error *error = NULL;
    for (int round = 0; !error && round < validation->arguments.frame.axis_count; round++)
        error = take_step(validation, FIELD_FILL);
    return error;
}

struct error *validation_predict(struct validation *validation, struct vector **buffer)
{
    struct error *error = validation_fill(validation, true);
    struct field_arguments *own = &validation->arguments;
    for (own->axis = AXIS_COUNT - own->frame.axis_count; !error && own->axis < AXIS_COUNT;
         own->axis++)
        error = take_step(validation, FIELD_REGRESS);
    struct vector *predicted = validation->current;
    const struct window_grid *grid = &validation->arguments.grid;
    own->earlier_prediction = own->prediction;
    own->prediction = (struct field){*grid, predicted, shape_volume(grid->nodes)};
    validation->current = *buffer;
    *buffer = predicted;
    return error;
}

struct error *validation_mark_converged(struct validation *validation)
{
    struct error *error = take_step(validation, FIELD_COMPARE);
    validation->arguments.measured = validation->arguments.kept;
    return error ? error : call_stage(validation, FIELD_CONVERGE);
}

struct error *validation_smooth(struct validation *validation)
{
    return take_step(validation, FIELD_SMOOTH);
}

struct error *validation_publish(struct validation *validation, struct field_outputs outputs,
                                 bool derives)
{
    validation->arguments.published = outputs;
    struct error *error = call_stage(validation, FIELD_PUBLISH);
    return error || !derives ? error : call_stage(validation, FIELD_DERIVE);
}
