/* A flow result as an XDMF time series. XDMF wants three components in x, y, z order, which a
 * result does not have, so the arrays are written anew to a file that the XML points to. */
#ifndef SLABCORR_TOOLS_EXPORT_XDMF_H
#define SLABCORR_TOOLS_EXPORT_XDMF_H

#include <stdio.h>

#include "formats/hdf5/result/result_reader.h"

/* Refuses a name for the arrays' file that XDMF's readers would not find. */
struct error *xdmf_check_name(const char *name);

/* Creates the arrays' file at `arrays_path`. The XML calls it `arrays_name`. */
struct error *xdmf_write(const struct result_reader *reader, FILE *stream, const char *arrays_path,
                         const char *arrays_name);

#endif
