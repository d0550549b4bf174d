/* For flow: double frames of particles in a Lamb-Oseen vortex. */
#include "tools/demo/light.h"
#include "tools/flow/tools.h"

enum { PAIRS = 4, FRAMES = 2 * PAIRS, SIDE = 512, PARTICLES = 12000, MARGIN = 8 };

#define CORE_RADIUS 90.0
#define STRENGTH 800.0 /* the circulation over 2 pi, in square pixels a pair */
#define PARTICLE_SIGMA 0.8
#define BACKGROUND_COUNTS 30.0

struct vortex {
    float light[2][SIDE * SIDE];
};

static void displacement_at(const double place[2], double displacement[2])
{
    double y = place[0] - SIDE / 2.0, x = place[1] - SIDE / 2.0;
    double square = fmax(y * y + x * x, 1e-9);
    double turn = -STRENGTH * expm1(-square / (CORE_RADIUS * CORE_RADIUS)) / square;
    displacement[0] = -turn * x;
    displacement[1] = turn * y;
}

static void draw_particles(void *truth, void *pixels, struct random *random)
{
    struct vortex *vortex = truth;
    struct light lights[2] = {{SIDE, vortex->light[0]}, {SIDE, vortex->light[1]}};
    for (size_t pair = 0; pair < PAIRS; pair++) {
        for (int pulse = 0; pulse < 2; pulse++)
            light_fill(lights[pulse], BACKGROUND_COUNTS);
        for (int particle = 0; particle < PARTICLES; particle++) {
            double middle[2], move[2], counts = 300 + 700 * random_uniform(random);
            for (int axis = 0; axis < 2; axis++)
                middle[axis] = (SIDE + 2 * MARGIN) * random_uniform(random) - MARGIN;
            /* A vector of PIV belongs to the place halfway between the pulses. */
            displacement_at(middle, move);
            for (int pulse = 0; pulse < 2; pulse++) {
                double y = middle[0] + (pulse - 0.5) * move[0];
                double x = middle[1] + (pulse - 0.5) * move[1];
                light_add_blob(lights[pulse], (struct blob){{y, x}, PARTICLE_SIGMA, counts});
            }
        }
        for (size_t pulse = 0; pulse < 2; pulse++)
            light_expose(lights[pulse], random,
                         (uint16_t *)pixels + (2 * pair + pulse) * SIDE * SIDE);
    }
}

static struct verdict validate_vectors(const void *truth, const struct loaded_values *found)
{
    (void)truth;
    struct loaded_values positions = found[0], displacements = found[1];
    size_t vectors = displacements.count / 2;
    double squares = 0;
    for (size_t i = 0; i < displacements.count; i += 2) {
        double move[2];
        displacement_at(positions.values + i % positions.count, move);
        for (size_t axis = 0; axis < 2; axis++)
            squares += pow(displacements.values[i + axis] - move[axis], 2);
    }
    return verdict_of_rms(vectors, "vectors", sqrt(squares / (double)vectors));
}

const struct scene vortex_scene = {
    .analysis = "flow",
    .subject = "particles in a vortex",
    .settings = "method = piv          # or dic, which also gives strain\n"
                "pairs = ab            # frames 0-1, 2-3; or sequence, or first\n"
                "window = 64,32,32,32  # one size for each pass\n",
    .form = {PIXEL_U16, SIDE, SIDE, 1},
    .frames = FRAMES,
    .truth_bytes = sizeof(struct vortex),
    .datasets = {"position", "displacement"},
    .acceptable_error = 0.1,
    .draw = draw_particles,
    .validate = validate_vectors,
};
