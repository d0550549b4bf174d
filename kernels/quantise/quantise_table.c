#include <stdlib.h>

#include "quantise/quantise.h"

struct error *quantise_table(const struct quantise_problem *problem, uint16_t **table,
                             size_t *bytes)
{
    if (!pixel_is_integer(problem->frame.type) || mixes_channels(problem))
        return NULL;
    size_t values = table_values(problem->frame.type);
    *bytes = (size_t)problem->component_count * values * sizeof **table;
    uint16_t *next = *table = malloc(*bytes);
    if (!next)
        return error_out_of_memory();
    for (int channel = 0; channel < problem->component_count; channel++)
        for (size_t value = 0; value < values; value++)
            *next++ = (uint16_t)channel_term(problem, channel, (double)value);
    return NULL;
}
