/* FNV-1a: tells data apart, and finds accidental damage. */
#ifndef SLABCORR_BASE_HASH_H
#define SLABCORR_BASE_HASH_H

#include "base/portable.h"

#define HASH_START 0xCBF29CE484222325U

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001B3U;
    return hash;
}

#endif
