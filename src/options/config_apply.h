/* What a config's entries mean for a command. */
#ifndef SLABCORR_OPTIONS_CONFIG_APPLY_H
#define SLABCORR_OPTIONS_CONFIG_APPLY_H

#include "analysis/analysis.h"
#include "options/config_parse.h"
#include "options/option_set.h"

/* The one that the key `analysis` names, or else the only one with a section. */
struct error *config_find_analysis(const struct config *config, const struct analysis **analysis);

/* Gives its values to the settings that have none. Other analyses' sections are passed over. */
struct error *config_apply(const struct config *config, const struct analysis *analysis,
                           struct option_set *set);

#endif
