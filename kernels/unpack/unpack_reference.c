#include <string.h>

#include "unpack/unpack_math.h"

static bool unpack_block(size_t element, const uint8_t *stored, struct packed_block block,
                         uint8_t *pixels)
{
    size_t count = block.decoded_bytes / element;
    if (count < 8) {
        memcpy(pixels, stored, block.decoded_bytes);
        return true;
    }
    uint8_t planes[PACKED_MOST_DECODED_BYTES] = {0};
    if (!expand_sequences(stored, block, planes))
        return false;
    memset(pixels, 0, block.decoded_bytes);
    for (size_t bit = 0; bit < 8 * element; bit++)
        for (size_t i = 0; i < count; i++)
            pixels[i * element + bit / 8] |= (planes[(bit * count + i) / 8] >> i % 8 & 1)
                                             << bit % 8;
    return true;
}

void unpack_reference(const struct unpack_problem *problem, const struct kernel_call *call)
{
    const struct packed_block *blocks = call->input;
    const uint8_t *stored = call->extras[0];
    uint8_t *pixels = call->outputs[UNPACK_PIXELS], *faults = call->outputs[UNPACK_FAULTS];
    for (size_t i = 0; i < call->count; i++)
        faults[i] = !unpack_block(problem->element_bytes, stored + blocks[i].from, blocks[i],
                                  pixels + blocks[i].to);
}
