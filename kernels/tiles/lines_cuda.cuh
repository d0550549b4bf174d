// A transform of any common length by some threads of a block, which each hold `Held` points in
// registers: those a span apart, from the thread's place, both before and after.
//
// The length is Held times up to two small radices times Held. The first step leaves Held rows in
// shared memory, the small radices work within the rows, and the last step reads runs of them. The
// block's lines lie side by side there, and neighbouring threads take different rows, whose pitch
// is odd. So no step has bank conflicts.
#ifndef SLABCORR_KERNELS_LINES_CUDA_CUH
#define SLABCORR_KERNELS_LINES_CUDA_CUH

#include "common/launch.cuh"
#include "common/register_fft.cuh"
#include "tiles/lines.h"

constexpr int MAX_LINE_THREADS = 512;

struct line_layout {
    int held, span;
    int outer_radix, inner_radix; // 1 for none
    int width_bits;               // of the lines in a block
    size_t shared_bytes;

    // exp(-2 pi i k / length); and then for each row and place, with k their product.
    const void *turns;
};

line_layout layout_of(const line_plan &plan, bool along_rows);

inline int block_threads(const line_layout &layout)
{
    return layout.span << layout.width_bits;
}

template <typename Real, int Held> struct line_thread {
    using value = std::conditional_t<std::is_same_v<Real, double>, double2, float2>;

    const line_layout &layout;
    int line, place, pitch;
    value *rows, *run;
    Real re[Held], im[Held];

    __device__ explicit line_thread(const line_layout &given) : layout(given)
    {
        extern __shared__ double2 shared[];
        line = static_cast<int>(threadIdx.x) & ((1 << layout.width_bits) - 1);
        place = static_cast<int>(threadIdx.x) >> layout.width_bits;
        pitch = (layout.span + 1) << layout.width_bits;
        rows = reinterpret_cast<value *>(shared) + line;
        // Its digits are reversed, so that the frequencies come out in order.
        unsigned block = static_cast<unsigned>(place) / Held;
        if (layout.outer_radix > 1)
            block = block % layout.outer_radix * layout.inner_radix + block / layout.outer_radix;
        run = rows + static_cast<unsigned>(place) % Held * pitch +
              (block * Held << layout.width_bits);
    }

    __device__ __forceinline__ void load(const line_array &array, size_t start, int count)
    {
        const value *from = static_cast<const value *>(array.base) + start + place * array.point;
        size_t stride = layout.span * array.point;
#pragma unroll
        for (int i = 0; i < Held; i++) {
            value own = place + i * layout.span < count ? from[i * stride] : value{0, 0};
            re[i] = own.x;
            im[i] = own.y;
        }
    }

    __device__ __forceinline__ void store(const line_array &array, size_t start, int count) const
    {
        value *to = static_cast<value *>(array.base) + start + place * array.point;
        size_t stride = layout.span * array.point;
#pragma unroll
        for (int i = 0; i < Held; i++)
            if (place + i * layout.span < count)
                to[i * stride] = {re[i], im[i]};
    }

    __device__ __forceinline__ void turn(int index, Real &own_re, Real &own_im) const
    {
        value by = __ldg(static_cast<const value *>(layout.turns) + index);
        Real old_re = own_re;
        own_re = old_re * by.x - own_im * by.y;
        own_im = own_im * by.x + old_re * by.y;
    }

    // Swapping the real and imaginary parts makes each step its inverse.
    template <int Radix, bool Backward> __device__ __forceinline__ void butterflies(bool is_outer)
    {
        int stride = (is_outer ? layout.span / Radix : Held) << layout.width_bits;
        int spacing = is_outer ? Held : Held * layout.outer_radix;
#pragma unroll
        for (int round = 0; round < (Held + Radix - 1) / Radix; round++) {
            unsigned own = place + round * layout.span, in_row = own / Held;
            if (Held % Radix && own * Radix >= Held * layout.span)
                break;
            unsigned offset = is_outer ? in_row : in_row % Held;
            value *first = rows + own % Held * pitch +
                           (((in_row - offset) * Radix + offset) << layout.width_bits);
            Real x[Radix], y[Radix];
#pragma unroll
            for (int i = 0; i < Radix; i++) {
                value loaded = first[i * stride];
                x[i] = Backward ? loaded.y : loaded.x;
                y[i] = Backward ? loaded.x : loaded.y;
                if (Backward && i > 0)
                    turn(offset * spacing * i, x[i], y[i]);
            }
            register_fft(x, y);
#pragma unroll
            for (int i = 0; i < Radix; i++) {
                if (!Backward && i > 0)
                    turn(offset * spacing * i, x[i], y[i]);
                first[i * stride] = Backward ? value{y[i], x[i]} : value{x[i], y[i]};
            }
        }
        __syncthreads();
    }

    template <bool Backward> __device__ __forceinline__ void middle_steps()
    {
        __syncthreads();
#pragma unroll 1
        for (int step = 0; step < 2; step++) {
            bool is_outer = step == Backward;
            int radix = is_outer ? layout.outer_radix : layout.inner_radix;
            if (radix == 8)
                butterflies<8, Backward>(is_outer);
            else if (radix == 6)
                butterflies<6, Backward>(is_outer);
            else if (radix == 5)
                butterflies<5, Backward>(is_outer);
            else if (radix == 4)
                butterflies<4, Backward>(is_outer);
            else if (radix == 3)
                butterflies<3, Backward>(is_outer);
            else if (radix == 2)
                butterflies<2, Backward>(is_outer);
        }
    }

    // Only `backward` may follow without a barrier.
    __device__ __forceinline__ void forward()
    {
        register_fft(re, im);
#pragma unroll
        for (int i = 0; i < Held; i++) {
            if (i > 0)
                turn((Held + i) * layout.span + place, re[i], im[i]);
            rows[i * pitch + (place << layout.width_bits)] = {re[i], im[i]};
        }
        middle_steps<false>();
#pragma unroll
        for (int i = 0; i < Held; i++) {
            value own = run[i << layout.width_bits];
            re[i] = own.x;
            im[i] = own.y;
        }
        register_fft(re, im);
    }

    __device__ __forceinline__ void backward()
    {
        register_fft(im, re);
#pragma unroll
        for (int i = 0; i < Held; i++)
            run[i << layout.width_bits] = {re[i], im[i]};
        middle_steps<true>();
#pragma unroll
        for (int i = 0; i < Held; i++) {
            value own = rows[i * pitch + (place << layout.width_bits)];
            re[i] = own.x;
            im[i] = own.y;
            if (i > 0)
                turn((Held + i) * layout.span + place, im[i], re[i]);
        }
        register_fft(im, re);
    }
};

error *cuda_lines_open(line_plan *plan, const kernel_site *site);
void cuda_lines_close(line_plan *plan);
void cuda_lines_transform(queue on, const line_plan *plan, const line_pass *pass);

#endif
