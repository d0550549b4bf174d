/* Reads a piece from a mapping, in blocks that fit a core's cache. A block is gathered from many
 * chunks and rearranged there, so that both the file and the frames are touched in long runs. */
#ifndef SLABCORR_IO_MAPPED_PIECE_H
#define SLABCORR_IO_MAPPED_PIECE_H

#include "io/chunk_map.h"
#include "io/piece.h"

/* As piece_divide and piece_read_task; the piece's cells are the blocks. */
size_t mapped_piece_divide(struct piece *piece, const struct dataset *source);
struct error *mapped_piece_read_task(const struct piece *piece, struct chunk_map *map, size_t task,
                                     struct decoder *decoder);

#endif
