/* Writing the small parts of a result. All of this needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_ATTRIBUTES_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_ATTRIBUTES_H

#include "base/scale.h"
#include "formats/hdf5/hdf5.h"

/* Keeps the first failure; the steps after it fail harmlessly, so only the end needs a check. */
struct layout {
    struct error *error;
};

hid_t layout_check(struct layout *layout, hid_t outcome);

/* These replace an attribute that is there. A `count` of 0 makes a scalar. */
void put_attribute(struct layout *layout, hid_t object, const char *name, hid_t type, hsize_t count,
                   const void *values);
void put_texts(struct layout *layout, hid_t object, const char *name, hsize_t count,
               const char *const *texts);

/* Those of its parts that are stated, under names that start with `prefix`. */
void put_scale(struct layout *layout, hid_t object, const char *prefix, const struct scale *scale);

void put_text(struct layout *layout, hid_t object, const char *name, const char *text);

/* A soft link to a dataset of the result's group. */
void put_link(struct layout *layout, hid_t from, const char *name, const char *group,
              const char *dataset);

/* Of a group that holds only such links, and so no input. */
#define RESULT_ATTRIBUTE "slabcorr_result"

#endif
