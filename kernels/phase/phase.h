/* Phase-weighted correlation: the cross-spectrum of a frame and the template is divided by its
 * magnitude to a power. The result depends on the transform's size, which is the frame's with its
 * padding, so it cannot be tiled. The division raises the weakest frequencies, and their
 * rounding, towards the strongest, so it is defined in double. Missing pixels take the mean of
 * the others, which adds no edge of its own. */
#ifndef SLABCORR_KERNELS_PHASE_H
#define SLABCORR_KERNELS_PHASE_H

#include "common/complex_math.h"
#include "score/score.h"

BEGIN_C_DECLARATIONS

struct phase_problem {
    struct score_problem score; /* its method is not read */
    double power;               /* above 0, up to 1 */
};

struct phase_arguments {
    size_t frame_count;
    const void *frames;
    float *maps; /* as the score stage's */
};

static inline struct error *phase_run(struct open_stage stage, size_t stream,
                                      const struct phase_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

struct error *phase_reference(const struct phase_problem *problem,
                              const struct phase_arguments *call);

/* The template's weighted conjugate half spectrum over the transform's size. Free it. */
struct error *phase_template_spectrum(const struct phase_problem *problem,
                                      struct complex_double **spectrum);

SHARED_INLINE struct shape phase_field_shape(const struct phase_problem *problem)
{
    struct shape field = problem->score.frame.shape;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        field.size[axis] += 2 * problem->score.padding.at[axis];
    return field;
}

/* Of a frame's valid pixels. */
struct phase_stats {
    double count, sum, low, high;
};

SHARED_INLINE struct phase_stats phase_stats_of(double pixel)
{
    struct phase_stats none = {0, 0, INFINITY, -INFINITY};
    struct phase_stats one = {1, pixel, pixel, pixel};
    return isnan(pixel) ? none : one;
}

SHARED_INLINE struct phase_stats phase_stats_merge(struct phase_stats a, struct phase_stats b)
{
    struct phase_stats both = {a.count + b.count, a.sum + b.sum, a.low < b.low ? a.low : b.low,
                               a.high > b.high ? a.high : b.high};
    return both;
}

/* NaN if no pixel is valid, which then fills the map. */
SHARED_INLINE double phase_stats_mean(struct phase_stats stats)
{
    return stats.low == stats.high ? stats.low : stats.sum / stats.count;
}

/* A frequency weaker than this, for `size` values that span `range`, holds only rounding. */
SHARED_INLINE double phase_noise_floor(double range, size_t size)
{
    return 1e-13 * range * sqrt((double)size);
}

SHARED_INLINE struct complex_double phase_weigh(struct complex_double value, double power,
                                                double noise_floor)
{
    double squared = value.re * value.re + value.im * value.im;
    bool in_range = squared > 1e-280 && squared < 1e280;
    double magnitude = in_range ? sqrt(squared) : hypot(value.re, value.im);
    double weight = 0;
    if (magnitude > noise_floor && power == 1)
        weight = 1 / magnitude;
    else if (magnitude > noise_floor)
        weight = power == 0.5 ? 1 / sqrt(magnitude) : pow(magnitude, -power);
    return complex_make(value.re * weight, value.im * weight);
}

/* One frequency of the product. The frame was transformed less its mean, which is put back here. */
SHARED_INLINE struct complex_double phase_product(const struct phase_problem *problem,
                                                  struct phase_stats stats, size_t frequency,
                                                  struct complex_double value,
                                                  struct complex_double template_value)
{
    size_t size = shape_volume(phase_field_shape(problem));
    if (frequency == 0)
        value = complex_make(phase_stats_mean(stats) * (double)size, 0);
    double noise_floor = phase_noise_floor(stats.high - stats.low, size);
    return complex_multiply(phase_weigh(value, problem->power, noise_floor), template_value);
}

END_C_DECLARATIONS

#endif
