/* Shuffle and gzip, which every HDF5 reads without plugins. libdeflate does the work, outside the
 * library's lock; a build without it leaves the values to HDF5's own filters. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_CHUNK_ENCODER_H
#define SLABCORR_FORMATS_HDF5_RESULT_CHUNK_ENCODER_H

#include "formats/hdf5/result/chunk_grid.h"

/* One thread's. It starts as zeros. */
struct chunk_encoder {
    struct libdeflate_compressor *compressor;
    uint8_t *planes;
};

void chunk_encoder_release(struct chunk_encoder *encoder);

/* The most that a chunk takes once it is encoded. */
size_t encoded_chunk_bound(const struct chunk_grid *grid);

/* Replaces a whole chunk's values, in a buffer with room for the bound. */
struct error *chunk_encode(struct chunk_encoder *encoder, const struct chunk_grid *grid,
                           uint8_t *buffer, size_t *bytes);

/* These need the library's lock. */
bool can_encode_chunks(void);
herr_t declare_encoded_chunks(hid_t creation, const struct chunk_grid *grid);
herr_t write_encoded_chunk(hid_t dataset, const struct chunk_grid *grid, size_t index,
                           const uint8_t *buffer, size_t bytes);

#endif
