/* Turns stored pixels into a working type, and applies the detector's corrections. */
#ifndef SLABCORR_KERNELS_CONDITION_H
#define SLABCORR_KERNELS_CONDITION_H

#include "common/kernel.h"

BEGIN_C_DECLARATIONS

struct condition_problem {
    struct shape frame;
    enum pixel_type stored_type;
    enum pixel_type working_type; /* f32 or f64 */
    double dead_value;            /* becomes NaN; NaN if there is none */
    const double *dark;           /* subtracted; may be NULL */
    const double *gain;           /* multiplies what is left; may be NULL */
};

struct condition_arguments {
    size_t frame_count;
    struct box pixels; /* of the frame, which are all that the call has of each */
    const void *stored;
    void *working;
};

static inline struct error *condition_run(struct open_stage stage, size_t stream,
                                          const struct condition_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void condition_reference(const struct condition_problem *problem,
                         const struct condition_arguments *call);

/* Where a box's pixel lies in the frame. */
SHARED_INLINE size_t condition_place(struct shape frame, struct box box, size_t pixel)
{
    return shape_equal(frame, box.shape)
               ? pixel
               : shape_index(frame, point_add(box.corner, shape_point(box.shape, pixel)));
}

/* `index` counts from the start of the batch, `pixel` from that of the frame. */
SHARED_INLINE double condition_value(const struct condition_problem *problem, const void *stored,
                                     size_t index, size_t pixel)
{
    double value = pixel_load(stored, problem->stored_type, index);
    value = value == problem->dead_value ? NAN : value;
    if (problem->dark)
        value -= problem->dark[pixel];
    return problem->gain ? value * problem->gain[pixel] : value;
}

SHARED_INLINE void condition_pixel(const struct condition_problem *problem, const void *stored,
                                   size_t index, size_t pixel, void *working)
{
    double value = condition_value(problem, stored, index, pixel);
    if (problem->working_type == PIXEL_F32)
        ((float *)working)[index] = (float)value;
    else
        ((double *)working)[index] = value;
}

END_C_DECLARATIONS

#endif
