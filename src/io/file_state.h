/* The lines of a run's identity that tell whether its files have changed. */
#ifndef SLABCORR_IO_FILE_STATE_H
#define SLABCORR_IO_FILE_STATE_H

#include <stdio.h>

#include "base/thread_pool.h"

/* One line for the sizes and times of a file, of the chunks in a folder, or of a series of either.
 * A series leaves out the file `written`. That and the pool may be NULL. */
struct error *file_state_write(FILE *stream, char *const *names, size_t count, const char *written,
                               struct thread_pool *pool);

/* Whether it is that file, or has the chunks or metadata of that store. */
bool is_file_of(const char *path, const char *input);

#endif
