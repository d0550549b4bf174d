#include "analysis/common/contrast.h"

#include <stdlib.h>

#include "base/quantile.h"
#include "base/random.h"

enum { SAMPLES = 1 << 13, GLANCED_SAMPLES = 1 << 11, MIN_SPIKE_RANK = 8 };

/* A spike is this many times as high as what is just common enough to be signal. */
#define SPIKE_MARGIN 3

/* A level that is this many times the contrast away begins to cost the digits of a float. */
#define FLOOD_CONTRASTS 16

struct sample {
    size_t count;
    struct point places[SAMPLES];
    double values[SAMPLES];
};

static float in_clean_units(const struct clean_problem *problem, double value)
{
    return (float)((value - problem->offset) * problem->scale);
}

static float contrast_pixel(const struct clean_problem *problem, const void *image, struct point at)
{
    return in_clean_units(problem, frame_pixel(&problem->frame, image, 0, at));
}

static struct surround surround_of(const struct clean_problem *problem, const void *image,
                                   struct point at)
{
    int axis_count = problem->frame.axis_count;
    struct surround around = surround_start();
    for (int z = axis_count == 3 ? -1 : 0; z <= (axis_count == 3); z++)
        for (int y = -1; y <= 1; y++) {
            struct pixel_row row =
                pixel_row_at(&problem->frame, image, 0, point_add(at, point_make(z, y, -1)), 3);
            for (int x = 0; x < 3; x++)
                if (z || y || x != 1)
                    surround_add(&around,
                                 in_clean_units(problem, row_pixel(&row, problem->frame.type, x)));
        }
    return around;
}

bool contrast_is_spike(const struct clean_problem *problem, const void *image, struct point at)
{
    struct surround around = surround_of(problem, image, at);
    float value = contrast_pixel(problem, image, at);
    return !isnan(value) && is_spike(&around, value, problem->least_spike);
}

/* One from each of equal parts, at random so as not to fall in step with a lattice. */
static void take_sample(const struct frame_format *frame, const void *image, size_t most,
                        struct sample *sample)
{
    size_t pixels = shape_volume(frame->shape), part = size_divide_up(pixels, most);
    struct random random = {0};
    for (size_t first = 0; first < pixels; first += part) {
        struct point at =
            shape_point(frame->shape, size_min(first + random_bits(&random) % part, pixels - 1));
        sample->places[sample->count] = at;
        sample->values[sample->count] = frame_pixel(frame, image, 0, at);
        sample->count += !isnan(sample->values[sample->count]);
    }
}

/* Where the sample is flat, what little there is lies elsewhere. */
static double largest_deviation(const struct clean_problem *problem, const void *image)
{
    double largest = 0;
    for (size_t i = 0; i < shape_volume(problem->frame.shape); i++) {
        double value = frame_pixel(&problem->frame, image, 0, shape_point(problem->frame.shape, i));
        largest = fmax(largest, fabs(value - problem->offset));
    }
    return largest;
}

/* A power of two, so that scaling rounds nothing. */
static double scale_for(const struct clean_problem *problem, double deviation)
{
    int limit = problem->frame.type == PIXEL_F64 ? 1000 : 120;
    return deviation > 0 ? ldexp(1, -int_clamp(ilogb(deviation), -limit, limit)) : 1;
}

/* `typical` is in clean units. */
static float least_spike(const struct clean_problem *problem, const void *image, double share,
                         double typical, struct sample *sample)
{
    size_t peaks = 0;
    for (size_t i = 0; i < sample->count; i++) {
        struct surround around = surround_of(problem, image, sample->places[i]);
        float excess = surround_excess(&around, contrast_pixel(problem, image, sample->places[i]));
        if (excess > 0)
            sample->values[peaks++] = excess;
    }
    size_t rank = size_max((size_t)(share * (double)sample->count), MIN_SPIKE_RANK);
    double signal =
        peaks ? value_at_rank(sample->values, peaks, peaks - size_min(rank, peaks)) : typical;
    return (float)(SPIKE_MARGIN * signal);
}

static struct error *measure(struct clean_problem *problem, const void *image, size_t samples,
                             double spike_share, bool *is_blank)
{
    struct sample *sample = calloc(1, sizeof *sample);
    if (!sample)
        return error_out_of_memory();
    take_sample(&problem->frame, image, samples, sample);
    size_t count = sample->count, varied = 0;
    problem->offset = count ? value_at_rank(sample->values, count, count / 2) : 0;
    for (size_t i = 0; i < count; i++)
        if (sample->values[i] != problem->offset)
            sample->values[varied++] = fabs(sample->values[i] - problem->offset);
    /* Not the very largest, which may be a dead pixel's marker. */
    double deviation = varied ? value_at_rank(sample->values, varied, (varied - 1) * 15 / 16)
                              : largest_deviation(problem, image);
    problem->scale = scale_for(problem, deviation);
    problem->least_spike =
        deviation > 0 && spike_share > 0
            ? least_spike(problem, image, spike_share, deviation * problem->scale, sample)
            : INFINITY;
    if (is_blank)
        *is_blank = !(deviation > 0);
    free(sample);
    return NULL;
}

struct error *contrast_measure(struct clean_problem *problem, const void *image, double spike_share,
                               bool *is_blank)
{
    return measure(problem, image, SAMPLES, spike_share, is_blank);
}

struct error *contrast_glance(struct clean_problem *problem, const void *image, double spike_share,
                              bool *is_blank)
{
    return measure(problem, image, GLANCED_SAMPLES, spike_share, is_blank);
}

bool contrast_is_flooded(const struct clean_problem *typical, double offset)
{
    return fabs(offset - typical->offset) * typical->scale > FLOOD_CONTRASTS;
}

static size_t find_median(const double *values, size_t count)
{
    double sorted[WITNESSES];
    memcpy(sorted, values, count * sizeof *values);
    double median = value_at_rank(sorted, count, (count - 1) / 2);
    size_t index = 0;
    while (index + 1 < count && values[index] != median)
        index++;
    return index;
}

size_t contrast_find_typical(const struct clean_problem *witnesses, size_t count)
{
    double scales[WITNESSES] = {0}, offsets[WITNESSES] = {0};
    for (size_t i = 0; i < count; i++) {
        scales[i] = witnesses[i].scale;
        offsets[i] = witnesses[i].offset;
    }
    size_t by_contrast = find_median(scales, count), by_level = find_median(offsets, count);
    return contrast_is_flooded(&witnesses[by_contrast], offsets[by_level]) ? by_level : by_contrast;
}
