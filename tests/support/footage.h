/* Frames of particles or speckles in a known motion. Each spot is drawn where it lies, so no
 * interpolation shapes the truth. */
#ifndef SLABCORR_TESTS_FOOTAGE_H
#define SLABCORR_TESTS_FOOTAGE_H

#include "common/matrix.h"
#include "support/movie.h"

/* The sum of these, from each frame to the next, of the point that has a given place in frame 0. */
struct motion {
    double shift[AXIS_COUNT];
    struct matrix gradient; /* about the frame's centre */
    double wave;            /* the amplitude of shear waves in y and x */
    double swirl;           /* the greatest speed of a vortex about the centre */
    double opening;         /* of a crack along the middle row */
};

enum texture { PARTICLES, SPECKLES /* which are wider, and strain with the specimen */ };

struct footage {
    struct shape shape;
    size_t count;
    struct motion motion;
    enum texture texture;
    double density;      /* spots for each pixel; 0 for as many as suit the texture */
    bool is_double_shot; /* each two frames have spots of their own */
};

/* Whole grey values from 0 to 255, with read noise. */
struct movie footage_draw(struct random *random, struct footage footage);

/* The motion of the point that is at `place` at a time, which is counted in frames. */
void footage_motion(const struct footage *footage, const double place[AXIS_COUNT], double time,
                    double moved[AXIS_COUNT]);

#endif
