/* Reading words and numbers out of text. */
#ifndef SLABCORR_BASE_SCAN_H
#define SLABCORR_BASE_SCAN_H

#include "base/error.h"

/* The finite decimal number that `text` starts with. `rest` is `text` if there is none. */
struct error *read_leading_number(const char *text, double *number, const char **rest);

/* A finite decimal number that is all of `text`. */
struct error *read_number(const char *text, double *number);

/* Digits at the cursor, which moves past them. */
bool read_count(const char **cursor, size_t *count);

const char *skip_spaces(const char *text);

/* Moves past `separator`, in either case, and the spaces around it, if it is next. */
bool take_separator(const char **cursor, char separator);

/* As strcasecmp, for a value that a user may have capitalised. */
bool is_word(const char *text, const char *word);

/* The rest of `text` after `prefix` in any letter case, or NULL. */
const char *after_word(const char *text, const char *prefix);

#endif
