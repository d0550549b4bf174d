// A cubic window from its voxels to its vector in one block. The spectrum of 32^3 voxels is larger
// than shared memory, so the even frequencies along z go through it, and then the odd. A
// frequency's opposite, which separates the two images, is in the same half.
//
// Shared memory only passes values between threads. Where it is short, that takes two phases.
#include <algorithm>

#include "common/register_fft.cuh"
#include "correlate/correlate_cuda.cuh"

namespace
{

template <int Side, int Phases = 1> struct cube {
    static constexpr int HALF = Side / 2;
    static constexpr int THREADS = Side * HALF; // a line along y or x each, or two along z
    static constexpr int ROW = Side + 1, ROWS = Side / Phases;
    static constexpr int LAYER = ROWS * ROW;

    // Of the correlations about the peak: all that record_peak reads.
    static constexpr int KEPT_LAYERS = Phases == 1 ? Side : Side * 3 / 4,
                         PEAK_LAYER = Side * 3 / 8 - 1;
    static constexpr int SHARED_BYTES =
        std::max(HALF * LAYER * sizeof(float2), KEPT_LAYERS *Side *Side * sizeof(float));
};

// Calls `visit` with each z, and the voxels there of this thread's line.
template <int Side, typename Visitor>
__device__ __forceinline__ void walk_line(const window_place &place, int y, Visitor visit)
{
    shape region = place.images->region.shape;
    size_t layer = static_cast<size_t>(region.size[AXIS_Y]) * region.size[AXIS_X];
    with_window(place, [&](auto *first, auto *second) {
        size_t index = shape_index(region, point_make(0, y, threadIdx.x % Side));
        static_for<Side>([&](auto z) {
            float a = 0, b = 0;
            bool counts = load_both(first, second, index, a, b);
            visit(z, counts, a, b);
            index += layer;
        });
    });
}

template <int Side> __device__ __forceinline__ window_moments find_means(const window_place &place)
{
    using c = cube<Side>;
    float count = 0, first = 0, second = 0;
#pragma unroll 1
    for (int y = threadIdx.x / Side; y < Side; y += c::HALF)
        walk_line<Side>(place, y, [&](auto, bool counts, float a, float b) {
            count += counts;
            first += a;
            second += b;
        });
    float sums[] = {count, first, second};
    block_sums<c::THREADS>(sums);
    return {sums[0], {sums[1] / sums[0], sums[2] / sums[0]}, {0, 0}, {0, 0}};
}

template <int Length>
__device__ __forceinline__ void read_line(const float2 *line, int stride, float (&re)[Length],
                                          float (&im)[Length])
{
#pragma unroll
    for (int i = 0; i < Length; i++) {
        float2 value = line[i * stride];
        re[i] = value.x;
        im[i] = value.y;
    }
}

template <int Length>
__device__ __forceinline__ void write_line(float2 *line, int stride, const float (&re)[Length],
                                           const float (&im)[Length])
{
#pragma unroll
    for (int i = 0; i < Length; i++)
        line[i * stride] = make_float2(re[i], im[i]);
}

// Of the second image, and in its moments. The registers are all taken.
__shared__ float gain;

// One of this thread's two lines, folded in half. The even half also adds to the moments.
template <int Side, bool IsOdd>
__device__ __forceinline__ void fold_line(const window_place &place, int y, window_moments &moments,
                                          float (&re)[Side / 2], float (&im)[Side / 2])
{
    walk_line<Side>(place, y, [&](auto z, bool counts, float a, float b) {
        constexpr int Z = decltype(z)::value, AT = Z % (Side / 2);
        a = counts ? a - moments.means[0] : 0;
        b = counts ? fmaf(b, gain, -moments.means[1]) : 0;
        if (!IsOdd) {
            moments.energies[0] += a * a;
            moments.energies[1] += b * b;
            moments.fourths[0] += (a * a) * (a * a);
            moments.fourths[1] += (b * b) * (b * b);
        }
        re[AT] = Z == AT ? a : IsOdd ? re[AT] - a : re[AT] + a;
        im[AT] = Z == AT ? b : IsOdd ? im[AT] - b : im[AT] + b;
    });
    if (IsOdd)
        turn_half_steps(re, im);
}

template <int Side, int Phases>
__device__ __forceinline__ void transform_along_z(const window_place &place, int y, bool is_odd,
                                                  window_moments &moments, float2 *tile)
{
    using c = cube<Side, Phases>;
    float re[c::HALF], im[c::HALF];
    if (is_odd)
        fold_line<Side, true>(place, y, moments, re, im);
    else
        fold_line<Side, false>(place, y, moments, re, im);
    register_fft(re, im);
    write_line(tile + y % c::ROWS * c::ROW + threadIdx.x % Side, c::LAYER, re, im);
}

// Gives this thread a column of its layer of the half.
template <int Side, int Phases>
__device__ __forceinline__ void load_layers(const window_place &place, bool is_odd,
                                            window_moments &moments, float2 *tile,
                                            float (&re)[Side], float (&im)[Side])
{
    using c = cube<Side, Phases>;
    const float2 *column = tile + threadIdx.x / Side * c::LAYER + threadIdx.x % Side;
#pragma unroll Phases
    for (int line = 0; line < 2; line++) {
        transform_along_z<Side, Phases>(place, threadIdx.x / Side + line * c::HALF, is_odd, moments,
                                        tile);
        if (Phases == 2) {
            __syncthreads();
#pragma unroll
            for (int i = 0; i < c::HALF; i++) {
                re[line * c::HALF + i] = column[i * c::ROW].x;
                im[line * c::HALF + i] = column[i * c::ROW].y;
            }
            __syncthreads();
        }
    }
    if (is_odd) {
        __syncthreads();
    } else {
        float sums[] = {moments.energies[0], moments.energies[1], moments.fourths[0],
                        moments.fourths[1]};
        block_sums<c::THREADS>(sums);
        moments = {moments.count,
                   {moments.means[0], moments.means[1]},
                   {sums[0], sums[1]},
                   {sums[2], sums[3]}};
    }
    if (Phases == 1)
        read_line(column, c::ROW, re, im);
}

// Between the columns and the rows of a layer, whose threads are of one warp.
template <int Side, int Phases>
__device__ __forceinline__ void transpose(float2 *layer, float (&re)[Side], float (&im)[Side])
{
    constexpr int ROW = cube<Side>::ROW;
    int line = threadIdx.x % Side;
    auto transpose_part = [&](float(&part)[Side]) {
#pragma unroll
        for (int i = 0; i < Side; i++)
            (&layer->x)[i * ROW + line] = part[i];
        __syncwarp();
#pragma unroll
        for (int i = 0; i < Side; i++)
            part[i] = (&layer->x)[line * ROW + i];
        __syncwarp();
    };
    if (Phases == 2) {
        transpose_part(re);
        transpose_part(im);
        return;
    }
    write_line(layer + line, ROW, re, im);
    __syncwarp();
    read_line(layer + line * ROW, 1, re, im);
    __syncwarp();
}

// Leaves the conjugate. A frequency's opposite is even along x if it is itself.
template <int Side, int Phases>
__device__ __forceinline__ void take_cross_spectrum(bool is_odd, float scale, float2 *tile,
                                                    float (&re)[Side], float (&im)[Side])
{
    using c = cube<Side, Phases>;
    int layer = threadIdx.x / Side, line = threadIdx.x % Side;
    float2 *own = tile + layer * c::LAYER + line;
    const float2 *opposite =
        tile + (c::HALF - is_odd - layer) % c::HALF * c::LAYER + (Side - line) % Side;
#pragma unroll
    for (int phase = 0; phase < Phases; phase++) {
        if (phase)
            __syncthreads();
#pragma unroll
        for (int i = phase; i < Side; i += Phases)
            own[i / Phases * c::ROW] = make_float2(re[i], im[i]);
        __syncthreads();
#pragma unroll
        for (int i = phase; i < Side; i += Phases) {
            float2 value = opposite[(Side - i) % Side / Phases * c::ROW];
            cross_in_place(re[i], im[i], value, scale);
        }
    }
}

// From the columns of a half's layers to the real part of its share of this thread's two lines, for
// the lags from 0 to Side / 2.
template <int Side, int Phases>
__device__ __forceinline__ void finish_lines(bool is_odd, float2 *tile, const float (&re)[Side],
                                             const float (&im)[Side], float (&lines)[2][Side / 2])
{
    using c = cube<Side, Phases>;
    int layer = threadIdx.x / Side, x = threadIdx.x % Side;
#pragma unroll
    for (int line = 0; line < 2; line++) {
        if (line < Phases) {
#pragma unroll
            for (int i = 0; i < c::ROWS; i++)
                tile[layer * c::LAYER + i * c::ROW + x] =
                    make_float2(re[line * c::ROWS + i], im[line * c::ROWS + i]);
            __syncthreads();
        }
        float rest[c::HALF];
        read_line(tile + (layer + line * c::HALF) % c::ROWS * c::ROW + x, c::LAYER, lines[line],
                  rest);
        register_fft(lines[line], rest);
        if (is_odd)
            turn_half_steps(lines[line], rest);
        if (line == 1 || Phases == 2)
            __syncthreads();
    }
}

// The highest voxel that no neighbour exceeds, and that does not touch the peak.
template <int Side, int Phases>
__device__ __forceinline__ float find_runner_up(float *shared, const float (&lines)[2][Side],
                                                point peak)
{
    using c = cube<Side, Phases>;
    int x = threadIdx.x % Side;
    auto touches = [&](int axis, int at) { return (at + Side + 1 - peak.at[axis]) % Side < 3; };
    unsigned long long around = 7ULL << (peak.at[AXIS_Z] + Side - 1) % Side;
    float runner_up = -INFINITY;
#pragma unroll
    for (int first = 0; first < Side; first += c::ROWS) {
        if (first)
            __syncthreads();
#pragma unroll
        for (int i = 0; i < 2 * c::ROWS; i++) {
            const float *line = lines[i % 2];
            int z = first + i / 2;
            float most = fmaxf(line[z], fmaxf(line[(z + 1) % Side], line[(z + Side - 1) % Side]));
            shared[i * c::THREADS + threadIdx.x] =
                fmaxf(most, fmaxf(__shfl_sync(WHOLE_WARP, most, x + 1, Side),
                                  __shfl_sync(WHOLE_WARP, most, x + Side - 1, Side)));
        }
        __syncthreads();
#pragma unroll
        for (int line = 0; line < 2; line++) {
            int y = threadIdx.x / Side + line * c::HALF;
            unsigned hidden =
                touches(AXIS_X, x) && touches(AXIS_Y, y) ? around | around >> Side : 0;
#pragma unroll
            for (int z = first; z < first + c::ROWS; z++) {
                const float *layer = shared + (z - first) * Side * Side + x;
                float most = fmaxf(layer[y * Side], fmaxf(layer[(y + 1) % Side * Side],
                                                          layer[(y + Side - 1) % Side * Side]));
                if (lines[line][z] >= most && !(hidden >> z & 1))
                    runner_up = fmaxf(runner_up, most);
            }
        }
    }
    return group_max<c::THREADS>(runner_up);
}

// `lines` are this thread's two along z.
template <int Side, int Phases>
__device__ __forceinline__ void search_volume(float *shared, const float (&lines)[2][Side],
                                              bool judges, finding *found)
{
    using c = cube<Side, Phases>;
    float highest = -INFINITY, squares = 0;
#pragma unroll
    for (int i = 0; i < 2 * Side; i++) {
        highest = fmaxf(highest, lines[i % 2][i / 2]);
        squares += lines[i % 2][i / 2] * lines[i % 2][i / 2];
    }
    float top = group_max<c::THREADS>(highest);
    int first_top = 2 * Side;
    if (highest == top) {
#pragma unroll
        for (int i = 2 * Side - 1; i >= 0; i--)
            first_top = lines[i % 2][i / 2] == top ? i : first_top;
    }
    constexpr shape WINDOW = {{Side, Side, Side}};
    unsigned index =
        -group_max<c::THREADS>(-(first_top * c::THREADS + static_cast<int>(threadIdx.x)));
    point peak = shape_point(WINDOW, index % (Side * Side * Side));
    float runner_up = find_runner_up<Side, Phases>(shared, lines, peak);
#pragma unroll
    for (int z = 0; z < Side; z++) {
        unsigned layer = static_cast<unsigned>(z + c::PEAK_LAYER - peak.at[AXIS_Z]) % Side;
#pragma unroll
        for (int line = 0; line < 2 && layer < c::KEPT_LAYERS; line++)
            shared[(2 * layer + line) * c::THREADS + threadIdx.x] = lines[line][z];
    }
    __syncthreads();
    record_peak<c::THREADS, 3>({shared, WINDOW, {Side * Side, Side, 1}},
                               c::PEAK_LAYER * Side * Side + index % (Side * Side), judges, squares,
                               found);
    if (threadIdx.x == 0) {
        found->peak.at = peak;
        found->peak.runner_up = runner_up;
    }
}

template <int Side, int Phases>
__global__ void __launch_bounds__(cube<Side>::THREADS, Side == 16 ? 6 : 1)
    correlate_cubes(const __grid_constant__ correlate_arguments own, size_t first, size_t,
                    finding *findings)
{
    using c = cube<Side, Phases>;
    extern __shared__ float2 tile[];
    float2 *layer = tile + threadIdx.x / Side * c::LAYER;
    window_place place = window_place_of(own, first + blockIdx.x);
    if (has_converged(own.measured, place.vector))
        return;
    if (threadIdx.x == 0)
        gain = 1;
    window_moments moments = find_means<Side>(place);
    float even[2][c::HALF] = {}, last[2][c::HALF] = {};
#pragma unroll 1
    for (int is_odd = 0; is_odd < 2; is_odd++) {
        float re[Side], im[Side];
        load_layers<Side, Phases>(place, is_odd, moments, tile, re, im);
        if (threadIdx.x == 0 && gain == 1) {
            findings[blockIdx.x].moments = moments;
            findings[blockIdx.x].scale = 0.25F / (Side * Side * Side);
        }
        if (gain == 1 && window_status(&moments, Side * Side * Side))
            return;
        register_fft(re, im);
        transpose<Side, Phases>(layer, re, im);
        register_fft(re, im);
        take_cross_spectrum<Side, Phases>(
            is_odd, rsqrtf(moments.energies[0]) * rsqrtf(moments.energies[1]), tile, re, im);
        register_fft(re, im);
        __syncthreads();
        transpose<Side, Phases>(layer, re, im);
        register_fft(re, im);
        finish_lines<Side, Phases>(is_odd, tile, re, im, last);
#pragma unroll
        for (int i = 0; i < Side; i++)
            even[i % 2][i / 2] = is_odd ? even[i % 2][i / 2] : last[i % 2][i / 2];
        float first_scale = rsqrtf(moments.energies[0]), second_scale = rsqrtf(moments.energies[1]);
        if (are_unequal(first_scale, second_scale)) {
            // The window starts again. A power of two rounds nothing.
            float own_gain = exp2f(rintf(log2f(second_scale / first_scale)));
            moments = {moments.count, {moments.means[0], own_gain * moments.means[1]}};
            if (threadIdx.x == 0)
                gain = own_gain;
            __syncthreads();
            is_odd = -1;
        }
    }
    float lines[2][Side];
#pragma unroll
    for (int i = 0; i < Side; i++) {
        lines[i % 2][i / 2] = even[i % 2][i / 2] + last[i % 2][i / 2];
        lines[i % 2][i / 2 + c::HALF] = even[i % 2][i / 2] - last[i % 2][i / 2];
    }
    search_volume<Side, Phases>(&tile->x, lines, own.judges, findings + blockIdx.x);
}

template <int Side, int Phases> fused_kernel kernel_of()
{
    return {correlate_cubes<Side, Phases>, cube<Side>::THREADS, 1,
            cube<Side, Phases>::SHARED_BYTES};
}

} // namespace

fused_kernel fused_cube_kernel(int side, int shared_bytes)
{
    if (side == 32)
        return shared_bytes > cube<32>::SHARED_BYTES ? kernel_of<32, 1>() : kernel_of<32, 2>();
    return side == 16 ? kernel_of<16, 1>() : fused_kernel{};
}
