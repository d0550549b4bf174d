/* The two filters that frame their own blocks, LZ4 and bitshuffle, and the zstd that one may use.
 * A compressed chunk starts with its decoded bytes (64 bits) and a block's (32 bits); each block
 * follows its own stored length (32 bits). All are big-endian. */
#ifndef SLABCORR_IO_BLOCK_CODECS_H
#define SLABCORR_IO_BLOCK_CODECS_H

#include "io/codec.h"

#define CODEC_CORRUPT "its compressed data is corrupt"
#define CODEC_NO_MEMORY "memory ran out"

codec_decoder decode_lz4_blocks, decode_bitshuffle, decode_zstd;
size_t framed_bytes(const struct filter *filter, const uint8_t *input, size_t bytes);
size_t bitshuffle_bytes(const struct filter *filter, const uint8_t *input, size_t bytes);

#endif
