/* Values of a dataset of an earlier result. */
#ifndef SLABCORR_BASE_LOADED_VALUES_H
#define SLABCORR_BASE_LOADED_VALUES_H

#include <stdbool.h>
#include <stddef.h>

enum { LOADED_EXTENTS = 4 };

/* It has at most `most` values, from `first`. */
struct dataset_part {
    const char *dataset;
    size_t first, most;
    bool is_optional; /* a result without the dataset gives no values */
};

struct loaded_values {
    double *values;
    size_t count;                        /* of the whole dataset */
    size_t last_extents[LOADED_EXTENTS]; /* from the last on back, and then 0 */
    bool is_of_region;                   /* the run had a region of interest */
};

#endif
