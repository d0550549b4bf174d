/* Where a virtual dataset's mapping takes its pixels from. Needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_MAPPING_SOURCE_H
#define SLABCORR_FORMATS_HDF5_INPUT_MAPPING_SOURCE_H

#include <hdf5.h>

/* Strings to free, or NULL if memory ran out. `block` is for numbered sources. */
char *mapping_source_file(hid_t creation, size_t mapping, size_t block, const char *virtual_file);
char *mapping_source_path(hid_t creation, size_t mapping, size_t block);

#endif
