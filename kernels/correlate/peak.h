/* From a plane of circular correlations to a vector, with its evidence and its uncertainty.
 *
 * Two windows that differ only by a shift give a plane that is symmetric about its peak, side lobes
 * and all. What is not symmetric is the noise that also displaces the peak, whatever its cause and
 * its colour. So a sample of lags, each beside its mirror image, gives the uncertainty. */
#ifndef SLABCORR_KERNELS_CORRELATE_PEAK_H
#define SLABCORR_KERNELS_CORRELATE_PEAK_H

#include "common/evidence.h"
#include "common/matrix.h"
#include "common/peak_fit.h"
#include "common/vectors.h"

#define LARGEST_PEAK_RATIO 1000.0F

enum { NOISE_LAGS = 64, LEAST_POLISHED_SIDE = 12 };

/* Half, for a difference over two pixels; and more, since that understates fine detail. */
#define MIRROR_GAIN 0.65F

/* A peak is broad if it keeps this share of its height two pixels out. */
#define BROAD_SHARE 0.5F

/* Of the curvature with the cusp in it. */
#define LEAST_CURVATURE_SHARE 0.25F

/* The product of two shoulders, under which a peak's corners are lost in the noise. */
#define LEAST_SHOULDERS 0.1F

/* The most that a step along a ridge goes by, and that an uncertainty does. */
#define STEP_COUPLING 0.85F
#define RIDGE_COUPLING 0.99F

/* A ridge has about as many features as a window has lines along it. Under this many for each
 * line, the pixels are looked at again. */
#define BROAD_FEATURES(axes) ((axes) == 3 ? 0.75F : 3.0F)

#define LONGEST_OFFSET 1.5F

struct plane_view {
    const float *values;
    struct shape window;
    int strides[AXIS_COUNT];
};

/* Sums that the threads of a window share out. All 0 if the peak is not to be judged. */
struct plane_noise {
    float squares;                        /* of the whole plane */
    float slopes[AXIS_COUNT][AXIS_COUNT]; /* products of the unsymmetric part's, for j <= i */
};

/* What is read off a plane. A peak is no lower than any of its 8 or 26 neighbours. */
struct plane_peak {
    struct point at; /* among equals, the lowest index */
    float height;
    float beside[AXIS_COUNT][2];
    float bends[AXIS_COUNT][AXIS_COUNT]; /* as plane_slopes has them */
    float runner_up;                     /* the highest other peak that does not touch it */
    struct plane_noise noise;
};

/* Differences over two pixels, and those of the differences, for j <= i. */
struct plane_slopes {
    float along[AXIS_COUNT], bends[AXIS_COUNT][AXIS_COUNT];
    float at, beside[AXIS_COUNT][2];
};

/* `axes` is a constant, here and below. */
SHARED_INLINE struct plane_slopes plane_slopes_at(const struct plane_view *plane, int axes,
                                                  struct point at)
{
    int steps[AXIS_COUNT][5] = {{0}}, centre = 0;
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        int side = plane->window.size[axis];
        centre += at.at[axis] * plane->strides[axis];
        UNROLLED
        for (int step = -2; step <= 2; step++) {
            int to = at.at[axis] + step;
            steps[axis][step + 2] = plane->strides[axis] * (step < 0 && to < 0       ? step + side
                                                            : step > 0 && to >= side ? step - side
                                                                                     : step);
        }
    }
    const float *value = plane->values + centre;
    struct plane_slopes slopes = {{0}, {{0}}, *value, {{0}}};
    UNROLLED
    for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++) {
        const int *own = steps[i];
        slopes.beside[i][0] = value[own[1]];
        slopes.beside[i][1] = value[own[3]];
        slopes.along[i] = value[own[3]] - value[own[1]];
        slopes.bends[i][i] = value[own[4]] + value[own[0]] - 2 * *value;
        UNROLLED
        for (int j = AXIS_COUNT - axes; j < i; j++)
            slopes.bends[i][j] = value[own[3] + steps[j][3]] - value[own[1] + steps[j][3]] -
                                 (value[own[3] + steps[j][1]] - value[own[1] + steps[j][1]]);
    }
    return slopes;
}

