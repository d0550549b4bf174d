/* Complex numbers laid out as FFTW's and cuFFT's, in a form that both C and CUDA accept. */
#ifndef SLABCORR_KERNELS_COMPLEX_MATH_H
#define SLABCORR_KERNELS_COMPLEX_MATH_H

#include "base/portable.h"

struct __attribute__((aligned(8))) complex_float {
    float re, im;
};

struct __attribute__((aligned(16))) complex_double {
    double re, im;
};

SHARED_INLINE struct complex_double complex_make(double re, double im)
{
    struct complex_double value = {re, im};
    return value;
}

SHARED_INLINE struct complex_double complex_multiply(struct complex_double a,
                                                     struct complex_double b)
{
    return complex_make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

#endif
