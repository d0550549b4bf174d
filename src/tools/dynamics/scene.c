/* For dynamics: particles in Brownian motion under a microscope, whose rate is D q^2. */
#include "tools/demo/light.h"
#include "tools/dynamics/tools.h"

enum { FRAMES = 600, SIDE = 64, PARTICLES = 40, REACH = 5, FIRST_RING = 6, END_RING = 15 };

#define DIFFUSION 0.25 /* square pixels a frame */

/* The frame goes round, so that no particle comes or goes. */
static void add_particle(float *counts, const double *place)
{
    double profiles[2][2 * REACH + 1];
    for (int axis = 0; axis < 2; axis++)
        for (int i = 0; i <= 2 * REACH; i++)
            profiles[axis][i] = exp(-pow(floor(place[axis]) + i - REACH - place[axis], 2) / 2.5);
    for (int y = 0; y <= 2 * REACH; y++)
        for (int x = 0; x <= 2 * REACH; x++)
            counts[((int)place[0] + y + SIDE - REACH) % SIDE * SIDE +
                   ((int)place[1] + x + SIDE - REACH) % SIDE] +=
                (float)(300 * profiles[0][y] * profiles[1][x]);
}

static void draw_particles(void *truth, void *pixels, struct random *random)
{
    double(*places)[2] = truth;
    float counts[SIDE * SIDE];
    struct light light = {SIDE, counts};
    for (size_t frame = 0; frame < FRAMES; frame++) {
        light_fill(light, 200);
        for (int i = 0; i < PARTICLES; i++) {
            for (int axis = 0; axis < 2; axis++)
                places[i][axis] =
                    frame
                        ? fmod(places[i][axis] + SIDE + sqrt(2 * DIFFUSION) * random_normal(random),
                               SIDE)
                        : SIDE * random_uniform(random);
            add_particle(counts, places[i]);
        }
        light_expose(light, random, (uint16_t *)pixels + frame * SIDE * SIDE);
    }
}

static struct verdict validate_rates(const void *truth, const struct loaded_values *found)
{
    (void)truth;
    double diffusion = 0;
    for (int ring = FIRST_RING; ring < END_RING; ring++)
        diffusion +=
            found[0].values[ring - 1] / pow(found[1].values[ring - 1], 2) / (END_RING - FIRST_RING);
    return (struct verdict){format_short("a diffusion coefficient of %.3f px^2 a frame, for %.3f",
                                         diffusion, DIFFUSION),
                            fabs(diffusion / DIFFUSION - 1)};
}

const struct scene brownian_scene = {
    .analysis = "dynamics",
    .subject = "particles in Brownian motion",
    .settings = "method = ddm          # or g2, for speckle\n"
                "lags = multi-tau:8    # or linear:M, linear:all\n"
                "fit = exponential     # or stretched, none\n",
    .form = {PIXEL_U16, SIDE, SIDE, 1},
    .frames = FRAMES,
    .truth_bytes = sizeof(double[PARTICLES][2]),
    .datasets = {"rate", "q"},
    .acceptable_error = 0.08,
    .draw = draw_particles,
    .validate = validate_rates,
};
