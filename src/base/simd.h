/* Vector code for the CPU, chosen when the program starts. */
#ifndef SLABCORR_BASE_SIMD_H
#define SLABCORR_BASE_SIMD_H

#include "config.h"

#include "base/pixel.h"

/* Compiles a function once for each instruction set. */
#if defined(TARGET_CLONES) && !defined(WITHOUT_CLONES)
#define SIMD_CLONES __attribute__((target_clones(TARGET_CLONES)))
#else
#define SIMD_CLONES
#endif

enum { SIMD_LINE_BYTES = 64 }; /* of the cache */

/* Starts bytes on their way to the second cache. They need not exist. */
SHARED_INLINE void simd_prefetch(const void *base, size_t offset, size_t bytes)
{
    for (size_t at = 0; at < bytes + SIMD_LINE_BYTES - 1; at += SIMD_LINE_BYTES)
        __builtin_prefetch((const char *)base + offset + at, 0, 2);
}

/* Runs `statement` with `constant` as a compile-time copy of the working type `variable`, so that
 * pixel_load's switch leaves the inner loop. */
#define WITH_WORKING_TYPE(variable, constant, statement)                                           \
    do {                                                                                           \
        if ((variable) == PIXEL_U8) {                                                              \
            const enum pixel_type constant = PIXEL_U8;                                             \
            statement;                                                                             \
        } else if ((variable) == PIXEL_U16) {                                                      \
            const enum pixel_type constant = PIXEL_U16;                                            \
            statement;                                                                             \
        } else if ((variable) == PIXEL_F32) {                                                      \
            const enum pixel_type constant = PIXEL_F32;                                            \
            statement;                                                                             \
        } else {                                                                                   \
            const enum pixel_type constant = PIXEL_F64;                                            \
            statement;                                                                             \
        }                                                                                          \
    } while (0)

#endif
