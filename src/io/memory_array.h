/* An array in host memory as an input, as NumPy and DLPack describe theirs. */
#ifndef SLABCORR_IO_MEMORY_ARRAY_H
#define SLABCORR_IO_MEMORY_ARRAY_H

#include "base/error.h"
#include "base/limits.h"
#include "base/pixel.h"

struct memory_array {
    const void *pixels; /* the element whose indices are all 0; it need not be aligned */
    enum pixel_type type;
    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    ptrdiff_t strides[LIMIT_DATASET_AXES]; /* in bytes; any, also 0 or negative */
    bool swapped;                          /* it is not in this machine's byte order */
};

struct source;

/* In src/formats/memory. The pixels must outlive the source, and are never written. `name` is for
 * messages. Close it after an error too. */
struct error *source_open_array(const char *name, const struct memory_array *array,
                                struct source **source);

#endif
