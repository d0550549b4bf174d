// A square window from its pixels to its vector in one kernel. Each of its threads holds a line in
// registers, both images in one complex transform, and the lines are transposed in shared memory.
#include <climits>

#include "common/pixel_column.cuh"
#include "common/register_fft.cuh"
#include "correlate/correlate_cuda.cuh"

namespace
{

// A window's threads. Those past its last line repeat that, and add nothing to a sum.
template <int Side> constexpr int GROUP = Side <= 16 ? 16 : Side <= WARP_SIZE ? WARP_SIZE : 64;
template <int Side> constexpr int BLOCK_WINDOWS = Side > WARP_SIZE ? 1 : 128 / GROUP<Side>;

template <int Side> __device__ __forceinline__ void sync_window()
{
    if (Side > WARP_SIZE)
        __syncthreads();
    else
        __syncwarp();
}

template <int Side, typename Value> __device__ __forceinline__ Value of_own_line(Value value)
{
    return Side == GROUP<Side> || threadIdx.x % GROUP<Side> < Side ? value : 0;
}

template <int Side> __device__ __forceinline__ float window_sum(float value)
{
    return group_sum<GROUP<Side>>(of_own_line<Side>(value));
}

template <int Side> __device__ __forceinline__ float window_sum(const float (&line)[Side])
{
    float sum = line[0];
#pragma unroll
    for (int y = 1; y < Side; y++)
        sum += line[y];
    return window_sum<Side>(sum);
}

// Finds the moments' count and means again, and puts those in the place of what does not count. A
// window without gaps keeps its bits.
template <int Side>
__device__ __forceinline__ void fill_gaps(float (&re)[Side], float (&im)[Side],
                                          window_moments &moments)
{
    float count = 0, first_sum = 0, second_sum = 0;
#pragma unroll
    for (int y = 0; y < Side; y++)
        if (!isnan(re[y] + im[y])) {
            count++;
            first_sum += re[y];
            second_sum += im[y];
        }
    moments.count = window_sum<Side>(count);
    moments.means[0] = window_sum<Side>(first_sum) / fmaxf(moments.count, 1);
    moments.means[1] = window_sum<Side>(second_sum) / fmaxf(moments.count, 1);
#pragma unroll
    for (int y = 0; y < Side; y++)
        if (isnan(re[y] + im[y])) {
            re[y] = moments.means[0];
            im[y] = moments.means[1];
        }
}

// Takes the image's mean off. Only a window that is judged needs the fourth powers.
template <int Side>
__device__ __forceinline__ void centre(float (&line)[Side], int image, bool judges,
                                       window_moments &moments)
{
    float energy = 0, fourths = 0;
#pragma unroll
    for (int y = 0; y < Side; y++)
        line[y] -= moments.means[image];
    if (judges) {
#pragma unroll
        for (int y = 0; y < Side; y++) {
            float square = line[y] * line[y];
            energy += square;
            fourths += square * square;
        }
        moments.fourths[image] = window_sum<Side>(fourths);
    } else {
#pragma unroll
        for (int y = 0; y < Side; y++)
            energy += line[y] * line[y];
    }
    moments.energies[image] = window_sum<Side>(energy);
}

// Leaves each image less its mean, and records the moments and the scale.
template <int Side>
__device__ __forceinline__ void load_column(const window_place &place, int x, bool judges,
                                            float (&re)[Side], float (&im)[Side], finding *found)
{
    with_window(place, [&](auto *first, auto *second) {
        int width = place.images->region.shape.size[AXIS_X];
        pixel_column firsts(first + x, width), seconds(second + x, width);
#pragma unroll
        for (int y = 0; y < Side; y++) {
            re[y] = __ldg(&firsts[y]);
            im[y] = __ldg(&seconds[y]);
        }
    });
    window_moments moments = {Side * Side,
                              {window_sum(re) / (Side * Side), window_sum(im) / (Side * Side)}};
    if (__any_sync(WHOLE_WARP, isnan(moments.means[0] + moments.means[1])))
        fill_gaps(re, im, moments);
    centre(re, 0, judges, moments);
    centre(im, 1, judges, moments);
    uint32_t status = window_status(&moments, Side * Side);
    float first_scale = rsqrtf(moments.energies[0]), second_scale = rsqrtf(moments.energies[1]);
    bool is_unequal = !status && are_unequal(first_scale, second_scale);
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

// From both images' columns to the plane's, in `re`. Unrolled, it is 3% faster and twice as long
// to compile, which the default windows are worth.
template <int Side>
__device__ __forceinline__ void correlate_lines(float2 *tile, int line, float (&re)[Side],
                                                float (&im)[Side])
{
#pragma unroll(Side % WARP_SIZE ? 1 : 3)
    for (int pass = 0; pass < 3; pass++) {
        register_fft(re, im);
        share_line(tile, line, re, im);
        if (pass == 2)
            break;
        if (pass == 0) {
#pragma unroll
            for (int i = 0; i < Side; i++) {
                float2 value = tile[line * (Side + 1) + i];
                re[i] = value.x;
                im[i] = value.y;
            }
            continue;
        }
#pragma unroll
        for (int i = 0; i < Side; i++) {
            float2 opposite = tile[(Side - i) % Side * (Side + 1) + (Side - line) % Side];
            cross_in_place(re[i], im[i], opposite, 1);
        }
    }
    // The lines of the second half are the conjugates of those of the first, and the result is
    // real.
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
    int column[Side], threes[Side], highest = 0;
    sync_window<Side>();
#pragma unroll
    for (int y = 0; y < Side; y++)
        plane[y * Side + x] = column[y] = __float_as_int(values[y]);
#pragma unroll
    for (int y = 0; y < Side; y++)
        near[y * Side + x] = threes[y] =
            greatest(column[y], column[(y + 1) % Side], column[(y + Side - 1) % Side]);
    // The top's row is found among three at a time, and then by reading those again.
    auto middle = [](int first) { return min(first + 1, Side - 2); };
#pragma unroll
    for (int y = 0; y < Side; y += 3)
        highest = max(highest, threes[middle(y)]);
    int top = group_max<GROUP<Side>>(highest), row = Side;
#pragma unroll
    for (int y = (Side - 1) / 3 * 3; y >= 0; y -= 3)
        row = threes[middle(y)] == top ? middle(y) - 1 : row;
    if (row < Side)
        row += plane[row * Side + x] == top ? 0 : plane[(row + 1) * Side + x] == top ? 1 : 2;
    int index = -group_max<GROUP<Side>>(-(row * Side + x)) % (Side * Side);
    sync_window<Side>();
    // The highest peak hides what touches it.
    if (x < 3)
        near[(index / Side + x + Side - 1) % Side * Side + index % Side] = INT_MAX;
    sync_window<Side>();
    const int *left = near + (x + Side - 1) % Side, *right = near + (x + 1) % Side;
    int runner_up = 0;
    auto if_peak = [&](int y) {
        int most = greatest(near[y * Side + x], left[y * Side], right[y * Side]);
        return column[y] == most ? most : 0;
    };
#pragma unroll
    for (int y = 0; y < Side; y += 2)
        runner_up = greatest(runner_up, if_peak(y), if_peak(y + 1));
    float squares = 0;
    if (judges) {
#pragma unroll
        for (int y = 0; y < Side; y++)
            squares += values[y] * values[y];
    }
    runner_up = group_max<GROUP<Side>>(runner_up);
    record_peak<GROUP<Side>, 2>(
        {reinterpret_cast<const float *>(plane), {{1, Side, Side}}, {0, Side, 1}}, index, judges,
        of_own_line<Side>(squares), found);
    if (x == 0)
        found->peak.runner_up = __int_as_float(runner_up);
}

// Threads past the last window repeat it, into spare findings.
template <int Side>
__global__ void __launch_bounds__(BLOCK_WINDOWS<Side> *GROUP<Side>, Side <= 16          ? 8
                                                                    : Side <= WARP_SIZE ? 5
                                                                    : Side > 48         ? 4
                                                                                        : 6)
    correlate_squares(const __grid_constant__ correlate_arguments own, size_t first, size_t count,
                      finding *findings)
{
    __shared__ float2 tiles[BLOCK_WINDOWS<Side>][Side * (Side + 1)];
    float2 *tile = tiles[threadIdx.x / GROUP<Side>];
    int line = min(threadIdx.x % GROUP<Side>, Side - 1);
    unsigned window = blockIdx.x * BLOCK_WINDOWS<Side> + threadIdx.x / GROUP<Side>;
    window_place place = window_place_of(own, first + size_min(window, count - 1));
    if (own.measured && __all_sync(WHOLE_WARP, has_converged(own.measured, place.vector)))
        return;
    float re[Side], im[Side];
    load_column(place, line, own.judges, re, im, findings + window);
    correlate_lines(tile, line, re, im);
    search_plane(reinterpret_cast<int *>(tile), line, re, own.judges, findings + window);
}

template <int Side, int... Others> fused_kernel kernel_of(int side)
{
    if (side == Side)
        return {correlate_squares<Side>, BLOCK_WINDOWS<Side> * GROUP<Side>, BLOCK_WINDOWS<Side>, 0};
    if constexpr (sizeof...(Others) > 0)
        return kernel_of<Others...>(side);
    return {};
}

} // namespace

// The multiples of 4 whose other factors are 2, 3 and 5.
fused_kernel fused_square_kernel(int side)
{
    return kernel_of<8, 12, 16, 20, 24, 32, 36, 40, 48, 60, 64>(side);
}
