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

void decode_reference(const struct decode_problem *problem, const struct kernel_call *call)
{
    const struct encoded_block *blocks = call->input;
    const uint8_t *stored = call->extras[0];
    uint8_t *pixels = call->outputs[DECODE_PIXELS], *faults = call->outputs[DECODE_FAULTS];
    for (size_t i = 0; i < call->count; i++)
        faults[i] = !decode_block(problem->element_bytes, stored + blocks[i].from, blocks[i],
                                  pixels + blocks[i].to);
}
