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

/* For a working type that a float holds, without the detour through double. */
SHARED_INLINE float pixel_load_float(const void *pixels, enum pixel_type type, size_t index)
{
    if (type == PIXEL_U8)
        return ((const uint8_t *)pixels)[index];
    return type == PIXEL_U16 ? (float)((const uint16_t *)pixels)[index]
                             : ((const float *)pixels)[index];
}

/* To the nearest, and ties to even. */
SHARED_INLINE uint16_t double_to_half(double value)
{
    int sign = value < 0 ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (!(magnitude < 65520))
        return (uint16_t)(isnan(value) ? 0x7E00 : sign | 0x7C00);
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    return (uint16_t)(sign |
                      (((exponent + 14) << 10) + (int)rint(ldexp(magnitude, 10 - exponent))));
}

/* NaN becomes 0. */
SHARED_INLINE double round_into(double value, double least, double most)
{
    value = value < least ? least : value;
    value = value > most ? most : value;
    return isnan(value) ? 0 : rint(value);
}

/* Integer types round and saturate. */
SHARED_INLINE void pixel_store(void *pixels, enum pixel_type type, size_t index, double value)
{
    switch (type) {
    case PIXEL_U8:
        ((uint8_t *)pixels)[index] = (uint8_t)round_into(value, 0, UINT8_MAX);
        break;
    case PIXEL_I8:
        ((int8_t *)pixels)[index] = (int8_t)round_into(value, INT8_MIN, INT8_MAX);
        break;
    case PIXEL_U16:
        ((uint16_t *)pixels)[index] = (uint16_t)round_into(value, 0, UINT16_MAX);
        break;
    case PIXEL_I16:
        ((int16_t *)pixels)[index] = (int16_t)round_into(value, INT16_MIN, INT16_MAX);
        break;
    case PIXEL_U32:
        ((uint32_t *)pixels)[index] = (uint32_t)round_into(value, 0, UINT32_MAX);
        break;
    case PIXEL_I32:
        ((int32_t *)pixels)[index] = (int32_t)round_into(value, INT32_MIN, INT32_MAX);
        break;
    case PIXEL_U64:
        ((uint64_t *)pixels)[index] = (uint64_t)round_into(value, 0, 0x1p64 - 0x1p11);
        break;
    case PIXEL_I64:
        ((int64_t *)pixels)[index] = (int64_t)round_into(value, -0x1p63, 0x1p63 - 0x1p10);
        break;
    case PIXEL_F16:
        ((uint16_t *)pixels)[index] = double_to_half(value);
        break;
    case PIXEL_F32:
        ((float *)pixels)[index] = (float)value;
        break;
    default:
        ((double *)pixels)[index] = value;
    }
}

static inline bool pixel_is_integer(enum pixel_type type)
{
    return type < PIXEL_F16;
}

/* The values that count, with both ends. */
struct value_limits {
    double least, most;
};

#define ANY_VALUE ((struct value_limits){-INFINITY, INFINITY})

/* All that a type can hold. */
static inline struct value_limits pixel_range(enum pixel_type type)
{
    struct value_limits range = {-INFINITY, INFINITY};
    if (!pixel_is_integer(type))
        return range;
    bool is_signed = isnan(pixel_unsigned_maximum(type));
    double end = ldexp(1, 8 * (int)pixel_size(type) - is_signed);
    range.least = is_signed ? -end : 0;
    range.most = end - 1;
    return range;
}

SHARED_INLINE bool value_is_within(struct value_limits limits, double value)
{
    return value >= limits.least && value <= limits.most;
}

END_C_DECLARATIONS

#endif
