/* How flow's settings and sweeps steer the validation of a field. */
#include "analysis/flow/flow.h"

/* Above what noise scores by chance. A wrong increment would mislead every later pair. */
#define MIN_INCREMENT_SCORE 0.3F

struct field_arguments flow_field_arguments(const struct flow_plan *plan, enum sweep sweep,
                                            const uint8_t *mask, size_t first_pair,
                                            size_t pair_count)
{
    const struct flow_settings *settings = plan->settings;
    const struct analysis_input *input = plan->input;
    bool is_symmetric = settings->method == METHOD_PIV && sweep != SWEEP_INCREMENTS;
    bool is_within_pair = plan->time_step.count && settings->pairs == PAIRS_AB;
    double interval = (plan->time_step.count ? plan->time_step.values[0] : 1) *
                      (is_within_pair ? 1 : (double)input->frame_step);
    double growth = settings->pairs == PAIRS_FIRST && !settings->ensemble ? interval : 0;
    struct field_arguments own = {
        .frame = input->frame,
        .shares = {is_symmetric ? -0.5F : 0, is_symmetric ? 0.5F : 1},
        .median_threshold = (float)settings->median_threshold,
        .sigma = (float)settings->smooth,
        .strain_reach = (int)settings->strain_window / 2,
        .pixel_size = {1, 1, 1},
        .first_pair = first_pair,
        .first_interval = interval,
        .interval_step = growth,
        .pair_count = pair_count,
    };
    own.frame.mask = mask;
    const struct measure_choice *size = &plan->pixel_size;
    for (int i = 0; size->count && i < input->frame.axis_count; i++)
        own.pixel_size[AXIS_COUNT - input->frame.axis_count + i] =
            (float)size->values[size->count == 1 ? 0 : i];
    return own;
}

double flow_pair_interval(const struct flow_plan *plan, size_t pair)
{
    struct field_arguments own = flow_field_arguments(plan, SWEEP_PAIRS, NULL, 0, 0);
    return pair_interval(&own, pair);
}

static float least_score(const struct flow_settings *settings, float otherwise)
{
    return isnan(settings->least_score) ? otherwise : (float)fmax(settings->least_score, -1);
}

struct error *flow_validate_peaks(const struct flow_plan *plan, enum sweep sweep,
                                  struct validation *validation, size_t window, bool is_last)
{
    const struct flow_settings *settings = plan->settings;
    float least = is_last ? least_score(settings, -1) : -1;
    if (is_last && sweep == SWEEP_INCREMENTS)
        least = isfinite(settings->least_score) ? fminf(least, MIN_INCREMENT_SCORE)
                                                : MIN_INCREMENT_SCORE;
    validation->arguments.weighs_chance = is_last;
    return validate_peaks(validation, &plan->grids[window], (float)settings->least_peak_ratio,
                          least);
}

struct error *flow_validate_subsets(const struct flow_plan *plan, struct validation *validation,
                                    const struct gradient *gradients)
{
    return validate_subsets(validation, gradients, least_score(plan->settings, MIN_SUBSET_SCORE));
}

struct error *flow_publish(const struct flow_plan *plan, enum sweep sweep,
                           struct validation *validation, void *const outputs[FLOW_FIELD_KINDS])
{
    const struct flow_settings *settings = plan->settings;
    bool is_interim = sweep == SWEEP_INCREMENTS;
    struct error *error =
        is_interim || settings->replace ? validation_fill(validation, is_interim) : NULL;
    if (!error && !is_interim && settings->smooth > 0)
        error = validation_smooth(validation);
    struct field_outputs published = {
        .displacements = outputs[FLOW_DISPLACEMENT],
        .scores = outputs[FLOW_SCORE],
        .peak_ratios = outputs[FLOW_PEAK_RATIO],
        .statuses = outputs[FLOW_STATUS],
        .velocities = outputs[FLOW_VELOCITY],
        .gradients = outputs[FLOW_GRADIENT],
        .strains = outputs[FLOW_STRAIN],
        .uncertainties = outputs[FLOW_UNCERTAINTY],
        .derived = {outputs[FLOW_VORTICITY], outputs[FLOW_DIVERGENCE], outputs[FLOW_SWIRL],
                    outputs[FLOW_ROTATION], outputs[FLOW_PRINCIPAL_STRAIN],
                    outputs[FLOW_LOG_STRAIN]},
    };
    return error ? error
                 : validation_publish(validation, published, settings->derived && !is_interim);
}
