#include "formats/source_formats.h"

#include "formats/hdf5/input/hdf5_source.h"

/* A store is a folder too, and an MRC file may have nothing but its name to tell it by. */
const struct source_format *const source_formats[] = {
    &zarr_format, &pictures_format, &npy_format, &mrc_format, &hdf5_format,
};
