// A block takes a few tiles of one frame in turn, and each of its threads a short column of a tile.
#ifndef SLABCORR_KERNELS_COUNT_TILES_CUH
#define SLABCORR_KERNELS_COUNT_TILES_CUH

#include "common/launch.cuh"
#include "count/count_walks.h"

constexpr int TILE = 32, COLUMN = 8, COUNT_THREADS = TILE * TILE / COLUMN;

// Partners this near are read from a copy of the tile in shared memory. Each word of it also has
// the pixel half a column further down, so that one load and one comparison serve two pixels.
constexpr int NEAR_REACH = 16, PITCH = TILE + 2 * NEAR_REACH, TWINS = COLUMN / 2;

// Few enough that a block's own 32-bit counts of near partners cannot overflow.
constexpr int MAX_BLOCK_TILES = 64;

struct count_work {
    count_problem problem;
    const walk *walks;
    const offset *offsets;
    int reach;
    int block_tiles;
    bool is_private; // a block counts in shared memory first
    const uint16_t *planes;
    unsigned long long *histograms, *counts, *pairs;
    float *probabilities;
};

__host__ __device__ inline shape tiles_over(const count_problem &problem)
{
    return {{problem.planes, int_divide_up(problem.shape.size[AXIS_Y], TILE),
             int_divide_up(problem.shape.size[AXIS_X], TILE)}};
}

template <bool IsNear> struct column_view {
    const uint16_t *plane;
    const ushort2 *copy; // at this thread's first pixel
    shape image;
    int y, x;
    bool has_gaps; // within the frame
    bool is_inner; // all partners of the tile are within the frame
    unsigned bins[COLUMN];

    __device__ unsigned from_frame(int row, int column) const
    {
        point at = point_make(0, row, column);
        return shape_contains(image, at) ? __ldg(plane + shape_index(image, at))
                                         : static_cast<unsigned>(NO_BIN);
    }

    __device__ unsigned partner(int i, offset by) const
    {
        return IsNear ? copy[by.dy * PITCH + by.dx + i * PITCH].x
                      : from_frame(y + i + by.dy, x + by.dx);
    }

    // For each pixel, how many of its partners are in its bin.
    __device__ void count_alike(const offset *offsets, int count,
                                unsigned (&pixel_counts)[COLUMN]) const
    {
        const auto *words = reinterpret_cast<const unsigned *>(copy);
        unsigned twins[TWINS] = {}, unlike[TWINS] = {};
#pragma unroll
        for (int i = 0; i < COLUMN; i++) {
            pixel_counts[i] = 0;
            twins[i % TWINS] |= bins[i] << i / TWINS * 16;
        }
#pragma unroll 4
        for (int k = 0; k < count; k++) {
            offset by = offsets[k];
#pragma unroll
            for (int i = 0; i < (IsNear ? TWINS : COLUMN); i++) {
                if constexpr (IsNear)
                    unlike[i] +=
                        __vminu2(words[by.dy * PITCH + by.dx + i * PITCH] ^ twins[i], 0x10001);
                else
                    pixel_counts[i] += partner(i, by) == bins[i];
            }
        }
#pragma unroll
        for (int i = 0; IsNear && i < COLUMN; i++)
            pixel_counts[i] = count - (unlike[i % TWINS] >> i / TWINS * 16 & 0xFFFF);
    }

    __device__ column_view(const count_work &work, size_t tile, ushort2 *shared)
        : image(work.problem.shape)
    {
        point place = shape_point(tiles_over(work.problem), tile);
        plane = work.planes +
                (static_cast<size_t>(blockIdx.y) * work.problem.planes + place.at[AXIS_Z]) *
                    shape_volume(image);
        int top = place.at[AXIS_Y] * TILE, left = place.at[AXIS_X] * TILE, reach = work.reach;
        int lane = threadIdx.x % TILE, group = threadIdx.x / TILE;
        y = top + group * COLUMN;
        x = left + lane;
        copy = shared + (NEAR_REACH + group * COLUMN) * PITCH + NEAR_REACH + lane;
        is_inner = min(top, left) >= reach && top + TILE + reach <= image.size[AXIS_Y] &&
                   left + TILE + reach <= image.size[AXIS_X];
        has_gaps = true;
        if (IsNear) {
            bool saw_gap = false;
            __syncthreads();
            for (int column = lane - reach; column < TILE + reach; column += TILE)
#pragma unroll 4
                for (int row = group - reach; row < TILE + reach; row += TILE / COLUMN) {
                    unsigned bin = from_frame(top + row, left + column);
                    ushort2 *word = shared + (NEAR_REACH + row) * PITCH + NEAR_REACH + column;
                    word->x = bin;
                    if (row - TWINS >= -reach)
                        word[-TWINS * PITCH].y = bin;
                    saw_gap |= bin == NO_BIN &&
                               shape_contains(image, point_make(0, top + row, left + column));
                }
            has_gaps = __syncthreads_or(saw_gap);
        }
#pragma unroll
        for (int i = 0; i < COLUMN; i++)
            bins[i] = partner(i, {0, 0});
    }
};

// Adds to cells of a table, a run of one cell at a time, so that a flat image does not queue on it.
class run_adder
{
    unsigned *own;
    unsigned long long *shared_by_all;
    unsigned cell = 0;
    unsigned long long total = 0;

  public:
    __device__ run_adder(bool is_private, unsigned *own, unsigned long long *table)
        : own(is_private ? own : nullptr), shared_by_all(table)
    {
    }

    __device__ void flush()
    {
        if (total && own)
            atomicAdd(own + cell, static_cast<unsigned>(total));
        else if (total)
            atomicAdd(shared_by_all + cell, total);
        total = 0;
    }

    // For a whole warp at once. Its lanes would queue on one cell of global memory.
    __device__ void finish()
    {
        if (!own && __all_sync(WHOLE_WARP, cell == __shfl_sync(WHOLE_WARP, cell, 0))) {
            unsigned long long sum = warp_sum(total);
            total = threadIdx.x % WARP_SIZE ? 0 : sum;
        }
        flush();
    }

    __device__ void add(unsigned next, unsigned amount)
    {
        if (next != cell)
            flush();
        cell = next;
        total += amount;
    }
};

#endif
