#include <stdlib.h>

#include "coarse/coarse.h"

/* The blur leaves little that binning by two would lose, but a small frame needs all its pixels. */
enum { MIN_BINNED_SIDE = 192 };

/* The share of a side that the Tukey window tapers, at each end. */
#define TAPERED_SHARE 0.125

/* A Gaussian of sigma 1 on each of the two images. */
#define BLUR_VARIANCE 2.0

/* Waves longer than a side over this are damped: they are mostly lighting, which stays put. */
#define SLOWEST_CYCLES 3.0

static int quick_size(int least)
{
    for (int size = least + least % 2;; size += 2) {
        int rest = size;
        for (int factor = 2; factor <= 5; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return size;
    }
}

static float taper_at(int index, int side)
{
    if (side == 1 || index >= side)
        return index < side;
    double share = (fmin(index, side - 1 - index) + 0.5) / (TAPERED_SHARE * side);
    return share < 1 ? (float)(0.5 - 0.5 * cos(M_PI * share)) : 1;
}

/* What a frequency along one axis gives to a weight. */
struct wave {
    double gain, slowness;
};

static struct wave wave_at(const struct coarse_layout *layout, int axis, int index)
{
    int side = layout->field.size[axis], bin = layout->bin.size[axis];
    double cycles = circular_lag(index, side), radians = 2 * M_PI * cycles / (side * bin);
    return (struct wave){exp(-BLUR_VARIANCE * radians * radians / 2),
                         cycles * cycles / (SLOWEST_CYCLES * SLOWEST_CYCLES)};
}

static struct error *fill_weights(const struct coarse_layout *layout, float *weights)
{
    struct shape half = shape_of_half_spectrum(layout->field);
    int width = half.size[AXIS_X];
    struct wave *across = calloc((size_t)width, sizeof *across);
    if (!across)
        return error_out_of_memory();
    for (int x = 0; x < width; x++)
        across[x] = wave_at(layout, AXIS_X, x);
    /* The transforms are not normalised, and their product must stay within a float. */
    double scale = 1 / ((double)shape_volume(layout->field) * (double)shape_volume(layout->field));
    for (size_t row = 0; row < shape_rows(half); row++, weights += width) {
        struct point start = shape_row_start(half, row);
        struct wave deep = wave_at(layout, AXIS_Z, start.at[AXIS_Z]),
                    down = wave_at(layout, AXIS_Y, start.at[AXIS_Y]);
        for (int x = 0; x < width; x++) {
            double gain = scale * deep.gain * down.gain * across[x].gain;
            double slowness = deep.slowness + down.slowness + across[x].slowness;
            weights[x] = (float)(gain * slowness / (1 + slowness));
        }
    }
    free(across);
    return NULL;
}

struct error *coarse_tables_make(const struct registration_problem *problem,
                                 struct coarse_tables *tables)
{
    struct coarse_layout *layout = &tables->layout;
    layout->frame = problem->shape;
    layout->is_periodic = problem->is_periodic;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int side = problem->shape.size[axis];
        layout->bin.size[axis] = side < MIN_BINNED_SIDE ? 1 : 2;
        layout->binned.size[axis] = side / layout->bin.size[axis];
        layout->field.size[axis] = side == 1 ? 1 : quick_size(layout->binned.size[axis]);
    }
    tables->tapers = calloc(coarse_taper_start(layout->field, AXIS_COUNT), sizeof(float));
    tables->weights = calloc(shape_volume(shape_of_half_spectrum(layout->field)), sizeof(float));
    if (!tables->tapers || !tables->weights)
        return error_out_of_memory();
    float *taper = tables->tapers;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int i = 0; i < layout->field.size[axis]; i++)
            *taper++ = taper_at(i, layout->binned.size[axis]);
    return fill_weights(layout, tables->weights);
}

void coarse_tables_release(struct coarse_tables *tables)
{
    free(tables->tapers);
    free(tables->weights);
}
