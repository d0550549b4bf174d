/* The windows that go simd, from their pixels to their planes of correlations. */
#ifndef SLABCORR_KERNELS_SIMD_FIELD_H
#define SLABCORR_KERNELS_SIMD_FIELD_H

#include "common/lanes_fft.h"
#include "correlate/correlate.h"

enum { MAX_ROW_FLOATS = LANES_FFT_LONGEST * FFT_LANES };

/* The first image is the real part, and the second the imaginary. */
struct field_of_lanes {
    struct complex_lanes *values;
    int height, width;
};

SHARED_INLINE struct complex_lanes *field_row(struct field_of_lanes field, int y)
{
    return field.values + (ptrdiff_t)y * LANES_FFT_PITCH;
}

/* Once each row begins with a row of the planes, in floats by column and then by lane. Gives a peak
 * for each of `count` lanes, and overwrites the planes. */
void simd_windows_search(struct field_of_lanes field, int count, bool judges,
                         struct plane_peak peaks[FFT_LANES]);

#endif
