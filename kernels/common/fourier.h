/* FFTW plans that give the same bits in every run: they are estimated, never timed. FFTW's planner
 * is not thread-safe, so all planning goes through here, under one lock. A plan may be executed by
 * many threads at once, on any arrays with the arena's alignment. Makers return NULL on failure. */
#ifndef SLABCORR_KERNELS_FOURIER_H
#define SLABCORR_KERNELS_FOURIER_H

#include <fftw3.h>

#include "base/error.h"
#include "base/shape.h"

/* Transforms each column of a square array and stores it as a row of another, so two passes make
 * a 2-D transform. That is up to three times as fast as FFTW's estimated 2-D plan. */
fftwf_plan fourier_plan_columns_to_rows(int side, int pitch, int sign);

/* In place, on an array of `shape` that lies in one of `storage`. */
fftw_plan fourier_plan_complex(struct shape shape, struct shape storage, int sign);

/* Between a real array and the half of its spectrum that shape_of_half_spectrum gives. */
fftw_plan fourier_plan_real(struct shape shape, int sign);
fftwf_plan fourier_plan_real_float(struct shape shape, int sign);

/* A forward transform of a small complex array, in passes that each transform along the slowest
 * axis and store that as the fastest, so that FFTW vectorises across the others. Starts zeroed. */
struct rotating_fourier {
    /* Of the array before and after. Its lines miss each other in the cache, and each has room for
     * at least one more number and for a multiple of four. */
    struct shape storage;
    size_t capacity; /* the most complex numbers that it takes on the way */
    fftwf_plan passes[AXIS_COUNT];
};

/* Destroy it after an error too. */
struct error *rotating_fourier_plan(struct rotating_fourier *fourier, struct shape shape,
                                    int axis_count);
void rotating_fourier_destroy(struct rotating_fourier *fourier);

/* Overwrites both arrays, and returns the one that has the result. */
float *rotating_fourier_run(const struct rotating_fourier *fourier, float *values, float *spare);

void fourier_destroy_float(fftwf_plan plan);
void fourier_destroy(fftw_plan plan);

/* A one-off transform in place. */
struct error *fourier_transform(fftw_complex *values, struct shape shape, int sign);

#endif
