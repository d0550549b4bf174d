/* Extents and places in an image. There are always three axes; a 2-D image has one plane. */
#ifndef SLABCORR_BASE_SHAPE_H
#define SLABCORR_BASE_SHAPE_H

#include "base/size.h"

enum axis { AXIS_Z, AXIS_Y, AXIS_X, AXIS_COUNT };

struct shape {
    int size[AXIS_COUNT];
};

struct point {
    int at[AXIS_COUNT];
};

struct box {
    struct point corner;
    struct shape shape;
};

SHARED_INLINE size_t shape_volume(struct shape shape)
{
    return (size_t)shape.size[AXIS_Z] * (size_t)shape.size[AXIS_Y] * (size_t)shape.size[AXIS_X];
}

SHARED_INLINE bool shape_equal(struct shape a, struct shape b)
{
    return a.size[AXIS_Z] == b.size[AXIS_Z] && a.size[AXIS_Y] == b.size[AXIS_Y] &&
           a.size[AXIS_X] == b.size[AXIS_X];
}

SHARED_INLINE bool shape_contains(struct shape shape, struct point point)
{
    return (unsigned)point.at[AXIS_Z] < (unsigned)shape.size[AXIS_Z] &&
           (unsigned)point.at[AXIS_Y] < (unsigned)shape.size[AXIS_Y] &&
           (unsigned)point.at[AXIS_X] < (unsigned)shape.size[AXIS_X];
}

SHARED_INLINE size_t shape_index(struct shape shape, struct point point)
{
    size_t row = (size_t)point.at[AXIS_Z] * (size_t)shape.size[AXIS_Y] + (size_t)point.at[AXIS_Y];
    return row * (size_t)shape.size[AXIS_X] + (size_t)point.at[AXIS_X];
}

SHARED_INLINE struct point point_make(int z, int y, int x)
{
    struct point point = {{z, y, x}};
    return point;
}

/* An image has fewer than 2^32 pixels, and a GPU divides 32-bit numbers several times as fast. */
SHARED_INLINE struct point shape_point(struct shape shape, size_t index)
{
    uint32_t width = (uint32_t)shape.size[AXIS_X];
    uint32_t height = (uint32_t)shape.size[AXIS_Y];
    uint32_t row = (uint32_t)index / width;
    return point_make((int)(row / height), (int)(row % height), (int)((uint32_t)index % width));
}

SHARED_INLINE struct point point_add(struct point a, struct point b)
{
    return point_make(a.at[AXIS_Z] + b.at[AXIS_Z], a.at[AXIS_Y] + b.at[AXIS_Y],
                      a.at[AXIS_X] + b.at[AXIS_X]);
}

/* The `index`th of the 9 or 27 steps to a point's neighbours and itself. */
SHARED_INLINE struct point neighbour_step(int axis_count, int index)
{
    return point_make(axis_count == 3 ? index / 9 - 1 : 0, index / 3 % 3 - 1, index % 3 - 1);
}

SHARED_INLINE int neighbour_steps(int axis_count)
{
    return axis_count == 3 ? 27 : 9;
}

SHARED_INLINE struct point point_subtract(struct point a, struct point b)
{
    return point_make(a.at[AXIS_Z] - b.at[AXIS_Z], a.at[AXIS_Y] - b.at[AXIS_Y],
                      a.at[AXIS_X] - b.at[AXIS_X]);
}

/* Of the points within `reach` of one, along each axis. */
SHARED_INLINE struct shape shape_around(struct point reach)
{
    struct shape around = {
        {2 * reach.at[AXIS_Z] + 1, 2 * reach.at[AXIS_Y] + 1, 2 * reach.at[AXIS_X] + 1}};
    return around;
}

SHARED_INLINE int int_min(int a, int b)
{
    return a < b ? a : b;
}

SHARED_INLINE int int_max(int a, int b)
{
    return a > b ? a : b;
}

SHARED_INLINE int int_clamp(int value, int least, int most)
{
    return int_max(least, int_min(value, most));
}

/* Rows along x, counted through the planes. */
SHARED_INLINE size_t shape_rows(struct shape shape)
{
    return (size_t)shape.size[AXIS_Z] * (size_t)shape.size[AXIS_Y];
}

SHARED_INLINE struct point shape_row_start(struct shape shape, size_t row)
{
    uint32_t height = (uint32_t)shape.size[AXIS_Y];
    return point_make((int)((uint32_t)row / height), (int)((uint32_t)row % height), 0);
}

/* The part of a real image's spectrum that FFTW and cuFFT keep. */
SHARED_INLINE struct shape shape_of_half_spectrum(struct shape shape)
{
    shape.size[AXIS_X] = shape.size[AXIS_X] / 2 + 1;
    return shape;
}

SHARED_INLINE int int_divide_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

#endif
