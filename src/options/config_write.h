#ifndef SLABCORR_OPTIONS_CONFIG_WRITE_H
#define SLABCORR_OPTIONS_CONFIG_WRITE_H

#include "analysis/analysis.h"
#include "options/option_set.h"

enum config_purpose {
    CONFIG_TO_EDIT,   /* with each option's help as a comment */
    CONFIG_TO_REPEAT, /* without what was about one run's files, such as leave to overwrite */
};

/* Every setting, with absolute paths. */
struct error *config_write(FILE *stream, const struct analysis *analysis,
                           const struct option_set *set, enum config_purpose purpose);

#endif
