/* Scores a template at every place in a frame.
 *
 * The tuned versions cut the map into overlap-save tiles and take each in up to three ways, each
 * of which bounds its own rounding error and hands on what it cannot vouch for:
 *   f32     a float32 transform, with window sums in double; or for volumes and large templates
 *   wide    the same in tiles of its own, which may be as large as the frame;
 *   f64     everything in double, with a frame's own NaN pixels accounted for;
 *   direct  one window, summed pixel by pixel. */
#ifndef SLABCORR_KERNELS_SCORE_H
#define SLABCORR_KERNELS_SCORE_H

#include "base/image.h"
#include "common/frames.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

/* The most that a ZNCC differs from the reference. For a plain score it is relative to the product
 * of the window's and the template's norms. */
#define SCORE_TOLERANCE 1e-4

enum score_method { SCORE_ZNCC, SCORE_PLAIN };

struct score_problem {
    struct frame_format frame;
    struct image pattern; /* the template: finite, and for ZNCC not constant */
    struct point padding; /* how far it may hang over each edge of the frame */
    enum score_method method;
};

/* Of each frame's map. */
SHARED_INLINE struct shape score_map_shape(const struct score_problem *problem)
{
    struct shape map = problem->frame.shape;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        map.size[axis] += 2 * problem->padding.at[axis] - problem->pattern.shape.size[axis] + 1;
    return map;
}

struct pattern_level {
    double mean, norm;
};

/* Fills `unit` with the template less its mean, over its norm; or with 0 if it is constant. */
struct pattern_level score_unit_pattern(const struct image *pattern, double *unit);

struct score_arguments {
    size_t frame_count;
    const void *frames;
    float *maps;
};

static inline struct error *score_run(struct open_stage stage, size_t stream,
                                      const struct score_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void score_reference(const struct score_problem *problem, const struct score_arguments *call);

END_C_DECLARATIONS

#endif
