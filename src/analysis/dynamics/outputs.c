/* The result's datasets, and the summary. */
#include <stdlib.h>

#include "analysis/dynamics/dynamics.h"

static struct output list_of(size_t count, const char *name, const char *units,
                             const char *description, enum pixel_type type)
{
    return (struct output){name,         units,           description,       type,
                           .once = true, .axis_count = 1, .extents = {count}};
}

static void describe_fit(const struct dynamics_plan *own, struct output *all)
{
    size_t regions = own->problem.region_count;
    const char *units = is_ddm(own) ? "arbitrary" : "1";
    struct output *values = all + DYNAMICS_RATE;
    values[DECAY_RATE] =
        list_of(regions, "rate", own->rate_unit.text,
                "Of the field's correlation, F = exp(-(rate * time)^exponent)", PIXEL_F64);
    values[DECAY_RATE_ERROR] =
        list_of(regions, "rate_error", own->rate_unit.text, "The rate's standard error", PIXEL_F64);
    values[DECAY_AMPLITUDE] =
        list_of(regions, "amplitude", units,
                is_ddm(own) ? "Of 1 - F in the fit" : "Of F^2 in the fit: the contrast", PIXEL_F64);
    values[DECAY_BASELINE] = list_of(regions, "baseline", units, "The fit's constant", PIXEL_F64);
    values[DECAY_EXPONENT] =
        list_of(regions, "exponent", "1", "1 unless the fit is stretched", PIXEL_F64);
    all[DYNAMICS_FIT_STATUS] =
        list_of(regions, "fit_status", "1",
                "0 if a decay was fitted; otherwise the bits that flag_meanings names", PIXEL_U16);
    all[DYNAMICS_FIT_STATUS].is_status = true;
}

static void describe_g2(const struct dynamics_plan *own, struct output *all)
{
    size_t regions = own->problem.region_count, blocks = series_blocks(&own->problem);
    all[DYNAMICS_INTENSITY] =
        list_of(regions, "intensity", "arbitrary", "The mean over each region's pixels", PIXEL_F64);
    all[DYNAMICS_INTENSITY].once = false;
    all[DYNAMICS_MEAN] = analysis_image_output(
        own->input, "mean", "Over the frames that are not flagged; NaN where masked");
    all[DYNAMICS_REGION_MAP] =
        analysis_image_output(own->input, "region_map",
                              "Each pixel's region, in order from 1; 0 for none, or where masked");
    all[DYNAMICS_REGION_MAP].type = PIXEL_U32;
    all[DYNAMICS_REGION_MAP].units = "1";
    if (own->settings->rings.count)
        all[DYNAMICS_RADIUS] =
            list_of(regions, "radius", "pixel", "The mean over each ring's pixels", PIXEL_F64);
    if (blocks)
        all[DYNAMICS_TWO_TIME] = (struct output){
            "two_time",
            "1",
            "For each region, <I J> / (<I> <J>) of the sums of two blocks of frames",
            PIXEL_F32,
            .once = true,
            .axis_count = 3,
            .extents = {regions, blocks, blocks}};
}

