/* How far a match is beyond what chance gives. */
#ifndef SLABCORR_KERNELS_EVIDENCE_H
#define SLABCORR_KERNELS_EVIDENCE_H

#include "base/shape.h"
#include "common/float_bits.h"
#include "common/matrix.h"

/* In pixels. Identical images have no noise to measure, but floats still round. */
#define LEAST_UNCERTAINTY 1e-5F

/* In pixels. A vector that is less certain has a pattern that does not fix it. */
#define LARGEST_UNCERTAINTY 0.5F

/* Of one window. Unrelated windows very seldom have more. */
#define SURE_EVIDENCE 16.0F

/* Up to this kurtosis, a pattern fills its window. */
#define DENSE_KURTOSIS 8.0F

SHARED_INLINE bool is_determined(const float uncertainty[AXIS_COUNT])
{
    return uncertainty[AXIS_Z] <= LARGEST_UNCERTAINTY &&
           uncertainty[AXIS_Y] <= LARGEST_UNCERTAINTY && uncertainty[AXIS_X] <= LARGEST_UNCERTAINTY;
}

/* Noise that a match has made the most of shares up to this much of its slopes, over the root of
 * the number of pixels. */
#define CHANCE_SLOPE_SHARE 7
#define MOST_SLOPE_SHARE 0.7

/* Differences between pixels lend sharp, slanting lines this share of their slopes along them. */
#define LEAST_SLOPE_SHARE 0.003

/* Noise has slopes of its own, so by one image alone even bare lines seem to fix the motion. This
 * is whether the two images share theirs, along every direction. The matrices are sums over `count`
 * pixels of products of slopes about their means, and the identity past the `axes`. */
SHARED_INLINE bool slopes_fix_motion(const struct matrix *shared, const struct matrix *own,
                                     int axes, double count)
{
    double chance = fmin(CHANCE_SLOPE_SHARE / sqrt(count), MOST_SLOPE_SHARE);
    double least = LEAST_SLOPE_SHARE * (matrix_trace(shared) - (AXIS_COUNT - axes));
    struct matrix beyond = *shared;
    UNROLLED
    for (int k = 0; k < axes * axes; k++)
        beyond.at[k / axes][k % axes] -=
            chance * own->at[k / axes][k % axes] + (k / axes == k % axes ? least : 0);
    return matrix_is_definite(&beyond);
}

/* Of a window's features, the share that counts. A few bright particles have a large kurtosis, and
 * any two of them match. `fourths` and `energies` are each image's sums of powers of deviations. */
SHARED_INLINE float counting_share(float count, const float energies[2], const float fourths[2])
{
    float kurtosis = count * sqrtf(fourths[0] / energies[0] / energies[0] *
                                   (fourths[1] / energies[1] / energies[1]));
    return float_min(DENSE_KURTOSIS / kurtosis, 1);
}

/* About minus the logarithm of the chance that unrelated patterns, each with so many independent
 * features, correlate as well in any of as many places, once `fitted` numbers have been chosen to
 * suit. */
SHARED_INLINE float match_evidence(float correlation, float features, int fitted)
{
    float unexplained = float_max(1 - correlation * correlation, 1e-6F);
    float evidence = -0.5F * (features - (float)fitted) * logf(unexplained) - logf(features);
    return correlation > 0 ? float_max(evidence, 0) : 0;
}

#endif
