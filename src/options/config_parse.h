/* The entries of an INI file. */
#ifndef SLABCORR_OPTIONS_CONFIG_PARSE_H
#define SLABCORR_OPTIONS_CONFIG_PARSE_H

#include "base/error.h"

/* Sections and keys are in lower case, and keys have dashes for underscores and spaces. */
struct config_entry {
    char *section, *key, *value;
    int line;
};

struct config {
    const char *path;
    size_t count;
    struct config_entry *entries;
};

/* `path` names the text in messages. Release the config after an error too. */
struct error *config_parse(struct config *config, const char *path, char *text);
struct error *config_load(struct config *config, const char *path);
void config_release(struct config *config);

#endif
