/* Making frames of any type. */
#ifndef SLABCORR_TESTS_PIXELS_H
#define SLABCORR_TESTS_PIXELS_H

#include "base/image.h"
#include "base/pixel.h"
#include "support/testing.h"

void *pixels_of_type(const double *values, size_t count, enum pixel_type type);

/* Whole numbers from 0 to `most`. */
double *random_values(struct random *random, size_t count, int most);

/* Between 0 and 1. */
struct image random_image(struct random *random, struct shape shape);

/* Adds a Gaussian spot whose centre is given as z, y, x. */
void add_spot(double *values, struct shape shape, const double centre[AXIS_COUNT], double sigma,
              double height);
struct image spot_image(struct shape shape, double sigma);

#endif
