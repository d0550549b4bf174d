#include "common/lanes_fft.h"

#include "base/simd.h"

void lanes_fft_plan(struct lanes_fft *fft, int length)
{
    fft->length = length;
    for (int k = 0; k < length; k++) {
        double angle = -2 * M_PI * k / length;
        fft->turns[k] = (struct complex_float){(float)cos(angle), (float)sin(angle)};
    }
}

/* Adds `term` times the cosine of `step` / `size` of a turn, which is `cosine`. The first two are
 * constants, so a factor of 0, 1 or -1 costs no product. */
SHARED_INLINE void add_term(struct complex_lanes *sum, const struct complex_lanes *term, int step,
                            int size, float cosine)
{
    int quarters = 4 * step % size == 0 ? 4 * step / size % 4 : -1;
    if (quarters == 1 || quarters == 3)
        return;
    float factor = quarters == 0 ? 1 : quarters == 2 ? -1 : cosine;
    sum->re += factor * term->re;
    sum->im += factor * term->im;
}

/* Of a constant `size`, by its definition, but with each element paired with its opposite. The
 * roots of unity are every `spacing`th of `turns`. */
SHARED_INLINE void small_transform(const struct complex_lanes *in, ptrdiff_t in_stride, int size,
                                   const struct complex_float *turns, int spacing,
                                   struct complex_lanes *out, ptrdiff_t out_stride)
{
    struct complex_lanes first = in[0], sums[LANES_FFT_RADIX / 2 + 1], rests[LANES_FFT_RADIX / 2];
#pragma GCC unroll 4
    for (int j = 1; 2 * j < size; j++) {
        struct complex_lanes a = in[j * in_stride], b = in[(size - j) * in_stride];
        sums[j] = (struct complex_lanes){a.re + b.re, a.im + b.im};
        rests[j] = (struct complex_lanes){a.re - b.re, a.im - b.im};
    }
    if (size % 2 == 0)
        sums[size / 2] = in[size / 2 * in_stride];
#pragma GCC unroll 5
    for (int k = 0; 2 * k <= size; k++) {
        /* Adding to -0 changes no number, so the compiler may leave that out. */
        struct complex_lanes even = first, odd = {-(lanes){0}, -(lanes){0}};
#pragma GCC unroll 4
        for (int j = size / 2; j > 0; j--) {
            int step = j * k % size;
            struct complex_float turn = turns[(ptrdiff_t)step * spacing];
            add_term(&even, &sums[j], step, size, turn.re);
            if (2 * j < size)
                add_term(&odd, &rests[j], 4 * step + size, 4 * size, turn.im);
        }
        out[k * out_stride] = (struct complex_lanes){even.re - odd.im, even.im + odd.re};
        if (k > 0 && 2 * k < size)
            out[(size - k) * out_stride] =
                (struct complex_lanes){even.re + odd.im, even.im - odd.re};
    }
}

/* The length is `size` times the radix. */
SHARED_INLINE void transform(const struct complex_float *turns, int size,
                             struct complex_lanes *values, ptrdiff_t stride)
{
    struct complex_lanes between[LANES_FFT_RADIX][LANES_FFT_RADIX];
    for (int n = 0; n < LANES_FFT_RADIX; n++) {
        struct complex_lanes own[LANES_FFT_RADIX];
        small_transform(values + n * stride, LANES_FFT_RADIX * stride, size, turns, LANES_FFT_RADIX,
                        own, 1);
        between[0][n] = own[0];
#pragma GCC unroll 7
        for (int k = 1; k < size; k++) {
            struct complex_float turn = turns[(ptrdiff_t)n * k];
            between[k][n] = (struct complex_lanes){own[k].re * turn.re - own[k].im * turn.im,
                                                   own[k].re * turn.im + own[k].im * turn.re};
        }
    }
    for (int k = 0; k < size; k++)
        small_transform(between[k], 1, LANES_FFT_RADIX, turns, size, values + k * stride,
                        size * stride);
}

SIMD_CLONES void lanes_fft_run(const struct lanes_fft *fft, struct complex_lanes *values,
                               ptrdiff_t stride)
{
#pragma GCC unroll 8
    for (int size = 1; size <= LANES_FFT_RADIX; size++)
        if (fft->length == size * LANES_FFT_RADIX)
            transform(fft->turns, size, values, stride);
}
