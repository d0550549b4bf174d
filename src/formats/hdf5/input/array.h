/* One array of pixels, made of one or more datasets that share out its first axis: the files of a
 * detector, the frames in a group, or the sources of a virtual dataset. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_ARRAY_H
#define SLABCORR_FORMATS_HDF5_INPUT_ARRAY_H

#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/input/discover.h"

/* `count` indices of the first axis, and where they are on that of a source. */
struct span {
    size_t source;
    size_t first, step;
    size_t source_first, source_step;
    size_t count;
};

enum { ARRAY_MAX_OPEN = 64 };

struct array {
    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    enum pixel_type type;
    size_t source_count, span_count;
    struct dataset *sources;
    struct span *spans; /* by their first index */

    /* The sources opened last; there may be more files than a process may open. */
    size_t open[ARRAY_MAX_OPEN];
    size_t opened_count;
};

/* All but array_span_at and array_put_back need the library's lock. `files` gains each file that
 * pixels lie in. */
struct error *array_open(struct array *array, const struct discovery *found,
                         struct name_list *files);
void array_release(struct array *array);

/* Describes a dataset as a new last source. */
struct error *array_add_source(struct array *array, const char *file, const char *path,
                               struct name_list *files);
struct error *array_add_span(struct array *array, struct span span);
void array_drop_sources(struct array *array, size_t first);

/* The span from `index` on. A virtual dataset answers for its own gaps. */
struct span array_span_at(const struct array *array, size_t index);

/* Keeps a source open until it is put back. */
struct error *array_borrow(struct array *array, size_t source);
void array_put_back(struct array *array, size_t source);

#endif
