/* The units that files give their scales in. */
#ifndef SLABCORR_BASE_UNITS_H
#define SLABCORR_BASE_UNITS_H

#include "base/scale.h"

/* Takes a length or a time in the unit that a file names, if that is one of length or time and the
 * value is above 0. The x axis comes first, since its unit is kept. */
void scale_take_length(struct scale *scale, int axis, double value, const char *unit);
void scale_take_time(struct scale *scale, double value, const char *unit);

/* 0 where the scale states none. */
double scale_length_in(const struct scale *scale, int axis, const char *unit);
double scale_seconds(const struct scale *scale);

/* 0 for what is no unit of length. */
double metres_in(const char *unit);

/* For what was worked out from a float, whose further digits mean nothing. */
double without_float_noise(double value);

#endif
