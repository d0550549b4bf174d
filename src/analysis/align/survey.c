#include "analysis/align/survey.h"

#include <stdlib.h>

#include "base/host.h"
#include "base/simd.h"

/* Within a round mask, each leaves a ninth. */
enum { FURTHER_SWEEPS = 7 };

/* The pixels of one task. Their sums stay in the first cache. */
enum { RUN_PIXELS = 4096 };

void survey_share(const struct survey *survey, size_t pixels, thread_pool_task *task, void *context,
                  size_t count)
{
    error_free(thread_pool_run_once(threads_for(survey->plan, pixels), task, context, count));
}

SIMD_CLONES static struct error *take_run_of_halves(void *context, size_t run, int thread)
{
    (void)thread;
    const struct survey *survey = context;
    size_t start = run * RUN_PIXELS, length = size_min(RUN_PIXELS, survey->pixels - start);
    size_t later = survey->count / 2;
    for (size_t half = 0; half < 2; half++) {
        size_t first = half ? later : 0, end = half ? survey->count : size_max(later, 1);
        float *mean = survey->halves + half * survey->pixels + start;
        float share = 1 / (float)(end - first);
        memset(mean, 0, length * sizeof *mean);
        for (size_t frame = first; frame < end; frame++) {
            const float *own = survey_frame(survey, frame) + start;
#pragma omp simd
            for (size_t i = 0; i < length; i++)
                mean[i] += share * with_hole_bit(own[i], false);
        }
    }
    return NULL;
}

static void take_halves(struct survey *survey)
{
    survey_share(survey, survey->count * survey->pixels, take_run_of_halves, survey,
                 size_divide_up(survey->pixels, RUN_PIXELS));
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

struct subtraction {
    const struct survey *survey;
    struct filter_problem problem;
    const float *given_back; /* may be NULL */
};

static struct error *subtract_from_frame(void *context, size_t frame, int thread)
{
    (void)thread;
    const struct subtraction *work = context;
    float *own = survey_frame(work->survey, frame);
    filter_subtract(&work->problem, own, 0, own);
    for (size_t i = 0; work->given_back && i < work->survey->pixels; i++)
        own[i] = filter_less(own[i], -work->given_back[i]);
    return NULL;
}

static void subtract_from_frames(const struct survey *survey, struct filter_problem problem,
                                 const float *given_back)
{
    survey_share(survey, survey->count * survey->pixels, subtract_from_frame,
                 &(struct subtraction){survey, problem, given_back}, survey->count);
}

void survey_subtract(struct survey *survey, const float *pattern)
{
    struct filter_problem problem = survey->plan->filtering;
    problem.pattern = pattern;
    problem.nuisance_count = pattern ? 0 : problem.nuisance_count;
    subtract_from_frames(survey, problem, NULL);
    take_halves(survey);
    spectra_take(&survey->spectra, survey->frames);
}

/* A mask would leave a step in a glow, and lines in the spectra. */
static void fill_holes(struct survey *survey)
{
    const uint8_t *end = survey->valid + survey->pixels;
    for (const uint8_t *hole = survey->valid; (hole = memchr(hole, 0, (size_t)(end - hole)));
         hole++) {
        size_t i = (size_t)(hole - survey->valid);
        for (size_t frame = 0; frame < survey->count; frame++)
            survey_frame(survey, frame)[i] = with_hole_bit(survey->glow.image[i], true);
    }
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
    subtract_from_frames(survey, only_lines(survey, survey->glow.image), survey->glow.image);
    fill_holes(survey);
    take_halves(survey);
    spectra_take(&survey->spectra, survey->frames);
    return NULL;
}

SIMD_CLONES static void find_valid(const float *first, const float *last, size_t pixels,
                                   uint8_t *valid)
{
#pragma omp simd
    for (size_t i = 0; i < pixels; i++)
        valid[i] = !(float_bits(first[i]) & float_bits(last[i]) & 1);
}

/* One frame cannot show what stays still. */
static bool may_find_glow(const struct survey *survey)
{
    return survey->count > 1 && !survey->plan->settings->keep_patterns;
}

static struct error *open_survey(struct survey *survey)
{
    survey->valid = malloc(survey->pixels);
    survey->halves = host_allocate(2 * survey->pixels * sizeof *survey->halves);
    if (!survey->valid || !survey->halves)
        return error_out_of_memory();
    find_valid(survey->frames, survey_frame(survey, survey->count - 1), survey->pixels,
               survey->valid);
    struct error *error = NULL;
    if (may_find_glow(survey) || memchr(survey->valid, 0, survey->pixels)) {
        take_halves(survey);
        error = glow_fit(survey);
    }
    if (!error)
        error = spectra_open(&survey->spectra, survey->axis_count, survey->shape, survey->count,
                             threads_for(survey->plan, survey->count * survey->pixels));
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
    if (!error && may_find_glow(survey))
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
    free(survey.frames);
    return error;
}
