/* From the name that a user gives to the datasets that it means. Needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_DISCOVER_H
#define SLABCORR_FORMATS_HDF5_INPUT_DISCOVER_H

#include "io/source.h"

enum found_kind {
    FOUND_DATASET,
    FOUND_FRAMES, /* a group's images, each one slice of a new first axis */
    FOUND_SERIES, /* a DECTRIS master's data_*, joined along their first axis */
};

struct discovery {
    enum found_kind kind;
    char *file;
    char *path; /* the dataset or group */
    struct name_list paths;
    char *passed_over; /* what may have been meant instead, and why it cannot be read; or NULL */
};

struct error *discover(const struct source_request *request, struct discovery *found);
void discovery_release(struct discovery *found);

#endif
