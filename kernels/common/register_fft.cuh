// A whole FFT in one thread's registers. Every index and twiddle is a compile-time constant.
#ifndef SLABCORR_KERNELS_REGISTER_FFT_CUH
#define SLABCORR_KERNELS_REGISTER_FFT_CUH

#include <type_traits>
#include <utility>

template <typename Body, int... Indices>
__device__ __forceinline__ void for_indices(Body body, std::integer_sequence<int, Indices...>)
{
    (body(std::integral_constant<int, Indices>{}), ...);
}

// Calls `body` with each index below Count, as a type whose value is a constant expression.
template <int Count, typename Body> __device__ __forceinline__ void static_for(Body body)
{
    for_indices(body, std::make_integer_sequence<int, Count>{});
}

// sin(2 pi step / steps), by its series. That keeps all digits only within a quarter of a turn.
__host__ __device__ constexpr double turn_sine(int step, int steps)
{
    if (4 * step > steps)
        return 2 * step > steps ? -turn_sine(2 * step - steps, 2 * steps)
                                : turn_sine(steps - 2 * step, 2 * steps);
    double angle = 6.283185307179586476925 * step / steps;
    double term = angle;
    double sum = 0;
    for (int power = 1; power < 60; power += 2) {
        sum += term;
        term *= -angle * angle / ((power + 1) * (power + 2));
    }
    return sum;
}

// exp(-2 pi i Step / Steps)
template <int Step, int Steps, typename Real = float> struct twiddle {
    static constexpr Real re = static_cast<Real>(turn_sine(4 * Step + Steps, 4 * Steps));
    static constexpr Real im = static_cast<Real>(-turn_sine(Step, Steps));
};

// As decimate, for an odd size: by the definition, with each element paired with its opposite.
template <int Size, int First, int Stride, int Target, typename Real, int Length>
__device__ __forceinline__ void transform_odd(const Real (&re)[Length], const Real (&im)[Length],
                                              Real (&out_re)[Length], Real (&out_im)[Length])
{
    static_for<Size / 2 + 1>([&](auto frequency) {
        constexpr int K = decltype(frequency)::value;
        Real even_re = re[First], even_im = im[First], odd_re = 0, odd_im = 0;
        static_for<Size / 2>([&](auto step) {
            constexpr int J = decltype(step)::value + 1;
            constexpr int LOW = First + J * Stride, HIGH = First + (Size - J) * Stride;
            using turn = twiddle<J * K % Size, Size, Real>;
            even_re += turn::re * (re[LOW] + re[HIGH]);
            even_im += turn::re * (im[LOW] + im[HIGH]);
            if constexpr (K > 0) {
                odd_re -= turn::im * (im[LOW] - im[HIGH]);
                odd_im += turn::im * (re[LOW] - re[HIGH]);
            }
        });
        out_re[Target + (Size - K) % Size] = even_re - odd_re;
        out_im[Target + (Size - K) % Size] = even_im - odd_im;
        out_re[Target + K] = even_re + odd_re;
        out_im[Target + K] = even_im + odd_im;
    });
}

