#include "base/pixel.h"

static const struct {
    const char *name;
    size_t size;
    double unsigned_maximum;
    enum pixel_type working_type;
} types[PIXEL_TYPE_COUNT] = {
    [PIXEL_U8] = {"uint8", 1, UINT8_MAX, PIXEL_U8},
    [PIXEL_I8] = {"int8", 1, NAN, PIXEL_F32},
    [PIXEL_U16] = {"uint16", 2, UINT16_MAX, PIXEL_U16},
    [PIXEL_I16] = {"int16", 2, NAN, PIXEL_F32},
    [PIXEL_U32] = {"uint32", 4, UINT32_MAX, PIXEL_F64},
    [PIXEL_I32] = {"int32", 4, NAN, PIXEL_F64},
    [PIXEL_U64] = {"uint64", 8, (double)UINT64_MAX, PIXEL_F64},
    [PIXEL_I64] = {"int64", 8, NAN, PIXEL_F64},
    [PIXEL_F16] = {"float16", 2, NAN, PIXEL_F32},
    [PIXEL_F32] = {"float32", 4, NAN, PIXEL_F32},
    [PIXEL_F64] = {"float64", 8, NAN, PIXEL_F64},
};

size_t pixel_size(enum pixel_type type)
{
    return types[type].size;
}

const char *pixel_type_name(enum pixel_type type)
{
    return types[type].name;
}

double pixel_unsigned_maximum(enum pixel_type type)
{
    return types[type].unsigned_maximum;
}

enum pixel_type pixel_working_type(enum pixel_type type)
{
    return types[type].working_type;
}
