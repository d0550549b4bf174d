/* Turns stored pixels into a working type, and applies the detector's corrections. */
#ifndef SLABCORR_KERNELS_CONDITION_H
#define SLABCORR_KERNELS_CONDITION_H

#include "common/kernel.h"

BEGIN_C_DECLARATIONS

struct condition_problem {
    struct shape frame;
    enum pixel_type stored_type;
    enum pixel_type working_type; /* f32 or f64 */
    struct value_limits limits;   /* other values become NaN */
    const double *dark;           /* subtracted; may be NULL */
    const double *gain;           /* multiplies what is left; may be NULL */

    /* If not NULL, masks of channels that take turns among the input's frames. */
    const uint8_t *channel_masks;
    size_t channel_count, frames_in_turn;

    enum pixel_type mask_type; /* of a call's `masks` */
};

struct condition_arguments {
    size_t frame_count;
    struct box pixels; /* of the frame, which are all that the call has of each */
    const void *stored;

    /* Which of the input's frames they are. Only the first may be out of step with the rest. */
    size_t first_frame, second_frame, frame_step;

    void *working;

    const void *masks; /* if not NULL, one for each frame: where it is nonzero, pixels become NaN */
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

SHARED_INLINE size_t condition_frame_number(const struct condition_arguments *call, size_t frame)
{
    return frame ? call->second_frame + (frame - 1) * call->frame_step : call->first_frame;
}

/* For the input's frame `number`; NULL if there are none. */
SHARED_INLINE const uint8_t *condition_channel_mask(const struct condition_problem *problem,
                                                    size_t number)
{
    if (!problem->channel_masks)
        return NULL;
    return problem->channel_masks +
           number / problem->frames_in_turn % problem->channel_count * shape_volume(problem->frame);
}

/* `index` counts from the start of the batch. */
SHARED_INLINE double condition_load(const struct condition_problem *problem, const void *stored,
                                    size_t index)
{
    double value = pixel_load(stored, problem->stored_type, index);
    return value_is_within(problem->limits, value) ? value : NAN;
}

/* `pixel` counts from the start of the frame. */
SHARED_INLINE double condition_value(const struct condition_problem *problem, const uint8_t *mask,
                                     const void *stored, size_t index, size_t pixel)
{
    double value = condition_load(problem, stored, index);
    value = mask && mask[pixel] ? NAN : value;
    if (problem->dark)
        value -= problem->dark[pixel];
    return problem->gain ? value * problem->gain[pixel] : value;
}

SHARED_INLINE void condition_store(const struct condition_problem *problem, double value,
                                   size_t index, void *working)
{
    if (problem->working_type == PIXEL_F32)
        ((float *)working)[index] = (float)value;
    else
        ((double *)working)[index] = value;
}

SHARED_INLINE void condition_pixel(const struct condition_problem *problem, const uint8_t *mask,
                                   const void *stored, size_t index, size_t pixel, void *working)
{
    condition_store(problem, condition_value(problem, mask, stored, index, pixel), index, working);
}

/* After condition_pixel, whose loops would otherwise pay for masks that few runs have. */
SHARED_INLINE void condition_mask_pixel(const struct condition_problem *problem, const void *masks,
                                        size_t index, void *working)
{
    if (pixel_load(masks, problem->mask_type, index) != 0)
        condition_store(problem, NAN, index, working);
}

END_C_DECLARATIONS

#endif
