/* Counting statuses, for a summary. */
#ifndef SLABCORR_ANALYSIS_COMMON_FLAGS_H
#define SLABCORR_ANALYSIS_COMMON_FLAGS_H

#include <stdio.h>

#include "base/output.h"

struct flag_counts {
    size_t good, flagged;
    size_t by_bit[16];
};

void flag_counts_add(struct flag_counts *counts, uint32_t status);

void flag_counts_add_all(struct flag_counts *counts, const uint16_t *statuses, size_t count);

/* " Flagged: 3 (1 blank, 2 weak).", or nothing. */
void flag_counts_write(const struct flag_counts *counts, FILE *stream);

#endif
