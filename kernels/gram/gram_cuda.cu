// Bytes go through the tensor cores, whose integer sums are exact. Floats are summed over a cell,
// and then in double.
#include <cuda_pipeline.h>

#include "common/launch.cuh"
#include "common/reduce.h"
#include "gram/gram.h"

namespace
{

constexpr int THREADS = 256, TILE_ROWS = 128, TILE_COLUMNS = 256, WARP_SIDE = 64;
constexpr int CELL_BYTES = (TILE_ROWS + TILE_COLUMNS) * CELL, STAGE_CELLS = 2;

// Their products of bytes stay below 2^31.
constexpr int BLOCK_CELLS = 1024;

// Before compute capability 8, copies are not asynchronous, and shared memory is short.
__host__ __device__ constexpr int stages_on(int major)
{
    return major >= 8 ? 4 : 2;
}

// The halves of every other four rows change places, so that eight rows miss each other's banks.
__device__ int half_row_at(int row, int half)
{
    return row * CELL + (half ^ (row >> 2 & 1)) * (CELL / 2);
}

__device__ void load_16_rows(const char *cell, int first_row, uint32_t (&pieces)[4])
{
    int lane = static_cast<int>(threadIdx.x) % WARP_SIZE;
    auto at = static_cast<uint32_t>(
        __cvta_generic_to_shared(cell + half_row_at(first_row + lane % 16, lane / 16)));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(pieces[0]), "=r"(pieces[1]), "=r"(pieces[2]), "=r"(pieces[3])
                 : "r"(at));
}

__device__ void multiply_16_by_8(const uint32_t (&rows)[4], uint32_t front, uint32_t back,
                                 int (&sums)[4])
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(front), "r"(back));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
            : "r"(rows[i]), "r"(i < 2 ? front : back));
#endif
}

using warp_sums = int[WARP_SIDE / 16][WARP_SIDE / 8][4];

struct warp_cell {
    uint32_t rows[WARP_SIDE / 16][4], columns[WARP_SIDE / 16][4];
};

__device__ __forceinline__ void load_cell(const char *cell, int top, int left, warp_cell &own)
{
#pragma unroll
    for (int i = 0; i < WARP_SIDE / 16; i++) {
        load_16_rows(cell, top + 16 * i, own.rows[i]);
        load_16_rows(cell, TILE_ROWS + left + 16 * i, own.columns[i]);
    }
}

__device__ __forceinline__ void multiply_cell(const warp_cell &own, warp_sums &sums)
{
#pragma unroll
    for (int i = 0; i < WARP_SIDE / 16; i++)
#pragma unroll
        for (int j = 0; j < WARP_SIDE / 8; j++)
            multiply_16_by_8(own.rows[i], own.columns[j / 2][j % 2], own.columns[j / 2][2 + j % 2],
                             sums[i][j]);
}

__global__ void __launch_bounds__(THREADS, 1)
    multiply_counts(const __grid_constant__ gram_call call)
{
#ifdef __CUDA_ARCH__
    constexpr int STAGES = stages_on(__CUDA_ARCH__ / 100), COPIES = CELL_BYTES / 16 / THREADS;
    extern __shared__ __align__(16) char staged[];
    uint32_t top = blockIdx.y * TILE_ROWS, left = blockIdx.x * TILE_COLUMNS;
    if (left >= top + TILE_ROWS)
        return;
    const char *cells =
        call.cells + static_cast<size_t>(blockIdx.z) * BLOCK_CELLS * call.cell_bytes;
    int count = static_cast<int>(
        size_min(BLOCK_CELLS, call.cell_count - static_cast<size_t>(blockIdx.z) * BLOCK_CELLS));
    uint32_t from[COPIES];
#pragma unroll
    for (int i = 0; i < COPIES; i++) {
        uint32_t row = (i * THREADS + threadIdx.x) / 2;
        from[i] = min(row < TILE_ROWS ? top + row : left + row - TILE_ROWS, call.rows - 1) * CELL +
                  threadIdx.x % 2 * 16;
    }
    auto slot = [&](unsigned cell) { return staged + cell % (STAGES * STAGE_CELLS) * CELL_BYTES; };
    auto fetch = [&](int first) {
#pragma unroll
        for (int cell = first; cell < first + STAGE_CELLS; cell++)
#pragma unroll
            for (int i = 0; i < COPIES; i++)
                __pipeline_memcpy_async(
                    slot(cell) + half_row_at((i * THREADS + threadIdx.x) / 2, threadIdx.x % 2),
                    cells + min(cell, count - 1) * call.cell_bytes + from[i], 16);
        __pipeline_commit();
    };
    for (int stage = 0; stage < STAGES - 1; stage++)
        fetch(stage * STAGE_CELLS);

    int warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    int warp_top = warp % 2 * WARP_SIDE, warp_left = warp / 2 * WARP_SIDE;
    warp_sums sums = {};
    warp_cell even, odd;
    __pipeline_wait_prior(STAGES - 2);
    __syncthreads();
    load_cell(slot(0), warp_top, warp_left, even);
    // Each cell is loaded while the one before is multiplied.
    for (int first = 0; first < count; first += STAGE_CELLS) {
        load_cell(slot(first + 1), warp_top, warp_left, odd);
        fetch(first + (STAGES - 1) * STAGE_CELLS);
        multiply_cell(even, sums);
        __pipeline_wait_prior(STAGES - 2);
        __syncthreads();
        load_cell(slot(first + STAGE_CELLS), warp_top, warp_left, even);
        if (first + 1 < count)
            multiply_cell(odd, sums);
    }
    __pipeline_wait_prior(0);
#pragma unroll
    for (int i = 0; i < WARP_SIDE / 16; i++)
#pragma unroll
        for (int j = 0; j < WARP_SIDE / 2; j++) {
            uint32_t row = top + warp_top + 16 * i + lane / 4 + j % 4 / 2 * 8;
            uint32_t column = left + warp_left + j / 4 * 8 + lane % 4 * 2 + j % 2;
            if (row < call.rows && column <= row)
                reduce_add(call.sums + triangle_index(row, column), sums[i][j / 4][j % 4]);
        }
#endif
}

