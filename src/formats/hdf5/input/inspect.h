/* What `slabcorr inspect` tells of a file. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_INSPECT_H
#define SLABCORR_FORMATS_HDF5_INPUT_INSPECT_H

#include "base/limits.h"
#include "base/list.h"
#include "base/pixel.h"

struct inspection_entry {
    char *path;
    char *problem; /* why it cannot be read; the rest is then unset */
    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    enum pixel_type type;
    size_t bytes;
    size_t part_count; /* the datasets that it is made of; the rest describes the first */
    int chunk_rank;    /* 0 if it has no chunks */
    size_t chunk[LIMIT_DATASET_AXES];
    struct name_list filters;
    const char *slow_reason; /* NULL if all of it takes the fast path */
};

struct inspection {
    size_t count;
    struct inspection_entry *entries;
    char *default_path;    /* what the name means as an input, */
    char *default_problem; /* or why it means nothing */
};

/* A bare file gives all of its images, and FILE:/path that one. Release it after an error too. */
struct error *inspect_file(const char *name, struct inspection *inspection);
void inspection_release(struct inspection *inspection);

#endif
