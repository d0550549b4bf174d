/* Interference: narrow peaks of the spectrum that all lie along one direction, over a specimen that
 * has texture of its own. A lattice has them along several. */
#include <complex.h>
#include <stdlib.h>

#include "analysis/align/survey.h"
#include "common/peak_fit.h"

enum { MOST_PEAKS = 6, MOST_WAVES = (MAX_NUISANCES - 1) / 2, TUNING_FRAMES = 4 };

/* In bins: past the window's main lobe. */
enum { PEAK_RADIUS = 4 };

/* A narrow peak is so many times as high as anything about it. */
#define NARROWNESS 10

/* Of the phases of stripes that move with the specimen, against that of taking them to be still. */
#define MOST_MISFIT 0.3

static bool is_near(struct point a, struct point b)
{
    bool is_same = true, is_mirrored = true;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        is_same &= abs(a.at[axis] - b.at[axis]) < PEAK_RADIUS;
        is_mirrored &= abs(a.at[axis] + b.at[axis]) < PEAK_RADIUS;
    }
    return is_same || is_mirrored;
}

/* The frequency with the most slopes, away from those that were found. */
static struct point next_peak(const struct spectra *spectra, const struct point *found, int count)
{
    double weights[RINGS + 1] = {0}, most = 0;
    for (int ring = 0; ring < RINGS; ring++)
        weights[ring] = slope_weight(ring_radians(ring));
    struct point best = {{0}};
    for (size_t bin = 0; bin < spectra->bins; bin++) {
        double energy = weights[spectra->rings[bin]] * spectra->power[bin];
        for (int i = 0; energy > most && i < count; i++)
            energy = is_near(spectra_frequency(spectra, bin), found[i]) ? 0 : energy;
        if (energy > most) {
            most = energy;
            best = spectra_frequency(spectra, bin);
        }
    }
    return best;
}

static bool is_narrow(const struct spectra *spectra, struct point peak)
{
    float around = 0;
    for (int i = 0; i < neighbour_steps(spectra->axis_count); i++) {
        struct point step = neighbour_step(spectra->axis_count, i), other = peak;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            other.at[axis] += PEAK_RADIUS * step.at[axis];
        if (!is_near(other, peak))
            around = fmaxf(around, spectra_power_at(spectra, other));
    }
    return spectra_power_at(spectra, peak) > NARROWNESS * around;
}

/* Within what rounding to bins allows. */
static bool are_in_line(struct point a, struct point b)
{
    double aa = 0, ab = 0, bb = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        aa += (double)a.at[axis] * a.at[axis];
        ab += (double)a.at[axis] * b.at[axis];
        bb += (double)b.at[axis] * b.at[axis];
    }
    return aa * bb - ab * ab <= 2 * fmax(aa, bb);
}

/* For z, y and x in turn. With `is_windowed`, each half of a side has a Hann window. */
static void fill_waves(struct shape shape, const double *radians, bool is_windowed,
                       double complex *waves)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int i = 0, side = shape.size[axis]; i < side; i++)
            *waves++ = cexp(-I * radians[axis] * i) *
                       (is_windowed && side > 1 ? pow(sin(2 * M_PI * (i + 0.5) / side), 2) : 1);
}

/* The wave must stay in phase over the whole frame, so the phases of its halves are compared. */
static void tune(const struct survey *survey, double *radians, double complex *waves)
{
    struct shape shape = survey->shape;
    const double complex *down = waves + shape.size[AXIS_Z], *across = down + shape.size[AXIS_Y];
    double complex turns[AXIS_COUNT] = {0};
    fill_waves(shape, radians, true, waves);
    for (size_t frame = 0; frame < size_min(survey->count, TUNING_FRAMES); frame++) {
        double complex halves[AXIS_COUNT][2] = {{0}};
        for (size_t row = 0; row < shape_rows(shape); row++) {
            struct point at = shape_row_start(shape, row);
            const float *line = survey_frame(survey, frame) + shape_index(shape, at);
            double complex sums[2] = {0}, weight = waves[at.at[AXIS_Z]] * down[at.at[AXIS_Y]];
            for (int x = 0; x < shape.size[AXIS_X]; x++)
                sums[2 * x >= shape.size[AXIS_X]] += (double)line[x] * across[x];
            for (int half = 0; half < 2; half++) {
                halves[AXIS_X][half] += weight * sums[half];
                halves[half][2 * at.at[half] >= shape.size[half]] += weight * (sums[0] + sums[1]);
            }
        }
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            turns[axis] += halves[axis][1] * conj(halves[axis][0]);
    }
    for (int axis = AXIS_COUNT - survey->axis_count; axis < AXIS_COUNT; axis++)
        radians[axis] += 2 * carg(turns[axis]) / shape.size[axis];
}

