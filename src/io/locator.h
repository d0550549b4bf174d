/* The names that users give: FILE, or FILE:/path inside it. */
#ifndef SLABCORR_IO_LOCATOR_H
#define SLABCORR_IO_LOCATOR_H

#include "base/error.h"

struct locator {
    char *file;
    char *path; /* NULL for a bare file */
};

/* Both parts may hold ":/", so the first split that names an existing file wins. */
struct error *locator_parse(const char *text, struct locator *locator);
void locator_release(struct locator *locator);

#endif
