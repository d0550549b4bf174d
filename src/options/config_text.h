/* A config file's bytes, however an editor saved them, as UTF-8 lines that end on "\n". */
#ifndef SLABCORR_OPTIONS_CONFIG_TEXT_H
#define SLABCORR_OPTIONS_CONFIG_TEXT_H

#include "base/error.h"

/* Free the text. */
struct error *config_text_decode(const uint8_t *bytes, size_t count, char **text);
struct error *config_text_load(const char *path, char **text);

#endif
