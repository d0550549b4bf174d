// Turns a tile's dot products into scores. A thread slides the window's sums down one column; for
// each group of rows the block then takes prefix sums along x, whose differences are the windows'.
#include "score/score_cuda.cuh"

namespace
{

// Rows in a group, and columns that one thread adds up along each.
constexpr int GROUP = 8;

// One spare element after each thread's run keeps the runs in different banks.
__host__ __device__ constexpr int skewed(int column)
{
    return column + column / GROUP;
}

template <typename Pixel, bool Whole> struct column_reader {
    pixel_column<const Pixel> pixels;
    pixel_column<const uint8_t> mask;
    bool has_mask;
    int begin, end; // the tile's rows that lie in the frame
    Pixel pivot;

    // Where all windows are whole, what lies past the last is only kept within the frame.
    __device__ Pixel fetch(int row) const
    {
        if (Whole)
            return __ldg(&pixels[min(row, end - 1)]);
        bool inside = row < end && row >= begin;
        Pixel pixel = inside ? __ldg(&pixels[row]) : pivot;
        return inside && has_mask && __ldg(&mask[row]) ? pivot : pixel;
    }

    __device__ double relative(Pixel pixel) const
    {
        if constexpr (std::is_integral_v<Pixel>)
            return static_cast<int>(pixel) - static_cast<int>(pivot);
        else
            return static_cast<double>(pixel) - static_cast<double>(pivot);
    }

    // Of the values and their squares. Whole runs keep many loads under way.
    __device__ double2 sum_rows(int count) const
    {
        constexpr int RUN = 2 * GROUP;
        double2 sums = {0, 0};
#pragma unroll 2
        for (int first = 0; first < count; first += RUN)
#pragma unroll
            for (int row = first; row < first + RUN; row++) {
                Pixel pixel = fetch(row);
                double value = relative(row < count ? pixel : pivot);
                sums = {sums.x + value, sums.y + value * value};
            }
        return sums;
    }
};

template <typename Pixel, bool Whole>
__device__ column_reader<Pixel, Whole> open_column(const frame_format &format, const void *frames,
                                                   const tile_place &place, double pivot)
{
    int column = min(static_cast<int>(threadIdx.x), place.pixels.size[AXIS_X] - 1);
    int width = format.shape.size[AXIS_X];
    int x = place.in_frame.at[AXIS_X] + column;
    int top = place.in_frame.at[AXIS_Y];
    bool inside = Whole || (x >= 0 && x < width);
    ptrdiff_t start = static_cast<ptrdiff_t>(top) * width + x;
    return {{static_cast<const Pixel *>(frames) + blockIdx.y * shape_volume(format.shape) + start,
             width},
            {format.mask + start, width},
            format.mask != nullptr,
            -top,
            inside ? min(place.pixels.size[AXIS_Y], format.shape.size[AXIS_Y] - top) : 0,
            static_cast<Pixel>(pivot)};
}

// Makes each row's elements 1 and on into inclusive prefix sums; element 0 stays 0.
template <int Side> __device__ void prefix_rows(double2 (*rows)[skewed(Side) + 2])
{
    constexpr int RUNS = Side / GROUP;
    int run = static_cast<int>(threadIdx.x) % RUNS;
    double2 *elements = &rows[threadIdx.x / RUNS][skewed(run * GROUP) + 1];
    double2 own[GROUP];
#pragma unroll
    for (int i = 0; i < GROUP; i++) {
        own[i] = elements[i];
        if (i > 0)
            own[i] = {own[i].x + own[i - 1].x, own[i].y + own[i - 1].y};
    }
    double2 total = own[GROUP - 1];
#pragma unroll
    for (int distance = 1; distance < RUNS; distance *= 2) {
        double sum = __shfl_up_sync(WHOLE_WARP, total.x, distance, RUNS);
        double squares = __shfl_up_sync(WHOLE_WARP, total.y, distance, RUNS);
        if (run >= distance)
            total = {total.x + sum, total.y + squares};
    }
    double2 before = {total.x - own[GROUP - 1].x, total.y - own[GROUP - 1].y};
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        elements[i] = {own[i].x + before.x, own[i].y + before.y};
}

// Returns whether this thread met a score that cannot be trusted.
template <int Side, typename Pixel, bool Whole, score_method Method>
__device__ bool score_columns(const score_tiling &tiling, const score_batch &batch,
                              const f32_tile &tile)
{
    __shared__ double2 rows[GROUP][skewed(Side) + 2];
    const tile_place place = tile_place_of(&tiling, blockIdx.x);
    const auto reader =
        open_column<Pixel, Whole>(tiling.problem.frame, batch.frames, place, tile.pivot);
    const int *window = tiling.problem.pattern.shape.size;
    const int column = static_cast<int>(threadIdx.x);
    const int height = column < place.scores.size[AXIS_X] ? place.scores.size[AXIS_Y] : 0;
    const int map_width = tiling.map.size[AXIS_X];
    const int left = column == 0 ? 0 : skewed(column - 1) + 1;
    const int right = skewed(min(column + window[AXIS_X], Side) - 1) + 1;
    const size_t at = shape_index(tiling.map, place.in_map) + column;
    const pixel_column<float> map(batch.maps + blockIdx.y * shape_volume(tiling.map) + at,
                                  map_width);
    if (column < GROUP)
        rows[column][0] = {0, 0};

    // Each group's pixels are on their way while the one before is scored.
    Pixel entering[GROUP], leaving[GROUP];
    auto fetch_group = [&](int first) {
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            entering[i] = reader.fetch(first + i + window[AXIS_Y] - 1);
            leaving[i] = reader.fetch(first + i);
        }
    };
    fetch_group(0);
    double2 sums = reader.sum_rows(window[AXIS_Y] - 1);

