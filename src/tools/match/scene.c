/* For match: spots that wander about the cells of a grid. */
#include "tools/demo/light.h"
#include "tools/match/tools.h"

enum { FRAMES = 200, SIDE = 256, GRID = 5, SPOTS = GRID * GRID };

#define SPOT_SIGMA 2.0
#define SPOT_COUNTS 200.0
#define BACKGROUND_COUNTS 50.0

struct spots {
    double centres[FRAMES][SPOTS][2];
    float light[SIDE * SIDE];
};

static void draw_spots(void *truth, void *pixels, struct random *random)
{
    struct spots *spots = truth;
    struct light light = {SIDE, spots->light};
    for (size_t frame = 0; frame < FRAMES; frame++) {
        light_fill(light, BACKGROUND_COUNTS);
        for (int spot = 0; spot < SPOTS; spot++) {
            const int place[2] = {spot / GRID, spot % GRID};
            double *centre = spots->centres[frame][spot];
            for (int axis = 0; axis < 2; axis++)
                centre[axis] = (place[axis] + 0.3 + 0.4 * random_uniform(random)) * SIDE / GRID;
            light_add_blob(light, (struct blob){{centre[0], centre[1]}, SPOT_SIGMA, SPOT_COUNTS});
        }
        light_expose(light, random, (uint16_t *)pixels + frame * SIDE * SIDE);
    }
}

static struct verdict validate_positions(const void *truth, const struct loaded_values *found)
{
    const struct spots *spots = truth;
    int hits = 0;
    double squares = 0;
    for (size_t frame = 0; frame < FRAMES; frame++) {
        for (int spot = 0; spot < SPOTS; spot++) {
            const double *centre = spots->centres[frame][spot];
            double nearest = INFINITY;
            for (size_t peak = 0; peak < SPOTS; peak++) {
                const double *position = found->values + 2 * (frame * SPOTS + peak);
                nearest = fmin(nearest, hypot(position[0] - centre[0], position[1] - centre[1]));
            }
            hits += nearest < 1;
            squares += nearest < 1 ? nearest * nearest : 0;
        }
    }
    struct verdict verdict = verdict_of_rms(
        (size_t)hits, format_short("of %d spots found", FRAMES * SPOTS).text, sqrt(squares / hits));
    if (hits < FRAMES * SPOTS)
        verdict.error = INFINITY;
    return verdict;
}

const struct scene spots_scene = {
    .analysis = "match",
    .subject = "25 spots in shot noise",
    .settings = "template = gauss:2    # or disk:RADIUS, or an image\n"
                "peaks = 25            # the most that a frame keeps\n"
                "threshold = 0.5       # the lowest correlation that counts\n",
    .form = {PIXEL_U16, SIDE, SIDE, 1},
    .frames = FRAMES,
    .truth_bytes = sizeof(struct spots),
    .datasets = {"position"},
    .acceptable_error = 0.1,
    /* Users' scripts know these names. */
    .input_alias = "demo-spots.h5",
    .result_alias = "demo-spots.match.h5",
    .draw = draw_spots,
    .validate = validate_positions,
};
