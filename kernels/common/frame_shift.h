/* How a frame lies against its reference. */
#ifndef SLABCORR_KERNELS_FRAME_SHIFT_H
#define SLABCORR_KERNELS_FRAME_SHIFT_H

#include "base/shape.h"
#include "base/status.h"
#include "common/matrix.h"

/* Results store these numbers. */
enum model { MODEL_TRANSLATION, MODEL_RIGID, MODEL_AFFINE, MODEL_NONRIGID };

/* It moves the frame onto the reference: frame(x) = reference(x + shift + gradient (x - centre)).
 * A non-rigid frame has a field in the place of both, and the shift is that field's mean. */
struct frame_shift {
    float shift[AXIS_COUNT];
    float score;
    uint32_t status; /* if it is not 0, all but the score mean nothing */
    float uncertainty[AXIS_COUNT];
    float gradient[AXIS_COUNT][AXIS_COUNT];
};

SHARED_INLINE bool has_matrix(enum model model)
{
    return model == MODEL_RIGID || model == MODEL_AFFINE;
}

SHARED_INLINE double frame_centre(struct shape frame, int axis)
{
    return (frame.size[axis] - 1) / 2.0;
}

/* The same in double. It takes x to shift + linear x, with both counted from the centre. */
struct affine_map {
    struct matrix linear;
    double shift[AXIS_COUNT];
};

SHARED_INLINE struct affine_map map_of_frame(const struct frame_shift *frame_shift)
{
    struct affine_map map;
    for (int i = 0; i < AXIS_COUNT; i++) {
        map.shift[i] = frame_shift->shift[i];
        for (int j = 0; j < AXIS_COUNT; j++)
            map.linear.at[i][j] = (double)frame_shift->gradient[i][j] + (i == j);
    }
    return map;
}

SHARED_INLINE void frame_set_map(struct frame_shift *frame_shift, const struct affine_map *map)
{
    for (int i = 0; i < AXIS_COUNT; i++) {
        frame_shift->shift[i] = (float)map->shift[i];
        for (int j = 0; j < AXIS_COUNT; j++)
            frame_shift->gradient[i][j] = (float)(map->linear.at[i][j] - (i == j));
    }
}

/* One component of where it takes a place. */
SHARED_INLINE double map_along(const struct affine_map *map, int axis, const double *place)
{
    const double *row = map->linear.at[axis];
    return map->shift[axis] + row[0] * place[0] + row[1] * place[1] + row[2] * place[2];
}

SHARED_INLINE struct affine_map map_compose(const struct affine_map *later,
                                            const struct affine_map *earlier)
{
    struct affine_map both = {matrix_multiply(&later->linear, &earlier->linear), {0, 0, 0}};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        both.shift[axis] = map_along(later, axis, earlier->shift);
    return both;
}

SHARED_INLINE struct affine_map map_inverse(const struct affine_map *map)
{
    struct affine_map linear = {matrix_inverse(&map->linear), {0, 0, 0}}, inverse = linear;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        inverse.shift[axis] = -map_along(&linear, axis, map->shift);
    return inverse;
}

/* In the (y, x) plane. A positive angle, in radians, turns y towards x: anticlockwise on a screen.
 */
SHARED_INLINE struct matrix turn_by(double angle)
{
    struct matrix turn = {{{1, 0, 0}, {0, cos(angle), -sin(angle)}, {0, sin(angle), cos(angle)}}};
    return turn;
}

SHARED_INLINE double angle_of(const struct matrix *linear)
{
    return atan2(linear->at[AXIS_X][AXIS_Y] - linear->at[AXIS_Y][AXIS_X],
                 linear->at[AXIS_Y][AXIS_Y] + linear->at[AXIS_X][AXIS_X]);
}

#endif
