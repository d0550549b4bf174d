/* The blank stage, less its loops over a window. */
#ifndef SLABCORR_KERNELS_BLANK_BLANK_MATH_H
#define SLABCORR_KERNELS_BLANK_BLANK_MATH_H

#include "blank/blank.h"
#include "common/pair_source.h"

/* Of the valid pixels. The sums are of the values, and then of the values less the background. */
struct window_survey {
    double least, most;
    double count, sums[2], squares[2];
};

SHARED_INLINE struct point blank_corner(const struct blank_arguments *call, int axis_count,
                                        int image, size_t item, struct point node)
{
    struct point corner = window_corner(&call->grid, node);
    float place[AXIS_COUNT], moved[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] = window_centre(&call->grid, axis, node.at[axis]);
    field_at(&call->prediction, axis_count, item, place, AXIS_COUNT, moved);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        corner.at[axis] += (int)rintf(sample_bound(call->images[image].share * moved[axis]));
    return corner;
}

/* NaN if the pixel takes no part. */
SHARED_INLINE double blank_pixel(const struct blank_problem *problem,
                                 const struct blank_image *image, size_t item, struct point at)
{
    if (!shape_contains(problem->frame.shape, at))
        return NAN;
    size_t index = shape_index(problem->frame.shape, at);
    double value = pixel_load(image->frames, problem->frame.type, item * image->stride + index);
    return isfinite(value) && !(image->mask && image->mask[index]) ? value : NAN;
}

SHARED_INLINE void survey_stored(struct window_survey *survey, const struct blank_problem *problem,
                                 const struct blank_image *image, size_t item, struct point at)
{
    if (isnan(blank_pixel(problem, image, item, at)))
        return;
    double value = pixel_load(image->stored, problem->stored_type,
                              item * image->stride + shape_index(problem->frame.shape, at));
    survey->least = value < survey->least ? value : survey->least;
    survey->most = value > survey->most ? value : survey->most;
}

SHARED_INLINE bool survey_is_unlit(const struct window_survey *survey)
{
    double energies[2];
    for (int i = 0; i < 2; i++)
        energies[i] = survey->squares[i] - survey->sums[i] * survey->sums[i] / survey->count;
    return survey->count > 0 && energies[1] > UNLIT_VARIANCE_RATIO * energies[0];
}

/* Writes all but the deformed images. */
SHARED_INLINE void blank_report(const struct blank_arguments *call, size_t item, struct point node,
                                bool is_blank, bool is_empty)
{
    const struct blank_outputs *outputs = &call->outputs;
    size_t index = item * shape_volume(call->grid.nodes) + shape_index(call->grid.nodes, node);
    if (outputs->statuses)
        outputs->statuses[index] = is_blank || is_empty ? FLAG_BLANK : 0;
    if (outputs->levels && is_blank)
        outputs->levels[index].is_blank = 1;
    if (outputs->vectors && is_blank && outputs->vectors[index].status != FLAG_MASKED)
        outputs->vectors[index] = vector_unmeasured(FLAG_BLANK);
}

SHARED_INLINE void blank_erase(const struct blank_arguments *call, size_t item, struct point node,
                               size_t pixel)
{
    struct point at =
        point_add(window_corner(&call->grid, node), shape_point(call->grid.window, pixel));
    at = point_subtract(at, call->region.corner);
    if (shape_contains(call->region.shape, at))
        call->outputs.deformed[2 * item * shape_volume(call->region.shape) +
                               shape_index(call->region.shape, at)] = NAN;
}

#endif