SHARED_INLINE struct plane_peak peak_read(const struct plane_view *plane, int axes, struct point at)
{
    struct plane_slopes slopes = plane_slopes_at(plane, axes, at);
    struct plane_peak peak = {at, slopes.at, {{0}}, {{0}}, 0, {0, {{0}}}};
    UNROLLED
    for (int i = 0; i < AXIS_COUNT; i++) {
        peak.beside[i][0] = slopes.beside[i][0];
        peak.beside[i][1] = slopes.beside[i][1];
        UNROLLED
        for (int j = 0; j <= i; j++)
            peak.bends[i][j] = slopes.bends[i][j];
    }
    return peak;
}

/* From the peak. They are far enough apart to be independent, and in different banks of a GPU's
 * shared memory. */
SHARED_INLINE struct point noise_lag(struct shape window, int number)
{
    return point_make((7 * number % 16 - 8) * window.size[AXIS_Z] / 32,
                      (2 + (5 * number + number / 32 * 2) % 12) * window.size[AXIS_Y] / 32,
                      (number % 32 - 16) * window.size[AXIS_X] / 32);
}

/* For a place that is less than a side outside. */
SHARED_INLINE int wrapped_once(int at, int side)
{
    return at < 0 ? at + side : at >= side ? at - side : at;
}

/* The mirror is at the nearest half pixel to the peak's top. Returns how many halves that is from
 * its place; the slopes are moved by the rest to the first order. */
SHARED_INLINE int peak_mirror(const struct plane_peak *peak, int axis, float *rest)
{
    float before = peak->beside[axis][0], after = peak->beside[axis][1];
    float offset = (after - before) / float_max(2 * (2 * peak->height - before - after), 1e-30F);
    int halves = (offset > 0.25F) - (offset < -0.25F);
    *rest = (offset - 0.5F * (float)halves) * MIRROR_GAIN;
    return halves;
}

/* A lag from the peak, and its mirror image. */
SHARED_INLINE void noise_places(struct shape window, int axes, struct point at, struct point halves,
                                int number, struct point places[2])
{
    struct point lag = noise_lag(window, number);
    places[0] = places[1] = point_make(0, 0, 0);
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        places[0].at[axis] = wrapped_once(at.at[axis] + lag.at[axis], window.size[axis]);
        places[1].at[axis] =
            wrapped_once(at.at[axis] + halves.at[axis] - lag.at[axis], window.size[axis]);
    }
}

/* The slopes of what is not symmetric between those places. */
SHARED_INLINE void noise_slopes(const struct plane_view *plane, int axes,
                                const struct point places[2], const float rests[AXIS_COUNT],
                                float sums[AXIS_COUNT])
{
    struct plane_slopes one = plane_slopes_at(plane, axes, places[0]),
                        other = plane_slopes_at(plane, axes, places[1]);
    UNROLLED
    for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++) {
        sums[i] = one.along[i] + other.along[i];
        UNROLLED
        for (int j = AXIS_COUNT - axes; j <= i; j++) {
            float bend = one.bends[i][j] + other.bends[i][j];
            sums[i] += rests[j] * bend;
            if (j < i)
                sums[j] += rests[i] * bend;
        }
    }
}

/* Adds every `stride`th of the lags to the peak's noise. */
SHARED_INLINE void peak_add_noise(const struct plane_view *plane, int axes, int first, int stride,
                                  struct plane_peak *peak)
{
    float rests[AXIS_COUNT] = {0};
    struct point halves = {{0}};
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
        halves.at[axis] = peak_mirror(peak, axis, &rests[axis]);
    NOT_UNROLLED
    for (int number = first; number < NOISE_LAGS; number += stride) {
        struct point places[2];
        float sums[AXIS_COUNT] = {0};
        noise_places(plane->window, axes, peak->at, halves, number, places);
        noise_slopes(plane, axes, places, rests, sums);
        UNROLLED
        for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++) {
            UNROLLED
            for (int j = AXIS_COUNT - axes; j <= i; j++)
                peak->noise.slopes[i][j] += sums[i] * sums[j];
        }
    }
}

