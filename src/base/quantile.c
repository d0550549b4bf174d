#include "base/quantile.h"

#include "base/random.h"

double value_at_rank(double *values, size_t count, size_t rank)
{
    struct random random = {0};
    for (size_t first = 0, end = count; first < end;) {
        double pivot = values[first + random_bits(&random) % (end - first)];
        size_t below = first, above = end;
        for (size_t i = first; i < above;) {
            double value = values[i];
            if (value < pivot) {
                values[i++] = values[below];
                values[below++] = value;
            } else if (value > pivot) {
                values[i] = values[--above];
                values[above] = value;
            } else {
                i++;
            }
        }
        if (rank < below)
            end = below;
        else if (rank >= above)
            first = above;
        else
            return pivot;
    }
    return NAN;
}
