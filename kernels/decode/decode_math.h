/* LZ4's block format, and bitshuffle's transposition. */
#ifndef SLABCORR_KERNELS_DECODE_MATH_H
#define SLABCORR_KERNELS_DECODE_MATH_H

#include "decode/decode.h"

enum {
    SEQUENCE_LONG_LENGTH = 15,
    SEQUENCE_MIN_MATCH = 4,

    /* The format keeps matches away from a block's end, and liblz4 refuses those that are not. */
    SEQUENCE_LAST_LITERALS = 5,
    SEQUENCE_LAST_MATCH_START = 12,
    SEQUENCE_MIN_STORED_AFTER_LITERALS = 2 + 1 + SEQUENCE_LAST_LITERALS,
};

/* Bytes that are copied from the stored block, then bytes that repeat what is `distance` back. */
struct sequence {
    uint32_t literals_from, literals_to, literal_bytes;
    uint32_t match_to, match_bytes, distance;
};

struct sequence_cursor {
    const uint8_t *stored;
    uint32_t stored_bytes, decoded_bytes;
    uint32_t read, written;
};

enum sequence_kind { SEQUENCE_FAULTY, SEQUENCE_WITH_MATCH, SEQUENCE_LAST };

/* A length that runs off the end leaves nothing for what must follow it, and so is refused. */
SHARED_INLINE uint32_t sequence_length(struct sequence_cursor *cursor, uint32_t length)
{
    bool goes_on = length == SEQUENCE_LONG_LENGTH;
    while (goes_on && cursor->read < cursor->stored_bytes) {
        uint32_t more = cursor->stored[cursor->read++];
        length += more;
        goes_on = more == UINT8_MAX;
    }
    return length;
}

/* Unless it is faulty, the sequence lies inside both blocks. Every call reads at least a byte, so a
 * loop over it ends. It refuses all that LZ4_decompress_safe does, and also a distance of 0. */
SHARED_INLINE enum sequence_kind sequence_next(struct sequence_cursor *cursor,
                                               struct sequence *sequence)
{
    if (cursor->read >= cursor->stored_bytes)
        return SEQUENCE_FAULTY;
    uint32_t token = cursor->stored[cursor->read++];
    sequence->literal_bytes = sequence_length(cursor, token >> 4);
    sequence->literals_from = cursor->read;
    sequence->literals_to = cursor->written;
    cursor->read += sequence->literal_bytes;
    cursor->written += sequence->literal_bytes;
    if (cursor->read + SEQUENCE_MIN_STORED_AFTER_LITERALS > cursor->stored_bytes ||
        cursor->written + SEQUENCE_LAST_MATCH_START > cursor->decoded_bytes)
        return cursor->read == cursor->stored_bytes && cursor->written == cursor->decoded_bytes
                   ? SEQUENCE_LAST
                   : SEQUENCE_FAULTY;

    sequence->distance = cursor->stored[cursor->read] + 256U * cursor->stored[cursor->read + 1];
    cursor->read += 2;
    sequence->match_to = cursor->written;
    sequence->match_bytes = sequence_length(cursor, token & 15) + SEQUENCE_MIN_MATCH;
    cursor->written += sequence->match_bytes;
    return sequence->distance == 0 || sequence->distance > sequence->match_to ||
                   cursor->written + SEQUENCE_LAST_LITERALS > cursor->decoded_bytes
               ? SEQUENCE_FAULTY
               : SEQUENCE_WITH_MATCH;
}

/* On one thread. Returns false if the block is faulty. */
SHARED_INLINE bool expand_sequences(const uint8_t *stored, struct encoded_block block,
                                    uint8_t *planes)
{
    struct sequence_cursor cursor = {stored, block.stored_bytes, block.decoded_bytes, 0, 0};
    for (;;) {
        struct sequence sequence;
        enum sequence_kind kind = sequence_next(&cursor, &sequence);
        if (kind == SEQUENCE_FAULTY)
            return false;
        for (uint32_t i = 0; i < sequence.literal_bytes; i++)
            planes[sequence.literals_to + i] = stored[sequence.literals_from + i];
        if (kind == SEQUENCE_LAST)
            return true;
        for (uint32_t i = sequence.match_to; i < cursor.written; i++)
            planes[i] = planes[i - sequence.distance];
    }
}

SHARED_INLINE uint64_t exchange_bits(uint64_t bits, int distance, uint64_t mask)
{
    uint64_t differing = (bits ^ bits >> distance) & mask;
    return bits ^ differing ^ differing << distance;
}

/* From a byte of each of eight planes, a byte of each of eight elements; the first is lowest. */
SHARED_INLINE uint64_t gather_planes(const uint8_t *first, size_t plane_bytes)
{
    uint64_t bits = 0;
    for (size_t plane = 0; plane < 8; plane++)
        bits |= (uint64_t)first[plane * plane_bytes] << 8 * plane;
    bits = exchange_bits(bits, 7, 0x00AA00AA00AA00AA);
    bits = exchange_bits(bits, 14, 0x0000CCCC0000CCCC);
    return exchange_bits(bits, 28, 0x00000000F0F0F0F0);
}

#endif
