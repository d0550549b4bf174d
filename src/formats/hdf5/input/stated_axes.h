/* The axes and the scale that a file states for a dataset. All of this needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_STATED_AXES_H
#define SLABCORR_FORMATS_HDF5_INPUT_STATED_AXES_H

#include "formats/hdf5/input/array.h"

/* The attributes that `import --keep-axes` writes. */
#define AXES_ATTRIBUTE "slabcorr_axes"
#define PIXEL_SIZE_ATTRIBUTE "pixel_size"
#define PIXEL_SIZE_UNITS_ATTRIBUTE "pixel_size_units"
#define TIME_STEP_ATTRIBUTE "time_step"
#define TIME_STEP_UNITS_ATTRIBUTE "time_step_units"

/* By those, or by the layout of a Velox file. */
struct error *read_stated_axes(struct array *array);

/* From the attributes whose names start with `prefix`. */
struct scale read_stated_scale(hid_t object, const char *prefix);

#endif
