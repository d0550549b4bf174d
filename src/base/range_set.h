/* A set of items as sorted runs. Work goes in long runs, so it stays small for any stack. */
#ifndef SLABCORR_BASE_RANGE_SET_H
#define SLABCORR_BASE_RANGE_SET_H

#include "base/error.h"

struct item_range {
    size_t first, count;
};

/* Runs neither overlap nor touch. Starts zeroed. */
struct range_set {
    size_t count, capacity;
    struct item_range *runs;
};

struct error *range_set_add(struct range_set *set, struct item_range items);
struct error *range_set_add_all(struct range_set *set, const struct item_range *runs, size_t count);
size_t range_set_size(const struct range_set *set);
void range_set_release(struct range_set *set);

/* Number the items that are not in the set from 0. This gives the items that `numbers` stand for,
 * as far as they follow one another. */
struct item_range range_set_absent(const struct range_set *set, struct item_range numbers);

#endif
