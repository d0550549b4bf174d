/* The rows of source_formats, other than HDF5's. */
#ifndef SLABCORR_FORMATS_SOURCE_FORMATS_H
#define SLABCORR_FORMATS_SOURCE_FORMATS_H

#include "io/source.h"

extern const struct source_format zarr_format, pictures_format, npy_format, mrc_format;

#endif
