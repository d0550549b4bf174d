/* One dataset that holds pixels, and how they can be got at. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_DATASET_H
#define SLABCORR_FORMATS_HDF5_INPUT_DATASET_H

#include <stdatomic.h>

#include "formats/hdf5/hdf5.h"
#include "io/source.h"

struct dataset {
    char *file, *path; /* as they were named */
    char *data_file;   /* where links lead */
    struct object_identity identity;
    struct source_part part;
    bool is_virtual;
    const char *slow_reason; /* for ACCESS_FALLBACK, which is H5Dread under the lock */
    bool raw_edges;          /* chunks that hang over the extents are not filtered */
    uint64_t address;        /* if contiguous */

    /* While it is open. */
    hid_t id;
    int descriptor;
    atomic_int users;
};

/* All of these need the library's lock. */

/* Whether a dataset holds plain numbers, and the type that they are read as. */
bool dataset_pixel_type(hid_t dataset, enum pixel_type *type);

/* Refuses a dataset that cannot be read, and leaves it open. `files` gains each file that its
 * pixels lie in, but for those of a virtual dataset's sources. */
struct error *dataset_describe(struct dataset *dataset, const char *file, const char *path,
                               struct name_list *files);

/* Makes an image into a stack of one. */
struct error *dataset_add_axis(struct dataset *dataset);

struct error *dataset_open(struct dataset *dataset);
void dataset_close(struct dataset *dataset);
void dataset_release(struct dataset *dataset);

/* The type that H5Dread is asked for. Close it. */
hid_t dataset_memory_type(const struct dataset *dataset);

/* Names the dataset before the message. */
struct error *dataset_blame(const struct dataset *dataset, struct error *error);

#endif
