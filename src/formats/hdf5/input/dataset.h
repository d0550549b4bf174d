/* One dataset that holds pixels, and how they can be got at. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_DATASET_H
#define SLABCORR_FORMATS_HDF5_INPUT_DATASET_H

#include <stdatomic.h>

#include "base/limits.h"
#include "base/pixel.h"
#include "codec/pipeline.h"
#include "formats/hdf5/hdf5.h"

enum dataset_access {
    ACCESS_CONTIGUOUS, /* read directly, as one unfiltered chunk */
    ACCESS_CHUNKS,     /* located through the library, then read and decoded directly */
    ACCESS_LIBRARY,    /* H5Dread, under the lock */
};

struct dataset {
    char *file, *path; /* as they were named */
    char *data_file;   /* where links lead */
    int rank;
    bool added_axis; /* the first axis, of length 1, is not in the file */
    size_t extents[LIMIT_DATASET_AXES];
    enum pixel_type type;
    bool swapped;
    bool is_virtual;

    enum dataset_access access;
    const char *slow_reason; /* for ACCESS_LIBRARY */
    bool chunked;
    size_t chunk[LIMIT_DATASET_AXES]; /* the extents, if it is not chunked */
    struct pipeline pipeline;
    bool raw_edges;   /* chunks that hang over the extents are not filtered */
    uint64_t address; /* if contiguous */

    /* While it is open. */
    hid_t dataset;
    int descriptor;
    atomic_int users;
};

/* All of these need the library's lock. */

/* Whether a dataset holds plain numbers, and the type that they are read as. */
bool dataset_pixel_type(hid_t dataset, enum pixel_type *type);

/* Refuses a dataset that cannot be read, and leaves it open. `files` gains each file that its
 * pixels lie in, but for those of a virtual dataset's sources. */
struct error *dataset_describe(struct dataset *source, const char *file, const char *path,
                               struct name_list *files);

/* Makes an image into a stack of one. */
struct error *dataset_add_axis(struct dataset *source);

struct error *dataset_open(struct dataset *source);
void dataset_close(struct dataset *source);
void dataset_release(struct dataset *source);

/* The type that H5Dread is asked for. Close it. */
hid_t dataset_memory_type(const struct dataset *source);

/* Names the source before the message. */
struct error *dataset_blame(const struct dataset *source, struct error *error);

#endif
