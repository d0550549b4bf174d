/* The parts of the CPU's score stage. */
#ifndef SLABCORR_KERNELS_SCORE_CPU_H
#define SLABCORR_KERNELS_SCORE_CPU_H

#include "common/fft.h"
#include "score/score_tiling.h"

struct tile_task {
    const struct score_tiling *tiling;
    const void *frames;
    size_t frame;
    float *map; /* that frame's */
    int thread;
};

struct f32_cpu {
    int pitch;
    struct fft_plan *forward, *backward;
    struct block pixels, field, turned, lines;
};

struct error *f32_cpu_open(struct f32_cpu *f32, const struct score_tiling *tiling,
                           const struct kernel_site *site);
void f32_cpu_close(struct f32_cpu *f32);

/* Scores one or two tiles from `first_tile`, and says of each whether that can be trusted. */
void f32_cpu_score(const struct f32_cpu *f32, const struct tile_task *task, size_t first_tile,
                   int count, bool *trusted);

struct f64_cpu {
    struct shape storage;
    struct fft_plan *forward, *backward;
    struct block field, sums[2];
};

struct error *f64_cpu_open(struct f64_cpu *f64, const struct score_tiling *tiling,
                           const struct kernel_site *site);
void f64_cpu_close(struct f64_cpu *f64);
void f64_cpu_score(const struct f64_cpu *f64, const struct tile_task *task, size_t tile);

#endif
