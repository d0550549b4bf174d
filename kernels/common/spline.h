/* The cubic B-spline. Taken over pixels as they are, it interpolates the image blurred by 1 4 1. */
#ifndef SLABCORR_KERNELS_SPLINE_H
#define SLABCORR_KERNELS_SPLINE_H

#include "base/portable.h"

enum { SPLINE_TAPS = 4 };

/* Of the pixels at -1, 0, 1 and 2, for a place from 0 to 1. */
SHARED_INLINE void spline_weights(float place, float weights[SPLINE_TAPS])
{
    float rest = 1 - place;
    weights[0] = rest * rest * rest * (1.0F / 6);
    weights[1] = (0.5F * place - 1) * place * place + 2.0F / 3;
    weights[2] = (0.5F * rest - 1) * rest * rest + 2.0F / 3;
    weights[3] = place * place * place * (1.0F / 6);
}

/* Likewise for the derivative. */
SHARED_INLINE void spline_slopes(float place, float slopes[SPLINE_TAPS])
{
    float rest = 1 - place;
    slopes[0] = -0.5F * rest * rest;
    slopes[1] = (1.5F * place - 2) * place;
    slopes[2] = (2 - 1.5F * rest) * rest;
    slopes[3] = 0.5F * place * place;
}

SHARED_INLINE float spline_blur(float before, float at, float after)
{
    return (before + after) * (1.0F / 6) + at * (2.0F / 3);
}

SHARED_INLINE float spline_dot(const float weights[SPLINE_TAPS], float a, float b, float c, float d)
{
    return weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d;
}

#endif
