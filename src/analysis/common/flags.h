/* Counting statuses, for a summary. */
#ifndef SLABCORR_ANALYSIS_COMMON_FLAGS_H
#define SLABCORR_ANALYSIS_COMMON_FLAGS_H

#include <stdio.h>

#include "base/output.h"
#include "base/text.h"

struct flag_counts {
    size_t good, flagged;
    size_t by_bit[16];
    size_t empty_items; /* that could be read, and have no good status */
};

void flag_counts_add_all(struct flag_counts *counts, const uint16_t *statuses, size_t count);
void flag_counts_merge(struct flag_counts *counts, const struct flag_counts *more);

/* As flag_meanings has it; empty for a bit that has no meaning. */
struct short_text flag_name(size_t bit);

/* " Flagged: 3 (1 blank, 2 weak).", or nothing. */
void flag_counts_write(const struct flag_counts *counts, FILE *stream);

#endif
