/* The size of a pixel and the time between frames, as a file states them. */
#ifndef SLABCORR_BASE_SCALE_H
#define SLABCORR_BASE_SCALE_H

#include "base/shape.h"

enum { UNIT_BYTES = 16 };

/* A value that the file does not state is 0. */
struct scale {
    double pixel_size[AXIS_COUNT], time_step;
    char length_unit[UNIT_BYTES], time_unit[UNIT_BYTES];
};

static inline bool scale_is_stated(const struct scale *scale)
{
    return scale->pixel_size[AXIS_X] > 0 || scale->time_step > 0;
}

#endif
