/* The last resort: one window, pixel by pixel, for any finite doubles. */
#ifndef SLABCORR_KERNELS_DIRECT_MATH_H
#define SLABCORR_KERNELS_DIRECT_MATH_H

#include <float.h>

#include "score/score.h"

struct value_range {
    double low, high;
};

SHARED_INLINE void range_include(struct value_range *range, double value)
{
    range->low = value < range->low ? value : range->low;
    range->high = value > range->high ? value : range->high;
}

/* A power of two that brings the range's larger end near 1, so that squares stay finite. */
SHARED_INLINE double range_scale(struct value_range range)
{
    return ldexp(1.0, -ilogb(fmax(fmax(fabs(range.low), fabs(range.high)), DBL_MIN)));
}

SHARED_INLINE float clamp_correlation(double score)
{
    score = score > 1 ? 1 : score;
    return (float)(score < -1 ? -1 : score);
}

SHARED_INLINE float direct_score(const struct score_problem *problem, const void *frames,
                                 size_t frame, struct point corner)
{
    const struct image *pattern = &problem->pattern;
    size_t size = shape_volume(pattern->shape);
    struct value_range x_range = {INFINITY, -INFINITY};
    struct value_range t_range = x_range;
    double count = 0;
    double product = 0;
    for (size_t i = 0; i < size; i++) {
        struct point point = point_add(corner, shape_point(pattern->shape, i));
        double x = frame_pixel(&problem->frame, frames, frame, point);
        if (isnan(x))
            continue;
        range_include(&x_range, x);
        range_include(&t_range, pattern->pixels[i]);
        product += x * pattern->pixels[i];
        count++;
    }
    if (problem->method == SCORE_PLAIN)
        return count > 0 ? (float)product : NAN;
    if (2 * count < (double)size || x_range.low == x_range.high || t_range.low == t_range.high)
        return NAN;

    double x_scale = range_scale(x_range);
    double t_scale = range_scale(t_range);
    double sum_x = 0, sum_t = 0, sum_xx = 0, sum_tt = 0, sum_xt = 0;
    for (size_t i = 0; i < size; i++) {
        struct point point = point_add(corner, shape_point(pattern->shape, i));
        double x = frame_pixel(&problem->frame, frames, frame, point);
        if (isnan(x))
            continue;
        x = x * x_scale - x_range.low * x_scale;
        double t = pattern->pixels[i] * t_scale - t_range.low * t_scale;
        sum_x += x;
        sum_t += t;
        sum_xx += x * x;
        sum_tt += t * t;
        sum_xt += x * t;
    }
    double spreads = (sum_xx - sum_x * sum_x / count) * (sum_tt - sum_t * sum_t / count);
    return clamp_correlation((sum_xt - sum_x * sum_t / count) / sqrt(spreads));
}

#endif
