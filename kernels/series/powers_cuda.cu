// The power spectra of a part's columns along time, in double, without writing a spectrum.
//
// Two columns make one complex series, whose power at f and -f together is the sum of theirs. With
// a length of R pieces, the frequencies that leave r when divided by R are the transform of one
// piece: the sum of all, turned by r. A block has one part and one r, and 16 points in each thread.
#include "common/launch.cuh"
#include "common/register_fft.cuh"
#include "series/every_math.h"

namespace
{

constexpr int RADIX = 16, THREADS = POWER_PIECE / RADIX, PITCH = RADIX + 1;

using points = double[RADIX];

__device__ complex_double turn_of(unsigned steps, unsigned length)
{
    complex_double turn;
    sincospi(-2.0 * (steps % length) / length, &turn.im, &turn.re);
    return turn;
}

// Multiplies point i by first * step^i.
__device__ __forceinline__ void turn_points(points &re, points &im, complex_double first,
                                            complex_double step)
{
#pragma unroll
    for (int i = 0; i < RADIX; i++) {
        complex_double turned = complex_multiply(complex_make(re[i], im[i]), first);
        re[i] = turned.re;
        im[i] = turned.im;
        first = complex_multiply(first, step);
    }
}

// Point i of thread (high, low) changes places with point high of thread (i, low).
__device__ __forceinline__ void swap_high(double (*shared)[RADIX * PITCH], points &own)
{
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        shared[i][threadIdx.x] = own[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        own[i] = shared[threadIdx.x / RADIX][i * RADIX + threadIdx.x % RADIX];
}

// And with point low of thread (high, i). Only half a warp has that row.
__device__ __forceinline__ void swap_low(double *row, points &own)
{
    __syncwarp();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        row[i * PITCH + threadIdx.x % RADIX] = own[i];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        own[i] = row[threadIdx.x % RADIX * PITCH + i];
}

template <typename Value>
__device__ __forceinline__ void load_turned(const Value *column, uint32_t frames,
                                            const complex_double *turns, points &re, points &im)
{
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        re[i] = im[i] = 0;
    for (uint32_t first = 0; first < frames; first += POWER_PIECE) {
#pragma unroll
        for (int i = 0; i < RADIX; i++) {
            bool exists = first + i * THREADS + threadIdx.x < frames;
            const Value *own = column + i * THREADS * CELL;
            double a = exists ? own[0] : Value{}, b = exists ? own[CELL] : Value{};
            re[i] = fma(a, turns[i].re, fma(-b, turns[i].im, re[i]));
            im[i] = fma(a, turns[i].im, fma(b, turns[i].re, im[i]));
        }
        column += POWER_PIECE * CELL;
        turns += RADIX;
    }
}

template <typename Value>
__global__ void __launch_bounds__(THREADS, 2)
    add_part_power(const __grid_constant__ every_call call)
{
    __shared__ double shared[RADIX][RADIX * PITCH];
    __shared__ __align__(16) complex_double piece_turns[MOST_POWER_PIECES / 2 * RADIX],
        first_turns[THREADS], steps[THREADS];
    const tracks &all = call.collect.tracks;
    // The largest parts tend to come last, and start first.
    size_t own_part = call.collect.part_count - 1 - blockIdx.y;
    const track_part part = all.parts[call.collect.first_part + own_part];
    unsigned rest = blockIdx.x, high = threadIdx.x / RADIX, low = threadIdx.x % RADIX;
    static_assert(ARRAY_LENGTH(piece_turns) == THREADS);
    piece_turns[threadIdx.x] = turn_of(rest * threadIdx.x * THREADS, call.length);
    first_turns[threadIdx.x] = turn_of(rest * threadIdx.x, call.length);
    steps[threadIdx.x] = turn_of(threadIdx.x, POWER_PIECE);
    __syncthreads();
    points powers = {};
    for (unsigned column = 0; column < part.cell_count * CELL; column += 2) {
        auto rows = reinterpret_cast<const Value *>(cell_at(&all, part.first_cell + column / CELL) +
                                                    all.layout.tiers[0].offset);
        points re, im;
        load_turned(rows + column_place(column % CELL, threadIdx.x), call.frames, piece_turns, re,
                    im);
        register_fft(re, im);
        turn_points(re, im, first_turns[threadIdx.x], steps[threadIdx.x]);
        swap_high(shared, re);
        swap_high(shared, im);
        register_fft(re, im);
        turn_points(re, im, complex_make(1, 0), steps[low * RADIX]);
        swap_low(shared[high], re);
        swap_low(shared[high], im);
        register_fft(re, im);
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            powers[i] = fma(re[i], re[i], fma(im[i], im[i], powers[i]));
    }
    // Each gets no more than two terms, so their order does not matter.
#pragma unroll
    for (int i = 0; i < RADIX; i++) {
        unsigned frequency = (high + low * RADIX + i * THREADS) * gridDim.x + rest;
        complex_double *sum =
            call.powers + own_part * call.spectrum_stride + min(frequency, call.length - frequency);
        atomicAdd(&sum->re, frequency % (call.length / 2) ? powers[i] / 2 : powers[i]);
    }
}

} // namespace

void cuda_add_part_powers(queue on, const every_call *call)
{
    dim3 grid(call->length / POWER_PIECE, call->collect.part_count);
    with_working_type(call->collect.tracks.layout.tiers[0].type, [&](auto value) {
        add_part_power<decltype(value)><<<grid, THREADS, 0, stream_of(on.site, on.stream)>>>(*call);
    });
}
