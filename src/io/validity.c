#include "io/validity.h"

#include <stdlib.h>

void source_validity_release(struct source_validity *validity)
{
    name_list_release(&validity->detector.masks);
    for (size_t i = 0; i < validity->channel_count; i++)
        name_list_release(&validity->channels[i].masks);
    free(validity->channels);
    free(validity->filled);
    *validity = (struct source_validity){0};
}
