/* Virtual datasets. HDF5 reads a missing or short source as the fill value and reports nothing, so
 * every source is checked here first. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_VIRTUAL_H
#define SLABCORR_FORMATS_HDF5_INPUT_VIRTUAL_H

#include "formats/hdf5/input/array.h"

/* Checks the sources of the array's dataset `index`, and notes what they fill. If that dataset is
 * the whole array, a lost source is the array's loss; and if each gives whole slices along the
 * first axis, they are added with their spans, so that they can be read directly. */
struct error *virtual_resolve(struct array *array, size_t index, bool is_whole_array,
                              struct name_list *files, bool *mapped);

#endif
