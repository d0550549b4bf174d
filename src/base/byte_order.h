/* Integers as files store them. */
#ifndef SLABCORR_BASE_BYTE_ORDER_H
#define SLABCORR_BASE_BYTE_ORDER_H

#include "base/portable.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t bytes_load(const uint8_t *bytes, size_t count, bool is_big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[is_big_endian ? i : count - 1 - i];
    return value;
}

static inline void bytes_store(uint8_t *bytes, size_t count, bool is_big_endian, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        bytes[is_big_endian ? count - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

#endif