void outputs_declare(struct dynamics_plan *own, struct analysis_plan *plan)
{
    size_t lags = own->problem.lags.count, regions = own->problem.region_count;
    const char *units = is_ddm(own) ? "arbitrary" : "1";
    struct output all[DYNAMICS_OUTPUTS] = {
        status_output(),
        {is_ddm(own) ? "structure" : "g2", units,
         is_ddm(own)
             ? "The mean of |fft2(J - I)|^2 / pixels over each ring and each lag's pairs of frames"
             : "<I J> / (<I> <J>), each mean over a region's pixels and a lag's pairs of frames",
         PIXEL_F64, .is_plotted = true, .once = true, .axis_count = 2, .extents = {lags, regions}},
        {is_ddm(own) ? "structure_error" : "g2_error", units,
         "The standard error, from the scatter between parts of the region", PIXEL_F64,
         .once = true, .axis_count = 2, .extents = {lags, regions}},
        list_of(lags, "lag", "frame", "In frames of the input", PIXEL_I64),
        list_of(lags, "time", own->rate_unit.text + 2, "The lag times the time step", PIXEL_F64),
        list_of(lags, "pairs", "1", "Pairs of frames at each lag", PIXEL_I64),
        list_of(regions, "label", "1", "Each region's; rings count from 1", PIXEL_I64),
        list_of(regions, "pixels", "1",
                is_ddm(own) ? "Frequencies in each ring" : "In each region, and not masked",
                PIXEL_I64),
    };
    if (is_ddm(own) || own->pixels_per_distance > 0)
        all[DYNAMICS_Q] =
            list_of(regions, "q", own->q_unit.text, "Each ring's wave number", PIXEL_F64);
    if (!is_ddm(own))
        describe_g2(own, all);
    if (own->settings->fit != DECAY_NONE)
        describe_fit(own, all);
    own->outputs = plan->outputs;
    for (int i = 0; i < DYNAMICS_OUTPUTS; i++) {
        own->output_at[i] = all[i].name ? (int)plan->output_count : -1;
        if (all[i].name)
            plan->outputs[plan->output_count++] = all[i];
    }
}

struct error *dynamics_write(const struct dynamics_plan *plan, const struct result_view *result,
                             enum dynamics_output output, const double *values)
{
    int at = plan->output_at[output];
    if (at < 0)
        return NULL;
    enum pixel_type type = plan->outputs[at].type;
    size_t bytes = output_bytes(&plan->outputs[at]);
    if (type == PIXEL_F64)
        return result->write_bytes(result->context, (size_t)at, 0, bytes, values);
    void *stored = malloc(bytes);
    for (size_t i = 0; stored && i < bytes / pixel_size(type); i++)
        pixel_store(stored, type, i, values[i]);
    struct error *error =
        stored ? result->write(result->context, (size_t)at, 0, 1, stored) : error_out_of_memory();
    free(stored);
    return error;
}

static double q_of(const struct dynamics_plan *plan, double radius)
{
    const struct dynamics_settings *settings = plan->settings;
    if (is_ddm(plan))
        return 2 * M_PI * radius /
               (settings->pixel_size.count ? settings->pixel_size.values[0] : 1);
    return 4 * M_PI * sin(atan(radius * plan->pixels_per_distance) / 2) /
           plan->wavelength.values[0];
}

/* Of an output that has one for each lag or region. */
static double entry_of(const struct dynamics_plan *plan, enum dynamics_output output, uint32_t i)
{
    switch (output) {
    case DYNAMICS_LAG:
        return (double)lag_frames(plan, i);
    case DYNAMICS_TIME:
        return lag_time(plan, i);
    case DYNAMICS_PAIRS:
        return plan->pairs[i];
    case DYNAMICS_LABEL:
        return (double)plan->regions[i].label;
    case DYNAMICS_PIXELS:
        return plan->regions[i].pixels;
    case DYNAMICS_RADIUS:
        return plan->regions[i].radius;
    case DYNAMICS_Q:
        return q_of(plan, plan->regions[i].radius);
    case DYNAMICS_FIT_STATUS:
        return (double)plan->decays[i].status;
    default:
        return plan->decays[i].values[output - DYNAMICS_RATE];
    }
}

static struct error *write_list(const struct dynamics_plan *plan, const struct result_view *result,
                                enum dynamics_output output)
{
    const struct output *own =
        plan->output_at[output] < 0 ? NULL : &plan->outputs[plan->output_at[output]];
    if (!own || !own->once || own->axis_count != 1)
        return NULL;
    double *values = calloc(own->extents[0], sizeof *values);
    for (uint32_t i = 0; values && i < own->extents[0]; i++)
        values[i] = entry_of(plan, output, i);
    struct error *error =
        values ? dynamics_write(plan, result, output, values) : error_out_of_memory();
    free(values);
    return error;
}