/* The peak along one axis. */
struct peak_profile {
    float offset;    /* of its top */
    float shoulder;  /* the mean of the values beside it, as a share of its height */
    float curvature; /* of its logarithm */
};

/* Fewer true pairs of pixels meet at a longer lag, which would draw the peak to zero. That puts a
 * cusp at zero, whose size is known only on average. It may be most of a broad peak's curvature, so
 * there the next values out, which part the two, set a floor. */
SHARED_INLINE struct peak_profile profile_of(const struct plane_peak *peak, int axis, int side,
                                             int lag)
{
    float before = peak->beside[axis][0] / peak->height,
          after = peak->beside[axis][1] / peak->height;
    float near = (before + after) / 2, far = 1 + peak->bends[axis][axis] / (2 * peak->height);
    float here = (float)(side - int_max(lag, -lag));
    before *= here / (float)(side - int_max(lag - 1, 1 - lag));
    after *= here / (float)(side - int_max(lag + 1, -1 - lag));
    struct peak_profile profile = {(after - before) / 2, 1, 2 - before - after};
    if (before > 0 && after > 0) {
        profile.offset = logf(after / before) / 2;
        profile.shoulder = near;
        profile.curvature = -logf(before * after);
        if (far > BROAD_SHARE && lag == 0)
            profile.curvature = float_max(profile.curvature, logf(near * near / far));
    }
    profile.curvature = float_max(profile.curvature, LEAST_CURVATURE_SHARE * 2 * (1 - near));
    profile.offset = profile.curvature > 0 ? profile.offset / profile.curvature : 0;
    return profile;
}

/* From -1 to 1, for j < i. A ridge that runs across two axes ties their offsets together. */
SHARED_INLINE float peak_coupling(const struct plane_peak *peak,
                                  const struct peak_profile *profiles, int i, int j)
{
    const float(*beside)[2] = peak->beside, height = peak->height;
    float rises[] = {(beside[i][1] - beside[i][0]) / height,
                     (beside[j][1] - beside[j][0]) / height};
    float shoulders =
        (beside[i][0] + beside[i][1]) / height * ((beside[j][0] + beside[j][1]) / height);
    float curvatures = profiles[i].curvature * profiles[j].curvature;
    if (!(shoulders > 4 * LEAST_SHOULDERS && curvatures > 0))
        return 0;
    return (rises[0] * rises[1] - peak->bends[i][j] / height) / shoulders / sqrtf(curvatures);
}

/* Of a matrix with ones on its diagonal. Each coupling is between the other two axes, and is held
 * within `largest`. */
SHARED_INLINE void invert_couplings(const float couplings[AXIS_COUNT], float largest,
                                    float inverse[AXIS_COUNT][AXIS_COUNT])
{
    float a = couplings[0], b = couplings[1], c = couplings[2];
    float shrinking = float_min(largest / sqrtf(a * a + b * b + c * c + 1e-30F), 1);
    a *= shrinking;
    b *= shrinking;
    c *= shrinking;
    float scale = 1 / float_max(1 + 2 * a * b * c - a * a - b * b - c * c, 1 - largest * largest);
    inverse[0][0] = (1 - a * a) * scale;
    inverse[1][1] = (1 - b * b) * scale;
    inverse[2][2] = (1 - c * c) * scale;
    inverse[0][1] = inverse[1][0] = (a * b - c) * scale;
    inverse[0][2] = inverse[2][0] = (a * c - b) * scale;
    inverse[1][2] = inverse[2][1] = (b * c - a) * scale;
}

