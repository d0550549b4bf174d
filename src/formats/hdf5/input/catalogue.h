/* Everything in a file that could be an input. Needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_CATALOGUE_H
#define SLABCORR_FORMATS_HDF5_INPUT_CATALOGUE_H

#include "formats/hdf5/hdf5.h"

/* Paths. An object with several names is listed once. */
struct catalogue {
    struct name_list stacks; /* numeric datasets of three or more axes, and DECTRIS data groups */
    struct name_list images;
    struct name_list aligned;    /* the images in results */
    struct name_list unreadable; /* images and stacks of other than plain numbers */
    struct name_list broken_links;
};

struct error *catalogue_make(hid_t file, struct catalogue *catalogue);
void catalogue_release(struct catalogue *catalogue);

/* The number of axes of a numeric dataset, or 0 if the object is none or is too thin to be an
 * image: MATLAB stores numbers and vectors with two axes. */
int image_rank(hid_t object);

/* Whether a link is called as a DECTRIS master calls its data files: data_000001 and on. */
bool is_series_name(const char *name);

#endif
