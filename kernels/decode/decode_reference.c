#include <string.h>

#include "decode/decode.h"

/* A length of 15 goes on through each byte that follows, up to one below 255. */
static size_t read_length(size_t length, const uint8_t **next, const uint8_t *end)
{
    for (size_t last = length == 15 ? 255 : 0; last == 255 && *next < end; length += last)
        last = *(*next)++;
    return length;
}

/* LZ4's block format. It ends on 5 literals, and its last match starts 12 bytes before the end. */
static bool decompress(const uint8_t *next, const uint8_t *end, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; next < end;) {
        unsigned token = *next++;
        size_t literals = read_length(token / 16, &next, end);
        if (literals > (size_t)(end - next) || literals > size - done)
            return false;
        memcpy(bytes + done, next, literals);
        next += literals;
        done += literals;
        if (next == end)
            return done == size;
        if (end - next < 2 || size - done < 12)
            return false;
        size_t distance = next[0] | (size_t)next[1] << 8;
        next += 2;
        size_t match = 4 + read_length(token % 16, &next, end);
        if (distance == 0 || distance > done || done + match + 5 > size)
            return false;
        for (; match > 0; match--, done++)
            bytes[done] = bytes[done - distance];
    }
    return false;
}

static bool decode_block(size_t element, const uint8_t *stored, struct encoded_block block,
                         uint8_t *pixels)
{
    size_t count = block.decoded_bytes / element;
    if (count < 8) {
        memcpy(pixels, stored, block.decoded_bytes);
        return true;
    }
    uint8_t planes[ENCODED_MAX_DECODED_BYTES] = {0};
    if (!decompress(stored, stored + block.stored_bytes, planes, block.decoded_bytes))
        return false;
    memset(pixels, 0, block.decoded_bytes);
    for (size_t bit = 0; bit < 8 * element; bit++)
        for (size_t i = 0; i < count; i++)
            pixels[i * element + bit / 8] |= (planes[(bit * count + i) / 8] >> i % 8 & 1)
                                             << bit % 8;
    return true;
}

void decode_reference(const struct decode_problem *problem, const struct decode_arguments *call)
{
    const struct encoded_block *blocks = call->table;
    const uint8_t *stored = call->stored;
    uint8_t *pixels = call->pixels, *faults = call->faults;
    for (size_t i = 0; i < call->block_count; i++)
        faults[i] = !decode_block(problem->element_bytes, stored + blocks[i].from, blocks[i],
                                  pixels + blocks[i].to);
}
