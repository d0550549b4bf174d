/* What one pixel of a level adds to a round's sums. `axes` is a constant throughout. */
#ifndef SLABCORR_KERNELS_FIT_PIXEL_H
#define SLABCORR_KERNELS_FIT_PIXEL_H

#include "common/spline.h"
#include "fit/fit.h"

/* Each has the pixel's weight. D is the gradient of R, and E that of F along the frame's own axes.
 * The terms with D follow, and count the image's axes from 0. */
enum { TERM_W, TERM_F, TERM_R, TERM_FF, TERM_RR, TERM_FR, TERM_EE, PLAIN_TERMS };
#define TERM_D(i) (PLAIN_TERMS + 3 * (i))
#define TERM_DF(i) (TERM_D(i) + 1)
#define TERM_DR(i) (TERM_D(i) + 2)
#define TERM_DE(axes, i, j) (TERM_D(axes) + (axes) * (i) + (j))
#define TERM_DD(axes, later, earlier) (TERM_DE(axes, axes, 0) + PRODUCT_INDEX(later, earlier))
#define FIT_TERMS(axes) TERM_DD(axes, axes, 0)

/* A frame and its reference at one level. */
struct level_pair {
    const float *frame, *reference;
    struct shape shape;
    float frame_mean, reference_mean;
};

struct sloped_value {
    float value, slopes[AXIS_COUNT];
    uint32_t hole_bits;
};

/* The spline through `taps` pixels a side, from the one at `first`. The holes that count are those
 * among the inner pixels. */
SHARED_INLINE struct sloped_value sample_spline(int axes, int taps, const float *image,
                                                struct shape shape, int first,
                                                const float *fractions)
{
    float weights[AXIS_COUNT][SPLINE_TAPS], slopes[AXIS_COUNT][SPLINE_TAPS];
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        spline_weights(fractions[axis], weights[axis]);
        spline_slopes(fractions[axis], slopes[axis]);
    }
    struct sloped_value own = {0, {0, 0, 0}, 0};
    const int planes = axes == 3 ? taps : 1;
    UNROLLED
    for (int z = 0; z < planes; z++) {
        float value = 0, by_y = 0, by_x = 0;
        UNROLLED
        for (int y = 0; y < taps; y++) {
            float row = 0, row_slope = 0;
            UNROLLED
            for (int x = 0; x < taps; x++) {
                float pixel = image[first + (z * shape.size[AXIS_Y] + y) * shape.size[AXIS_X] + x];
                bool is_inner = x % (taps - 1) && y % (taps - 1) && (axes == 2 || z % (taps - 1));
                own.hole_bits |= is_inner ? float_bits(pixel) : 0;
                /* The hole bit alone would be a subnormal number, which is slow on a CPU. */
                pixel = with_hole_bit(pixel, false);
                row += weights[AXIS_X][x] * pixel;
                row_slope += slopes[AXIS_X][x] * pixel;
            }
            value += weights[AXIS_Y][y] * row;
            by_y += slopes[AXIS_Y][y] * row;
            by_x += weights[AXIS_Y][y] * row_slope;
        }
        float weight = axes == 3 ? weights[AXIS_Z][z] : 1;
        own.value += weight * value;
        own.slopes[AXIS_Z] += axes == 3 ? slopes[AXIS_Z][z] * value : 0;
        own.slopes[AXIS_Y] += weight * by_y;
        own.slopes[AXIS_X] += weight * by_x;
    }
    return own;
}

/* Where a pixel of the reference lies in the frame. */
struct frame_place {
    int first; /* the index of its first tap */
    float weight, fractions[AXIS_COUNT];
};

/* `at` is not on the reference's edge, and `shift` is in the level's pixels. */
SHARED_INLINE struct frame_place place_in_frame(int axes, struct shape shape, const int *at,
                                                const float *shift)
{
    struct frame_place own = {0, 1, {0, 0, 0}};
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        int side = shape.size[axis];
        float held = float_min(float_max((float)at[axis] - shift[axis], 1), (float)(side - 2));
        int cell = int_min((int)held, side - 3);
        /* It fades, so that the sums do not jump as a pixel leaves the frame. */
        own.weight *= float_min(float_min(held - 1, (float)(side - 2) - held), 1);
        own.fractions[axis] = held - (float)cell;
        own.first = own.first * side + cell - 1;
    }
    return own;
}

SHARED_INLINE struct sloped_value sample_reference(int axes, const struct level_pair *pair,
                                                   const int *at)
{
    const float none[AXIS_COUNT] = {0, 0, 0};
    const int *size = pair->shape.size, plane = axes == 3 ? at[AXIS_Z] - 1 : 0;
    return sample_spline(axes, SPLINE_TAPS - 1, pair->reference, pair->shape,
                         (plane * size[AXIS_Y] + at[AXIS_Y] - 1) * size[AXIS_X] + at[AXIS_X] - 1,
                         none);
}

SHARED_INLINE void fit_pixel_terms(int axes, const struct level_pair *pair, struct sloped_value f,
                                   struct sloped_value r, float w, float *terms)
{
    w = zero_at_hole(float_from_bits(f.hole_bits | r.hole_bits), w);
    f.value -= pair->frame_mean;
    r.value -= pair->reference_mean;
    terms[TERM_W] = w;
    terms[TERM_F] = w * f.value;
    terms[TERM_R] = w * r.value;
    terms[TERM_FF] = terms[TERM_F] * f.value;
    terms[TERM_RR] = terms[TERM_R] * r.value;
    terms[TERM_FR] = terms[TERM_F] * r.value;
    terms[TERM_EE] = 0;
    UNROLLED
    for (int i = 0; i < axes; i++) {
        float d = w * r.slopes[AXIS_COUNT - axes + i], e = f.slopes[AXIS_COUNT - axes + i];
        terms[TERM_EE] += w * e * e;
        terms[TERM_D(i)] = d;
        terms[TERM_DF(i)] = d * f.value;
        terms[TERM_DR(i)] = d * r.value;
        UNROLLED
        for (int j = 0; j < axes; j++) {
            terms[TERM_DE(axes, i, j)] = d * f.slopes[AXIS_COUNT - axes + j];
            if (j <= i)
                terms[TERM_DD(axes, i, j)] = d * r.slopes[AXIS_COUNT - axes + j];
        }
    }
}

#endif
