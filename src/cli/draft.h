/* An output that is written under a temporary name, and takes its own only once it is complete. A
 * signal that ends the process removes it. Drafts are finished newest first. */
#ifndef SLABCORR_CLI_DRAFT_H
#define SLABCORR_CLI_DRAFT_H

#include <stdio.h>

#include "base/error.h"

struct draft {
    char *path;      /* the final one, with links followed */
    char *temporary; /* for the caller to create */
    bool may_replace;
    const struct draft *older;
};

/* Finish the draft after an error too. */
struct error *draft_begin(struct draft *draft, const char *path, bool may_replace);

/* Refuses if the disk has not that much free. */
struct error *draft_check_room(const struct draft *draft, size_t bytes);

/* Creates the temporary file. Close the stream, which may be NULL, before the draft is finished. */
struct error *draft_open_stream(const struct draft *draft, FILE **stream);
struct error *draft_close_stream(const struct draft *draft, FILE *stream);

/* Names the file if `error` is NULL, and otherwise removes it. Returns the first error. */
struct error *draft_finish(struct draft *draft, struct error *error);

#endif
