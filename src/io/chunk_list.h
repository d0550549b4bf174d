/* The places of all of a read's chunks, asked for at once. Tasks that each took a format's lock
 * would spend longer on passing it round than on reading. */
#ifndef SLABCORR_IO_CHUNK_LIST_H
#define SLABCORR_IO_CHUNK_LIST_H

#include "io/source.h"

/* It is empty while it is zeroed, and then each task locates its own chunks. */
struct chunk_list {
    struct source *source;
    size_t part, count;
    struct chunk_place *places;
    bool is_located;
};

/* Makes room for the corners, or leaves the list empty and returns false if it would not help. */
bool chunk_list_open(struct chunk_list *list, struct source *source, size_t part, size_t count);

/* Empties the list if it fails: a task will meet the error again, and report it. */
bool chunk_list_locate(struct chunk_list *list);

void chunk_list_close(struct chunk_list *list);

#endif
