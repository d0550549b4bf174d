/* What a NeXus file or a DECTRIS master says of the detector that took a stack. Needs the library's
 * lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_NEXUS_H
#define SLABCORR_FORMATS_HDF5_INPUT_NEXUS_H

#include "formats/hdf5/input/array.h"

/* Fills the source's validity, but for what is filled. */
struct error *nexus_read_detector(struct array *array, const struct discovery *found);

#endif