    bool untrusted = false;
    for (int first = 0; first < place.scores.size[AXIS_Y]; first += GROUP) {
        float dots[GROUP];
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            dots[i] = first + i < height ? map[first + i] : 0;
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            double in = reader.relative(entering[i]), out = reader.relative(leaving[i]);
            sums = {sums.x + in, sums.y + in * in};
            rows[i][skewed(column) + 1] = sums;
            sums = {sums.x - out, sums.y - out * out};
        }
        fetch_group(first + GROUP);
        __syncthreads();
        prefix_rows<Side>(rows);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            if (first + i >= height)
                break;
            double2 low = rows[i][left], high = rows[i][right];
            window_cover cover =
                Whole ? window_cover{}
                      : window_cover_at(&tiling, at + static_cast<size_t>(first + i) * map_width);
            float score = f32_score(&tiling, &tile, Method, Whole, cover, high.x - low.x,
                                    high.y - low.y, dots[i]);
            map[first + i] = score;
            untrusted |= score == F32_UNTRUSTED;
        }
        __syncthreads();
    }
    return untrusted;
}

template <int Side, typename Pixel, bool Whole, score_method Method>
__global__ void __launch_bounds__(Side, Whole ? 640 / Side : 1)
    normalise_tiles(const __grid_constant__ score_tiling tiling,
                    const __grid_constant__ score_batch batch)
{
    unsigned index = blockIdx.y * gridDim.x + blockIdx.x;
    const f32_tile tile = batch.f32_tiles[index];
    bool untrusted = !tile.usable || score_columns<Side, Pixel, Whole, Method>(tiling, batch, tile);
    if (__syncthreads_or(untrusted) && threadIdx.x == 0)
        batch.f64_list[atomicAdd(batch.f64_count, 1)] = index;
}

using normaliser = void (*)(score_tiling, score_batch);

template <int Side, typename Pixel> normaliser choose_variant(const score_tiling &tiling)
{
    bool whole = !tiling.window_covers;
    if (tiling.problem.method == SCORE_ZNCC)
        return whole ? normalise_tiles<Side, Pixel, true, SCORE_ZNCC>
                     : normalise_tiles<Side, Pixel, false, SCORE_ZNCC>;
    return whole ? normalise_tiles<Side, Pixel, true, SCORE_PLAIN>
                 : normalise_tiles<Side, Pixel, false, SCORE_PLAIN>;
}

template <typename Pixel> normaliser choose_side(const score_tiling &tiling)
{
    return tiling.tile.size[AXIS_X] == F32_SMALL_SIDE
               ? choose_variant<F32_SMALL_SIDE, Pixel>(tiling)
               : choose_variant<F32_LARGE_SIDE, Pixel>(tiling);
}

normaliser choose_kernel(const score_tiling &tiling)
{
    normaliser chosen = nullptr;
    with_working_type(tiling.problem.frame.type,
                      [&](auto sample) { chosen = choose_side<decltype(sample)>(tiling); });
    return chosen;
}

} // namespace

error *f32_normalise_prepare(const score_tiling &tiling)
{
    return preload(choose_kernel(tiling));
}

void f32_normalise(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream)
{
    dim3 grid(shape_volume(tiling.tiles), batch.frame_count);
    choose_kernel(tiling)<<<grid, tiling.tile.size[AXIS_X], 0, stream>>>(tiling, batch);
}
