#include "support/pixels.h"

static double saturate(double value, double least, double most)
{
    return fmin(fmax(rint(value), least), most);
}

static uint16_t half_of(int whole)
{
    if (whole == 0)
        return 0;
    int exponent = ilogb(whole);
    return (uint16_t)((exponent + 15) << 10 | ((whole << (10 - exponent)) & 1023));
}

void pixel_store(void *pixels, enum pixel_type type, size_t index, double value)
{
    switch (type) {
    case PIXEL_U8:
        ((uint8_t *)pixels)[index] = (uint8_t)saturate(value, 0, UINT8_MAX);
        break;
    case PIXEL_I8:
        ((int8_t *)pixels)[index] = (int8_t)saturate(value, INT8_MIN, INT8_MAX);
        break;
    case PIXEL_U16:
        ((uint16_t *)pixels)[index] = (uint16_t)saturate(value, 0, UINT16_MAX);
        break;
    case PIXEL_I16:
        ((int16_t *)pixels)[index] = (int16_t)saturate(value, INT16_MIN, INT16_MAX);
        break;
    case PIXEL_U32:
        ((uint32_t *)pixels)[index] = (uint32_t)saturate(value, 0, UINT32_MAX);
        break;
    case PIXEL_I32:
        ((int32_t *)pixels)[index] = (int32_t)saturate(value, INT32_MIN, INT32_MAX);
        break;
    case PIXEL_U64:
        ((uint64_t *)pixels)[index] = (uint64_t)saturate(value, 0, 0x1p63);
        break;
    case PIXEL_I64:
        ((int64_t *)pixels)[index] = (int64_t)saturate(value, -0x1p62, 0x1p62);
        break;
    case PIXEL_F16:
        ((uint16_t *)pixels)[index] = half_of((int)saturate(value, 0, 2047));
        break;
    case PIXEL_F32:
        ((float *)pixels)[index] = (float)value;
        break;
    default:
        ((double *)pixels)[index] = value;
    }
}

void *pixels_of_type(const double *values, size_t count, enum pixel_type type)
{
    void *pixels = test_memory(count, pixel_size(type));
    for (size_t i = 0; i < count; i++)
        pixel_store(pixels, type, i, values[i]);
    return pixels;
}

double *random_values(struct random *random, size_t count, int most)
{
    double *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_between(random, 0, most);
    return values;
}

struct image random_image(struct random *random, struct shape shape)
{
    struct image image = {shape, test_memory(shape_volume(shape), sizeof(double))};
    for (size_t i = 0; i < shape_volume(shape); i++)
        image.pixels[i] = random_uniform(random);
    return image;
}

void add_spot(double *values, struct shape shape, const double centre[AXIS_COUNT], double sigma,
              double height)
{
    for (size_t i = 0; i < shape_volume(shape); i++) {
        struct point point = shape_point(shape, i);
        double squared = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            squared += (point.at[axis] - centre[axis]) * (point.at[axis] - centre[axis]);
        values[i] += height * exp(-squared / (2 * sigma * sigma));
    }
}

struct image spot_image(struct shape shape, double sigma)
{
    struct image image = {shape, test_memory(shape_volume(shape), sizeof(double))};
    double centre[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        centre[axis] = (shape.size[axis] - 1) / 2.0;
    add_spot(image.pixels, shape, centre, sigma, 1);
    return image;
}
