/* FNV-1a: tells data apart, and finds accidental damage. */
#ifndef SLABCORR_BASE_HASH_H
#define SLABCORR_BASE_HASH_H

#include <string.h>

#include "base/portable.h"

#define HASH_START 0xCBF29CE484222325U

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
    const uint64_t prime = 0x100000001B3U, fourth = prime * prime * prime * prime;
    for (size_t first = 0; first < bytes; first += sizeof(uint64_t)) {
        /* A checkpoint is mostly zeros, and eight of those are one multiplication. */
        uint64_t word = 1;
        if (bytes - first >= sizeof word)
            memcpy(&word, (const uint8_t *)data + first, sizeof word);
        hash *= word ? 1 : fourth * fourth;
        for (size_t i = first; word && i < bytes && i < first + sizeof word; i++)
            hash = (hash ^ ((const uint8_t *)data)[i]) * prime;
    }
    return hash;
}

/* For all of a stack's pixels. It takes eight bytes a step, and so gives other values. */
static inline uint64_t hash_words(uint64_t hash, const void *data, size_t bytes)
{
    size_t first = 0;
    for (uint64_t word = 0; first + sizeof word <= bytes; first += sizeof word) {
        memcpy(&word, (const uint8_t *)data + first, sizeof word);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    return hash_bytes(hash, (const uint8_t *)data + first, bytes - first);
}

#endif
