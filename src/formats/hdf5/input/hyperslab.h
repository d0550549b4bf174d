/* The selections of a virtual dataset's mappings. Needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_HYPERSLAB_H
#define SLABCORR_FORMATS_HDF5_INPUT_HYPERSLAB_H

#include "formats/hdf5/input/dataset.h"

struct hyperslab {
    bool regular;       /* if not, the rest is unset */
    int unlimited_axis; /* or -1 */
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
};

/* Blocks of slices along the first axis. */
struct slices {
    size_t start, stride, count, block;
};

struct hyperslab hyperslab_of(hid_t space);

/* How many indices of its unlimited axis a selection has in a dataset as it is now. */
size_t unlimited_length(const struct hyperslab *slab, const struct dataset *dataset);

/* Whether a source has all that is mapped from it into the whole. */
bool holds_selection(const struct dataset *dataset, hid_t source_space, const struct dataset *whole,
                     hid_t virtual_space);

/* Whether the selection is whole along every axis of `dataset` but the first. */
bool selects_slices(hid_t space, const struct dataset *dataset, struct slices *slices);

/* Adds a selection of `whole` to what is filled. */
struct error *note_filled(struct source_validity *validity, const struct dataset *whole,
                          hid_t virtual_space);

/* The lattices from `first` on are those of a source that is virtual itself. Moves them to where
 * the mapping puts them in `whole`. */
struct error *move_filled(struct source_validity *validity, size_t first,
                          const struct dataset *source, hid_t source_space,
                          const struct dataset *whole, hid_t virtual_space);

#endif