SHARED_INLINE void peak_uncertainty(int axes, const struct plane_peak *peak,
                                    const struct peak_profile *profiles, const float *couplings,
                                    float uncertainty[AXIS_COUNT])
{
    float inverse[AXIS_COUNT][AXIS_COUNT], yields[AXIS_COUNT] = {0};
    invert_couplings(couplings, RIDGE_COUPLING, inverse);
    UNROLLED
    for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++)
        yields[i] = 1 / sqrtf(2 * peak->height * profiles[i].shoulder * profiles[i].curvature);
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        float variance = 0;
        UNROLLED
        for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++) {
            UNROLLED
            for (int j = AXIS_COUNT - axes; j <= i; j++)
                variance += (j < i ? 2.0F : 1.0F) * inverse[axis][i] * inverse[axis][j] *
                            (peak->noise.slopes[i][j] * yields[i] * yields[j]);
        }
        /* A lag and its mirror image add up to twice the noise, which has half of the variance
         * there that it has at the peak. */
        float sigma = sqrtf(variance / (2 * NOISE_LAGS)) * yields[axis];
        uncertainty[axis] = sigma >= 0 ? float_max(sigma, LEAST_UNCERTAINTY) : INFINITY;
    }
}

/* The top of the Gaussian through the peak. `scale` turns the plane into correlation coefficients,
 * and `share` is as counting_share gives it. */
SHARED_INLINE struct vector peak_vector(struct shape window, int axes,
                                        const struct plane_peak *peak, float scale, float share)
{
    struct vector vector = {
        {0, 0, 0}, float_min(peak->height * scale, 1), LARGEST_PEAK_RATIO, 0, {0, 0, 0}, 0, 0};
    if (!(peak->height > 0)) {
        vector.peak_ratio = 1;
        return vector;
    }
    if (peak->runner_up * LARGEST_PEAK_RATIO > peak->height)
        vector.peak_ratio = peak->height / peak->runner_up;
    struct peak_profile profiles[AXIS_COUNT] = {{0, 0, 0}};
    float couplings[AXIS_COUNT] = {0}, inverse[AXIS_COUNT][AXIS_COUNT];
    int lags[AXIS_COUNT] = {0};
    UNROLLED
    for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++) {
        lags[i] = circular_lag(peak->at.at[i], window.size[i]);
        if (2 * int_max(lags[i], -lags[i]) + 1 >= window.size[i])
            vector.status = FLAG_OUT_OF_RANGE;
        profiles[i] = profile_of(peak, i, window.size[i], lags[i]);
        UNROLLED
        for (int j = AXIS_COUNT - axes; j < i; j++)
            couplings[AXIS_COUNT - i - j] = peak_coupling(peak, profiles, i, j);
    }
    if (vector.status)
        return vector;
    invert_couplings(couplings, STEP_COUPLING, inverse);
    UNROLLED
    for (int i = AXIS_COUNT - axes; i < AXIS_COUNT; i++) {
        float offset = 0;
        UNROLLED
        for (int j = AXIS_COUNT - axes; j < AXIS_COUNT; j++)
            offset +=
                inverse[i][j] * profiles[j].offset *
                (i == j ? 1 : sqrtf(profiles[j].curvature / (profiles[i].curvature + 1e-30F)));
        vector.displacement[i] =
            (float)lags[i] + float_min(float_max(offset, -LONGEST_OFFSET), LONGEST_OFFSET);
    }
    if (!(peak->noise.squares > 0))
        return vector;
    peak_uncertainty(axes, peak, profiles, couplings, vector.uncertainty);
    /* The plane's mean square is the variance of a score by chance, but for the peak's own share.
     */
    float pixels = (float)shape_volume(window);
    float features =
        (1 + vector.score * vector.score) * pixels / (peak->noise.squares * scale * scale);
    vector.evidence = match_evidence(vector.score, share * features, axes);
    int shortest =
        int_min(window.size[AXIS_COUNT - axes], int_min(window.size[AXIS_Y], window.size[AXIS_X]));
    if (features < BROAD_FEATURES(axes) * pixels / (float)shortest &&
        shortest >= LEAST_POLISHED_SIDE)
        vector.status = VECTOR_BROAD;
    return vector;
}

#endif
