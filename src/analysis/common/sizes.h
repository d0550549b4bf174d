/* Options that give the sides of a box, as in 16 or 8x16. */
#ifndef SLABCORR_ANALYSIS_COMMON_SIZES_H
#define SLABCORR_ANALYSIS_COMMON_SIZES_H

#include "base/option.h"
#include "base/shape.h"

/* One number for every axis, or one for each. */
struct size_choice {
    int count; /* 0 for "auto" */
    size_t sides[AXIS_COUNT];
};

bool read_size(const char **cursor, struct size_choice *size);

/* Into a size_choice. */
option_parser parse_size;

/* Refuses a side under `least`, and a number of sides that does not suit the frames. */
struct error *take_size(struct size_choice choice, int axis_count, size_t least,
                        struct shape *shape);

#endif
