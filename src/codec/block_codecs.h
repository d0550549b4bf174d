/* The two filters that frame their own blocks, LZ4 and bitshuffle, and the zstd that one may use.
 * A compressed chunk starts with its decoded bytes (64 bits) and a block's (32 bits); each block
 * follows its own stored length (32 bits). All are big-endian. */
#ifndef SLABCORR_CODEC_BLOCK_CODECS_H
#define SLABCORR_CODEC_BLOCK_CODECS_H

#include "codec/codec.h"

#define CODEC_CORRUPT "its compressed data is corrupt"
#define CODEC_NO_MEMORY "memory ran out"

codec_decoder decode_lz4_blocks, decode_bitshuffle, decode_zstd;
size_t framed_bytes(const struct filter *filter, const uint8_t *input, size_t bytes);
size_t bitshuffle_bytes(const struct filter *filter, const uint8_t *input, size_t bytes);

/* With LZ4 inside. */
extern const struct device_codec bitshuffle_on_device;

/* Its walk. Elements that are stored as they are at the end count as one block. */
size_t block_walk_begin(struct block_walk *walk, struct coding chunk, size_t element);
bool block_walk_next(struct block_walk *walk, struct coding *block);

#endif
