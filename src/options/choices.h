#ifndef SLABCORR_OPTIONS_CHOICES_H
#define SLABCORR_OPTIONS_CHOICES_H

#include "options/option_set.h"

/* A line "--name = value" for each setting that changes the numbers and is not at its default.
 * Stored results hold these lines, so their form must not change. Free the text. */
struct error *choices_text(const struct option_set *set, char **text);

#endif
