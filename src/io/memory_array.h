/* An array in memory as an input, as NumPy and DLPack describe theirs. */
#ifndef SLABCORR_IO_MEMORY_ARRAY_H
#define SLABCORR_IO_MEMORY_ARRAY_H

#include "base/error.h"
#include "base/pixel.h"
#include "base/strided_copy.h"

/* The GPU that pixels lie on. It is zeroed for the host's memory. */
struct gpu_memory {
    struct error *(*fetch)(int ordinal, const struct strided_copy *copy, const void *from,
                           void *host);
    int ordinal;
};

struct memory_array {
    const void *pixels; /* the element whose indices are all 0; it need not be aligned */
    enum pixel_type type;
    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    ptrdiff_t strides[LIMIT_DATASET_AXES]; /* in bytes; any, also 0 or negative */
    struct gpu_memory gpu;
};

/* An option's value may be this name instead of a file's. */
struct named_array {
    const char *name;
    struct memory_array array;
};

struct array_list {
    const struct named_array *arrays;
    size_t count;
};

/* An array is named after its option, also in the result's config. */
#define ARRAY_NAME_END " array>"
#define ARRAY_NAME_FORMAT "<%s" ARRAY_NAME_END
bool is_array_name(const char *name);

/* NULL if there is none. */
const struct memory_array *array_named(struct array_list list, const char *name);

struct source;

/* In src/formats/memory. The pixels must outlive the source, and are never written. `name` is for
 * messages. Close it after an error too. */
struct error *source_open_array(const char *name, const struct memory_array *array,
                                struct source **source);

#endif
