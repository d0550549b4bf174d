/* Encoders for the filters that HDF5 lacks, written from their formats and sharing no code with the
 * program's decoders. */
#ifndef SLABCORR_TESTS_INPUT_ENCODERS_H
#define SLABCORR_TESTS_INPUT_ENCODERS_H

#include <hdf5.h>

#include "base/portable.h"

/* The compressors that this build can decode, by the names that encoders_add_filter takes. Ends on
 * NULL. */
extern const char *const compressor_names[];

/* Besides a compressor: shuffle, fletcher32, szip, n-bit, scale-offset, unknown or
 * bitshuffle-lz4-large-blocks. */
bool encoders_add_filter(hid_t creation, const char *name, size_t element, size_t chunk_bytes);

/* Between these, HDF5 can write with the filters but not read. With `skipping`, they decline every
 * third chunk, which is then stored with a filter mask. */
void encoders_begin(bool skipping);
void encoders_end(void);

/* Returns the chunk's bytes. `block_elements` is 0 for the format's default. */
size_t encode_bitshuffle_lz4(size_t element, size_t block_elements, const void *pixels,
                             size_t bytes, uint8_t *chunk);

enum { UNKNOWN_FILTER = 47913 };

#endif
