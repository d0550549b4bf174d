/* The axes and scale that OME-Zarr gives an array, or that its own names of dimensions do. */
#ifndef SLABCORR_FORMATS_ZARR_ZARR_AXES_H
#define SLABCORR_FORMATS_ZARR_ZARR_AXES_H

#include "formats/zarr/zarr_array.h"

struct zarr_axes {
    char letters[LIMIT_DATASET_AXES + 1]; /* empty unless they are known */
    struct scale scale;
};

/* The first image in a group's attributes; NULL if there is none. */
const json_t *ome_zarr_image(const json_t *attributes);

/* The path of its finest level, from the group; "" if it has none. */
const char *ome_zarr_finest_level(const json_t *image);

/* Returns false unless the image has a level with that path. */
bool ome_zarr_read_axes(const json_t *image, const char *level, struct zarr_axes *axes);

/* Takes them only if each name is known. */
void zarr_read_dimension_names(const json_t *names, struct zarr_axes *axes);

#endif
