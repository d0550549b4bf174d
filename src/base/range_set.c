#include "base/range_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

static size_t end_of(struct item_range items)
{
    return items.first + items.count;
}

struct error *range_set_add(struct range_set *set, struct item_range items)
{
    if (items.count == 0)
        return NULL;
    if (set->count == set->capacity) {
        struct item_range *runs = reallocarray(set->runs, 2 * set->capacity + 8, sizeof *runs);
        if (!runs)
            return error_out_of_memory();
        set->runs = runs;
        set->capacity = 2 * set->capacity + 8;
    }
    /* The runs from `low` up to `high` join the new one. */
    size_t high = set->count;
    while (high > 0 && set->runs[high - 1].first > end_of(items))
        high--;
    size_t low = high;
    for (; low > 0 && end_of(set->runs[low - 1]) >= items.first; low--) {
        size_t first = size_min(items.first, set->runs[low - 1].first);
        items =
            (struct item_range){first, size_max(end_of(items), end_of(set->runs[low - 1])) - first};
    }
    memmove(set->runs + low + 1, set->runs + high, (set->count - high) * sizeof *set->runs);
    set->runs[low] = items;
    set->count = low + 1 + set->count - high;
    return NULL;
}

struct error *range_set_add_all(struct range_set *set, const struct item_range *runs, size_t count)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < count; i++)
        error = range_set_add(set, runs[i]);
    return error;
}

size_t range_set_size(const struct range_set *set)
{
    size_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += set->runs[i].count;
    return size;
}

void range_set_release(struct range_set *set)
{
    free(set->runs);
    *set = (struct range_set){0};
}

struct item_range range_set_absent(const struct range_set *set, struct item_range numbers)
{
    size_t next = 0;
    for (; next < set->count && set->runs[next].first <= numbers.first; next++)
        numbers.first += set->runs[next].count;
    if (next < set->count)
        numbers.count = size_min(numbers.count, set->runs[next].first - numbers.first);
    return numbers;
}
