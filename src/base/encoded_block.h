/* What a device can decode, and the table that tells it where each block of a chunk lies. */
#ifndef SLABCORR_BASE_ENCODED_BLOCK_H
#define SLABCORR_BASE_ENCODED_BLOCK_H

#include "base/portable.h"

enum device_decoder { DEVICE_DECODER_NONE, DEVICE_DECODER_BITSHUFFLE_LZ4 };

enum {
    /* Twice bitshuffle's default. A block, stored and decoded, must fit in shared memory. */
    ENCODED_MAX_DECODED_BYTES = 16384,
    ENCODED_MAX_STORED_BYTES = ENCODED_MAX_DECODED_BYTES + 256,
    ENCODED_ALIGNMENT = 16,
};

/* Bitshuffle's decodes to a multiple of eight elements. Fewer than eight end a chunk, and are
 * stored as they are. */
struct encoded_block {
    uint32_t from, stored_bytes;
    uint32_t to, decoded_bytes;
};

#endif
