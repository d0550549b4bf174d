/* A read-only mapping of a whole file, whose reads fail where a bare one would raise SIGBUS. */
#ifndef SLABCORR_IO_FILE_MAP_H
#define SLABCORR_IO_FILE_MAP_H

#include <signal.h>

#include "base/portable.h"

struct file_map {
    int descriptor;
    const uint8_t *bytes; /* NULL if it is not open */
    size_t size;
};

/* No file is mapped until the program says that its handler for SIGBUS calls file_map_escape. That
 * needs SA_NODEFER, so that the jump has no mask to restore, and a visit none to save. */
void file_map_allow(bool allowed);

/* Returns only if the fault is not that of this thread's visit. */
void file_map_escape(const siginfo_t *fault);

/* Returns false if the file cannot be mapped safely. The descriptor must outlive the map. */
bool file_map_open(struct file_map *map, int descriptor);
void file_map_close(struct file_map *map);

/* Returns the bytes up to which it has read the map. It may be abandoned at any read, so it must
 * hold no lock and own no memory. */
typedef size_t file_map_visitor(void *context, const uint8_t *bytes);

/* Returns false if what the visitor saw is incomplete, or is no longer in the file. */
bool file_map_visit(const struct file_map *map, file_map_visitor *visitor, void *context);

/* Leaves the pages to the page cache, so that they are no longer resident. Visits may go on. */
void file_map_shed(const struct file_map *map);

#endif
