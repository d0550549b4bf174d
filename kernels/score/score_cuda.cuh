// The parts of the GPU's score stage.
#ifndef SLABCORR_KERNELS_SCORE_CUDA_CUH
#define SLABCORR_KERNELS_SCORE_CUDA_CUH

#include "common/launch.cuh"
#include "common/pixel_column.cuh"
#include "score/quick_math.h"

constexpr int QUICK_SMALL_SIDE = 64;
constexpr int QUICK_LARGE_SIDE = 128;

// One call, in device memory. The tiles of all its frames are numbered in one sequence.
struct score_batch {
    const void *frames;
    unsigned frame_count;
    float *maps;
    quick_tile *quick_tiles;
    unsigned *careful_count; // with the list, null if every tile is careful
    unsigned *careful_list;
};

// The quick path: the first leaves each window's dot product in the map, the second its score.
error *quick_correlate_sides(quick_sides *sides);
error *quick_correlate_prepare(const score_tiling &tiling);
void quick_correlate(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream);
error *quick_normalise_prepare(const score_tiling &tiling);
void quick_normalise(const score_tiling &tiling, const score_batch &batch, cudaStream_t stream);

struct careful_cuda {
    unsigned block_count;
    int twiddle_count;
    complex_double *host_twiddles;
    block twiddles, scratch;
};

// Also reorders the tiling's two double spectra as the transform leaves a tile's.
error *careful_cuda_open(careful_cuda *careful, score_tiling *tiling, const kernel_site *site);
void careful_cuda_close(careful_cuda *careful);
void careful_cuda_score(const careful_cuda &careful, const score_tiling &tiling,
                        const score_batch &batch, size_t stream_index, cudaStream_t stream);

#endif
