/* A text file's bytes, however an editor saved them, as UTF-8 lines that end on "\n". */
#ifndef SLABCORR_BASE_TEXT_FILE_H
#define SLABCORR_BASE_TEXT_FILE_H

#include "base/error.h"

/* Free the text. `kind` is what the file should be, such as "config". */
struct error *text_file_decode(const uint8_t *bytes, size_t count, char **text);
struct error *text_file_load(const char *path, const char *kind, size_t most_bytes, char **text);

#endif
