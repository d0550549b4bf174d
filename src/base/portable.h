/* What differs between C, C++ and CUDA compilers. */
#ifndef SLABCORR_BASE_PORTABLE_H
#define SLABCORR_BASE_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BEGIN_C_DECLARATIONS extern "C" {
#define END_C_DECLARATIONS }
#else
#define BEGIN_C_DECLARATIONS
#define END_C_DECLARATIONS
#endif

/* Maths that the host and the GPU share. Forced inline, so that constant arguments fold and the
 * loops around it vectorise. */
#ifdef __CUDACC__
#define SHARED_INLINE static __host__ __device__ __forceinline__
#define SHARED_TABLE const
#else
#define SHARED_INLINE static inline __attribute__((always_inline))
/* Unless it is static, a sanitized build fills a copy of a table at every inlined call. */
#define SHARED_TABLE static const
#endif

/* Before a short loop of constant length, so that the arrays that it indexes stay in registers; and
 * before one whose copies would crowd them out. */
#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define UNROLLED
#define NOT_UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 32")
#define NOT_UNROLLED
#endif

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#endif
