/* A piece is a strided box of one part of a source, on its way to memory. It is read in cells: a
 * cell is a whole chunk if that must be decoded, and otherwise a part of one that fits a core's
 * cache. */
#ifndef SLABCORR_IO_PIECE_H
#define SLABCORR_IO_PIECE_H

#include "io/source.h"

struct piece_axis {
    size_t start, step, count;
    size_t to_stride; /* in bytes */
    size_t cell;      /* a cell's extent */
    size_t cell_count;
};

struct piece {
    size_t part;
    struct piece_axis axes[LIMIT_DATASET_AXES];
    uint8_t *destination;
    size_t cell_count, cells_per_task;
    size_t first_task;                /* among those of its read */
    const struct chunk_place *places; /* each cell's, or NULL if the tasks must locate them */
};

void part_cell_extents(const struct source_part *part, size_t *extents);

/* Fills in the cells of a piece whose box is set, and returns how many tasks they make. */
size_t piece_divide(struct piece *piece, const struct source_part *part);

/* Sets the corner of each cell's chunk, in zeroed places. */
void piece_list_chunks(const struct piece *piece, const struct source_part *part,
                       struct chunk_place *places);

struct error *piece_read_task(const struct piece *piece, struct source *source, size_t task,
                              struct decoder *decoder);

#endif
