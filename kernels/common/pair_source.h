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

SHARED_INLINE bool has_hot_pixels(const struct pair_source *source, size_t pair)
{
    return source->hot_marks && source->hot_pairs[pair];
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

/* A tap's weight is a polynomial in the distance from the middle between two pixels. This is a
 * coefficient of it. */
SHARED_INLINE float sample_coefficient(int power, int tap)
{
    SHARED_TABLE float coefficients[SAMPLE_POWERS][SAMPLE_TAPS / 2] = {
        {0.0046553F, -0.0134965F, 0.5088412F},  {0.0161075F, -0.1458119F, -0.6431021F},
        {-0.1132312F, 0.4811124F, -0.3678812F}, {0.0822295F, -0.4818915F, 1.0345271F},
        {0.3534003F, -0.6253180F, 0.2719177F},  {-0.5365600F, 1.9940229F, -3.2992687F}};
    if (tap < SAMPLE_TAPS / 2)
        return coefficients[power][tap];
    return (power % 2 ? -1.0F : 1.0F) * coefficients[power][SAMPLE_TAPS - 1 - tap];
}

/* Opposite taps share the even part of their polynomials, and differ by the sign of the odd. */
SHARED_INLINE void sample_weights_apart(float place, float *weights, size_t stride)
{
    float away = place - 0.5F, square = away * away;
    UNROLLED
    for (int tap = 0; tap < SAMPLE_TAPS / 2; tap++) {
        float parts[2];
        UNROLLED
        for (int power = 0; power < 2; power++)
            parts[power] =
                (sample_coefficient(power + 4, tap) * square + sample_coefficient(power + 2, tap)) *
                    square +
                sample_coefficient(power, tap);
        weights[(size_t)tap * stride] = parts[0] + away * parts[1];
        weights[(size_t)(SAMPLE_TAPS - 1 - tap) * stride] = parts[0] - away * parts[1];
    }
}

SHARED_INLINE void sample_weights(float place, float weights[SAMPLE_TAPS])
{
    sample_weights_apart(place, weights, 1);
}

SHARED_INLINE float sample_bound(float displacement)
{
    return float_min(float_max(displacement, -FARTHEST_SAMPLE), FARTHEST_SAMPLE);
}

#endif
