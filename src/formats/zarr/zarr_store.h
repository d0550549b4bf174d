/* The groups and arrays of a Zarr store, which is a folder. */
#ifndef SLABCORR_FORMATS_ZARR_ZARR_STORE_H
#define SLABCORR_FORMATS_ZARR_ZARR_STORE_H

#include "formats/zarr/zarr_axes.h"

/* Whether it has the metadata of a group or an array. */
bool is_zarr_folder(const char *folder);

struct zarr_catalogue {
    struct name_list stacks, images; /* paths from the store, each after a slash */
};

/* The arrays of two or more axes at `path` or below, with only the finest level of an OME image.
 * Release the catalogue after an error too. */
struct error *zarr_catalogue_make(const char *store, const char *path,
                                  struct zarr_catalogue *catalogue);
void zarr_catalogue_release(struct zarr_catalogue *catalogue);

struct zarr_choice {
    char *name;   /* STORE:/path, or STORE if that is the array */
    char *folder; /* of the array */
    struct zarr_array array;
    struct zarr_axes axes;
};

/* The array that STORE or STORE:/path means. The log gains its folder, and the file that has its
 * axes. Release the choice after an error too. */
struct error *zarr_choose(const char *name, struct input_log *log, struct zarr_choice *choice);
void zarr_choice_release(struct zarr_choice *choice);

#endif
