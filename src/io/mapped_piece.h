/* Reads a piece from a mapping or from memory, in blocks that fit a core's cache. From a mapping a
 * block is gathered from many chunks and rearranged there, so that both the file and the frames are
 * touched in long runs. */
#ifndef SLABCORR_IO_MAPPED_PIECE_H
#define SLABCORR_IO_MAPPED_PIECE_H

#include "io/chunk_map.h"
#include "io/piece.h"

/* As piece_divide and piece_read_task; the piece's cells are the blocks. */
size_t mapped_piece_divide(struct piece *piece, const struct source *source);
struct error *mapped_piece_read_task(const struct piece *piece, struct chunk_map *map, size_t task,
                                     struct decoder *decoder);
struct error *memory_piece_read_task(const struct piece *piece, struct source *source, size_t task,
                                     struct decoder *decoder);

/* Gives the piece's first element, and the copy from there to its destination. */
struct error *memory_piece_find(const struct piece *piece, struct source *source,
                                const uint8_t **first, struct strided_copy *copy);

/* Where a piece lies in memory just as its destination would have it; or NULL. */
const void *memory_piece_view(const struct piece *piece, struct source *source);

#endif
