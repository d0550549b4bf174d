/* The files that a folder or a glob means. */
#ifndef SLABCORR_FORMATS_PICTURES_SERIES_H
#define SLABCORR_FORMATS_PICTURES_SERIES_H

#include "io/source.h"

/* Of FILE or FILE:/path. A Zarr store is none. */
bool names_a_series(const char *name);

/* Adds its images and MRC files, each with the name's :/path, but none of `left_out`, which may be
 * NULL. A glob that matches none of those adds all that it matches, and sets `is_list`. */
struct error *series_expand(const char *name, const char *const left_out[MAX_NOT_FRAMES],
                            struct name_list *names, bool *is_list);

/* In natural order. It warns of names whose numbers that misreads, and of mixed formats. */
void series_sort(struct name_list *names, struct warnings *warnings);

#endif
