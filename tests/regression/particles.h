/* Frames of particles that are sums of Gaussians, and so turn exactly. */
#ifndef SLABCORR_TESTS_PARTICLES_H
#define SLABCORR_TESTS_PARTICLES_H

#include "support/command.h"
#include "support/datasets.h"

enum { PARTICLE_SIDE = 16, PARTICLE_COUNT = 3, LISTED_ROTATIONS = 5 };

/* In x, y and z, as RELION has them. */
void turn_by_angles(const double *angles, double *vector);

/* The first rotations are the particles'. In a plane, only psi counts. */
extern const double listed_angles[LISTED_ROTATIONS][3];

struct particle_scene {
    int axis_count;
    struct test_dataset images;
    double centres[PARTICLE_COUNT][AXIS_COUNT];
};

/* Each frame has the same particles, three times as bright as the template, in noise of its own. */
struct particle_scene particle_scene_make(int axis_count, size_t frames, double noise);

/* Into in.h5, with /template, /angles, and a /bank of another template and then that one twice. */
void particle_scene_store(struct particle_scene scene);

/* The command's start, up to its template. */
const char *particle_job(int axis_count);

/* The rank of the peak of out.h5's first frame that is nearest to a particle. */
size_t nearest_peak(const struct particle_scene *scene, int particle, double *distance);

const double *match_values(const char *name);

#endif
