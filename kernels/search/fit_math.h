/* One weighted window, pixel by pixel, for any finite doubles. */
#ifndef SLABCORR_KERNELS_FIT_MATH_H
#define SLABCORR_KERNELS_FIT_MATH_H

#include "common/cooperative.h"
#include "score/direct_math.h"

/* Half of the weight must be valid. Exactly half is common, and must not hang on rounding. */
#define LEAST_VALID_SHARE (0.5 - 5e-10)

struct window_view {
    const struct frame_format *format;
    const void *frames;
    size_t frame;
    struct point corner;
    struct shape window;
    const double *weights;
    const double *values; /* of the template; NULL for the pixels' moments alone */
    double total;         /* of the weights */
};

struct window_fit {
    double low, scale;   /* the next two are of the pixels less `low`, times `scale` */
    double mean, spread; /* the spread is NaN where there is no score */
    double score, gain;
};

SHARED_INLINE double fit_total(double value, bool together)
{
    return together ? cooperative_sum(value) : value;
}

SHARED_INLINE struct value_range fit_range(struct value_range range, bool together)
{
    struct value_range all = {together ? -cooperative_max(-range.low) : range.low,
                              together ? cooperative_max(range.high) : range.high};
    return all;
}

SHARED_INLINE double view_pixel(const struct window_view *view, int index)
{
    return view->weights[index] > 0
               ? frame_pixel(view->format, view->frames, view->frame,
                             point_add(view->corner, shape_point(view->window, (size_t)index)))
               : NAN;
}

/* By all the cooperating threads `together`, which is a constant, or by one. */
SHARED_INLINE struct window_fit fit_window(const struct window_view *view, bool together)
{
    int size = (int)shape_volume(view->window), stride = sharing_threads(together, 1),
        first = COOPERATIVE_RANK % stride;
    struct value_range x_range = {INFINITY, -INFINITY}, t_range = x_range;
    for (int i = first; i < size; i += stride) {
        double pixel = view_pixel(view, i);
        range_include(&x_range, pixel);
        range_include(&t_range, view->values && !isnan(pixel) ? view->values[i] : NAN);
    }
    x_range = fit_range(x_range, together);
    t_range = fit_range(t_range, together);
    struct window_fit fit = {x_range.low, range_scale(x_range), 0, NAN, NAN, NAN};
    if (!(x_range.low < x_range.high))
        return fit;

    double count = 0, sum_x = 0, sum_t = 0, sum_xx = 0, sum_tt = 0, sum_xt = 0;
    for (int i = first; i < size; i += stride) {
        double x = view_pixel(view, i) * fit.scale - fit.low * fit.scale, weight = view->weights[i];
        if (isnan(x))
            continue;
        double t = view->values ? view->values[i] - t_range.low : 0;
        count += weight;
        sum_x += weight * x;
        sum_t += weight * t;
        sum_xx += weight * x * x;
        sum_tt += weight * t * t;
        sum_xt += weight * x * t;
    }
    count = fit_total(count, together);
    if (count < LEAST_VALID_SHARE * view->total)
        return fit;
    sum_t = fit_total(sum_t, together);
    fit.mean = fit_total(sum_x, together) / count;
    fit.spread = fit_total(sum_xx, together) - count * fit.mean * fit.mean;
    double pattern_spread = fit_total(sum_tt, together) - sum_t * sum_t / count;
    double covariance = fit_total(sum_xt, together) - fit.mean * sum_t;
    if (t_range.low < t_range.high) {
        fit.score = clamp_correlation(covariance / sqrt(fit.spread * pattern_spread));
        fit.gain = covariance / pattern_spread / fit.scale;
    }
    return fit;
}

#endif
