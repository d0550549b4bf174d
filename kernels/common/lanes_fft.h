/* Eight short transforms at once, one in each lane. With no shuffles and no plan to interpret, this
 * is several times as fast as FFTW on the same lines. */
#ifndef SLABCORR_KERNELS_LANES_FFT_H
#define SLABCORR_KERNELS_LANES_FFT_H

#include "common/complex_math.h"
#include "common/lanes.h"

enum { LANES_FFT_RADIX = 8, LANES_FFT_LONGEST = LANES_FFT_RADIX * LANES_FFT_RADIX };

struct complex_lanes {
    lanes re, im;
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

/* Forward and in place, on values that are `stride` apart. */
void lanes_fft_run(const struct lanes_fft *fft, struct complex_lanes *values, ptrdiff_t stride);

#endif
