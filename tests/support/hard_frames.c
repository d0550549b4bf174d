#include "support/hard_frames.h"

static double scene_pixel(enum scene scene, enum pixel_type type, struct point at,
                          struct random *random)
{
    double noise = random_between(random, 0, 5);
    double chance = random_uniform(random);
    double extreme = type == PIXEL_F64 ? 1e300 : 1e35;
    int patch = (at.at[AXIS_Y] / 23 + at.at[AXIS_X] / 37) % 3;
    switch (scene) {
    case SCENE_OFFSET:
        return (type == PIXEL_U8 ? 240 : 60000) + noise;
    case SCENE_BEAM:
        return noise + (hypot(at.at[AXIS_Y] - 20, at.at[AXIS_X] - 30) < 9 ? 65000 : 0);
    case SCENE_FLAT_PATCHES:
        return patch ? 70 * patch : noise;
    case SCENE_SPARSE:
        return chance < 0.004;
    case SCENE_BLANK:
        return 7;
    case SCENE_SATURATED_PIXEL:
        return chance < 0.0005 ? 4294967294.0 : noise;
    case SCENE_FRACTIONAL_PATCHES:
        return patch ? 0.1 * patch : chance;
    case SCENE_TINY:
        return noise / extreme;
    case SCENE_HUGE:
        return (noise - 2) * extreme;
    case SCENE_NOT_FINITE:
        return chance < 0.002 ? -INFINITY : noise + (chance < 0.02 || patch == 2 ? NAN : 0);
    case SCENE_WIDE_RANGE:
        return patch ? chance * pow(extreme, 2 * patch - 3) : -chance;
    default:
        return 40 * noise + chance;
    }
}

void *hard_frames(const struct frame_format *format, const enum scene *scenes, size_t count,
                  struct random *random)
{
    size_t size = shape_volume(format->shape);
    void *frames = test_memory(count * size, pixel_size(format->type));
    for (size_t i = 0; i < count * size; i++)
        pixel_store(frames, format->type, i,
                    scene_pixel(scenes[i / size], format->type,
                                shape_point(format->shape, i % size), random));
    return frames;
}

uint8_t *hard_mask(struct shape shape, struct random *random)
{
    uint8_t *mask = test_memory(shape_volume(shape), 1);
    int gap = random_between(random, 0, shape.size[AXIS_X]);
    for (size_t i = 0; i < shape_volume(shape); i++) {
        int x = shape_point(shape, i).at[AXIS_X];
        mask[i] = i == 0 || random_uniform(random) < 0.02 || (x >= gap && x < gap + 25) ? 200 : 0;
    }
    return mask;
}

/* About unit norm over a tile. */
static double feature_pixel(enum feature feature, int y, int x)
{
    switch (feature) {
    case SPIKE:
        return y == 37 && x == 21;
    case CORNER_SPIKE:
        return y == 0 && x == 0;
    case ROW:
        return y == 5 ? 1.0 / 8 : 0;
    case STEP:
        return y < 24 ? 1.0 / 30 : 0;
    default:
        return y < 24 ? cos(M_PI * x / 4) / 28 : 0;
    }
}

float *brightening_frames(struct shape shape, enum feature feature, size_t count, double growth,
                          size_t pixels, struct random *random)
{
    size_t size = shape_volume(shape);
    float *frames = test_memory(count * size, sizeof *frames);
    for (size_t i = 0; i < count * size; i++) {
        struct point at = shape_point(shape, i % size);
        size_t frame = i / size;
        double height = at.at[AXIS_Z] ? 0 : 40 * pow(growth, (double)frame);
        frames[i] = (float)(random_normal(random) / sqrt((double)pixels) +
                            height * feature_pixel(feature, at.at[AXIS_Y], at.at[AXIS_X]));
    }
    return frames;
}
