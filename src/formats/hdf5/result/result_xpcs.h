/* An NXxpcs entry: links into a result of `dynamics`, and what the input says of the experiment. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_XPCS_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_XPCS_H

#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/result/result_file.h"

/* Makes it the file's `default`. It needs the library's lock. */
struct error *result_xpcs_put(hid_t file, const struct result_file *result);

#endif