static struct error *write_region_map(const struct dynamics_plan *plan,
                                      const struct result_view *result)
{
    uint32_t *map = calloc(dynamics_pixels(plan), sizeof *map);
    for (const struct series_part *part = plan->parts;
         map && part < plan->parts + plan->problem.part_count; part++)
        for (size_t i = (size_t)part->first_cell * CELL;
             i < (size_t)(part->first_cell + part->cell_count) * CELL; i++)
            if (plan->sources[i] != NO_SOURCE && !plan->mask[plan->sources[i]])
                map[plan->sources[i]] = part->region + 1;
    struct error *error =
        map ? result->write(result->context, (size_t)plan->output_at[DYNAMICS_REGION_MAP], 0, 1,
                            map)
            : error_out_of_memory();
    free(map);
    return error;
}

static struct error *write_statuses(const struct dynamics_plan *plan,
                                    const struct result_view *result)
{
    size_t count = plan->problem.lags.frames;
    uint16_t *statuses = calloc(count, sizeof *statuses);
    for (size_t i = 0; statuses && i < count; i++)
        statuses[i] = plan->verdicts[i] == FRAME_IS_LIVE ? 0 : plan->verdicts[i];
    struct error *error = statuses
                              ? result->write(result->context, DYNAMICS_STATUS, 0, count, statuses)
                              : error_out_of_memory();
    free(statuses);
    return error;
}

struct error *outputs_finish(struct dynamics_plan *plan, const struct result_view *result)
{
    curves_finish(plan);
    struct error *error = write_statuses(plan, result);
    if (!error)
        error = dynamics_write(plan, result, DYNAMICS_VALUE, plan->values);
    if (!error)
        error = dynamics_write(plan, result, DYNAMICS_ERROR, plan->errors);
    for (enum dynamics_output output = 0; !error && output < DYNAMICS_OUTPUTS; output++)
        error = write_list(plan, result, output);
    for (size_t i = 0; !error && plan->problem.block_frames && i < plan->problem.region_count; i++)
        error = plan->regions[i].part_count ? NULL : two_time_take(plan, i, NULL, result);
    return error || is_ddm(plan) ? error : write_region_map(plan, result);
}

static void summarise_fits(const struct dynamics_plan *plan, FILE *stream)
{
    size_t fitted = 0;
    double slowest = INFINITY, fastest = 0;
    for (size_t i = 0; i < plan->problem.region_count; i++) {
        fitted += !plan->decays[i].status;
        slowest = fmin(slowest, plan->decays[i].values[DECAY_RATE]);
        fastest = fmax(fastest, plan->decays[i].values[DECAY_RATE]);
    }
    if (fitted == 0)
        fputs(" No decay could be fitted; fit_status says why.", stream);
    else if (plan->problem.region_count == 1)
        fprintf(stream, " The rate is %.4g +- %.2g, in %s.", slowest,
                plan->decays->values[DECAY_RATE_ERROR], plan->rate_unit.text);
    else
        fprintf(stream, " Decays fitted: %zu, with rates of %.3g to %.3g, in %s.", fitted, slowest,
                fastest, plan->rate_unit.text);
}

struct error *dynamics_summarise(const void *state, const struct result_view *result,
                                 const struct flag_counts *flags, FILE *stream)
{
    (void)result;
    const struct dynamics_plan *plan = state;
    const uint8_t *given = plan->input->frame.mask;
    size_t invalid = 0, lags = plan->problem.lags.count, regions = plan->problem.region_count;
    for (size_t i = 0; i < dynamics_pixels(plan); i++)
        invalid += plan->mask[i] && !(given && given[i]);
    fprintf(stream, "Correlated %zu frames at %zu lag%s in %zu %s%s.", flags->good, lags,
            lags == 1 ? "" : "s", regions,
            is_ddm(plan) || plan->settings->rings.count ? "ring" : "region",
            regions == 1 ? "" : "s");
    if (plan->settings->fit != DECAY_NONE)
        summarise_fits(plan, stream);
    if (invalid)
        fprintf(stream, " Pixels masked throughout, as invalid in some frame: %zu (%s).", invalid,
                format_percent(invalid, dynamics_pixels(plan)).text);
    if (plan->time_step.is_auto && plan->time_step.count)
        fprintf(stream, " The input's time step is %s.", format_measure(&plan->time_step).text);
    flag_counts_write(flags, stream);
    fputc('\n', stream);
    return NULL;
}
