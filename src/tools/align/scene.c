/* For align: cells on a drifting stage, at so low a dose that one frame shows little. */
#include "tools/align/tools.h"
#include "tools/demo/light.h"

enum {
    FRAMES = 80,
    SIDE = 256,
    GRID = 6, /* one cell lies in each square of this grid */
    GRANULES = 6,
};

#define BACKGROUND_COUNTS 0.2

struct cells {
    double drift[FRAMES][2];
    float light[SIDE * SIDE];
};

static void add_cell(struct light light, double y, double x, struct random *anatomy)
{
    double size = 8 + 4 * random_uniform(anatomy), counts = 0.6 + 0.8 * random_uniform(anatomy);
    double lean = 2 * M_PI * random_uniform(anatomy);
    light_add_blob(light, (struct blob){{y, x}, size, counts, .is_flat = true});
    light_add_blob(light, (struct blob){{y + 0.3 * size * sin(lean), x + 0.3 * size * cos(lean)},
                                        0.35 * size,
                                        2 * counts,
                                        .is_flat = true});
    for (int granule = 0; granule < GRANULES; granule++) {
        double angle = 2 * M_PI * random_uniform(anatomy);
        light_add_blob(light,
                       (struct blob){{y + size * sin(angle), x + size * cos(angle)}, 1.2, 3});
    }
}

static void draw_cells(void *truth, void *pixels, struct random *random)
{
    struct cells *cells = truth;
    struct light light = {SIDE, cells->light};
    for (size_t frame = 0; frame < FRAMES; frame++) {
        double time = (double)frame / FRAMES, *drift = cells->drift[frame];
        drift[0] = 16 * (time - 0.5) + 2 * sin(9 * time) + 0.3 * random_normal(random);
        drift[1] = 9 * cos(4 * time) + 0.3 * random_normal(random);
        light_fill(light, BACKGROUND_COUNTS);
        /* The same seed gives every frame the same cells. */
        struct random anatomy = {2};
        for (int row = 0; row < GRID; row++) {
            for (int column = 0; column < GRID; column++) {
                double y = (row + 0.2 + 0.6 * random_uniform(&anatomy)) * SIDE / GRID;
                double x = (column + 0.2 + 0.6 * random_uniform(&anatomy)) * SIDE / GRID;
                add_cell(light, y + drift[0], x + drift[1], &anatomy);
            }
        }
        light_expose(light, random, (uint16_t *)pixels + frame * SIDE * SIDE);
    }
}

/* A shift undoes the drift up to the place of the reference, which is arbitrary. */
static struct verdict validate_shifts(const void *truth, const struct loaded_values *found)
{
    const struct cells *cells = truth;
    double variance = 0;
    for (size_t axis = 0; axis < 2; axis++) {
        double sum = 0, squares = 0;
        for (size_t frame = 0; frame < FRAMES; frame++) {
            double left = cells->drift[frame][axis] + found->values[2 * frame + axis];
            sum += left;
            squares += left * left;
        }
        variance += (squares - sum * sum / FRAMES) / FRAMES;
    }
    return verdict_of_rms(FRAMES, "shifts", sqrt(variance));
}

const struct scene cells_scene = {
    .analysis = "align",
    .subject = "drifting cells at under one count a pixel",
    .settings = "reference = mean      # or first, previous, a frame's number, or an image\n"
                "max-shift = 40        # a frame that has moved this many pixels is flagged\n",
    .form = {PIXEL_U16, SIDE, SIDE, 1},
    .frames = FRAMES,
    .truth_bytes = sizeof(struct cells),
    .datasets = {"shift"},
    .acceptable_error = 0.2,
    .draw = draw_cells,
    .validate = validate_shifts,
};
