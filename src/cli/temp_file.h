/* An output that is written under a temporary name, and takes its own only once it is complete. A
 * signal that ends the process removes it. Temporary files are finished newest first. */
#ifndef SLABCORR_CLI_TEMP_FILE_H
#define SLABCORR_CLI_TEMP_FILE_H

#include <stdio.h>

#include "base/error.h"

struct temp_file {
    char *path;      /* the final one, with links followed */
    char *temporary; /* for the caller to create */
    bool may_replace;
    const struct temp_file *older;
};

/* Finish the temporary file after an error too. */
struct error *temp_file_begin(struct temp_file *temp_file, const char *path, bool may_replace);

/* Refuses if the disk has not that much free. */
struct error *temp_file_check_room(const struct temp_file *temp_file, size_t bytes);

/* Creates the temporary file. Close the stream, which may be NULL, before the temporary file is
 * finished. */
struct error *temp_file_open_stream(const struct temp_file *temp_file, FILE **stream);
struct error *temp_file_close_stream(const struct temp_file *temp_file, FILE *stream);

/* Names the file if `error` is NULL, and otherwise removes it. Returns the first error. */
struct error *temp_file_finish(struct temp_file *temp_file, struct error *error);

#endif
