/* The HDF5 structure of a result. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_LAYOUT_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_LAYOUT_H

#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/result/result_file.h"

/* Writes all of the partial file but the datasets' values, and notes where those go. */
struct error *result_lay_out(struct result_file *result);

/* Whether slabcorr wrote this group. Needs the library's lock. */
bool is_result_group(hid_t group);

#endif
