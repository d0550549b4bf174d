/* A result's fields as an XDMF time series, on the grid that its `score` and `position` give. XDMF
 * wants three components in x, y, z order, which a result does not have, so the arrays are written
 * anew to a file that the XML points to. */
#ifndef SLABCORR_TOOLS_EXPORT_XDMF_H
#define SLABCORR_TOOLS_EXPORT_XDMF_H

#include <stdio.h>

#include "formats/hdf5/result/result_reader.h"

enum xdmf_kind {
    XDMF_SCALAR,
    XDMF_VECTOR,
    XDMF_TENSOR,
    XDMF_TURN,    /* a curl or a rotation: a scalar in images, and a vector in volumes */
    XDMF_LIST,    /* as many values as axes, but not along them: the scalars NAME_1 onwards */
    XDMF_UNIFORM, /* one value for a pair, which every node gets */
};

/* A list of them ends on one without a name. Those that a result lacks are left out. */
struct xdmf_field {
    const char *name;
    enum xdmf_kind kind;
    bool is_steady; /* one array serves every pair */
};

/* Refuses a name for the arrays' file that XDMF's readers would not find. */
struct error *xdmf_check_name(const char *name);

/* Creates the arrays' file at `arrays_path`. The XML calls it `arrays_name`. */
struct error *xdmf_write(const struct result_reader *reader, const struct xdmf_field *fields,
                         FILE *stream, const char *arrays_path, const char *arrays_name);

#endif
