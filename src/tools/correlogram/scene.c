/* For correlogram: overlapping disks, in which each colour has a size of its own. */
#include <stdlib.h>

#include "tools/correlogram/tools.h"

enum {
    IMAGES = 6,
    SIDE = 128,
    COLOURS = 6,
    LAYERS = 4,
    LEVELS = 4, /* of red, of green and of blue */
    LEVEL_WIDTH = 256 / LEVELS,
    BINS = LEVELS * LEVELS * LEVELS,
    DISTANCES = 7,
};

static const int distances[DISTANCES] = {1, 2, 3, 5, 8, 12, 16};
static const int palette[COLOURS][3] = {{0, 0, 1}, {0, 2, 2}, {3, 0, 0},
                                        {1, 2, 0}, {3, 2, 0}, {2, 1, 3}};

struct textures {
    uint8_t colours[IMAGES][SIDE][SIDE];
};

static void scatter_disks(uint8_t colours[SIDE][SIDE], int colour, int radius,
                          struct random *random)
{
    for (int disk = 0; disk <= SIDE * SIDE / (40 * radius * radius); disk++) {
        int centre_y = random_between(random, 0, SIDE), centre_x = random_between(random, 0, SIDE);
        for (int y = centre_y - radius; y <= centre_y + radius; y++)
            for (int x = centre_x - radius; x <= centre_x + radius; x++)
                if (y >= 0 && y < SIDE && x >= 0 && x < SIDE &&
                    hypot(y - centre_y, x - centre_x) <= radius)
                    colours[y][x] = (uint8_t)colour;
    }
}

static void draw_textures(void *truth, void *pixels, struct random *random)
{
    static const int radii[COLOURS] = {22, 14, 9, 6, 3, 2};
    struct textures *textures = truth;
    uint8_t *sample = pixels;
    for (int image = 0; image < IMAGES; image++) {
        for (int size = 0; size < COLOURS; size++)
            for (int layer = 0; layer < (size < 3 ? LAYERS : 1); layer++)
                scatter_disks(textures->colours[image], (image + size) % COLOURS, radii[size],
                              random);
        /* The grain keeps within a bin, so a pixel's colour tells its bin. */
        for (int i = 0; i < SIDE * SIDE; i++)
            for (int channel = 0; channel < 3; channel++)
                *sample++ =
                    (uint8_t)(LEVEL_WIDTH *
                                  palette[textures->colours[image][i / SIDE][i % SIDE]][channel] +
                              random_between(random, 16, LEVEL_WIDTH - 16));
    }
}

static int count_alike_on_ring(const uint8_t colours[SIDE][SIDE], int y, int x, int distance)
{
    int count = 0;
    for (int row = y - distance; row <= y + distance; row++) {
        int step = abs(row - y) == distance ? 1 : 2 * distance;
        for (int column = x - distance; column <= x + distance; column += step)
            count += row >= 0 && row < SIDE && column >= 0 && column < SIDE &&
                     colours[row][column] == colours[y][x];
    }
    return count;
}

static struct verdict validate_counts(const void *truth, const struct loaded_values *found)
{
    const struct textures *textures = truth;
    const double *count = found->values;
    double total = 0, miscounted = 0;
    for (int image = 0; image < IMAGES; image++) {
        for (int ring = 0; ring < DISTANCES; ring++) {
            double expected[BINS] = {0};
            for (int i = 0; i < SIDE * SIDE; i++) {
                const int *levels = palette[textures->colours[image][i / SIDE][i % SIDE]];
                expected[(levels[0] * LEVELS + levels[1]) * LEVELS + levels[2]] +=
                    count_alike_on_ring(textures->colours[image], i / SIDE, i % SIDE,
                                        distances[ring]);
            }
            for (int bin = 0; bin < BINS; bin++) {
                total += expected[bin];
                miscounted += fabs(*count++ - expected[bin]);
            }
        }
    }
    return (struct verdict){
        format_short("%.0f pairs of one colour, %.0f miscounted", total, miscounted), miscounted};
}

const struct scene textures_scene = {
    .analysis = "correlogram",
    .subject = "colour textures",
    .settings = "space = rgb           # or hsv, grey, channels\n"
                "bins = 4x4x4          # for red, green and blue\n"
                "distances = 1,2,3,5,8,12,16\n",
    .form = {PIXEL_U8, SIDE, SIDE, 3},
    .frames = IMAGES,
    .truth_bytes = sizeof(struct textures),
    .datasets = {"count"},
    .acceptable_error = 0,
    .draw = draw_textures,
    .validate = validate_counts,
};
