#include "analysis/common/contrast.h"

#include <stdlib.h>

#include "base/quantile.h"
#include "base/random.h"
#include "base/simd.h"

enum { SAMPLES = 1 << 13, GLANCED_SAMPLES = 1 << 11, MIN_SPIKE_RANK = 8 };

/* A spike is this many times as high as what is just common enough to be signal. */
#define SPIKE_MARGIN 3

/* A level that is this many times the contrast away begins to cost the digits of a float. */
#define FLOOD_CONTRASTS 16

struct sample {
    size_t count;
    uint32_t places[SAMPLES];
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

/* frame_pixel, by its index. `type` is the frame's, as a constant. */
SHARED_INLINE double pixel_at(const struct frame_format *frame, const void *image,
                              enum pixel_type type, size_t index)
{
    double value = pixel_load(image, type, index);
    bool is_masked = frame->mask && frame->mask[index];
    return !is_masked && (type < PIXEL_F16 || isfinite(value)) ? value : NAN;
}

/* One from each of equal parts, at random so as not to fall in step with a lattice. */
SHARED_INLINE void take_sample(struct frame_format frame, const void *image, enum pixel_type type,
                               size_t most, struct sample *sample)
{
    size_t pixels = shape_volume(frame.shape), part = size_divide_up(pixels, most), count = 0;
    struct random random = {0};
    for (size_t first = 0; first < pixels; first += part) {
        size_t place = size_min(first + random_bits(&random) % part, pixels - 1);
        sample->places[count] = (uint32_t)place;
        sample->values[count] = pixel_at(&frame, image, type, place);
        if (!isnan(sample->values[count]))
            count++;
    }
    sample->count = count;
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

/* The first sample from `next` on whose excess may be over `least`, going by four neighbours. */
SHARED_INLINE size_t next_candidate(struct clean_problem problem, const void *image,
                                    enum pixel_type type, const struct sample *sample, size_t next,
                                    float least)
{
    int width = problem.frame.shape.size[AXIS_X], height = problem.frame.shape.size[AXIS_Y];
    for (; next < sample->count; next++) {
        size_t here = sample->places[next];
        struct point at = shape_point(problem.frame.shape, here);
        if (at.at[AXIS_X] == 0 || at.at[AXIS_X] == width - 1 || at.at[AXIS_Y] == 0 ||
            at.at[AXIS_Y] == height - 1)
            break;
        const size_t cross[] = {here, here - 1, here + 1, here - (size_t)width,
                                here + (size_t)width};
        float values[ARRAY_LENGTH(cross)];
        for (size_t i = 0; i < ARRAY_LENGTH(cross); i++)
            values[i] = in_clean_units(&problem, pixel_at(&problem.frame, image, type, cross[i]));
        if (!is_plainly_clean(values[0], values[1], values[2], values[3], values[4], least))
            break;
    }
    return next;
}

/* `typical` is in clean units. Only the highest `rank` peaks matter, so the bar rises as they are
 * found. */
static float least_spike(const struct clean_problem *problem, const void *image, double share,
                         double typical, struct sample *sample)
{
    size_t rank = size_max((size_t)(share * (double)sample->count), MIN_SPIKE_RANK), peaks = 0;
    float bar = 0;
    for (size_t i = 0, next_raise = rank;; i++) {
        WITH_WORKING_TYPE(problem->frame.type, type,
                          i = next_candidate(*problem, image, type, sample, i, bar));
        if (i == sample->count)
            break;
        struct point at = shape_point(problem->frame.shape, sample->places[i]);
        struct surround around = surround_of(problem, image, at);
        float excess = surround_excess(&around, contrast_pixel(problem, image, at));
        if (!(excess > bar))
            continue;
        sample->values[peaks++] = excess;
        if (peaks == next_raise) {
            bar = (float)value_at_rank(sample->values, peaks, peaks - rank);
            next_raise *= 2;
        }
    }
    double signal =
        peaks ? value_at_rank(sample->values, peaks, peaks - size_min(rank, peaks)) : typical;
    return (float)(SPIKE_MARGIN * signal);
}

static struct error *measure(struct clean_problem *problem, const void *image, size_t samples,
                             double spike_share, bool *is_blank)
{
    struct sample *sample = malloc(sizeof *sample);
    if (!sample)
        return error_out_of_memory();
    WITH_WORKING_TYPE(problem->frame.type, type,
                      take_sample(problem->frame, image, type, samples, sample));
    size_t count = sample->count, varied = 0;
    problem->offset = count ? value_at_rank(sample->values, count, count / 2) : 0;
    for (size_t i = 0; i < count; i++) {
        sample->values[varied] = fabs(sample->values[i] - problem->offset);
        varied += sample->values[varied] > 0;
    }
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
