#include "analysis/align/survey.h"

#include <stdlib.h>

#include "base/host.h"

/* Within a round mask, each leaves a ninth. */
enum { FURTHER_SWEEPS = 7 };

static void take_halves(struct survey *survey)
{
    size_t pixels = survey->pixels, later = survey->count / 2;
    for (size_t half = 0; half < 2; half++) {
        size_t first = half ? later : 0, end = half ? survey->count : size_max(later, 1);
        float *mean = survey->halves + half * pixels, share = 1 / (float)(end - first);
        memset(mean, 0, pixels * sizeof *mean);
        for (size_t frame = first; frame < end; frame++) {
            const float *own = survey_frame(survey, frame);
#pragma omp simd
            for (size_t i = 0; i < pixels; i++)
                mean[i] += share * with_hole_bit(own[i], false);
        }
    }
}

float *survey_new_nuisance(struct survey *survey)
{
    struct align_plan *plan = survey->plan;
    size_t count = (size_t)plan->filtering.nuisance_count;
    float *all = realloc(plan->nuisances, (count + 1) * survey->pixels * sizeof *all);
    if (!all)
        return NULL;
    plan->filtering.nuisances = plan->nuisances = all;
    return all + count * survey->pixels;
}

static struct filter_problem only_lines(const struct survey *survey, const float *pattern)
{
    struct filter_problem problem = survey->plan->filtering;
    problem.pattern = pattern;
    problem.nuisance_count = 0;
    return problem;
}

/* It becomes orthogonal to a constant, to levelled lines and to the others, over the valid pixels.
 */
void survey_keep_nuisance(struct survey *survey)
{
    struct align_plan *plan = survey->plan;
    size_t count = (size_t)plan->filtering.nuisance_count++, pixels = survey->pixels;
    float *own = plan->nuisances + count * pixels;
    struct filter_problem lines = only_lines(survey, NULL);
    for (size_t i = 0; filter_subtracts(&lines) && i < pixels; i++)
        own[i] = with_hole_bit(own[i], !survey->valid[i]);
    filter_subtract(&lines, own, 0, own);
    for (size_t k = 0; k <= count; k++) {
        const float *other = k ? plan->nuisances + (k - 1) * pixels : NULL;
        double product = 0, square = 1e-30;
        for (size_t i = 0; i < pixels; i++) {
            double value = !survey->valid[i] ? 0 : other ? other[i] : 1;
            product += value * own[i];
            square += value * value;
        }
        for (size_t i = 0; i < pixels; i++)
            own[i] -= (float)(product / square) * (other ? other[i] : 1);
    }
}

void survey_subtract(struct survey *survey, const float *pattern)
{
    struct filter_problem problem = survey->plan->filtering;
    problem.pattern = pattern;
    problem.nuisance_count = pattern ? 0 : problem.nuisance_count;
    for (size_t frame = 0; frame < survey->count; frame++)
        filter_subtract(&problem, survey_frame(survey, frame), 0, survey_frame(survey, frame));
    take_halves(survey);
    spectra_take(&survey->spectra, survey->frames);
}

/* A mask would leave a step in a glow, and lines in the spectra. */
static void fill_holes(struct survey *survey)
{
    for (size_t i = 0; i < survey->pixels; i++)
        for (size_t frame = 0; !survey->valid[i] && frame < survey->count; frame++)
            survey_frame(survey, frame)[i] = with_hole_bit(survey->glow.image[i], true);
}

static bool has_holes(const struct survey *survey)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < survey->count * survey->pixels; i++)
        bits |= float_bits(survey->frames[i]);
    return bits & 1;
}

/* The rest of the glow stays whole, since levelling it beside a mask would leave steps. */
struct error *survey_level_lines(struct survey *survey, int axis)
{
    survey->plan->filtering.further_sweeps = survey->levels_beside_holes ? FURTHER_SWEEPS : 0;
    survey->levels_beside_holes = has_holes(survey);
    survey->plan->filtering.levels_lines[axis] = true;
    survey->plan->found |= FOUND_LINES;
    struct error *error = glow_drop_profile(survey, axis);
    if (error)
        return error;
    struct filter_problem problem = only_lines(survey, survey->glow.image);
    for (size_t frame = 0; frame < survey->count; frame++) {
        float *own = survey_frame(survey, frame);
        filter_subtract(&problem, own, 0, own);
        for (size_t i = 0; i < survey->pixels; i++)
            own[i] = filter_less(own[i], -survey->glow.image[i]);
    }
    fill_holes(survey);
    take_halves(survey);
    spectra_take(&survey->spectra, survey->frames);
    return NULL;
}

static struct error *open_survey(struct survey *survey)
{
    survey->valid = calloc(survey->pixels, 1);
    survey->halves = calloc(2 * survey->pixels, sizeof *survey->halves);
    if (!survey->valid || !survey->halves)
        return error_out_of_memory();
    const float *first = survey->frames, *last = survey_frame(survey, survey->count - 1);
    for (size_t i = 0; i < survey->pixels; i++)
        survey->valid[i] = !(float_bits(first[i]) & float_bits(last[i]) & 1);
    take_halves(survey);
    struct error *error = glow_fit(survey);
    if (!error)
        error = spectra_open(&survey->spectra, survey->axis_count, survey->shape, survey->count,
                             survey->plan->input->threads);
    if (error)
        return error;
    fill_holes(survey);
    spectra_take(&survey->spectra, survey->frames);
    return NULL;
}

static struct error *look_at_sample(struct survey *survey)
{
    struct align_plan *plan = survey->plan;
    bool removes = !plan->settings->keep_patterns;
    struct error *error = open_survey(survey);
    /* Frames with a white spectrum, be it noise or the specimen's, give nothing to go by. */
    if (error || spectra_slope_energy(&survey->spectra) == 0)
        return error;
    error = removes ? lines_remove(survey) : NULL;
    if (!error && removes)
        error = ripple_remove(survey);
    if (!error && removes)
        error = pixel_pattern_remove(survey);
    if (!error && removes)
        error = glow_remove(survey);
    if (error)
        return error;
    if (plan->settings->blur == 0)
        plan->registration.blur = blur_choose(survey);
    lattice_find(survey, &plan->lattice);
    plan->registration.is_periodic = plan->lattice.rank > 0;
    return removes ? still_part_find(survey, plan->registration.blur, &plan->is_held_still) : NULL;
}

struct error *align_survey(struct align_plan *plan, float **typical)
{
    const struct frame_format *frame = &plan->input->frame;
    struct survey survey = {plan, frame->axis_count, frame->shape, plan->pixels};
    plan->filtering = (struct filter_problem){frame->axis_count, frame->shape};
    plan->registration.blur = (float)fmax(plan->settings->blur, 1);
    struct error *error = sample_take(&survey);
    if (!error && survey.count)
        error = look_at_sample(&survey);
    /* The stages that measure blur by about a pixel themselves. */
    plan->filtering.sigma = sqrtf(plan->registration.blur * plan->registration.blur - 1);
    *typical = survey.halves;
    if (!error && survey.count)
        memcpy(*typical, survey.frames, plan->pixels * sizeof(float));
    spectra_close(&survey.spectra);
    free(survey.glow.coefficients);
    free(survey.glow.image);
    free(survey.valid);
    host_unmap(survey.frames, survey.mapped_bytes);
    return error;
}
