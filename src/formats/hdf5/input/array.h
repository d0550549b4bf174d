/* One array of pixels, made of one or more datasets that share out its first axis: the files of a
 * detector, the frames in a group, or the sources of a virtual dataset. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_ARRAY_H
#define SLABCORR_FORMATS_HDF5_INPUT_ARRAY_H

#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/input/discover.h"

enum { ARRAY_MAX_OPEN = 64 };

struct array {
    struct source source;
    size_t dataset_count;
    struct dataset *datasets; /* the source's parts */
    size_t lost_from;         /* if the source has a loss */

    /* The datasets opened last; there may be more files than a process may open. */
    size_t open[ARRAY_MAX_OPEN];
    size_t opened_count;
};

/* All but array_put_back need the library's lock. The array starts with no parts. `files` gains
 * each file that pixels lie in. */
struct error *array_open(struct array *array, const struct discovery *found,
                         struct name_list *files);

/* For a dataset or group that is only to be looked at. */
struct error *array_open_path(struct array *array, const char *file, const char *path,
                              enum found_kind *kind);
void array_release(struct array *array);

/* Describes a new last dataset. */
struct error *array_add_dataset(struct array *array, const char *file, const char *path,
                                struct name_list *files);
void array_drop_datasets(struct array *array, size_t first);

/* Takes an error that makes the first axis end at `index`, unless it ends earlier already. A
 * shortage is handed back. */
struct error *array_note_loss(struct array *array, size_t index, struct error *error);

/* Keeps a dataset open until it is put back. */
struct error *array_borrow(struct array *array, size_t index);
void array_put_back(struct array *array, size_t index);

#endif