static struct error *add_wave(struct survey *survey, struct point peak, double complex *waves)
{
    const struct spectra *spectra = &survey->spectra;
    struct shape shape = survey->shape;
    double radians[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        struct point step = {{0}};
        step.at[axis] = 1;
        double offset = peak_offset(spectra_power_at(spectra, point_subtract(peak, step)),
                                    spectra_power_at(spectra, peak),
                                    spectra_power_at(spectra, point_add(peak, step)));
        radians[axis] = 2 * M_PI * (peak.at[axis] + offset) / spectra->crop.shape.size[axis];
    }
    tune(survey, radians, waves);
    fill_waves(shape, radians, false, waves);
    const double complex *down = waves + shape.size[AXIS_Z], *across = down + shape.size[AXIS_Y];
    for (int part = 0; part < 2; part++) {
        float *image = survey_new_nuisance(survey);
        if (!image)
            return error_out_of_memory();
        for (size_t row = 0; row < shape_rows(shape); row++) {
            struct point at = shape_row_start(shape, row);
            double complex weight = (part ? I : 1) * waves[at.at[AXIS_Z]] * down[at.at[AXIS_Y]];
            for (int x = 0; x < shape.size[AXIS_X]; x++)
                *image++ = (float)creal(weight * across[x]);
        }
        survey_keep_nuisance(survey);
    }
    return NULL;
}

/* A specimen's own stripes change their phase as its texture moves. To see that move, this takes
 * the peaks out of the spectra, which it then makes anew. */
static bool moves_with_texture(struct survey *survey, const struct point *peaks, int count)
{
    struct spectra *spectra = &survey->spectra;
    double complex waves[SURVEY_FRAMES] = {0};
    for (size_t bin = 0; bin < spectra->bins; bin++) {
        struct point frequency = spectra_frequency(spectra, bin);
        bool is_in_peak = false;
        for (int i = 0; i < count; i++)
            is_in_peak |= is_near(frequency, peaks[i]);
        for (size_t frame = 0; is_in_peak && frame < survey->count; frame++) {
            struct complex_float *value = &spectrum_of(spectra, frame)[bin];
            if (memcmp(&frequency, peaks, sizeof frequency) == 0)
                waves[frame] = value->re + I * value->im;
            *value = (struct complex_float){0};
        }
    }
    double if_moving = 0, if_not = 0, pairs = 0;
    struct pair_shift pair;
    for (size_t i = 0; spectra_choose_pair(spectra, i, &pair); i++) {
        spectra_correlate(spectra, 1, false, &pair);
        double phase = carg(waves[pair.second] * conj(waves[pair.first]));
        pairs += pair.is_found;
        if_not += pair.is_found ? 1 - cos(phase) : 0;
        if_moving +=
            pair.is_found ? 1 - cos(phase + spectra_phase(spectra, peaks[0], pair.shift)) : 0;
    }
    spectra_take(spectra, survey->frames);
    /* Stripes that turn or swell about the middle keep their phase there. */
    return survey->plan->model == MODEL_TRANSLATION ? if_moving < MOST_MISFIT * if_not
                                                    : if_moving <= MOST_MISFIT * pairs;
}

struct error *ripple_remove(struct survey *survey)
{
    struct point peaks[MOST_PEAKS];
    int count = 0;
    for (; count < MOST_PEAKS; count++) {
        peaks[count] = next_peak(&survey->spectra, peaks, count);
        if (!is_narrow(&survey->spectra, peaks[count]))
            break;
        if (!are_in_line(peaks[0], peaks[count]))
            return NULL;
    }
    bool has_texture = false;
    struct error *error =
        count ? spectra_find_texture(&survey->spectra, survey->count, &has_texture) : NULL;
    if (error || !has_texture || moves_with_texture(survey, peaks, count))
        return error;
    const int *size = survey->shape.size;
    double complex *waves =
        calloc((size_t)size[AXIS_Z] + (size_t)size[AXIS_Y] + (size_t)size[AXIS_X], sizeof *waves);
    error = waves ? NULL : error_out_of_memory();
    for (int i = 0; !error && i < int_min(count, MOST_WAVES); i++)
        error = add_wave(survey, peaks[i], waves);
    free(waves);
    if (!error)
        survey_subtract(survey, NULL);
    survey->plan->found |= FOUND_RIPPLE;
    return error;
}
