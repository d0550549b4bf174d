/* Counting statuses, for a summary. */
#ifndef SLABCORR_ANALYSIS_COMMON_FLAGS_H
#define SLABCORR_ANALYSIS_COMMON_FLAGS_H

#include <stdio.h>

#include "base/output.h"

struct flag_tally {
    size_t good, flagged;
    size_t by_bit[16];
};

void flag_tally_add(struct flag_tally *tally, uint32_t status);

void flag_tally_add_all(struct flag_tally *tally, const uint16_t *statuses, size_t count);

/* " Flagged: 3 (1 blank, 2 weak).", or nothing. */
void flag_tally_write(const struct flag_tally *tally, FILE *stream);

#endif
