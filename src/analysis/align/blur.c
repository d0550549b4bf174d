/* The blur that promises the least error, given the spectra of the specimen and of the noise. */
#include "analysis/align/survey.h"

/* A wider blur must lessen the variance by this factor, or the narrower stays. */
#define LEAST_GAIN 1.25

/* A side must be so many times the blur. */
enum { LEAST_BLURS_PER_SIDE = 16 };

/* A mean of more frames is no better to search with, since the first pass has only one. */
enum { MOST_REFERENCE_FRAMES = 8 };

enum { FAINT_RINGS = 2 };

/* Rings just past the last that is beyond chance are faint, but have most of the slopes. */
static int end_of_signal(const struct spectra *spectra, double noise)
{
    int end = RINGS;
    while (end > 0 && spectra_signal(spectra, end - 1, noise) == 0)
        end--;
    return end ? end + FAINT_RINGS : 0;
}

static double predicted_variance(const struct spectra *spectra, double noise, double frames,
                                 double blur)
{
    double scatter = 0, curvature = 0;
    int end = end_of_signal(spectra, noise);
    for (int ring = 0; ring < RINGS; ring++) {
        double squares = pow(ring_radians(ring), 2), weight = exp(-squares * blur * blur);
        double signal = ring < end ? fmax(spectra->ring_power[ring] - noise, 0) : 0,
               slopes = squares * spectra->ring_bins[ring];
        scatter += slopes * weight * weight * (signal + (signal + noise) / frames);
        curvature += slopes * weight * signal;
    }
    return scatter / (curvature * curvature);
}

static float best_blur(const struct survey *survey, double noise)
{
    static const float blurs[] = {1.5F, 2, 3, 4, 6, 8};
    bool has_mean = survey->plan->settings->reference.kind == ONTO_MEAN;
    double frames = (double)size_clamp(has_mean ? survey->plan->input->frame_count - 1 : 1, 1,
                                       MOST_REFERENCE_FRAMES);
    int shortest = INT32_MAX;
    for (int axis = AXIS_COUNT - survey->axis_count; axis < AXIS_COUNT; axis++)
        shortest = int_min(shortest, survey->shape.size[axis]);
    float best = 1;
    for (size_t i = 0;
         i < ARRAY_LENGTH(blurs) && blurs[i] * LEAST_BLURS_PER_SIDE <= (float)shortest; i++)
        if (LEAST_GAIN * predicted_variance(&survey->spectra, noise, frames, blurs[i]) <
            predicted_variance(&survey->spectra, noise, frames, best))
            best = blurs[i];
    return best;
}

/* Of the fastest waves, the power that moves with the specimen, and so is not noise. */
static double moving_floor(struct spectra *spectra)
{
    double shared = 0, bins = 0;
    struct pair_shift pair;
    for (size_t i = 0; i < 2 && spectra_choose_pair(spectra, i, &pair); i++) {
        spectra_correlate(spectra, 1, false, &pair);
        const struct complex_float *first = spectrum_of(spectra, pair.first),
                                   *second = spectrum_of(spectra, pair.second);
        for (size_t bin = 0; pair.is_found && bin < spectra->bins; bin++) {
            if (!is_high_ring(spectra->rings[bin]))
                continue;
            float phase =
                (float)spectra_phase(spectra, spectra_frequency(spectra, bin), pair.shift);
            struct complex_double product =
                complex_multiply(complex_make(second[bin].re, second[bin].im),
                                 complex_make(first[bin].re, -first[bin].im));
            shared += product.re * cosf(phase) - product.im * sinf(phase);
            bins++;
        }
    }
    return shared > 3 * spectra->floor * sqrt(bins / spectra->independent_share) ? shared / bins
                                                                                 : 0;
}

float blur_choose(struct survey *survey)
{
    double floor = survey->spectra.floor;
    return best_blur(survey, floor) == 1
               ? 1
               : best_blur(survey, fmax(floor - moving_floor(&survey->spectra), 0));
}
