// A square window from its pixels to its vector in one kernel. Each of its threads holds a line in
// registers, both images in one complex transform, and the lines are transposed in shared memory.
#include <climits>

#include "common/pixel_column.cuh"
#include "common/register_fft.cuh"
#include "correlate/correlate_cuda.cuh"

namespace
{

template <int Side> constexpr int BLOCK_WINDOWS = Side > WARP_SIZE ? 1 : 128 / Side;

constexpr float UNEQUAL = 4;

template <int Side> __device__ __forceinline__ void sync_window()
{
    if (Side > WARP_SIZE)
        __syncthreads();
    else
        __syncwarp();
}

// Leaves each image less its mean, and records the moments and the scale.
template <int Side>
__device__ __forceinline__ void load_column(const window_place &place, int x, float (&re)[Side],
                                            float (&im)[Side], finding *found)
{
    window_moments moments = {};
    with_window(place, [&](auto *first, auto *second) {
        int width = place.images->region.shape.size[AXIS_X];
        unsigned long long counted = 0;
        float first_sum = 0, second_sum = 0;
        pixel_column firsts(first + x, width), seconds(second + x, width);
#pragma unroll
        for (int y = 0; y < Side; y++) {
            counted |=
                static_cast<unsigned long long>(load_both(&firsts[y], &seconds[y], 0, re[y], im[y]))
                << y;
            first_sum += re[y];
            second_sum += im[y];
        }
        moments.count =
            sizeof *first < sizeof(float) ? Side * Side : group_sum<Side>(__popcll(counted));
        moments.means[0] = group_sum<Side>(first_sum) / moments.count;
        moments.means[1] = group_sum<Side>(second_sum) / moments.count;
#pragma unroll
        for (int y = 0; y < Side; y++) {
            re[y] = counted >> y & 1 ? re[y] - moments.means[0] : 0;
            im[y] = counted >> y & 1 ? im[y] - moments.means[1] : 0;
        }
    });
    float first_energy = 0, second_energy = 0, first_fourths = 0, second_fourths = 0;
#pragma unroll
    for (int y = 0; y < Side; y++) {
        float first = re[y] * re[y], second = im[y] * im[y];
        first_energy += first;
        second_energy += second;
        first_fourths += first * first;
        second_fourths += second * second;
    }
    moments.energies[0] = group_sum<Side>(first_energy);
    moments.energies[1] = group_sum<Side>(second_energy);
    moments.fourths[0] = group_sum<Side>(first_fourths);
    moments.fourths[1] = group_sum<Side>(second_fourths);
    uint32_t status = window_status(&moments, Side * Side);
    float first_scale = rsqrtf(moments.energies[0]), second_scale = rsqrtf(moments.energies[1]);
    // In one transform, the rounding of a much stronger image would drown the other.
    bool is_unequal =
        !status && (first_scale > UNEQUAL * second_scale || second_scale > UNEQUAL * first_scale);
    if (x == 0) {
        found->moments = moments;
        found->scale = (is_unequal ? 1 : first_scale * second_scale) * (0.25F / (Side * Side));
    }
    if (!is_unequal)
        return;
#pragma unroll
    for (int y = 0; y < Side; y++) {
        re[y] *= first_scale;
        im[y] *= second_scale;
    }
}

template <int Side>
__device__ __forceinline__ void share_line(float2 *tile, int line, const float (&re)[Side],
                                           const float (&im)[Side])
{
    sync_window<Side>();
#pragma unroll
    for (int i = 0; i < Side; i++)
        tile[i * (Side + 1) + line] = make_float2(re[i], im[i]);
    sync_window<Side>();
}

template <int Side>
__device__ __forceinline__ void transform(float2 *tile, int line, float (&re)[Side],
                                          float (&im)[Side])
{
    register_fft(re, im);
    share_line(tile, line, re, im);
#pragma unroll
    for (int i = 0; i < Side; i++) {
        float2 value = tile[line * (Side + 1) + i];
        re[i] = value.x;
        im[i] = value.y;
    }
    register_fft(re, im);
}

// The lines of the second half are the conjugates of those of the first, and the result is real.
template <int Side>
__device__ __forceinline__ void transform_to_real(float2 *tile, int line, float (&re)[Side],
                                                  float (&im)[Side])
{
    register_fft(re, im);
    share_line(tile, line, re, im);
    float half_re[Side / 2 + 1], half_im[Side / 2 + 1];
#pragma unroll
    for (int i = 0; i <= Side / 2; i++) {
        float2 value = tile[line * (Side + 1) + i];
        half_re[i] = value.x;
        half_im[i] = value.y;
    }
    register_fft_to_real<Side>(half_re, half_im, re);
}

// As integers, floats keep their order unless both are negative, and no peak that matters is.
// Recent GPUs take the greatest of three integers in one instruction.
__device__ __forceinline__ int greatest(int a, int b, int c)
{
    return max(max(a, b), c);
}

// `values` are this thread's column of the plane.
template <int Side>
__device__ __forceinline__ void search_plane(int *plane, int x, const float (&values)[Side],
                                             bool judges, finding *found)
{
    int *near = plane + Side * Side;
    int column[Side], highest = 0;
    sync_window<Side>();
#pragma unroll
    for (int y = 0; y < Side; y++)
        plane[y * Side + x] = column[y] = __float_as_int(values[y]);
#pragma unroll
    for (int y = 0; y < Side; y += 2)
        highest = greatest(highest, column[y], column[y + 1]);
    int top = group_max<Side>(highest), row = Side;
#pragma unroll
    for (int y = Side - 1; y >= 0; y--)
        row = column[y] == top ? y : row;
    int index = -group_max<Side>(-(row * Side + x)) % (Side * Side);
#pragma unroll
    for (int y = 0; y < Side; y++)
        near[y * Side + x] =
            greatest(column[y], column[(y + 1) % Side], column[(y + Side - 1) % Side]);
    sync_window<Side>();
    // The highest peak hides what touches it.
    if (x < 3)
        near[(index / Side + x + Side - 1) % Side * Side + index % Side] = INT_MAX;
    sync_window<Side>();
    const int *left = near + (x + Side - 1) % Side, *right = near + (x + 1) % Side;
    int runner_up = 0;
#pragma unroll
    for (int y = 0; y < Side; y++)
        if (column[y] >= greatest(near[y * Side + x], left[y * Side], right[y * Side]))
            runner_up = max(runner_up, column[y]);
    float squares = 0;
#pragma unroll
    for (int y = 0; y < Side; y++)
        squares += values[y] * values[y];
    runner_up = group_max<Side>(runner_up);
    record_peak<Side, 2>({reinterpret_cast<const float *>(plane), {{1, Side, Side}}, {0, Side, 1}},
                         index, judges, squares, found);
    if (x == 0)
        found->peak.runner_up = __int_as_float(runner_up);
}

// Threads past the last window repeat it, into spare findings.
template <int Side>
__global__ void __launch_bounds__(BLOCK_WINDOWS<Side> *Side, Side == 16 ? 8 : 4)
    correlate_squares(const __grid_constant__ correlate_arguments own, size_t first, size_t count,
                      finding *findings)
{
    __shared__ float2 tiles[BLOCK_WINDOWS<Side>][Side * (Side + 1)];
    float2 *tile = tiles[threadIdx.x / Side];
    int line = threadIdx.x % Side;
    unsigned window = blockIdx.x * BLOCK_WINDOWS<Side> + threadIdx.x / Side;
    float re[Side], im[Side];
    load_column(window_place_of(own, first + size_min(window, count - 1)), line, re, im,
                findings + window);
    transform(tile, line, re, im);

    share_line(tile, line, re, im);
#pragma unroll
    for (int i = 0; i < Side; i++) {
        float2 opposite = tile[(Side - i) % Side * (Side + 1) + (Side - line) % Side];
        complex_float cross = cross_spectrum({re[i], im[i]}, {opposite.x, opposite.y});
        re[i] = cross.re;
        im[i] = -cross.im;
    }
    transform_to_real(tile, line, re, im);

    search_plane(reinterpret_cast<int *>(tile), line, re, own.judges, findings + window);
}

template <int Side> fused_kernel kernel_of()
{
    return {correlate_squares<Side>, BLOCK_WINDOWS<Side> * Side, BLOCK_WINDOWS<Side>, 0};
}

} // namespace

fused_kernel fused_square_kernel(int side)
{
    return side == 16   ? kernel_of<16>()
           : side == 32 ? kernel_of<32>()
           : side == 64 ? kernel_of<64>()
                        : fused_kernel{};
}
