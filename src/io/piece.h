/* A piece is a strided box of one source, on its way to memory. It is read in cells: a cell is a
 * whole chunk if that must be decoded, and otherwise a part of one that fits a core's cache. */
#ifndef SLABCORR_IO_PIECE_H
#define SLABCORR_IO_PIECE_H

#include "formats/hdf5/input/array.h"

struct piece_axis {
    size_t start, step, count;
    size_t to_stride; /* in bytes */
    size_t cell;      /* a cell's extent */
    size_t cell_count;
};

struct piece {
    size_t source;
    struct piece_axis axes[LIMIT_DATASET_AXES];
    uint8_t *destination;
    size_t cell_count, cells_per_task;
    size_t first_task; /* among those of its read */
};

void dataset_cell_extents(const struct dataset *source, size_t *extents);

/* Fills in the cells of a piece whose box is set, and returns how many tasks they make. */
size_t piece_divide(struct piece *piece, const struct dataset *source);

/* Takes the library's lock only to find the cells. */
struct error *piece_read_task(const struct piece *piece, struct array *array, size_t task,
                              struct decoder *decoder);

#endif
