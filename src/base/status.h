/* Why an item was not measured. */
#ifndef SLABCORR_BASE_STATUS_H
#define SLABCORR_BASE_STATUS_H

/* The bits of a status. They mean the same in every analysis, so new ones go at the end. */
enum {
    FLAG_UNREADABLE = 1 << 0,
    FLAG_BLANK = 1 << 1,
    FLAG_WEAK = 1 << 2,
    FLAG_OUT_OF_RANGE = 1 << 3,
    FLAG_UNCONVERGED = 1 << 4,
    FLAG_MASKED = 1 << 5,
    FLAG_OUTLIER = 1 << 6,
    FLAG_UNMATCHED = 1 << 7,
    FLAG_FIXED_PATTERN = 1 << 8,
};
#define FLAG_MASKS                                                                                 \
    {FLAG_UNREADABLE, FLAG_BLANK,   FLAG_WEAK,      FLAG_OUT_OF_RANGE, FLAG_UNCONVERGED,           \
     FLAG_MASKED,     FLAG_OUTLIER, FLAG_UNMATCHED, FLAG_FIXED_PATTERN}
#define FLAG_MEANINGS                                                                              \
    "unreadable blank weak out_of_range unconverged masked outlier unmatched fixed_pattern"

#endif
