/* Takes from clean frames what does not move with the specimen, and blurs them. Holes stay holes,
 * and the frames keep their levels. */
#ifndef SLABCORR_KERNELS_FILTER_H
#define SLABCORR_KERNELS_FILTER_H

#include "clean/clean.h"

BEGIN_C_DECLARATIONS

enum { MAX_NUISANCES = 7, MAX_BLUR_REACH = 48 };

/* All of its images have a mean of 0. */
struct filter_problem {
    int axis_count;
    struct shape shape;
    const float *pattern; /* every frame loses it; may be NULL */

    /* Orthogonal images, such as a glow or a ripple's sine. A frame loses as much of each as it
     * has.
     */
    int nuisance_count;
    const float *nuisances;

    float sigma; /* of a Gaussian blur; may be 0 */

    /* After the nuisances, each column (for x), row or plane is brought to the frame's level. */
    bool levels_lines[AXIS_COUNT];

    /* Beside holes, levelling one axis disturbs the others. Each further sweep undoes most of it.
     */
    int further_sweeps;
};

struct filter_arguments {
    size_t frame_count;
    const float *frames;
    const struct clean_level *levels;
    bool keeps_pattern; /* for an image that is not in the frames' units */
    float *images;
};

static inline struct error *filter_run(struct open_stage stage, size_t stream,
                                       const struct filter_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* All but the blur, for one frame on the host. `image` may be `frame`. */
void filter_subtract(const struct filter_problem *problem, const float *frame, float mean,
                     float *image);

static inline bool filter_subtracts(const struct filter_problem *problem)
{
    const bool *lines = problem->levels_lines;
    return problem->pattern || problem->nuisance_count || lines[AXIS_Z] || lines[AXIS_Y] ||
           lines[AXIS_X];
}

static inline int filter_blur_passes(const struct filter_problem *problem)
{
    return problem->sigma > 0 ? problem->axis_count : 0;
}

/* A frame as [outer][side][inner], where the side is an axis's. */
struct line_layout {
    size_t outer, side, inner;
};

static inline struct line_layout line_layout_of(struct shape shape, int axis)
{
    struct line_layout layout = {1, (size_t)shape.size[axis], 1};
    for (int other = 0; other < AXIS_COUNT; other++)
        if (other != axis)
            *(other < axis ? &layout.outer : &layout.inner) *= (size_t)shape.size[other];
    return layout;
}

struct blur_taps {
    int reach;
    float weights[MAX_BLUR_REACH + 1]; /* by distance */
};

static inline struct blur_taps blur_taps_of(float sigma)
{
    struct blur_taps taps = {int_min((int)ceilf(3 * sigma), MAX_BLUR_REACH), {1}};
    for (int i = 1; i <= taps.reach; i++)
        taps.weights[i] = expf(-(float)(i * i) / (2 * sigma * sigma));
    return taps;
}

/* A hole that had no neighbours to be filled from stays at 0. */
SHARED_INLINE float filter_less(float pixel, float part)
{
    return with_hole_bit(pixel - float_masked(part, 0U - (float_bits(pixel) != 1)), is_hole(pixel));
}

/* From the weighted sum of the pixels along a line that are not holes, and that of the weights. */
SHARED_INLINE float blurred_pixel(float pixel, float sum, float weight)
{
    return with_hole_bit(sum / float_max(weight, 1e-20F), is_hole(pixel));
}

END_C_DECLARATIONS

#endif
