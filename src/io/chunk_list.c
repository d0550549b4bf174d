#include "io/chunk_list.h"

#include <stdlib.h>

/* No task can start until all are found. */
enum { MOST_CHUNKS = 4096 };

bool chunk_list_open(struct chunk_list *list, struct source *source, size_t part, size_t count)
{
    const struct source_part *own = source->parts[part];
    bool helps = source->format->locates_under_lock && own->access == ACCESS_FILE && count > 1 &&
                 count <= MOST_CHUNKS;
    *list = (struct chunk_list){source, part, count,
                                helps ? calloc(count, sizeof *list->places) : NULL};
    return list->places;
}

bool chunk_list_locate(struct chunk_list *list)
{
    struct error *error = source_locate(list->source, list->part, list->places, list->count);
    list->is_located = !error;
    if (error)
        chunk_list_close(list);
    error_free(error);
    return list->is_located;
}

void chunk_list_close(struct chunk_list *list)
{
    if (list->is_located)
        source_put_back(list->source, list->part, list->places, list->count);
    free(list->places);
    *list = (struct chunk_list){0};
}
