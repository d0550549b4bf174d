#include "common/pair_reference.h"

static double tap_weight(int tap, double place)
{
    double weight = 0;
    for (int power = SAMPLE_POWERS - 1; power >= 0; power--)
        weight = weight * (place - 0.5) + sample_coefficient(power, tap);
    return weight;
}

double pair_sample_reference(const struct pair_source *source, int image, size_t pair,
                             struct point at, const float displacement[AXIS_COUNT], double share)
{
    const struct frame_format *frame = &source->levels.frame;
    struct shape taps = {{1, 1, 1}};
    double weights[AXIS_COUNT][SAMPLE_TAPS] = {{1}, {1}, {1}};
    for (int axis = AXIS_COUNT - frame->axis_count; axis < AXIS_COUNT; axis++) {
        double moved = share * displacement[axis];
        if (!(fabs(moved) < FARTHEST_SAMPLE))
            return NAN;
        at.at[axis] += (int)floor(moved) - SAMPLE_LEAD;
        taps.size[axis] = SAMPLE_TAPS;
        for (int tap = 0; tap < SAMPLE_TAPS; tap++)
            weights[axis][tap] = tap_weight(tap, moved - floor(moved));
    }
    double sum = 0, total_weight = 0;
    for (int z = 0; z < taps.size[AXIS_Z]; z++)
        for (int y = 0; y < taps.size[AXIS_Y]; y++)
            for (int x = 0; x < taps.size[AXIS_X]; x++) {
                double value = pair_pixel(source, frame->type, image, pair,
                                          point_add(at, point_make(z, y, x)));
                if (isnan(value))
                    continue;
                double weight = weights[AXIS_Z][z] * weights[AXIS_Y][y] * weights[AXIS_X][x];
                sum += weight * value;
                total_weight += weight;
            }
    return total_weight >= MIN_SAMPLE_WEIGHT ? sum / total_weight : NAN;
}
