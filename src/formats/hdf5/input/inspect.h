#ifndef SLABCORR_FORMATS_HDF5_INPUT_INSPECT_H
#define SLABCORR_FORMATS_HDF5_INPUT_INSPECT_H

#include "formats/inspection.h"

struct error *hdf5_inspect(const char *name, struct inspection *inspection);

#endif
