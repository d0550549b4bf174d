/* Gathers each pixel's mean or least over frames, into int64 sums: for the mean, every pixel's
 * total and then every pixel's count; for the least, every pixel's key. */
#ifndef SLABCORR_KERNELS_BACKGROUND_H
#define SLABCORR_KERNELS_BACKGROUND_H

#include "clean/clean.h"
#include "common/reduce.h"

BEGIN_C_DECLARATIONS

struct background_problem {
    struct clean_problem levels; /* its mask and its spike are not used */
    bool keeps_least;
    double units; /* of a total, for each clean unit */
};

struct background_arguments {
    size_t frame_count;
    const void *frames;
    const uint16_t *statuses; /* a frame whose status is not 0 is left out */
    size_t skipped;           /* frames after each that is taken, as for one pulse of two */
    int64_t *sums;
};

static inline struct error *background_run(struct open_stage stage, size_t stream,
                                           const struct background_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

SHARED_INLINE size_t background_sum_count(const struct background_problem *problem)
{
    return (problem->keeps_least ? 1 : 2) * shape_volume(problem->levels.frame.shape);
}

/* A lower value has a greater key, and none has 0, which the sums start from. */
SHARED_INLINE int64_t background_key(float value)
{
    return (int64_t)(rank_key(-value, 0) >> 32);
}

SHARED_INLINE void background_add(const struct background_problem *problem, enum pixel_type type,
                                  const struct background_arguments *call, size_t pixel)
{
    int64_t *sums = call->sums;
    size_t pixels = shape_volume(problem->levels.frame.shape);
    int64_t own = 0, counted = 0;
    for (size_t frame = 0; frame < call->frame_count; frame += 1 + call->skipped) {
        float value = clean_load(&problem->levels, call->frames, type, frame * pixels + pixel);
        if (isnan(value) || call->statuses[frame])
            continue;
        if (problem->keeps_least)
            own = background_key(value) > own ? background_key(value) : own;
        else
            own += llrint(value * problem->units);
        counted++;
    }
    if (problem->keeps_least) {
        reduce_greatest(&sums[pixel], own);
        return;
    }
    reduce_add(&sums[pixel], own);
    reduce_add(&sums[pixels + pixel], counted);
}

/* In clean units; NaN if no frame had the pixel. */
SHARED_INLINE float background_value(const struct background_problem *problem, const int64_t *sums,
                                     size_t pixel)
{
    if (!problem->keeps_least) {
        int64_t count = sums[shape_volume(problem->levels.frame.shape) + pixel];
        return count ? (float)((double)sums[pixel] / (double)count / problem->units) : NAN;
    }
    uint32_t bits = (uint32_t)sums[pixel];
    return bits ? -float_from_bits(bits >> 31 ? bits & ~(1U << 31) : ~bits) : NAN;
}

END_C_DECLARATIONS

#endif
