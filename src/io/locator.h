/* The names that users give: FILE, or FILE:/path inside it; a glob; or a list, with a name on each
 * line. */
#ifndef SLABCORR_IO_LOCATOR_H
#define SLABCORR_IO_LOCATOR_H

#include "base/list.h"

struct locator {
    char *file;
    char *path; /* NULL for a bare file */
};

/* Both parts may hold ":/", so the first split that names an existing file wins. */
struct error *locator_parse(const char *text, struct locator *locator);
void locator_release(struct locator *locator);

bool name_is_list(const char *name);

/* Adds each line. */
struct error *name_split(const char *name, struct name_list *names);

/* A name that exists is never one. */
bool is_glob(const char *file);

/* Adds what a shell would, in the order of their bytes. Refuses a glob that matches nothing. */
struct error *glob_expand(const char *pattern, struct name_list *files);

/* Adds the name, or for a glob its matches, each with the glob's :/path. */
struct error *name_expand(const char *name, struct name_list *names);

#endif
