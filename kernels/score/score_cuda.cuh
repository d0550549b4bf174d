// The parts of the GPU's score stage.
#ifndef SLABCORR_KERNELS_SCORE_CUDA_CUH
#define SLABCORR_KERNELS_SCORE_CUDA_CUH

#include "common/launch.cuh"
#include "common/pixel_column.cuh"
#include "score/f32_math.h"

constexpr int F32_SMALL_SIDE = 64;
constexpr int F32_LARGE_SIDE = 128;

// One call, in device memory. The tiles of all its frames are numbered in one sequence.
struct score_batch {
    const void *frames;
    unsigned frame_count;
    float *maps;
    f32_tile *f32_tiles;
    unsigned *f64_count; // with the list, null but after the f32 path
    unsigned *f64_list;
    const uint8_t *redo; // null but after the wide path
};

// The f32 path: the first leaves each window's dot product in the map, the second its score.
error *f32_correlate_sides(f32_sides *sides);
error *f32_correlate_prepare(const score_tiling &tiling);
void f32_correlate(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream);
error *f32_normalise_prepare(const score_tiling &tiling);
void f32_normalise(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream);

struct f64_cuda {
    unsigned block_count;
    int twiddle_count;
    complex_double *host_twiddles;
    block twiddles, scratch;
};

// Also reorders the tiling's two double spectra as the transform leaves a tile's.
error *f64_cuda_open(f64_cuda *f64, score_tiling *tiling, const kernel_site *site);
void f64_cuda_close(f64_cuda *f64);
void f64_cuda_score(const f64_cuda &f64, const score_tiling &tiling, const score_batch &batch,
                    size_t stream_index, cudaStream_t stream);

#endif
