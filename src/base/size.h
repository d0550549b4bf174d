/* Size arithmetic that saturates. An overflow gives SIZE_MAX, which stays SIZE_MAX and which no
 * memory or disk can hold, so one comparison at the end checks a whole formula. */
#ifndef SLABCORR_BASE_SIZE_H
#define SLABCORR_BASE_SIZE_H

#include "base/portable.h"

#define KIBIBYTE ((size_t)1 << 10)
#define MEBIBYTE ((size_t)1 << 20)
#define GIBIBYTE ((size_t)1 << 30)

static inline size_t size_multiply(size_t a, size_t b)
{
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

static inline size_t size_add(size_t a, size_t b)
{
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

SHARED_INLINE size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

SHARED_INLINE size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

SHARED_INLINE size_t size_clamp(size_t value, size_t least, size_t most)
{
    return size_max(least, size_min(value, most));
}

SHARED_INLINE size_t size_divide_up(size_t value, size_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline size_t size_round_up(size_t value, size_t multiple)
{
    return size_multiply(size_divide_up(value, multiple), multiple);
}

#endif
