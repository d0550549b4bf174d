/* Fits baseline + amplitude * exp(-(rate * time)^exponent), in the form that the method has. */
#ifndef SLABCORR_ANALYSIS_DYNAMICS_DECAY_H
#define SLABCORR_ANALYSIS_DYNAMICS_DECAY_H

#include "base/portable.h"

enum { MOST_PARTS = 16, MOST_POINTS = 320 };

/* A point stands for lags up to this ratio, so that the many long ones of a linear scheme do not
 * outweigh the short. That leaves fewer than MOST_POINTS of any series. */
#define POINT_SPAN 1.08

struct decay_point {
    double time, value;
    double scatter[MOST_PARTS]; /* each part's share of its error; their squares add up to the
                                   variance */
};

struct decay_curve {
    bool rises; /* as a structure function does */
    bool is_stretched;
    size_t count;
    struct decay_point points[MOST_POINTS];
};

enum {
    DECAY_RATE,
    DECAY_RATE_ERROR,
    DECAY_AMPLITUDE,
    DECAY_BASELINE,
    DECAY_EXPONENT,
    DECAY_VALUES
};

struct decay {
    double values[DECAY_VALUES]; /* NaN if it is flagged */
    uint64_t status;
};

struct decay decay_flagged(uint16_t status);
struct decay decay_fit(const struct decay_curve *curve);
double decay_at(const double *values, bool rises, double time);

#endif
