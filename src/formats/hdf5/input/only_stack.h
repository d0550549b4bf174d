/* What a bare file means when it does not say so itself. Needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_ONLY_STACK_H
#define SLABCORR_FORMATS_HDF5_INPUT_ONLY_STACK_H

#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/input/discover.h"

/* Sets found->path to its only stack, or else its only image, or else its only aligned frames. */
struct error *choose_only_stack(hid_t file, struct discovery *found);

#endif
