/* The parts of the CPU's score stage. */
#ifndef SLABCORR_KERNELS_SCORE_CPU_H
#define SLABCORR_KERNELS_SCORE_CPU_H

#include "common/fourier.h"
#include "score/score_tiling.h"

struct tile_task {
    const struct score_tiling *tiling;
    const void *frames;
    size_t frame;
    float *map; /* that frame's */
    int thread;
};

struct quick_cpu {
    int pitch;
    fftwf_plan forward, backward;
    struct block pixels, field, turned, lines;
};

struct error *quick_cpu_open(struct quick_cpu *quick, const struct score_tiling *tiling,
                             const struct kernel_site *site);
void quick_cpu_close(struct quick_cpu *quick);

/* Scores one or two tiles from `first_tile`, and says of each whether that can be trusted. */
void quick_cpu_score(const struct quick_cpu *quick, const struct tile_task *task, size_t first_tile,
                     int count, bool *trusted);

struct careful_cpu {
    struct shape storage;
    fftw_plan forward, backward;
    struct block field, sums[2];
};

struct error *careful_cpu_open(struct careful_cpu *careful, const struct score_tiling *tiling,
                               const struct kernel_site *site);
void careful_cpu_close(struct careful_cpu *careful);
void careful_cpu_score(const struct careful_cpu *careful, const struct tile_task *task,
                       size_t tile);

#endif