// The transform of the Size elements from First, Stride apart, into `out` from Target.
template <int Size, int First, int Stride, int Target, typename Real, int Length>
__device__ __forceinline__ void decimate(const Real (&re)[Length], const Real (&im)[Length],
                                         Real (&out_re)[Length], Real (&out_im)[Length])
{
    if constexpr (Size == 1) {
        out_re[Target] = re[First];
        out_im[Target] = im[First];
    } else if constexpr (Size % 2 == 1) {
        transform_odd<Size, First, Stride, Target>(re, im, out_re, out_im);
    } else {
        constexpr int HALF = Size / 2;
        decimate<HALF, First, 2 * Stride, Target>(re, im, out_re, out_im);
        decimate<HALF, First + Stride, 2 * Stride, Target + HALF>(re, im, out_re, out_im);
        static_for<HALF>([&](auto step) {
            constexpr int STEP = decltype(step)::value;
            constexpr int LOW = Target + STEP;
            constexpr int HIGH = LOW + HALF;
            Real even_re = out_re[LOW], even_im = out_im[LOW];
            Real odd_re = out_re[HIGH], odd_im = out_im[HIGH];
            if constexpr (STEP == 0 || 4 * STEP == Size) {
                Real turned_re = STEP == 0 ? odd_re : odd_im;
                Real turned_im = STEP == 0 ? odd_im : -odd_re;
                out_re[LOW] = even_re + turned_re;
                out_im[LOW] = even_im + turned_im;
                out_re[HIGH] = even_re - turned_re;
                out_im[HIGH] = even_im - turned_im;
            } else {
                // Six fused operations: the difference is twice the even term less the sum.
                constexpr Real COSINE = twiddle<STEP, Size, Real>::re;
                constexpr Real SINE = twiddle<STEP, Size, Real>::im;
                out_re[LOW] = fma(COSINE, odd_re, fma(-SINE, odd_im, even_re));
                out_im[LOW] = fma(COSINE, odd_im, fma(SINE, odd_re, even_im));
                out_re[HIGH] = fma(Real{2}, even_re, -out_re[LOW]);
                out_im[HIGH] = fma(Real{2}, even_im, -out_im[LOW]);
            }
        });
    }
}

// Forward and in natural order. Conjugating before and after makes it the inverse.
template <typename Real, int Length>
__device__ __forceinline__ void register_fft(Real (&re)[Length], Real (&im)[Length])
{
    Real out_re[Length], out_im[Length];
    decimate<Length, 0, 1, 0>(re, im, out_re, out_im);
#pragma unroll
    for (int i = 0; i < Length; i++) {
        re[i] = out_re[i];
        im[i] = out_im[i];
    }
}

// The forward transform of a sequence whose second half is the conjugate of its first, backwards,
// so that the result is real. It is given from 0 to Length / 2, and takes a transform of half the
// length.
template <int Length>
__device__ __forceinline__ void register_fft_to_real(const float (&re)[Length / 2 + 1],
                                                     const float (&im)[Length / 2 + 1],
                                                     float (&out)[Length])
{
    constexpr int HALF = Length / 2;
    float even[HALF], odd[HALF];
    static_for<HALF / 2 + 1>([&](auto step) {
        constexpr int STEP = decltype(step)::value;
        constexpr float COSINE = twiddle<STEP, Length>::re, SINE = twiddle<STEP, Length>::im;
        float sum_re = re[STEP] + re[HALF - STEP], sum_im = im[STEP] - im[HALF - STEP];
        float rest_re = re[STEP] - re[HALF - STEP], rest_im = im[STEP] + im[HALF - STEP];
        float turned_re = COSINE * rest_re - SINE * rest_im,
              turned_im = COSINE * rest_im + SINE * rest_re;
        if constexpr (STEP > 0) {
            even[HALF - STEP] = sum_re + turned_im;
            odd[HALF - STEP] = turned_re - sum_im;
        }
        even[STEP] = sum_re - turned_im;
        odd[STEP] = sum_im + turned_re;
    });
    register_fft(even, odd);
#pragma unroll
    for (int i = 0; i < HALF; i++) {
        out[2 * i] = even[i];
        out[2 * i + 1] = odd[i];
    }
}

// Multiplies element i by exp(-2 pi i / (2 Length)): the radix-2 step that lets two threads share
// a transform of twice the length.
template <int Length>
__device__ __forceinline__ void turn_half_steps(float (&re)[Length], float (&im)[Length])
{
    static_for<Length>([&](auto step) {
        constexpr int STEP = decltype(step)::value;
        constexpr float COSINE = twiddle<STEP, 2 * Length>::re;
        constexpr float SINE = twiddle<STEP, 2 * Length>::im;
        float old_re = re[STEP];
        re[STEP] = COSINE * old_re - SINE * im[STEP];
        im[STEP] = COSINE * im[STEP] + SINE * old_re;
    });
}

#endif
