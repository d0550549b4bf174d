/* The two images of each pair of a batch, and their values between the pixels. */
#ifndef SLABCORR_KERNELS_PAIR_SOURCE_H
#define SLABCORR_KERNELS_PAIR_SOURCE_H

#include "clean/clean.h"

struct pair_source {
    struct clean_problem levels; /* its mask and its spike are not used */
    const void *frames[2];
    size_t strides[2]; /* in pixels, from pair to pair */
    const uint8_t *masks[2];
    const float *backgrounds[2]; /* in clean units; may be NULL, like the masks */

    /* The hot stage's; they too may be NULL. */
    const uint32_t *hot_marks;
    const int32_t *hot_pairs;
};

/* Each pixel of a pair has two bits. The second says that a sample with its first tap here has a
 * hot one. */
enum { HOT_PIXEL = 1, HOT_TAPS = 2, HOT_WORD_PIXELS = 16 };

SHARED_INLINE size_t hot_words(struct shape frame)
{
    return (shape_volume(frame) + HOT_WORD_PIXELS - 1) / HOT_WORD_PIXELS;
}

SHARED_INLINE bool has_hot_mark(const struct pair_source *source, size_t pair, size_t index,
                                uint32_t mark)
{
    return source->hot_marks && source->hot_marks[pair * hot_words(source->levels.frame.shape) +
                                                  index / HOT_WORD_PIXELS] >>
                                        index % HOT_WORD_PIXELS * 2 &
                                    mark;
}

/* pair_load, for a pixel that is known not to be hot. */
SHARED_INLINE float pair_load_cool(const struct pair_source *source, enum pixel_type type,
                                   int image, size_t pair, size_t index)
{
    float value = clean_load(&source->levels, source->frames[image], type,
                             pair * source->strides[image] + index);
    if (source->backgrounds[image])
        value -= source->backgrounds[image][index];
    return source->masks[image] && source->masks[image][index] ? NAN : value;
}

/* In clean units, or NaN if it takes no part. `type` is the frames', as a constant. */
SHARED_INLINE float pair_load(const struct pair_source *source, enum pixel_type type, int image,
                              size_t pair, size_t index)
{
    return has_hot_mark(source, pair, index, HOT_PIXEL)
               ? NAN
               : pair_load_cool(source, type, image, pair, index);
}

SHARED_INLINE float pair_pixel(const struct pair_source *source, enum pixel_type type, int image,
                               size_t pair, struct point at)
{
    struct shape shape = source->levels.frame.shape;
    return shape_contains(shape, at) ? pair_load(source, type, image, pair, shape_index(shape, at))
                                     : NAN;
}

/* Sampling takes the pixels from 2 before a place to 3 after it, along each axis. Particles are
 * under three pixels wide, and a spline of six taps either shifts their fine detail by the wrong
 * amount or blurs it away. So this kernel is a least-squares fit to a shift, and with a tenth of
 * the weight to a Gaussian blur of sigma 0.5. It is within 0.003 px up to two thirds of the Nyquist
 * frequency. build-aux/sampling-kernel.py makes the table. */
enum { SAMPLE_TAPS = 6, SAMPLE_LEAD = 2, SAMPLE_POWERS = 6, SAMPLE_LANES = 8 };

/* Taps that take no part are left out, as long as the others have this share of the weight. */
#define MIN_SAMPLE_WEIGHT 0.8F

/* Further than any frame is wide, and safe to round to an int. */
#define FARTHEST_SAMPLE 0x1p25F

/* A tap's weight is a polynomial in the place between two pixels. This is a coefficient of it. */
SHARED_INLINE float sample_coefficient(int power, int tap)
{
    SHARED_TABLE float coefficients[SAMPLE_POWERS][SAMPLE_TAPS] = {
        {-0.003130F, 0.138528F, 0.729204F, 0.138528F, -0.003130F, 0},
        {-0.153364F, -0.052552F, -0.666305F, 1.130150F, -0.284355F, 0.026426F},
        {0.964225F, -2.226556F, 2.612291F, -2.532300F, 1.312827F, -0.130487F},
        {-1.965971F, 5.753802F, -7.757480F, 6.669809F, -3.252530F, 0.552370F},
        {1.694800F, -5.610375F, 8.520090F, -7.976254F, 4.359739F, -0.988000F},
        {-0.536560F, 1.994023F, -3.299269F, 3.299269F, -1.994023F, 0.536560F}};
    return coefficients[power][tap];
}

SHARED_INLINE float sample_weight(float place, int tap)
{
    float weight = sample_coefficient(SAMPLE_POWERS - 1, tap);
    for (int power = SAMPLE_POWERS - 2; power >= 0; power--)
        weight = weight * place + sample_coefficient(power, tap);
    return weight;
}

SHARED_INLINE void sample_weights(float place, float weights[SAMPLE_TAPS])
{
    for (int tap = 0; tap < SAMPLE_TAPS; tap++)
        weights[tap] = sample_weight(place, tap);
}

SHARED_INLINE float sample_bound(float displacement)
{
    return float_min(float_max(displacement, -FARTHEST_SAMPLE), FARTHEST_SAMPLE);
}

#endif
