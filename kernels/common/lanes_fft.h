/* Many short transforms at once, one in each lane. With no shuffles and no plan to interpret, this
 * is faster than FFTW on the same lines. */
#ifndef SLABCORR_KERNELS_LANES_FFT_H
#define SLABCORR_KERNELS_LANES_FFT_H

#include "common/complex_math.h"

enum { FFT_LANES = 16, LANES_FFT_RADIX = 8, LANES_FFT_LONGEST = LANES_FFT_RADIX * LANES_FFT_RADIX };

struct complex_lanes {
    _Alignas(FFT_LANES * sizeof(float)) float re[FFT_LANES];
    float im[FFT_LANES];
};

struct lanes_fft {
    int length;
    struct complex_float turns[LANES_FFT_LONGEST]; /* exp(-2 pi i k / length) */
};

static inline bool lanes_fft_suits(int length)
{
    return length % LANES_FFT_RADIX == 0 && length <= LANES_FFT_LONGEST;
}

void lanes_fft_plan(struct lanes_fft *fft, int length);

/* From row to row of any array. As a constant it takes no registers, and being odd it spreads a
 * column over the cache. */
enum { LANES_FFT_PITCH = LANES_FFT_LONGEST + 1 };

/* Forward and in place. */
void lanes_fft_row(const struct lanes_fft *fft, struct complex_lanes *row);
void lanes_fft_column(const struct lanes_fft *fft, struct complex_lanes *top);

SHARED_INLINE struct complex_float lane_load(const struct complex_lanes *from, int lane)
{
    return (struct complex_float){from->re[lane], from->im[lane]};
}

SHARED_INLINE void lane_store(struct complex_lanes *to, int lane, float re, float im)
{
    to->re[lane] = re;
    to->im[lane] = im;
}

#endif
