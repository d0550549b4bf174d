#ifndef SLABCORR_FORMATS_HDF5_INPUT_HDF5_SOURCE_H
#define SLABCORR_FORMATS_HDF5_INPUT_HDF5_SOURCE_H

#include "io/source.h"

extern const struct source_format hdf5_format;

#endif
