// A cubic window from its voxels to its vector in one block. The spectrum of 32^3 voxels is larger
// than shared memory, so the even frequencies along z go through it, and then the odd. A
// frequency's opposite, which separates the two images, is in the same half.
#include "common/register_fft.cuh"
#include "correlate/correlate_cuda.cuh"

namespace
{

template <int Side> struct cube {
    static constexpr int HALF = Side / 2;
    static constexpr int THREADS = Side * HALF; // a line along y or x each, or two along z
    static constexpr int ROW = Side + 1;
    static constexpr int LAYER = Side * ROW;
    static constexpr int SHARED_BYTES = HALF * LAYER * sizeof(float2);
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
    count = group_sum<c::THREADS>(count);
    return {count,
            {group_sum<c::THREADS>(first) / count, group_sum<c::THREADS>(second) / count},
            {0, 0},
            {0, 0}};
}

// Adds this thread's part of the sums of powers to the moments.
template <int Side>
__device__ __forceinline__ void transform_along_z(const window_place &place, bool is_odd,
                                                  window_moments &moments, float2 *tile)
{
    using c = cube<Side>;
    float sign = is_odd ? -1 : 1;
    moments.energies[0] = moments.energies[1] = moments.fourths[0] = moments.fourths[1] = 0;
#pragma unroll 1
    for (int y = threadIdx.x / Side; y < Side; y += c::HALF) {
        float re[c::HALF] = {}, im[c::HALF] = {};
        walk_line<Side>(place, y, [&](auto z, bool counts, float a, float b) {
            constexpr int AT = decltype(z)::value % c::HALF;
            a = counts ? a - moments.means[0] : 0;
            b = counts ? b - moments.means[1] : 0;
            moments.energies[0] += a * a;
            moments.energies[1] += b * b;
            moments.fourths[0] += (a * a) * (a * a);
            moments.fourths[1] += (b * b) * (b * b);
            re[AT] += decltype(z)::value < c::HALF ? a : sign * a;
            im[AT] += decltype(z)::value < c::HALF ? b : sign * b;
        });
        if (is_odd)
            turn_half_steps(re, im);
        register_fft(re, im);
#pragma unroll
        for (int i = 0; i < c::HALF; i++)
            tile[i * c::LAYER + y * c::ROW + threadIdx.x % Side] = make_float2(re[i], im[i]);
    }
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

// From a half that is transformed along z, to its correlations but for that transform.
template <int Side>
__device__ __forceinline__ void correlate_layers(bool is_odd, float scale, float2 *tile)
{
    using c = cube<Side>;
    int layer = threadIdx.x / Side, line = threadIdx.x % Side;
    float2 *column = tile + layer * c::LAYER + line, *row = tile + layer * c::LAYER + line * c::ROW;
    float re[Side], im[Side];
    read_line(column, c::ROW, re, im);
    register_fft(re, im);
    write_line(column, c::ROW, re, im);
    __syncwarp();
    read_line(row, 1, re, im);
    register_fft(re, im);
    write_line(row, 1, re, im);
    __syncthreads();

    const float2 *opposite =
        tile + (c::HALF - is_odd - layer) % c::HALF * c::LAYER + (Side - line) % Side * c::ROW;
#pragma unroll
    for (int i = 0; i < Side; i++) {
        float2 value = opposite[(Side - i) % Side];
        complex_float cross = cross_spectrum({re[i], im[i]}, {value.x, value.y});
        re[i] = scale * cross.re;
        im[i] = -scale * cross.im;
    }
    register_fft(re, im);
    __syncthreads();
    write_line(row, 1, re, im);
    __syncwarp();
    read_line(column, c::ROW, re, im);
    register_fft(re, im);
    write_line(column, c::ROW, re, im);
}

// The real part of a half's share of the lags from 0 to Side / 2 along z.
template <int Side>
__device__ __forceinline__ void finish_line(const float2 *tile, int y, bool is_odd,
                                            float (&re)[Side / 2])
{
    using c = cube<Side>;
    float im[c::HALF];
    read_line(tile + y * c::ROW + threadIdx.x % Side, c::LAYER, re, im);
    register_fft(re, im);
    if (is_odd)
        turn_half_steps(re, im);
}

// `lines` are this thread's two along z.
template <int Side>
__device__ __forceinline__ void search_volume(float *shared, float (&lines)[2][Side], bool judges,
                                              finding *found)
{
    using c = cube<Side>;
    int x = threadIdx.x % Side, ys[] = {static_cast<int>(threadIdx.x) / Side,
                                        static_cast<int>(threadIdx.x) / Side + c::HALF};
    float highest = -INFINITY, squares = 0;
#pragma unroll
    for (int i = 0; i < 2 * Side; i++) {
        shared[(i / 2 * Side + ys[i % 2]) * Side + x] = lines[i % 2][i / 2];
        highest = fmaxf(highest, lines[i % 2][i / 2]);
        squares += lines[i % 2][i / 2] * lines[i % 2][i / 2];
    }
    float top = group_max<c::THREADS>(highest);
    int index = Side * Side * Side;
#pragma unroll
    for (int i = 2 * Side - 1; i >= 0; i--)
        index = lines[i % 2][i / 2] == top ? (i / 2 * Side + ys[i % 2]) * Side + x : index;
    index = -group_max<c::THREADS>(-index) % (Side * Side * Side);
    record_peak<c::THREADS, 3>({shared, {{Side, Side, Side}}, {Side * Side, Side, 1}}, index,
                               judges, squares, found);
    if (threadIdx.x < WARP_SIZE)
        __syncwarp();

    // The highest peak hides what touches it. Then each voxel takes the greatest along z and x. The
    // lines are read again, since the registers could not hold them meanwhile.
    if (threadIdx.x == 0)
        shared[index] = INFINITY;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 2 * Side; i++)
        lines[i % 2][i / 2] = shared[(i / 2 * Side + ys[i % 2]) * Side + x];
#pragma unroll
    for (int i = 0; i < 2 * Side; i++) {
        const float *line = lines[i % 2];
        float most =
            fmaxf(line[i / 2], fmaxf(line[(i / 2 + 1) % Side], line[(i / 2 + Side - 1) % Side]));
        shared[(i / 2 * Side + ys[i % 2]) * Side + x] =
            fmaxf(most, fmaxf(__shfl_sync(WHOLE_WARP, most, x + 1, Side),
                              __shfl_sync(WHOLE_WARP, most, x + Side - 1, Side)));
    }
    __syncthreads();
    float runner_up = -INFINITY;
#pragma unroll
    for (int i = 0; i < 2 * Side; i++) {
        const float *layer = shared + i / 2 * Side * Side + x;
        int y = ys[i % 2];
        float most = fmaxf(layer[y * Side], fmaxf(layer[(y + 1) % Side * Side],
                                                  layer[(y + Side - 1) % Side * Side]));
        if (lines[i % 2][i / 2] >= most && most < INFINITY)
            runner_up = fmaxf(runner_up, most);
    }
    runner_up = group_max<c::THREADS>(runner_up);
    if (threadIdx.x == 0)
        found->peak.runner_up = runner_up;
}

template <int Side>
__global__ void __launch_bounds__(cube<Side>::THREADS, Side == 16 ? 6 : 1)
    correlate_cubes(const __grid_constant__ correlate_arguments own, size_t first, size_t,
                    finding *findings)
{
    using c = cube<Side>;
    extern __shared__ float2 tile[];
    window_place place = window_place_of(own, first + blockIdx.x);
    window_moments moments = find_means<Side>(place);
    float even[2][c::HALF] = {}, last[2][c::HALF] = {}, scale = 0;
#pragma unroll 1
    for (int is_odd = 0; is_odd < 2; is_odd++) {
        transform_along_z<Side>(place, is_odd, moments, tile);
        moments.energies[0] = group_sum<c::THREADS>(moments.energies[0]);
        moments.energies[1] = group_sum<c::THREADS>(moments.energies[1]);
        if (own.judges && is_odd) {
            moments.fourths[0] = group_sum<c::THREADS>(moments.fourths[0]);
            moments.fourths[1] = group_sum<c::THREADS>(moments.fourths[1]);
        }
        if (threadIdx.x == 0) {
            findings[blockIdx.x].moments = moments;
            findings[blockIdx.x].scale = 0.25F / (Side * Side * Side);
        }
        if (window_status(&moments, Side * Side * Side))
            return;
        scale = rsqrtf(moments.energies[0]) * rsqrtf(moments.energies[1]);
        correlate_layers<Side>(is_odd, scale, tile);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 2; i++) {
            finish_line<Side>(tile, threadIdx.x / Side + i * c::HALF, is_odd, last[i]);
#pragma unroll
            for (int z = 0; z < c::HALF; z++)
                even[i][z] = is_odd ? even[i][z] : last[i][z];
        }
        __syncthreads();
    }
    float lines[2][Side];
#pragma unroll
    for (int i = 0; i < Side; i++) {
        lines[i % 2][i / 2] = even[i % 2][i / 2] + last[i % 2][i / 2];
        lines[i % 2][i / 2 + c::HALF] = even[i % 2][i / 2] - last[i % 2][i / 2];
    }
    search_volume<Side>(&tile->x, lines, own.judges, findings + blockIdx.x);
}

template <int Side> fused_kernel kernel_of()
{
    return {correlate_cubes<Side>, cube<Side>::THREADS, 1, cube<Side>::SHARED_BYTES};
}

} // namespace

fused_kernel fused_cube_kernel(int side)
{
    return side == 16 ? kernel_of<16>() : side == 32 ? kernel_of<32>() : fused_kernel{};
}
