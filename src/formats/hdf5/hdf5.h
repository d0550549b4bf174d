/* The HDF5 library, as the rest of src/io uses it. */
#ifndef SLABCORR_FORMATS_HDF5_HDF5_H
#define SLABCORR_FORMATS_HDF5_HDF5_H

#include <hdf5.h>

#include "base/error.h"
#include "base/list.h"
#include "base/pixel.h"
#include "base/text.h"

/* Held around every HDF5 call. The first use also sets the library up. It is recursive. */
void hdf5_lock(void);
void hdf5_unlock(void);

/* The innermost reason on the error stack of the call that just failed, in one line. */
struct short_text hdf5_reason(void);

/* For a write that just failed, before which errno was cleared. */
struct error *hdf5_write_failure(void);

/* Closes an identifier of any kind, if it is valid. */
void hdf5_close(hid_t id);

/* For a file that was written, and so can fail to close. */
herr_t hdf5_close_file(hid_t file);

/* To read. A file that a run was killed while writing into is repaired first. */
struct error *hdf5_open_file(const char *file, hid_t *id);

/* To close. The library refuses a dataset that is already open with another prefix for its
 * external files, so whatever may be an input is opened with this list. */
hid_t hdf5_dataset_access(void);

/* At the start of a prefix, this is the folder of the dataset's file. Free the result. */
#define HDF5_ORIGIN "${ORIGIN}"
char *hdf5_expand_prefix(const char *prefix, const char *file);

/* As H5Oopen, with that list for a dataset. */
hid_t hdf5_try_object(hid_t location, const char *path);

/* Follows every link on the way. The error says which link is missing or leads nowhere. */
struct error *hdf5_open_object(hid_t file, const char *path, hid_t *object);

/* The links in a group, in natural order. */
struct error *hdf5_list_group(hid_t group, struct name_list *names);

/* The same for every name that an object has. It has no padding. */
struct object_identity {
    uint64_t device, inode;
    uint8_t address[16];
};

/* Of an object in a file that hdf5_open_file opened. */
struct object_identity hdf5_identity(hid_t object);
bool hdf5_same_object(struct object_identity a, struct object_identity b);

bool hdf5_attribute_is(hid_t object, const char *name, const char *text);

/* Whether it holds exactly that many numbers. */
bool hdf5_number_attribute(hid_t object, const char *name, size_t count, double *values);

/* A predefined type, for all but PIXEL_F16. */
hid_t native_type(enum pixel_type type);

/* Any type, to close. */
hid_t pixel_file_type(enum pixel_type pixel);

/* UTF-8 of any length, to close. */
hid_t hdf5_text_type(void);

/* These return a string to free, or NULL. */
char *hdf5_text_attribute(hid_t object, const char *name);
char *hdf5_dataset_text(hid_t dataset, size_t index); /* one of its strings */
char *hdf5_file_name(hid_t object);                   /* the file that it really lies in */
char *hdf5_child_path(const char *group, const char *name);

#endif
