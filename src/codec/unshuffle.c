#include "codec/unshuffle.h"

#include <string.h>

#include "base/simd.h"
#include "base/size.h"

SHARED_INLINE void interleave(const uint8_t *restrict planes, uint8_t *restrict output,
                              size_t count, size_t element)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < element; byte++)
            output[i * element + byte] = planes[byte * count + i];
}

SIMD_CLONES void unshuffle_bytes(const uint8_t *planes, uint8_t *output, size_t bytes,
                                 size_t element)
{
    size_t count = element == 1 ? 0 : bytes / element;
    if (element == 2)
        interleave(planes, output, count, 2);
    else if (element == 4)
        interleave(planes, output, count, 4);
    else if (element == 8)
        interleave(planes, output, count, 8);
    else
        interleave(planes, output, count, element);
    memcpy(output + count * element, planes + count * element, bytes - count * element);
}

SHARED_INLINE void swap_bits(uint8_t *low, uint8_t *high, int distance, uint8_t mask)
{
    uint8_t differing = ((*low >> distance) ^ *high) & mask;
    *high ^= differing;
    *low ^= (uint8_t)(differing << distance);
}

/* Eight planes of `length` bytes become one byte for each of their bits' places. The 8 x 8
 * transposition is written on bytes, so that it vectorises along the planes. */
SIMD_CLONES static void gather_bits(const uint8_t *restrict planes, uint8_t *restrict output,
                                    size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint8_t rows[8];
        for (size_t row = 0; row < 8; row++)
            rows[row] = planes[row * length + i];
        for (int pair = 0; pair < 4; pair++)
            swap_bits(&rows[pair], &rows[pair + 4], 4, 0x0F);
        for (int pair = 0; pair < 4; pair++)
            swap_bits(&rows[pair + (pair & 2)], &rows[pair + (pair & 2) + 2], 2, 0x33);
        for (int row = 0; row < 8; row += 2)
            swap_bits(&rows[row], &rows[row + 1], 1, 0x55);
        for (size_t row = 0; row < 8; row++)
            output[8 * i + row] = rows[row];
    }
}

void unshuffle_bits(const uint8_t *planes, uint8_t *scratch, uint8_t *output, size_t bytes,
                    size_t element)
{
    size_t count = bytes / element;
    uint8_t *byte_planes = element == 1 ? output : scratch;
    for (size_t byte = 0; byte < element; byte++)
        gather_bits(planes + byte * count, byte_planes + byte * count, count / 8);
    if (element > 1)
        unshuffle_bytes(byte_planes, output, bytes, element);
}
