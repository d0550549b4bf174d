/* The types that pixels are stored in, in this machine's byte order. */
#ifndef SLABCORR_BASE_PIXEL_H
#define SLABCORR_BASE_PIXEL_H

#include <math.h>

#include "base/portable.h"

BEGIN_C_DECLARATIONS

enum pixel_type {
    PIXEL_U8,
    PIXEL_I8,
    PIXEL_U16,
    PIXEL_I16,
    PIXEL_U32,
    PIXEL_I32,
    PIXEL_U64,
    PIXEL_I64,
    PIXEL_F16,
    PIXEL_F32,
    PIXEL_F64,
    PIXEL_TYPE_COUNT,
};

size_t pixel_size(enum pixel_type type);
const char *pixel_type_name(enum pixel_type type);

/* The largest value of an unsigned type; NaN, which equals nothing, for the others. */
double pixel_unsigned_maximum(enum pixel_type type);

/* Kernels are compiled for four types only: u8, u16, f32 and f64. This gives the smallest of them
 * that holds `type`. */
enum pixel_type pixel_working_type(enum pixel_type type);

SHARED_INLINE float half_to_float(uint16_t bits)
{
    int exponent = (bits >> 10) & 31;
    int fraction = bits & 1023;
    float magnitude = fraction ? NAN : INFINITY;
    if (exponent == 0)
        magnitude = (float)fraction * 0x1p-24F;
    else if (exponent < 31)
        magnitude = (float)(fraction + 1024) * (float)(1 << exponent) * 0x1p-25F;
    return bits >> 15 ? -magnitude : magnitude;
}

SHARED_INLINE double pixel_load(const void *pixels, enum pixel_type type, size_t index)
{
    switch (type) {
    case PIXEL_U8:
        return ((const uint8_t *)pixels)[index];
    case PIXEL_I8:
        return ((const int8_t *)pixels)[index];
    case PIXEL_U16:
        return ((const uint16_t *)pixels)[index];
    case PIXEL_I16:
        return ((const int16_t *)pixels)[index];
    case PIXEL_U32:
        return ((const uint32_t *)pixels)[index];
    case PIXEL_I32:
        return ((const int32_t *)pixels)[index];
    case PIXEL_U64:
        return (double)((const uint64_t *)pixels)[index];
    case PIXEL_I64:
        return (double)((const int64_t *)pixels)[index];
    case PIXEL_F16:
        return half_to_float(((const uint16_t *)pixels)[index]);
    case PIXEL_F32:
        return ((const float *)pixels)[index];
    default:
        return ((const double *)pixels)[index];
    }
}

END_C_DECLARATIONS

#endif
