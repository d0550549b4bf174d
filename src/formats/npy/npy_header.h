/* The header of NumPy's npy format, and its names of types, which Zarr 2 shares. */
#ifndef SLABCORR_FORMATS_NPY_NPY_HEADER_H
#define SLABCORR_FORMATS_NPY_NPY_HEADER_H

#include "io/source.h"

/* Sets the part's type and byte order from a name such as "<u2". */
struct error *numpy_type_read(const char *name, struct source_part *part);

/* From the Python dictionary that follows the header's length. */
struct error *npy_header_read(const char *text, struct source_part *part);

/* The first axis becomes the fastest. */
void part_set_fortran_order(struct source_part *part);

#endif
