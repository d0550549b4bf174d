#include "score/score.h"

/* Long double keeps the squares of any finite double in range. */
static float score_window(const struct score_problem *problem, const void *frames, size_t frame,
                          struct point corner)
{
    const struct image *pattern = &problem->pattern;
    size_t size = shape_volume(pattern->shape);
    size_t count = 0;
    long double product = 0;
    /* Sums about the first valid pair are exactly zero where the values are constant. */
    long double first_x = 0, first_t = 0;
    long double sum_x = 0, sum_t = 0, sum_xx = 0, sum_tt = 0, sum_xt = 0;
    for (size_t i = 0; i < size; i++) {
        struct point point = point_add(corner, shape_point(pattern->shape, i));
        double pixel = frame_pixel(&problem->frame, frames, frame, point);
        if (isnan(pixel))
            continue;
        if (count++ == 0) {
            first_x = pixel;
            first_t = pattern->pixels[i];
        }
        long double x = pixel - first_x;
        long double t = pattern->pixels[i] - first_t;
        product += (long double)pixel * pattern->pixels[i];
        sum_x += x;
        sum_t += t;
        sum_xx += x * x;
        sum_tt += t * t;
        sum_xt += x * t;
    }
    if (problem->method == SCORE_PLAIN)
        return count ? (float)product : NAN;
    if (2 * count < size || sum_xx == 0 || sum_tt == 0)
        return NAN;
    long double spread_x = sum_xx - sum_x * sum_x / count;
    long double spread_t = sum_tt - sum_t * sum_t / count;
    return (float)((sum_xt - sum_x * sum_t / count) / sqrtl(spread_x * spread_t));
}

void score_reference(const struct score_problem *problem, const struct score_arguments *call)
{
    struct shape map = score_map_shape(problem);
    float *score = call->maps;
    for (size_t frame = 0; frame < call->frame_count; frame++)
        for (size_t i = 0; i < shape_volume(map); i++)
            *score++ = score_window(problem, call->frames, frame,
                                    point_subtract(shape_point(map, i), problem->padding));
}
