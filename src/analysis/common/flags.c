#include "analysis/common/flags.h"

#include <string.h>

static void flag_counts_add(struct flag_counts *counts, uint32_t status)
{
    counts->good += !status;
    counts->flagged += status != 0;
    for (size_t bit = 0; status >> bit && bit < ARRAY_LENGTH(counts->by_bit); bit++)
        counts->by_bit[bit] += status >> bit & 1;
}

/* Nearly all are good, and there may be billions. */
void flag_counts_add_all(struct flag_counts *counts, const uint16_t *statuses, size_t count)
{
    enum { RUN = 64 };
    for (size_t first = 0; first < count; first += RUN) {
        size_t end = size_min(first + RUN, count);
        uint16_t any = 0;
#pragma omp simd reduction(| : any)
        for (size_t i = first; i < end; i++)
            any |= statuses[i];
        counts->good += any ? 0 : end - first;
        for (size_t i = first; any && i < end; i++)
            flag_counts_add(counts, statuses[i]);
    }
}

void flag_counts_merge(struct flag_counts *counts, const struct flag_counts *more)
{
    counts->good += more->good;
    counts->flagged += more->flagged;
    counts->empty_items += more->empty_items;
    for (size_t bit = 0; bit < ARRAY_LENGTH(counts->by_bit); bit++)
        counts->by_bit[bit] += more->by_bit[bit];
}

struct short_text flag_name(size_t bit)
{
    const char *meaning = FLAG_MEANINGS;
    for (; bit > 0; bit--) {
        meaning += strcspn(meaning, " ");
        meaning += *meaning == ' ';
    }
    return format_short("%.*s", (int)strcspn(meaning, " "), meaning);
}

void flag_counts_write(const struct flag_counts *counts, FILE *stream)
{
    if (!counts->flagged)
        return;
    fprintf(stream, " Flagged: %zu", counts->flagged);
    bool is_first = true;
    for (size_t bit = 0; *flag_name(bit).text; bit++) {
        if (!counts->by_bit[bit])
            continue;
        fprintf(stream, "%s%zu %s", is_first ? " (" : ", ", counts->by_bit[bit],
                flag_name(bit).text);
        is_first = false;
    }
    fputs(is_first ? "." : ").", stream);
}
