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

// A conversion from 64 bits is as slow as double. This one rounds each half.
template <typename Long> __device__ float to_float(Long value)
{
    using High = std::conditional_t<std::is_signed_v<Long>, int, unsigned>;
    return fmaf(static_cast<float>(static_cast<High>(value >> 32)), 0x1p32F,
                static_cast<float>(static_cast<unsigned>(value)));
}

// Of pixels less the pivot, in quanta. Integers are as exact as doubles, and on most GPUs much
// faster.
template <typename Pixel> struct pixel_sums {
    using Sum = std::conditional_t<std::is_integral_v<Pixel>, int, long long>;
    using Squares = std::conditional_t<sizeof(Pixel) == 2, long long, Sum>;
    Squares squares;
    Sum sum;

    __device__ static pixel_sums of(int value)
    {
        return {static_cast<Squares>(value) * value, value};
    }

    __device__ pixel_sums operator+(pixel_sums other) const
    {
        return {squares + other.squares, sum + other.sum};
    }

    __device__ pixel_sums operator-(pixel_sums other) const
    {
        return {squares - other.squares, sum - other.sum};
    }

    __device__ float spread(float count) const
    {
        unsigned whole = __float2uint_rn(count);
        if constexpr (std::is_integral_v<Pixel>) {
            return __fdividef(to_float(static_cast<unsigned long long>(squares) * whole -
                                       static_cast<long long>(sum) * sum),
                              count);
        } else {
            // Those products would overflow, so the squares are first moved to about the mean.
            int mean = __float2int_rn(__fdividef(to_float(sum), count));
            int rest = static_cast<int>(sum - static_cast<long long>(mean) * whole);
            auto left = static_cast<float>(rest);
            return to_float(squares - mean * (sum + rest)) - __fdividef(left * left, count);
        }
    }
};

// A power of two. In these the tile's squares fit the sums, and rounding a pixel to them adds
// little to the transform's error. Whole numbers that are known to be exact stay so.
template <typename Pixel> __device__ float quantum_of(const f32_tile &tile, float pixels)
{
    if (std::is_integral_v<Pixel>)
        return 1;
    float reach = sqrtf(tile.norm * tile.norm + pixels * tile.centre * tile.centre);
    return reach > 0 ? ldexpf(1, ilogbf(reach) - 29) : 1;
}

// In shared memory, where member by member they would take twice as long.
template <typename Sums> class stored
{
  public:
    __device__ void put(Sums sums)
    {
        int4 own = {};
        memcpy(&own, &sums.squares, sizeof sums.squares);
        memcpy(&own.z, &sums.sum, sizeof sums.sum);
        bits = own;
    }

    __device__ Sums get() const
    {
        int4 own = bits;
        Sums sums;
        memcpy(&sums.squares, &own, sizeof sums.squares);
        memcpy(&sums.sum, &own.z, sizeof sums.sum);
        return sums;
    }

  private:
    int4 bits;
};

template <typename Pixel, bool Whole> struct column_reader {
    using sums = pixel_sums<Pixel>;

    pixel_column<const Pixel> pixels;
    pixel_column<const uint8_t> mask;
    bool has_mask;
    int begin, end; // the tile's rows that lie in the frame
    Pixel pivot;
    float per_quantum;

    // Where all windows are whole, what lies past the last is only kept within the frame.
    __device__ Pixel fetch(int row) const
    {
        if (Whole)
            return __ldg(&pixels[min(row, end - 1)]);
        bool inside = row < end && row >= begin;
        Pixel pixel = inside ? __ldg(&pixels[row]) : pivot;
        return inside && has_mask && __ldg(&mask[row]) ? pivot : pixel;
    }

    __device__ sums sums_of(Pixel pixel) const
    {
        if constexpr (std::is_integral_v<Pixel>)
            return sums::of(pixel - pivot);
        else
            return sums::of(__float2int_rn(static_cast<float>(pixel - pivot) * per_quantum));
    }

    // Whole runs keep many loads under way.
    __device__ sums sum_rows(int count) const
    {
        constexpr int RUN = 2 * GROUP;
        sums total = {};
#pragma unroll 2
        for (int first = 0; first < count; first += RUN)
#pragma unroll
            for (int row = first; row < first + RUN; row++) {
                Pixel pixel = fetch(row);
                total = total + sums_of(row < count ? pixel : pivot);
            }
        return total;
    }
};

template <typename Pixel, bool Whole>
__device__ column_reader<Pixel, Whole> open_column(const frame_format &format, const void *frames,
                                                   const tile_place &place, double pivot,
                                                   float quantum)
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
            static_cast<Pixel>(pivot),
            1 / quantum};
}

// Makes each row's elements 1 and on into inclusive prefix sums; element 0 stays 0.
template <int Side, typename Sums>
__device__ void prefix_rows(stored<Sums> (*rows)[skewed(Side) + 2])
{
    constexpr int RUNS = Side / GROUP;
    int run = static_cast<int>(threadIdx.x) % RUNS;
    stored<Sums> *elements = &rows[threadIdx.x / RUNS][skewed(run * GROUP) + 1];
    Sums own[GROUP];
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        own[i] = i > 0 ? elements[i].get() + own[i - 1] : elements[i].get();
    Sums total = own[GROUP - 1];
#pragma unroll
    for (int distance = 1; distance < RUNS; distance *= 2) {
        Sums earlier = {__shfl_up_sync(WHOLE_WARP, total.squares, distance, RUNS),
                        __shfl_up_sync(WHOLE_WARP, total.sum, distance, RUNS)};
        if (run >= distance)
            total = total + earlier;
    }
    Sums before = total - own[GROUP - 1];
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        elements[i].put(own[i] + before);
}

// Returns whether this thread met a score that cannot be trusted.
template <int Side, typename Pixel, bool Whole, score_method Method>
__device__ bool score_columns(const score_tiling &tiling, const score_batch &batch,
                              const f32_tile &tile)
{
    __shared__ stored<pixel_sums<Pixel>> rows[GROUP][skewed(Side) + 2];
    const tile_place place = tile_place_of(&tiling, blockIdx.x);
    const float quantum =
        quantum_of<Pixel>(tile, static_cast<float>(tiling.tile_covers[blockIdx.x].valid));
    const auto reader =
        open_column<Pixel, Whole>(tiling.problem.frame, batch.frames, place, tile.pivot, quantum);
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
        rows[column][0].put({});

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
    pixel_sums<Pixel> sums = reader.sum_rows(window[AXIS_Y] - 1);

    bool untrusted = false;
    for (int first = 0; first < place.scores.size[AXIS_Y]; first += GROUP) {
        float dots[GROUP];
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            dots[i] = first + i < height ? map[first + i] : 0;
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            sums = sums + reader.sums_of(entering[i]);
            rows[i][skewed(column) + 1].put(sums);
            sums = sums - reader.sums_of(leaving[i]);
        }
        fetch_group(first + GROUP);
        __syncthreads();
        prefix_rows<Side>(rows);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            if (first + i >= height)
                break;
            pixel_sums<Pixel> own = rows[i][right].get() - rows[i][left].get();
            window_cover cover =
                Whole ? window_cover{}
                      : window_cover_at(&tiling, at + static_cast<size_t>(first + i) * map_width);
            float spread =
                own.spread(Whole ? static_cast<float>(tiling.window_pixels) : cover.count);
            float score = f32_score(&tiling, &tile, Method, Whole, cover,
                                    static_cast<double>(own.sum) * quantum,
                                    spread * quantum * quantum, dots[i]);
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
