/* An unfiltered source in a mapping of its file. Every batch returns to the same chunks, so their
 * addresses are remembered. */
#ifndef SLABCORR_IO_CHUNK_MAP_H
#define SLABCORR_IO_CHUNK_MAP_H

#include <stdatomic.h>

#include "io/file_map.h"
#include "io/source.h"

enum { CHUNK_MAP_AT_ONCE = 32 };

struct chunk_map {
    struct source *source;      /* of one part */
    struct chunk_place ends[2]; /* its first and last chunks, which keep the file open */
    struct file_map file;
    size_t chunk_bytes;
    _Atomic uint64_t *addresses; /* plus 1, by chunk number; 0 until it is looked up */
    size_t table_bytes;
    size_t frames_between_sheds;
    atomic_size_t frames_read;
};

/* Gives NULL if the source cannot be mapped, or if the `span_bytes` of the file that
 * `span_frames` in a row draw on would not stay within `most_bytes` of the page cache. */
struct chunk_map *chunk_map_create(struct source *source, size_t span_frames, size_t span_bytes,
                                   size_t most_bytes);
void chunk_map_destroy(struct chunk_map *map);

/* For up to CHUNK_MAP_AT_ONCE chunks, numbered in row-major order. Returns false unless all lie
 * whole in the mapping. */
bool chunk_map_locate(struct chunk_map *map, const size_t *numbers, size_t count,
                      uint64_t *addresses);

/* Now and then sheds the pages and the addresses, so that neither piles up over a long stack. */
void chunk_map_count_frames(struct chunk_map *map, size_t count);

#endif
