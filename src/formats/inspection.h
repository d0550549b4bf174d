/* What `slabcorr inspect` tells of a file. */
#ifndef SLABCORR_FORMATS_INSPECTION_H
#define SLABCORR_FORMATS_INSPECTION_H

#include "io/source.h"

struct inspection_entry {
    char *path;
    char *problem; /* why it cannot be read; the rest is then unset */
    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    enum pixel_type type;
    char letters[LIMIT_DATASET_AXES + 1]; /* empty unless the file names its axes */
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

/* For formats. */

/* The entry is valid until the next is added. */
struct error *inspection_add(struct inspection *inspection, const char *path,
                             struct inspection_entry **entry);

/* All but its filters and its slow reason. */
void inspection_describe(struct inspection_entry *entry, const struct source *source);

/* A refusal is a finding here, so its message is kept. Any other error is given back. */
struct error *inspection_keep_refusal(struct error *error, char **message);

#endif
