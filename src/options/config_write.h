#ifndef SLABCORR_OPTIONS_CONFIG_WRITE_H
#define SLABCORR_OPTIONS_CONFIG_WRITE_H

#include "analysis/analysis.h"
#include "io/input_log.h"
#include "options/option_set.h"

/* What a run made of its options. */
struct config_outcome {
    const struct input_log *inputs;
    const struct settled_options *settled;
};

/* Every setting, with absolute paths. With an outcome the config repeats that run, and lacks what
 * was about its files alone, such as leave to overwrite. Without one it is to edit, and has each
 * option's help as a comment. */
struct error *config_write(FILE *stream, const struct analysis *analysis,
                           const struct option_set *set, const struct config_outcome *outcome);

#endif
