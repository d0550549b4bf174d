/* How a compressed dataset of a result is cut into chunks. Each is one run of bytes of the
 * contiguous dataset. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_CHUNK_GRID_H
#define SLABCORR_FORMATS_HDF5_RESULT_CHUNK_GRID_H

#include <hdf5.h>

#include "formats/hdf5/result/result_file.h"

enum { GRID_MAX_AXES = LIMIT_DATASET_AXES + OUTPUT_MAX_AXES };

struct chunk_grid {
    int rank;
    hsize_t extents[GRID_MAX_AXES], chunk[GRID_MAX_AXES];
    size_t element_bytes, chunk_bytes, chunk_count;
};

struct grid_cell {
    hsize_t corner[GRID_MAX_AXES], extents[GRID_MAX_AXES];
    size_t offset, bytes; /* in the contiguous dataset; at an edge, fewer bytes than a chunk's */
};

/* A chunk is an item, or a part of a large one. The dataset must not be empty. */
struct chunk_grid chunk_grid_of(const struct result_description *description, size_t output);

struct grid_cell chunk_grid_cell(const struct chunk_grid *grid, size_t index);

#endif
