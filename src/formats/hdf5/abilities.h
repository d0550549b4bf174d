/* What this build can read, and lends to HDF5. */
#ifndef SLABCORR_FORMATS_HDF5_ABILITIES_H
#define SLABCORR_FORMATS_HDF5_ABILITIES_H

#include "base/text.h"

struct short_text hdf5_version(void);

/* The name of a built-in codec; NULL past the last. */
const char *built_in_codec(size_t index);

/* Our filters only decode, so they would keep h5py from writing with them if it shares the HDF5
 * library. They come back at its next use here. */
void hdf5_withdraw_filters(void);

#endif
