/* Moving by a matrix or a field, where each pixel has a shift of its own. `axes` and `type` are
 * constants. */
#ifndef SLABCORR_KERNELS_MOVE_WARP_H
#define SLABCORR_KERNELS_MOVE_WARP_H

#include "move/move.h"

/* `back` is the inverse of the frame's map, or `field` is not NULL. */
SHARED_INLINE void warp_shift(const struct move_problem *problem, int axes,
                              const struct affine_map *back, const float *field, struct point at,
                              float *shift)
{
    double from_centre[AXIS_COUNT];
    float place[AXIS_COUNT];
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        from_centre[axis] = at.at[axis] - frame_centre(problem->frame.shape, axis);
        place[axis] = (float)at.at[axis];
    }
    if (field)
        node_field_at(&problem->grid, axes, field, place, shift);
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float own =
            field ? shift[axis] : (float)(from_centre[axis] - map_along(back, axis, from_centre));
        /* Far outside any frame, but still an int. */
        shift[axis] = float_min(float_max(own, -0x1p30F), 0x1p30F);
    }
}

SHARED_INLINE const float *warp_field(const struct move_problem *problem, const float *fields,
                                      size_t frame)
{
    size_t floats = shape_volume(problem->grid.nodes) * (size_t)problem->frame.axis_count;
    return problem->model == MODEL_NONRIGID ? fields + frame * floats : NULL;
}

/* NaN where the frame does not cover the place. */
SHARED_INLINE double warp_pixel(const struct move_problem *problem, int axes, enum pixel_type type,
                                const void *frames, size_t frame, const float *shift,
                                struct point at)
{
    struct shape shape = problem->frame.shape;
    struct move_taps taps[AXIS_COUNT];
    unsigned sources[AXIS_COUNT][MOVE_TAPS] = {{0}}, stride = 1;
    UNROLLED
    for (int axis = AXIS_X; axis >= AXIS_COUNT - axes; axis--) {
        taps[axis] = move_taps_of(problem->interpolation, shift[axis]);
        if ((unsigned)(at.at[axis] + move_nearest_lag(&taps[axis])) >= (unsigned)shape.size[axis])
            return NAN;
        UNROLLED
        for (int tap = 0; tap < MOVE_TAPS; tap++)
            sources[axis][tap] =
                stride * (unsigned)int_clamp(at.at[axis] + taps[axis].lag + tap - 1, 0,
                                             shape.size[axis] - 1);
        stride *= (unsigned)shape.size[axis];
    }
    size_t first = frame * shape_volume(shape);
    const uint8_t *mask = problem->frame.mask;
    uint32_t hole_bits = 0, masked = 0;
    double sum = 0;
    const int rows = (axes == 3 ? MOVE_TAPS : 1) * MOVE_TAPS;
    UNROLLED
    for (int row = 0; row < rows; row++) {
        unsigned start = sources[AXIS_Z][row / MOVE_TAPS] + sources[AXIS_Y][row % MOVE_TAPS];
        double across = 0;
        UNROLLED
        for (int tap = 0; tap < MOVE_TAPS; tap++) {
            unsigned index = start + sources[AXIS_X][tap];
            across += taps[AXIS_X].weights[tap] * pixel_load(frames, type, first + index);
            hole_bits |= type == PIXEL_F32 ? float_bits(((const float *)frames)[first + index]) : 0;
        }
        for (int tap = 0; mask && tap < MOVE_TAPS; tap++)
            masked |= mask[start + sources[AXIS_X][tap]];
        sum += (axes == 3 ? taps[AXIS_Z].weights[row / MOVE_TAPS] : 1) *
               taps[AXIS_Y].weights[row % MOVE_TAPS] * across;
    }
    bool has_hole = masked || (problem->is_clean && hole_bits & 1);
    return isfinite(sum) && !has_hole ? sum : move_beside_hole(problem, frames, frame, shift, at);
}

/* On the CPU: warp_pixel for the row from `start`, of a frame that is not flagged. */
void warp_row(const struct move_problem *problem, const struct move_arguments *call, size_t frame,
              struct point start, double *moved);

#endif
