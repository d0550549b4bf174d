/* Movies whose drift is known: views onto a larger scene of cells on a dim background. */
#ifndef SLABCORR_TESTS_MOVIE_H
#define SLABCORR_TESTS_MOVIE_H

#include "support/pixels.h"

struct movie {
    struct shape shape; /* a volume if it has more than one plane */
    size_t count;
    double (*shifts)[AXIS_COUNT]; /* what moves each frame onto the scene */
    double *values;               /* about 1 on average */
};

/* The first frame's shift is 0, and the others' are up to `reach` along each axis. */
struct movie movie_make(struct random *random, struct shape shape, size_t count, double reach);

/* Draws the frames again, of a new scene, at the shifts that the movie now has. */
void movie_draw(struct random *random, struct movie movie);

/* Replaces each value by a count of photons, whose mean is `dose` times that value. */
void movie_expose(struct random *random, struct movie movie, double dose);

static inline int movie_axis_count(struct movie movie)
{
    return movie.shape.size[AXIS_Z] > 1 ? 3 : 2;
}

static inline double *movie_frame(struct movie movie, size_t frame)
{
    return movie.values + frame * shape_volume(movie.shape);
}

#endif
