#include <string.h>

#include "decode/decode_math.h"

static bool decode_block(size_t element, const uint8_t *stored, struct encoded_block block,
                         uint8_t *pixels)
{
    size_t count = block.decoded_bytes / element;
    if (count < 8) {
        memcpy(pixels, stored, block.decoded_bytes);
        return true;
    }
    uint8_t planes[ENCODED_MAX_DECODED_BYTES] = {0};
    if (!expand_sequences(stored, block, planes))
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
