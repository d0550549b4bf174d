#include "regression/turning.h"

#include <math.h>

enum { FRAMES = 3, PIXELS_FOR_A_SPECK = 25, REACH = 4 };

static void add_speck(double *frame, const int sides[3], const double at[3])
{
    int from[3], to[3];
    for (int i = 0; i < 3; i++) {
        from[i] = (int)fmax(at[i] - REACH, 0);
        to[i] = (int)fmin(at[i] + REACH + 1, sides[i]);
    }
    for (int z = from[0]; z < to[0]; z++)
        for (int y = from[1]; y < to[1]; y++)
            for (int x = from[2]; x < to[2]; x++)
                frame[(z * sides[1] + y) * sides[2] + x] +=
                    100 * exp(-(pow(z - at[0], 2) + pow(y - at[1], 2) + pow(x - at[2], 2)) / 3);
}

struct test_dataset turning_specks(size_t axes)
{
    bool is_volume = axes == 3;
    const int sides[] = {is_volume ? 36 : 1, is_volume ? 36 : 64, is_volume ? 44 : 96};
    const double rates[3][3] = {
        {0, 0.015 * is_volume, 0.01 * is_volume}, {-0.015, 0, -0.02}, {-0.01, 0.02, 0.01}};
    struct test_dataset stack = dataset_make(is_volume ? "3x36x36x44" : "3x64x96");
    size_t pixels = stack.count / FRAMES,
           specks = pixels / PIXELS_FOR_A_SPECK * (is_volume ? 1 : 3);
    struct random random = test_random(3);
    const double *places = dataset_random(&random, test_text("%zux3", specks), 10000).values;
    for (size_t speck = 0; speck < specks; speck++) {
        double start[3], at[3];
        for (size_t i = 0; i < 3; i++)
            start[i] = (places[3 * speck + i] / 10000 - 0.5) * (sides[i] - 1);
        for (size_t frame = 0; frame < FRAMES; frame++) {
            for (size_t i = 0; i < 3; i++) {
                at[i] = start[i] + (sides[i] - 1) / 2.0;
                for (size_t j = 0; j < 3; j++)
                    at[i] += (double)frame * rates[i][j] * start[j];
            }
            add_speck(stack.values + frame * pixels, sides, at);
        }
    }
    return stack;
}
