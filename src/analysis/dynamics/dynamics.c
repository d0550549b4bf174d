#include "analysis/dynamics/dynamics.h"
#include "base/host.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

/* The first that is given. */
static const char *option_of_g2(const struct dynamics_settings *settings)
{
    return settings->regions            ? "regions"
           : settings->rings.count      ? "rings"
           : settings->centre.is_given  ? "centre"
           : settings->distance.count   ? "distance"
           : settings->wavelength.count ? "wavelength"
           : settings->block_frames     ? "two-time"
           : settings->monitor          ? "monitor"
                                        : NULL;
}

static struct error *check_request(const struct dynamics_settings *settings,
                                   const struct analysis_input *input)
{
    if (input->frame.axis_count != 2)
        return error_refused("dynamics is of images, not volumes; name the z axis t in --axes");
    if (input->frame_count < 2)
        return error_refused("a lag needs two frames, but there is only one");
    if (input->frame_count > LIMIT_SERIES_FRAMES)
        return error_refused("a series may have %zu frames, not %zu; use --frames",
                             LIMIT_SERIES_FRAMES, input->frame_count);
    if (settings->method == DYNAMICS_DDM && option_of_g2(settings))
        return error_refused("--%s is for --method g2, not ddm", option_of_g2(settings));
    if (settings->method == DYNAMICS_G2 && settings->taper)
        return error_refused("--taper is for --method ddm, not g2");
    if (settings->regions && settings->rings.count)
        return error_refused("give --regions or --rings, not both; none undoes a config's");
    if (settings->centre.is_given != (settings->rings.count > 0))
        return error_refused("--rings and --centre need each other");
    if (settings->block_frames > input->frame_count)
        return error_refused("--two-time %zu is more than the %zu frames", settings->block_frames,
                             input->frame_count);
    return NULL;
}

static struct short_text inverse_of(const struct measure_choice *measure, const char *by_default)
{
    return format_short("1/%s", !measure->count  ? by_default
                                : *measure->unit ? measure->unit
                                                 : "arbitrary");
}

static struct error *plan_time(struct dynamics_plan *own, struct analysis_plan *plan)
{
    struct measure_choice *step = &own->time_step;
    *step = own->settings->time_step;
    if (step->is_auto && own->input->frame_seconds > 0)
        *step = (struct measure_choice){true, 1, {own->input->frame_seconds}, "s"};
    if (step->is_auto && isnan(own->input->frame_seconds))
        warnings_add(own->input->warnings,
                     "the detector's frame_time is not one number above 0 with a unit of time, so "
                     "times are in frames; give --time-step");
    if (step->is_auto)
        analysis_settle(plan, "time-step", format_measure(step));
    struct error *error = measure_take_rate(step);
    own->rate_unit = inverse_of(step, "frame");
    step->values[0] = step->count ? step->values[0] : 1;
    return error;
}

/* Beamlines state their X-rays by the energy. */
static struct error *take_energy(struct measure_choice *wavelength)
{
    const double electronvolt_angstroms = 12398.41984332;
    if (!wavelength->count || !strcasestr(wavelength->unit, "ev"))
        return NULL;
    bool is_kilo = is_word(wavelength->unit, "kev");
    if (!is_kilo && !is_word(wavelength->unit, "ev"))
        return error_refused("--wavelength: give an energy in eV or keV, not %s", wavelength->unit);
    wavelength->values[0] = electronvolt_angstroms / (wavelength->values[0] * (is_kilo ? 1e3 : 1));
    wavelength->unit = "A";
    return NULL;
}

static struct error *plan_q(struct dynamics_plan *own)
{
    const struct dynamics_settings *settings = own->settings;
    const struct measure_choice *pixel = &settings->pixel_size, *distance = &settings->distance;
    int given = pixel->count + distance->count + settings->wavelength.count;
    own->wavelength = settings->wavelength;
    struct error *error = take_energy(&own->wavelength);
    own->q_unit = inverse_of(is_ddm(own) ? pixel : &own->wavelength, "pixel");
    if (error || is_ddm(own) || given == 0)
        return error;
    if (given < 3 || !settings->rings.count) {
        warnings_add(
            own->input->warnings,
            "there is no q without all of --rings, --pixel-size, --distance and --wavelength");
        return NULL;
    }
    double ratio = strcmp(pixel->unit, distance->unit) == 0
                       ? 1
                       : metres_in(pixel->unit) / metres_in(distance->unit);
    own->pixels_per_distance = ratio * pixel->values[0] / distance->values[0];
    return ratio > 0 && isfinite(ratio)
               ? NULL
               : error_refused(
                     "--pixel-size and --distance need the same unit, or one each of um, mm and m");
}

static struct error *plan_dynamics(const void *opaque, const struct analysis_input *input,
                                   struct analysis_plan *plan)
{
    struct dynamics_plan *own = plan->state;
    const struct dynamics_settings *settings = own->settings = opaque;
    own->input = input;
    struct error *error = check_request(settings, input);
    if (error)
        return error;
    bool are_counts = pixel_is_integer(input->stored_type) &&
                      pixel_size(input->stored_type) <= sizeof(uint32_t) && !input->is_corrected &&
                      !settings->monitor;
    own->problem = (struct series_problem){
        input->frame,
        lag_scheme_of((uint32_t)input->frame_count, settings->lags.most, settings->lags.has_levels),
        .limbs = are_counts ? 1 : FLOAT_LIMBS,
        .block_frames = (uint32_t)settings->block_frames,
        .lone_frequencies = {NO_SOURCE, NO_SOURCE},
    };
    error = error_first(plan_time(own, plan), plan_q(own));
    if (!error)
        error = two_time_check(own);
    if (!error)
        error = frames_plan(own);
    if (!error)
        error = regions_plan(own);
    if (!error)
        error = sweep_plan(own, plan);
    outputs_declare(own, plan);
    plan->is_xpcs = !is_ddm(own);
    return error;
}

static void release_dynamics(void *state)
{
    struct dynamics_plan *own = state;
    void *all[] = {own->regions,        own->extents,    own->parts,     own->sources,
                   own->gains,          own->background, own->taper,     own->first_mask,
                   own->first_verdicts, own->pairs,      own->pixel_sums};
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        free(all[i]);
    host_unmap(own->carried, own->carried_bytes);
}

const struct analysis dynamics_analysis = {
    .name = "dynamics",
    .purpose = "Measure how fast a series decorrelates, for XPCS and DDM",
    .example = "speckle_master.h5 --rings 40:200:8 --centre 511.5,480",
    .options = dynamics_options,
    .settings_bytes = sizeof(struct dynamics_settings),
    .plan_bytes = sizeof(struct dynamics_plan),
    .worker_bytes = sizeof(struct dynamics_worker),
    .compares_frames = true,
    .plan = plan_dynamics,
    .release = release_dynamics,
    .open = batches_open,
    .enqueue = batches_enqueue,
    .pixels_of = batches_pixels,
    .choose_pass = sweep_choose,
    .finish_pass = sweep_finish,
    .summarise = dynamics_summarise,
};
