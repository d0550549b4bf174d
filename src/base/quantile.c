#include "base/quantile.h"

#include <stdbool.h>

#include "base/random.h"

/* Puts first those below the pivot, or with `takes_equal` those not above, and returns their end.
 * It swaps every time, since a branch on each value would be guessed wrongly for half of them. */
static inline size_t partition(double *values, size_t first, size_t end, double pivot,
                               bool takes_equal)
{
    for (size_t i = first; i < end; i++) {
        double value = values[i];
        values[i] = values[first];
        values[first] = value;
        first += takes_equal ? !(value > pivot) : value < pivot;
    }
    return first;
}

double value_at_rank(double *values, size_t count, size_t rank)
{
    struct random random = {0};
    for (size_t first = 0, end = count; first < end;) {
        double pivot = values[first + random_bits(&random) % (end - first)];
        size_t below = partition(values, first, end, pivot, false);
        if (rank < below) {
            end = below;
            continue;
        }
        first = partition(values, below, end, pivot, true);
        if (rank < first)
            return pivot;
    }
    return NAN;
}
