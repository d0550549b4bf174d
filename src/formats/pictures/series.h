/* The files that a folder or a glob means. */
#ifndef SLABCORR_FORMATS_PICTURES_SERIES_H
#define SLABCORR_FORMATS_PICTURES_SERIES_H

#include "io/source.h"

/* Of FILE or FILE:/path. A Zarr store is none. */
bool names_a_series(const char *name);

/* Adds its images and MRC files, each with the name's :/path. A glob that matches none of those
 * adds all that it matches, and sets `is_list`. */
struct error *series_expand(const char *name, struct name_list *names, bool *is_list);

/* With a warning. It keeps at least one name, and not their order. */
void series_leave_out(struct name_list *names, const char *const left_out[MAX_NOT_FRAMES],
                      struct warnings *warnings);

/* In natural order. It warns of names whose numbers that misreads, and of mixed formats. */
void series_sort(struct name_list *names, struct warnings *warnings);

#endif
