#include "base/fused.h"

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
SHARED_INLINE struct complex_float add_term(struct complex_float sum, struct complex_float term,
                                            int step, int size, float cosine)
{
    int quarters = 4 * step % size == 0 ? 4 * step / size % 4 : -1;
    if (quarters == 1 || quarters == 3)
        return sum;
    float factor = quarters == 0 ? 1 : quarters == 2 ? -1 : cosine;
    return (struct complex_float){sum.re + factor * term.re, sum.im + factor * term.im};
}

SHARED_INLINE void transform_four(struct complex_float a, struct complex_float b,
                                  struct complex_float c, struct complex_float d,
                                  struct complex_float *out)
{
    struct complex_float even = {a.re + c.re, a.im + c.im}, odd = {b.re + d.re, b.im + d.im};
    struct complex_float rest = {a.re - c.re, a.im - c.im}, turned = {b.im - d.im, d.re - b.re};
    out[0] = (struct complex_float){even.re + odd.re, even.im + odd.im};
    out[1] = (struct complex_float){rest.re + turned.re, rest.im + turned.im};
    out[2] = (struct complex_float){even.re - odd.re, even.im - odd.im};
    out[3] = (struct complex_float){rest.re - turned.re, rest.im - turned.im};
}

SHARED_INLINE void transform_eight(const struct complex_lanes *in, ptrdiff_t stride, int lane,
                                   struct complex_float *out)
{
    struct complex_float halves[2][4];
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++)
        transform_four(lane_load(in + i * stride, lane), lane_load(in + (i + 2) * stride, lane),
                       lane_load(in + (i + 4) * stride, lane),
                       lane_load(in + (i + 6) * stride, lane), halves[i]);
    const struct complex_float *odd = halves[1];
    const struct complex_float turned[] = {odd[0],
                                           {odd[1].re + odd[1].im, odd[1].im - odd[1].re},
                                           {odd[2].im, -odd[2].re},
                                           {odd[3].im - odd[3].re, -(odd[3].re + odd[3].im)}};
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        float length = k % 2 ? (float)M_SQRT1_2 : 1;
        struct complex_float even = halves[0][k];
        out[k] = (struct complex_float){even.re + length * turned[k].re,
                                        even.im + length * turned[k].im};
        out[k + 4] = (struct complex_float){even.re - length * turned[k].re,
                                            even.im - length * turned[k].im};
    }
}

/* One lane's, of a constant `size`. Other sizes than those go by the definition, but with each
 * element paired with its opposite. The roots of unity are every `spacing`th of `turns`. */
SHARED_INLINE void small_transform(const struct complex_lanes *in, ptrdiff_t stride, int lane,
                                   int size, const struct complex_float *turns, int spacing,
                                   struct complex_float *out)
{
    if (size == 4) {
        transform_four(lane_load(in, lane), lane_load(in + stride, lane),
                       lane_load(in + 2 * stride, lane), lane_load(in + 3 * stride, lane), out);
        return;
    }
    if (size == 8) {
        transform_eight(in, stride, lane, out);
        return;
    }
    struct complex_float sums[LANES_FFT_RADIX / 2 + 1], rests[LANES_FFT_RADIX / 2];
#pragma GCC unroll 4
    for (int j = 1; 2 * j < size; j++) {
        struct complex_float a = lane_load(in + j * stride, lane),
                             b = lane_load(in + (size - j) * stride, lane);
        sums[j] = (struct complex_float){a.re + b.re, a.im + b.im};
        rests[j] = (struct complex_float){a.re - b.re, a.im - b.im};
    }
    if (size % 2 == 0)
        sums[size / 2] = lane_load(in + size / 2 * stride, lane);
#pragma GCC unroll 5
    for (int k = 0; 2 * k <= size; k++) {
        /* Adding to -0 changes no number, so the compiler may leave that out. */
        struct complex_float even = lane_load(in, lane), odd = {-0.0F, -0.0F};
#pragma GCC unroll 4
        for (int j = size / 2; j > 0; j--) {
            int step = j * k % size;
            const struct complex_float *turn = turns + (ptrdiff_t)step * spacing;
            even = add_term(even, sums[j], step, size, turn->re);
            if (2 * j < size)
                odd = add_term(odd, rests[j], 4 * step + size, 4 * size, turn->im);
        }
        out[(size - k) % size] = (struct complex_float){even.re + odd.im, even.im - odd.re};
        out[k] = (struct complex_float){even.re - odd.im, even.im + odd.re};
    }
}

/* The length is `size` times the radix. */
SHARED_INLINE void transform(const struct complex_float *restrict turns, int size,
                             struct complex_lanes *restrict values, ptrdiff_t stride)
{
    struct complex_lanes between[LANES_FFT_RADIX][LANES_FFT_RADIX];
    struct complex_float own[LANES_FFT_RADIX];
    for (int n = 0; n < LANES_FFT_RADIX; n++)
#pragma GCC ivdep
        for (int lane = 0; lane < FFT_LANES; lane++) {
            small_transform(values + n * stride, LANES_FFT_RADIX * stride, lane, size, turns,
                            LANES_FFT_RADIX, own);
            lane_store(&between[0][n], lane, own[0].re, own[0].im);
#pragma GCC unroll 7
            for (int k = 1; k < size; k++) {
                const struct complex_float *turn = turns + (ptrdiff_t)n * k;
                lane_store(&between[k][n], lane, own[k].re * turn->re - own[k].im * turn->im,
                           own[k].re * turn->im + own[k].im * turn->re);
            }
        }
    for (int k = 0; k < size; k++)
#pragma GCC ivdep
        for (int lane = 0; lane < FFT_LANES; lane++) {
            small_transform(between[k], 1, lane, LANES_FFT_RADIX, turns, size, own);
#pragma GCC unroll 8
            for (int n = 0; n < LANES_FFT_RADIX; n++)
                lane_store(values + (n * size + k) * stride, lane, own[n].re, own[n].im);
        }
}

SHARED_INLINE void transform_any(const struct lanes_fft *fft, struct complex_lanes *values,
                                 ptrdiff_t stride)
{
#pragma GCC unroll 8
    for (int size = 1; size <= LANES_FFT_RADIX; size++)
        if (fft->length == size * LANES_FFT_RADIX)
            transform(fft->turns, size, values, stride);
}

SIMD_CLONES void lanes_fft_row(const struct lanes_fft *fft, struct complex_lanes *row)
{
    transform_any(fft, row, 1);
}

SIMD_CLONES void lanes_fft_column(const struct lanes_fft *fft, struct complex_lanes *top)
{
    transform_any(fft, top, LANES_FFT_PITCH);
}