constexpr int FLOAT_TILE = 64, OWN = 4;

__global__ void __launch_bounds__(THREADS) multiply_floats(const __grid_constant__ gram_call call)
{
    __shared__ __align__(16) float staged[2][CELL][FLOAT_TILE + OWN];
    const uint32_t corner[2] = {blockIdx.y * FLOAT_TILE, blockIdx.x * FLOAT_TILE};
    if (corner[1] > corner[0])
        return;
    int top = threadIdx.x / (FLOAT_TILE / OWN) * OWN, left = threadIdx.x % (FLOAT_TILE / OWN) * OWN;
    double sums[OWN][OWN] = {};
    for (size_t cell = 0; cell < call.cell_count; cell++) {
        auto values = reinterpret_cast<const float *>(call.cells + cell * call.cell_bytes);
        __syncthreads();
#pragma unroll
        for (int side = 0; side < 2; side++)
#pragma unroll
            for (int row = threadIdx.x / CELL; row < FLOAT_TILE; row += THREADS / CELL)
                staged[side][threadIdx.x % CELL][row] =
                    values[static_cast<size_t>(min(corner[side] + row, call.rows - 1)) * CELL +
                           threadIdx.x % CELL];
        __syncthreads();
        float partial[OWN][OWN] = {};
#pragma unroll 8
        for (int k = 0; k < CELL; k++)
#pragma unroll
            for (int i = 0; i < OWN * OWN; i++)
                partial[i / OWN][i % OWN] +=
                    staged[0][k][top + i / OWN] * staged[1][k][left + i % OWN];
#pragma unroll
        for (int i = 0; i < OWN * OWN; i++)
            sums[i / OWN][i % OWN] += partial[i / OWN][i % OWN];
    }
#pragma unroll
    for (int i = 0; i < OWN * OWN; i++) {
        uint32_t row = corner[0] + top + i / OWN, column = corner[1] + left + i % OWN;
        if (row < call.rows && column <= row)
            call.sums[triangle_index(row, column)] +=
                llrint(sums[i / OWN][i % OWN] * BLOCK_FIXED_POINT);
    }
}

} // namespace

// A failure stays with the thread until the back end's `check`.
void cuda_add_gram(queue on, const gram_call *call)
{
    cudaStream_t stream = stream_of(on.site, on.stream);
    if (!call->are_counts) {
        unsigned tiles = size_divide_up(call->rows, FLOAT_TILE);
        multiply_floats<<<dim3(tiles, tiles), THREADS, 0, stream>>>(*call);
        return;
    }
    int major = 0;
    error_free(device_attribute(cudaDevAttrComputeCapabilityMajor, &major));
    int bytes = stages_on(major) * STAGE_CELLS * CELL_BYTES;
    cudaFuncSetAttribute(multiply_counts, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    dim3 grid(size_divide_up(call->rows, TILE_COLUMNS), size_divide_up(call->rows, TILE_ROWS),
              size_divide_up(call->cell_count, BLOCK_CELLS));
    multiply_counts<<<grid, THREADS, bytes, stream>>>(*call);
}
