/* A change to an HDF5 file that happens wholly or not at all. All of this needs the library's lock,
 * and the file's turn. */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_FILE_EDIT_H
#define SLABCORR_FORMATS_HDF5_INPLACE_FILE_EDIT_H

#include "formats/hdf5/inplace/overlay_driver.h"

struct file_edit {
    hid_t file;
    const char *path;
    bool is_new;
    bool can_be_cut_back; /* nothing on the disk leads to what was appended */
    uint64_t first_size;
    struct overlay overlay;
};

/* The file may grow by `bytes`. Finish the edit after an error too. */
struct error *file_edit_begin(struct file_edit *edit, const char *path, bool is_new, size_t bytes);

/* Puts the edit on the disk, or abandons it if there is an `error`, which is passed on. Close the
 * file's objects first, and free nothing in it before all that is large has been written. */
struct error *file_edit_finish(struct file_edit *edit, struct error *error);

#endif
