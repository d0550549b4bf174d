/* The images that the host makes of a pass's sums. */
#include <stdlib.h>

#include "analysis/align/align.h"
#include "base/simd.h"

/* Translations, and their mean with them, move by whole pixels. */
static struct error *centre_shifts(struct align_plan *plan, struct point *centre)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float median = NAN;
        struct error *error =
            shifts_median(plan->frame_shifts, plan->input->frame_count, axis, &median);
        if (error)
            return error;
        centre->at[axis] = isnan(median) ? 0 : (int)rintf(median);
        for (size_t i = 0; i < plan->input->frame_count; i++)
            plan->frame_shifts[i].shift[axis] -= (float)centre->at[axis];
    }
    return NULL;
}

struct error *align_take_interim_mean(struct align_plan *plan, const int64_t *const *sums)
{
    struct shape shape = plan->input->frame.shape;
    struct point centre = {{0}};
    struct error *error = plan->model == MODEL_TRANSLATION ? centre_shifts(plan, &centre) : NULL;
    if (error)
        return error;
    const int64_t *totals = sums[SUMS_INTERIM];
    const int64_t *counts = sums[SUMS_COUNTS];
    for (size_t i = 0; i < plan->pixels; i++) {
        struct point from = point_add(shape_point(shape, i), centre);
        size_t source = shape_index(shape, from);
        int64_t count = shape_contains(shape, from) ? counts[source] / INTERIM_COUNT_STEP : 0;
        double mean = count ? (double)totals[source] / plan->interim_units / (double)count : 0;
        plan->interim_mean[i] = (struct mean_pixel){(float)mean, (float)count};
    }
    return align_pick_tiles(plan, &plan->interim_mean->mean,
                            sizeof(struct mean_pixel) / sizeof(float));
}

static void take_interim_reference(const struct align_plan *plan, float *image)
{
    for (size_t i = 0; i < plan->pixels; i++) {
        struct mean_pixel own = plan->interim_mean[i];
        image[i] =
            own.count > 0 ? (float)(own.mean / plan->cleaning.scale + plan->cleaning.offset) : NAN;
    }
}

static void take_given_reference(const struct align_plan *plan, float *image)
{
    const uint8_t *mask = plan->input->frame.mask;
    const float *given = plan->given_reference;
    for (size_t i = 0; i < plan->pixels; i++)
        image[i] = given ? given[i] : NAN;
    for (size_t i = 0; mask && i < plan->pixels; i++)
        image[i] = mask[i] ? NAN : image[i];
}

SIMD_CLONES static void take_coverage(const int64_t *counts, size_t pixels, uint32_t *coverage)
{
    for (size_t i = 0; i < pixels; i++)
        coverage[i] = (uint32_t)(counts[i] % INTERIM_COUNT_STEP);
}

SIMD_CLONES static void take_mean(const struct align_plan *plan, const int64_t *totals,
                                  const int64_t *counts, float *image)
{
    double offset = plan->moving.offset, units = plan->pass_state->units;
    for (size_t i = 0; i < plan->pixels; i++) {
        double count = (double)(counts[i] % INTERIM_COUNT_STEP);
        float mean = (float)(offset + (double)totals[i] / count / units);
        image[i] = count != 0 ? mean : NAN;
    }
}

struct error *align_write_images(const struct align_plan *plan, const int64_t *const *sums,
                                 const struct result_view *result)
{
    void *image = malloc(plan->pixels * sizeof(float));
    if (!image)
        return error_out_of_memory();
    take_coverage(sums[SUMS_COUNTS], plan->pixels, image);
    struct error *error = result->write(result->context, ALIGN_COVERAGE, 0, 1, image);
    take_mean(plan, sums[SUMS_TOTALS], sums[SUMS_COUNTS], image);
    if (!error)
        error = result->write(result->context, ALIGN_MEAN, 0, 1, image);
    /* A filtered interim mean would be of no use as another run's reference, so the mean stands in.
     */
    if (!plan->interim_mean)
        take_given_reference(plan, image);
    else if (!filters_frames(plan))
        take_interim_reference(plan, image);
    if (!error && first_measurement(plan) != STEP_PREVIOUS)
        error = result->write(result->context, ALIGN_REFERENCE, 0, 1, image);
    free(image);
    return error;
}

/* The first good frame, which the chain of shifts leads to. */
struct error *align_write_origin(const struct align_plan *plan, size_t origin,
                                 const struct result_view *result)
{
    const struct analysis_input *input = plan->input;
    float *image = calloc(plan->pixels, sizeof *image);
    void *frame = calloc(plan->pixels, pixel_size(input->frame.type));
    bool exists = origin < input->frame_count;
    struct error *error = image && frame ? NULL : error_out_of_memory();
    if (!error && exists)
        error = align_read_frame(plan, origin, frame);
    for (size_t i = 0; !error && i < plan->pixels; i++)
        image[i] =
            exists ? (float)frame_pixel(&input->frame, frame, 0, shape_point(input->frame.shape, i))
                   : NAN;
    if (!error)
        error = result->write(result->context, ALIGN_REFERENCE, 0, 1, image);
    free(frame);
    free(image);
    return error;
}
