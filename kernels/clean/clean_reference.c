#include <stdlib.h>

#include "clean/clean.h"

static double scaled_pixel(const struct clean_problem *problem, const void *frames, size_t frame,
                           struct point at)
{
    double value =
        (frame_pixel(&problem->frame, frames, frame, at) - problem->offset) * problem->scale;
    return isnan(value) ? NAN : fmax(-CLEAN_LARGEST, fmin(value, CLEAN_LARGEST));
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static float cleaned(const struct clean_problem *problem, const void *frames, size_t frame,
                     struct point at)
{
    double value = scaled_pixel(problem, frames, frame, at), around[27];
    int count = 0;
    for (int i = 0; i < 27; i++) {
        struct point step = point_make(i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1);
        around[count] = scaled_pixel(problem, frames, frame, point_add(at, step));
        count += i != 27 / 2 && !isnan(around[count]);
    }
    qsort(around, (size_t)count, sizeof *around, compare_values);
    bool is_kept = !isnan(value);
    if (is_kept && count >= 3) {
        double low = around[count > 3], high = around[count - 1 - (count > 3)];
        is_kept = fmax(value - high, low - value) <=
                  fmax(problem->least_spike, SPIKE_SHARPNESS * (high - low));
    }
    if (is_kept)
        return with_hole_bit((float)value, false);
    int trimmed = count > 2;
    double filling = 0;
    for (int i = trimmed; i < count - trimmed; i++)
        filling += around[i] / (count - 2 * trimmed);
    return with_hole_bit((float)filling, true);
}

void clean_reference(const struct clean_problem *problem, const struct clean_arguments *call)
{
    struct shape shape = problem->frame.shape;
    for (size_t frame = 0; frame < call->frame_count; frame++) {
        float *image = call->images + frame * shape_volume(shape);
        struct clean_stats stats = {0, 0, INFINITY, -INFINITY};
        for (size_t i = 0; i < shape_volume(shape); i++) {
            image[i] = cleaned(problem, call->frames, frame, shape_point(shape, i));
            if (!is_hole(image[i]))
                stats =
                    clean_stats_merge(stats, (struct clean_stats){1, image[i], image[i], image[i]});
        }
        struct clean_level *level = &call->levels[frame];
        *level = clean_stats_level(stats);
        if (fabsf(level->mean) <= CLEAN_LARGEST_LEVEL)
            continue;
        for (size_t i = 0; i < shape_volume(shape); i++) {
            float value = fmaxf(-CLEAN_LARGEST, fminf(image[i] - level->mean, CLEAN_LARGEST));
            if (float_bits(image[i]) != float_bits(with_hole_bit(0, true)))
                image[i] = with_hole_bit(value, is_hole(image[i]));
        }
        level->mean = 0;
    }
}
