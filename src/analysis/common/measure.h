/* Options that are lengths or times. */
#ifndef SLABCORR_ANALYSIS_COMMON_MEASURE_H
#define SLABCORR_ANALYSIS_COMMON_MEASURE_H

#include "base/option.h"
#include "base/text.h"

/* One number for every axis or one for each, with the unit that the user gave. */
struct measure_choice {
    bool is_auto;
    int count; /* 0 for that, and for "none" */
    double values[AXIS_COUNT];
    const char *unit;
};

/* The option's `most` is how many numbers it may have. */
option_parser parse_measure;

/* A rate becomes a time in seconds. */
struct error *measure_take_rate(struct measure_choice *step);

struct short_text format_measure(const struct measure_choice *measure);

#endif
