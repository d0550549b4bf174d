#include "support/pixels.h"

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
