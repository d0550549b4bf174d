/* A row of the table that tells a device where each block of a bitshuffle-LZ4 chunk lies. */
#ifndef SLABCORR_BASE_ENCODED_BLOCK_H
#define SLABCORR_BASE_ENCODED_BLOCK_H

#include "base/portable.h"

enum {
    /* Twice the format's default. A block, stored and decoded, must fit in shared memory. */
    ENCODED_MAX_DECODED_BYTES = 16384,
    ENCODED_MAX_STORED_BYTES = ENCODED_MAX_DECODED_BYTES + 256,
    ENCODED_ALIGNMENT = 16,
};

/* It decodes to a multiple of eight elements. Fewer than eight end a chunk, and are stored as they
 * are. */
struct encoded_block {
    uint32_t from, stored_bytes;
    uint32_t to, decoded_bytes;
};

#endif
