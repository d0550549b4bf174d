#ifndef SLABCORR_OPTIONS_HELP_H
#define SLABCORR_OPTIONS_HELP_H

#include "options/option_set.h"

/* Fills lines of 80 columns, starting each with `prefix`. */
void help_write_wrapped(FILE *stream, const char *prefix, const char *text);

/* Usage, purpose, and every option under its heading. */
void help_write(FILE *stream, const char *usage, const char *purpose, const struct option_set *set);

#endif
