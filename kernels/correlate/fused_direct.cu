// A window of any shape that fits shared memory, from its pixels to its vector or its ensemble in
// one block. Its lines are transformed by the definition, which for short ones costs less than the
// trips through device memory that cuFFT needs, and is the same code for every length.
#include <type_traits>

#include "correlate/correlate_cuda.cuh"

namespace
{

// Odd, so that neither a row nor a column meets in one bank.
__host__ __device__ int direct_pitch(shape window)
{
    return window.size[AXIS_X] | 1;
}

// The window in shared memory: the first image is the real part, and the second the imaginary.
struct tile {
    float2 *cells;
    shape window;
    int pitch;

    __device__ int index(point at) const
    {
        return (at.at[AXIS_Z] * window.size[AXIS_Y] + at.at[AXIS_Y]) * pitch + at.at[AXIS_X];
    }

    __device__ float2 &operator[](point at) const { return cells[index(at)]; }

    // `step` is -1, 0 or 1.
    __device__ int wrapped(int axis, int at, int step) const
    {
        at += step;
        return at < 0 ? window.size[axis] - 1 : at == window.size[axis] ? 0 : at;
    }
};

// `Longest` bounds the sides. A thread keeps to one column.
template <int Longest, int Threads, typename Visitor>
__device__ __forceinline__ void for_own_cells(shape window, Visitor visit)
{
    int x = threadIdx.x % Longest;
    int depth = x < window.size[AXIS_X] ? window.size[AXIS_Z] : 0;
    for (int z = 0; z < depth; z++)
#pragma unroll 4
        for (int y = threadIdx.x / Longest; y < window.size[AXIS_Y]; y += Threads / Longest)
            visit(point_make(z, y, x));
}

// Leaves each image less its mean, and with an energy of 1.
template <int Longest, int Threads>
__device__ __forceinline__ window_moments load_window(const window_place &place, tile tile)
{
    // A thread adds up hundreds of voxels, whose rounding in a float would pass for contrast.
    using Sum = std::conditional_t<Threads == Longest, float, double>;
    Sum first_sum = 0, second_sum = 0;
    float count = 0;
    float2 energy = {0, 0}, fourths = {0, 0};
    with_window(place, [&](auto *first, auto *second) {
        for_own_cells<Longest, Threads>(tile.window, [&](point at) {
            float a = 0, b = 0;
            bool counts =
                load_both(first, second, shape_index(place.images->region.shape, at), a, b);
            tile[at] = {counts ? a : NAN, b};
            count += counts;
            first_sum += a;
            second_sum += b;
        });
    });
    count = group_sum<Threads>(count);
    float2 mean = {static_cast<float>(group_sum<Threads>(first_sum) / count),
                   static_cast<float>(group_sum<Threads>(second_sum) / count)};
    for_own_cells<Longest, Threads>(tile.window, [&](point at) {
        float2 value = tile[at];
        tile[at] = value =
            isnan(value.x) ? float2{0, 0} : float2{value.x - mean.x, value.y - mean.y};
        float2 squares = {value.x * value.x, value.y * value.y};
        energy = {energy.x + squares.x, energy.y + squares.y};
        fourths = {fourths.x + squares.x * squares.x, fourths.y + squares.y * squares.y};
    });
    energy = {group_sum<Threads>(energy.x), group_sum<Threads>(energy.y)};
    float2 scale = {rsqrtf(energy.x), rsqrtf(energy.y)};
    for_own_cells<Longest, Threads>(
        tile.window, [&](point at) { tile[at] = {tile[at].x * scale.x, tile[at].y * scale.y}; });
    return {count,
            {mean.x, mean.y},
            {energy.x, energy.y},
            {group_sum<Threads>(fourths.x), group_sum<Threads>(fourths.y)}};
}

__device__ __forceinline__ void add_product(float2 &total, float factor, float2 value)
{
    total = {fmaf(factor, value.x, total.x), fmaf(factor, value.y, total.y)};
}

// Pairing each element with its opposite gives two frequencies for a quarter of the products. In a
// line of even length, the even and the odd elements' parts also give two more.
template <int Longest>
__device__ __forceinline__ void transform_line(float2 *line, int stride, int length,
                                               const direct_turns *turns)
{
    constexpr int HALF = Longest / 2, RUN = HALF / 4;
    float2 first = line[0], sums[HALF], rests[HALF];
#pragma unroll
    for (int j = 1; j <= HALF; j++) {
        float2 a = 2 * j <= length ? line[j * stride] : float2{0, 0};
        float2 b = 2 * j < length ? line[(length - j) * stride] : float2{0, 0};
        sums[j - 1] = {a.x + b.x, a.y + b.y};
        rests[j - 1] = {a.x - b.x, a.y - b.y};
    }
    auto store = [&](int k, float2 cosines, float2 sines) {
        line[(k ? length - k : 0) * stride] = {cosines.x - sines.y, cosines.y + sines.x};
        line[k * stride] = {cosines.x + sines.y, cosines.y - sines.x};
    };
#pragma unroll 1
    for (int k = 0; k <= length / (length % 2 ? 2 : 4); k++) {
        const auto *row = reinterpret_cast<const float4 *>(turns->at[k]);
        float2 odd_cosines = {0, 0}, odd_sines = {0, 0}, even_cosines = first, even_sines = {0, 0};
#pragma unroll
        for (int j = 0; j < HALF; j += 2) {
            if (j % RUN == 0 && j > RUN && j >= length / 2)
                break;
            float4 two = __ldg(row + j / 2);
            add_product(odd_cosines, two.x, sums[j]);
            add_product(odd_sines, two.y, rests[j]);
            add_product(even_cosines, two.z, sums[j + 1]);
            add_product(even_sines, two.w, rests[j + 1]);
        }
        store(k, {even_cosines.x + odd_cosines.x, even_cosines.y + odd_cosines.y},
              {odd_sines.x + even_sines.x, odd_sines.y + even_sines.y});
        if (length % 2 == 0)
            store(length / 2 - k, {even_cosines.x - odd_cosines.x, even_cosines.y - odd_cosines.y},
                  {odd_sines.x - even_sines.x, odd_sines.y - even_sines.y});
    }
}

template <int Longest, int Threads>
__device__ __forceinline__ void transform_axis(tile tile, int axis, const direct_turns *turns)
{
    int depth = tile.window.size[AXIS_Z], height = tile.window.size[AXIS_Y],
        width = tile.window.size[AXIS_X];
    int layer = height * tile.pitch, across = axis == AXIS_X ? 1 : width;
    int length = axis == AXIS_X ? width : axis == AXIS_Y ? height : depth;
    int stride = axis == AXIS_X ? 1 : axis == AXIS_Y ? tile.pitch : layer;
    __syncthreads();
    for (unsigned line = threadIdx.x; line * length < depth * height * width; line += Threads)
        transform_line<Longest>(tile.cells + line / across * (axis == AXIS_Y ? layer : tile.pitch) +
                                    line % across,
                                stride, length, turns + axis);
}

// Leaves the conjugate, so that the inverse is another forward transform.
template <int Longest, int Threads> __device__ __forceinline__ void take_cross_spectrum(tile tile)
{
    __syncthreads();
    for_own_cells<Longest, Threads>(tile.window, [&](point at) {
        point negative;
#pragma unroll
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            negative.at[axis] = at.at[axis] ? tile.window.size[axis] - at.at[axis] : 0;
        float2 &own = tile[at], &opposite = tile[negative];
        if (&own > &opposite)
            return;
        complex_float cross = cross_spectrum({own.x, own.y}, {opposite.x, opposite.y});
        opposite = {cross.re, cross.im};
        own = {cross.re, -cross.im};
    });
}

// The plane is real, so the imaginary parts are free to
// hold the greatest of each three along x.
template <int Longest, int Threads>
__device__ __forceinline__ void search_plane(tile tile, bool judges, finding *found)
{
    float top = -INFINITY, squares = 0;
    int top_index = 0;
    for_own_cells<Longest, Threads>(tile.window, [&](point at) {
        float2 *own = &tile[at], *row = own - at.at[AXIS_X];
        float value = own->x;
        own->y = fmaxf(value, fmaxf(row[tile.wrapped(AXIS_X, at.at[AXIS_X], -1)].x,
                                    row[tile.wrapped(AXIS_X, at.at[AXIS_X], 1)].x));
        top_index = value > top ? static_cast<int>(shape_index(tile.window, at)) : top_index;
        top = fmaxf(top, value);
        squares += value * value;
    });
    size_t index = rank_key_index(
        group_max<Threads>(static_cast<unsigned long long>(rank_key(top, top_index))));
    plane_view view = {&tile.cells->x,
                       tile.window,
                       {2 * tile.window.size[AXIS_Y] * tile.pitch, 2 * tile.pitch, 2}};
    record_peak<Threads, Threads == Longest ? 2 : 3>(view, index, judges, squares, found);
    point peak = shape_point(tile.window, index);
    __syncthreads();
    // The highest peak hides what touches it.
    if (threadIdx.x < 3)
        tile[point_make(peak.at[AXIS_Z], peak.at[AXIS_Y],
                        tile.wrapped(AXIS_X, peak.at[AXIS_X], static_cast<int>(threadIdx.x) - 1))]
            .y = INFINITY;
    __syncthreads();
    float runner_up = 0;
    for_own_cells<Longest, Threads>(tile.window, [&](point at) {
        auto around = [&](int dz) {
            int z = tile.wrapped(AXIS_Z, at.at[AXIS_Z], dz), y = at.at[AXIS_Y], x = at.at[AXIS_X];
            return fmaxf(tile[point_make(z, y, x)].y,
                         fmaxf(tile[point_make(z, tile.wrapped(AXIS_Y, y, -1), x)].y,
                               tile[point_make(z, tile.wrapped(AXIS_Y, y, 1), x)].y));
        };
        float value = tile[at].x;
        if (value >= around(0) && (Threads == Longest || value >= fmaxf(around(-1), around(1))))
            runner_up = fmaxf(runner_up, value);
    });
    runner_up = group_max<Threads>(runner_up);
    if (threadIdx.x == 0)
        found->peak.runner_up = runner_up;
}

// An image's window has a thread for each line, and a volume's has more.
template <int Longest, int Threads>
__global__ void __launch_bounds__(Threads)
    correlate_directly(const __grid_constant__ correlate_arguments own, size_t first_window,
                       const direct_turns *__restrict__ turns, bool is_ensemble, void *output)
{
    extern __shared__ float2 cells[];
    constexpr int AXES = Threads == Longest ? 2 : 3;
    shape window = own.grid.window;
    window.size[AXIS_Z] = AXES == 2 ? 1 : window.size[AXIS_Z];
    tile tile = {cells, window, direct_pitch(window)};
    window_place place = window_place_of(own, first_window + blockIdx.x);
    if (has_converged(own.measured, place.vector))
        return;
    window_moments moments = load_window<Longest, Threads>(place, tile);
    uint32_t status = window_status(&moments, shape_volume(window));
#pragma unroll 1
    for (int pass = 0; !status && pass < 2 * AXES; pass++) {
        if (pass == AXES)
            take_cross_spectrum<Longest, Threads>(tile);
        transform_axis<Longest, Threads>(tile, AXIS_X - pass % AXES, turns);
    }
    __syncthreads();
    float scale = 0.25F / static_cast<float>(shape_volume(window));
    if (is_ensemble) {
        ensemble_node node = ensemble_node_of(own, place, moments, output);
        double covariance =
            scale * sqrt(static_cast<double>(moments.energies[0]) * moments.energies[1]);
        if (!status)
            for_own_cells<Longest, Threads>(window, [&](point at) {
                node.add(shape_index(window, at), covariance * tile[at].x);
            });
        return;
    }
    finding *found = static_cast<finding *>(output) + blockIdx.x;
    if (threadIdx.x == 0) {
        found->moments = moments;
        found->scale = scale;
    }
    if (!status)
        search_plane<Longest, Threads>(tile, own.judges, found);
}

template <int Longest, int Threads> direct_kernel kernel_of(shape window)
{
    return {correlate_directly<Longest, Threads>, Threads,
            static_cast<int>(shape_rows(window) * direct_pitch(window) * sizeof(float2))};
}

} // namespace

direct_kernel direct_kernel_of(const correlate_problem &problem, direct_turns turns[AXIS_COUNT])
{
    shape window = problem.window;
    int longest = int_max(window.size[AXIS_Z], int_max(window.size[AXIS_Y], window.size[AXIS_X]));
    if (longest > DIRECT_LONGEST)
        return {};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int k = 0; k < DIRECT_LONGEST / 2; k++)
            for (int j = 1; j <= DIRECT_LONGEST / 2; j++) {
                double angle = 2 * M_PI * (j * k % window.size[axis]) / window.size[axis];
                turns[axis].at[k][j - 1] = {static_cast<float>(cos(angle)),
                                            static_cast<float>(sin(angle))};
            }
    if (problem.axis_count == 2)
        return longest <= 32 ? kernel_of<32, 32>(window) : kernel_of<64, 64>(window);
    return longest <= 32 ? kernel_of<32, 512>(window) : kernel_of<64, 256>(window);
}
