/* What this build can read. */
#ifndef SLABCORR_FORMATS_HDF5_ABILITIES_H
#define SLABCORR_FORMATS_HDF5_ABILITIES_H

#include "base/text.h"

struct short_text hdf5_version(void);

/* The name of a built-in codec; NULL past the last. */
const char *built_in_codec(size_t index);

#endif
