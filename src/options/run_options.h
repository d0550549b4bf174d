/* The options of every analysis. Their destinations are in struct run_settings. */
#ifndef SLABCORR_OPTIONS_RUN_OPTIONS_H
#define SLABCORR_OPTIONS_RUN_OPTIONS_H

#include "base/option.h"

extern const struct option_spec input_options[], output_options[], machine_options[];

#endif
