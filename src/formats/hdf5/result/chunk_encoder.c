#include "formats/hdf5/result/chunk_encoder.h"

#include <stdlib.h>

#include "config.h"
#include "formats/hdf5/hdf5.h"

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

/* Noise leaves few long matches, so higher levels cost much time for little space. */
enum { GZIP_LEVEL = 1 };

/* Deflate stores what it cannot shrink, at five bytes for a block of some thousands. */
size_t encoded_chunk_bound(const struct chunk_grid *grid)
{
    return grid->chunk_bytes + grid->chunk_bytes / 512 + 64;
}

herr_t declare_encoded_chunks(hid_t creation, const struct chunk_grid *grid)
{
    if (H5Pset_chunk(creation, grid->rank, grid->chunk) < 0 || H5Pset_shuffle(creation) < 0)
        return -1;
    return H5Pset_deflate(creation, GZIP_LEVEL);
}

#ifdef HAVE_LIBDEFLATE

bool can_encode_chunks(void)
{
    return true;
}

void chunk_encoder_release(struct chunk_encoder *encoder)
{
    libdeflate_free_compressor(encoder->compressor);
    free(encoder->planes);
}

static void shuffle_bytes(const uint8_t *restrict values, uint8_t *restrict planes, size_t count,
                          size_t element)
{
    for (size_t plane = 0; plane < element; plane++)
        for (size_t i = 0; i < count; i++)
            planes[plane * count + i] = values[i * element + plane];
}

struct error *chunk_encode(struct chunk_encoder *encoder, const struct chunk_grid *grid,
                           uint8_t *buffer, size_t *bytes)
{
    if (!encoder->compressor)
        encoder->compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!encoder->planes)
        encoder->planes = malloc(grid->chunk_bytes);
    if (!encoder->compressor || !encoder->planes)
        return error_out_of_memory();
    shuffle_bytes(buffer, encoder->planes, grid->chunk_bytes / grid->element_bytes,
                  grid->element_bytes);
    *bytes = libdeflate_zlib_compress(encoder->compressor, encoder->planes, grid->chunk_bytes,
                                      buffer, encoded_chunk_bound(grid));
    return *bytes ? NULL : error_failed("a chunk grew more than deflate allows");
}

herr_t write_encoded_chunk(hid_t dataset, const struct chunk_grid *grid, size_t index,
                           const uint8_t *buffer, size_t bytes)
{
    struct grid_cell cell = chunk_grid_cell(grid, index);
    return H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, cell.corner, bytes, buffer);
}

#else

bool can_encode_chunks(void)
{
    return H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0;
}

void chunk_encoder_release(struct chunk_encoder *encoder)
{
    (void)encoder;
}

struct error *chunk_encode(struct chunk_encoder *encoder, const struct chunk_grid *grid,
                           uint8_t *buffer, size_t *bytes)
{
    (void)encoder, (void)buffer;
    *bytes = grid->chunk_bytes;
    return NULL;
}

herr_t write_encoded_chunk(hid_t dataset, const struct chunk_grid *grid, size_t index,
                           const uint8_t *buffer, size_t bytes)
{
    (void)bytes;
    struct grid_cell cell = chunk_grid_cell(grid, index);
    hid_t type = H5Dget_type(dataset), whole = H5Dget_space(dataset);
    hid_t part = H5Screate_simple(grid->rank, cell.extents, NULL);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, cell.corner, NULL, cell.extents, NULL);
    herr_t outcome = H5Dwrite(dataset, type, part, whole, H5P_DEFAULT, buffer);
    hdf5_close(part);
    hdf5_close(whole);
    hdf5_close(type);
    return outcome;
}

#endif
