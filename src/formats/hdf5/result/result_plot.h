/* The NeXus groups by which a viewer finds something to plot. They hold only links into the result.
 * All of this needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_PLOT_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_PLOT_H

#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/result/result_file.h"

/* Makes the file's `default` lead to the result. */
struct error *result_plot_put(hid_t file, const struct result_file *result);

/* Whether it does so already, because slabcorr made the file for a result in the same group. */
bool result_plot_is_of(hid_t file, const struct result_file *result);

/* Whether a group is such an NXdata. */
bool is_result_plot(hid_t group);

#endif
