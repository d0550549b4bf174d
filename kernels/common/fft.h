/* Fourier transforms on the CPU, which give the same bits in every run: their plans are estimated,
 * never timed. A plan may be run by many threads at once, on any arrays with the arena's alignment.
 * Makers return NULL on failure. */
#ifndef SLABCORR_KERNELS_FFT_H
#define SLABCORR_KERNELS_FFT_H

#include "base/error.h"
#include "base/shape.h"

struct fft_plan;

/* The sign of the exponent. Neither direction divides by the size. */
enum fft_direction { FFT_FORWARD = -1, FFT_BACKWARD = 1 };

/* Transforms each column of a square array of complex floats and stores it as a row of another, so
 * two passes make a 2-D transform. That is up to three times as fast as an estimated 2-D plan. */
struct fft_plan *fft_plan_columns_to_rows(int side, int pitch, enum fft_direction direction);

/* Of `count` lines of complex floats or doubles, `pitch` apart, into another such array. */
struct fft_plan *fft_plan_lines(int length, int count, int pitch, bool is_double,
                                enum fft_direction direction);

/* In place, on complex doubles of `shape` that lie in an array of `storage`. */
struct fft_plan *fft_plan_complex(struct shape shape, struct shape storage,
                                  enum fft_direction direction);

/* Between doubles, or floats, and the half of their spectrum that shape_of_half_spectrum gives. */
struct fft_plan *fft_plan_real(struct shape shape, enum fft_direction direction);
struct fft_plan *fft_plan_real_float(struct shape shape, enum fft_direction direction);

/* Only a forward transform of real numbers leaves `from` as it was. */
void fft_run(const struct fft_plan *plan, void *from, void *to);

/* NULL is ignored. */
void fft_destroy(struct fft_plan *plan);

/* A one-off transform of complex doubles in place, with any alignment. */
struct error *fft_transform(void *values, struct shape shape, enum fft_direction direction);

/* A forward transform of a small complex array, in passes that each transform along the slowest
 * axis and store that as the fastest, so that the others fill the vectors. Starts zeroed. */
struct rotating_fft {
    /* Of the array before and after. Its lines miss each other in the cache, and each has room for
     * at least one more number and for a multiple of four. */
    struct shape storage;
    size_t capacity; /* the most complex numbers that it takes on the way */
    struct fft_plan *passes[AXIS_COUNT];
};

/* Destroy it after an error too. */
struct error *rotating_fft_plan(struct rotating_fft *fft, struct shape shape, int axis_count);
void rotating_fft_destroy(struct rotating_fft *fft);

/* Overwrites both arrays, and returns the one that has the result. */
float *rotating_fft_run(const struct rotating_fft *fft, float *values, float *spare);

#endif
