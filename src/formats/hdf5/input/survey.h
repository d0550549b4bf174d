/* What `slabcorr inspect` tells of a file. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_SURVEY_H
#define SLABCORR_FORMATS_HDF5_INPUT_SURVEY_H

#include "base/limits.h"
#include "base/list.h"
#include "base/pixel.h"

struct survey_entry {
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

struct survey {
    size_t count;
    struct survey_entry *entries;
    char *default_path;    /* what the name means as an input, */
    char *default_problem; /* or why it means nothing */
};

/* A bare file gives all of its images, and FILE:/path that one. Release it after an error too. */
struct error *survey_make(const char *name, struct survey *survey);
void survey_release(struct survey *survey);

#endif
