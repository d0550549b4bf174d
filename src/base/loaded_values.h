/* A whole dataset of an earlier result. */
#ifndef SLABCORR_BASE_LOADED_VALUES_H
#define SLABCORR_BASE_LOADED_VALUES_H

#include <stddef.h>

struct loaded_values {
    double *values;
    size_t count, last_extent;
};

#endif
