/* Haralick's features of co-occurrence matrices, as scikit-image's graycoprops defines them. The
 * input is the count stage's matrices. Each is a row of blocks along its diagonal, one for each
 * plane, and each output is a float for each frame, relation and block. */
#ifndef SLABCORR_KERNELS_TEXTURE_H
#define SLABCORR_KERNELS_TEXTURE_H

#include <math.h>

#include "base/limits.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

struct texture_problem {
    size_t relation_count;
    int block_count;
    int starts[LIMIT_CHANNELS + 1]; /* each block's first bin, and then the number of bins */
};

enum {
    TEXTURE_CONTRAST,
    TEXTURE_HOMOGENEITY,
    TEXTURE_ENERGY,
    TEXTURE_CORRELATION,
    TEXTURE_ENTROPY,
    TEXTURE_COUNT
};

struct texture_arguments {
    size_t frame_count;
    const uint64_t *matrices;
    float *features[TEXTURE_COUNT];
};

static inline struct error *texture_run(struct open_stage stage, size_t stream,
                                        const struct texture_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* The first three are summed in one walk over a block, and the rest in a second. */
enum {
    MOMENT_TOTAL,
    MOMENT_ROW,
    MOMENT_COLUMN,
    MOMENT_ROW_SPREAD,
    MOMENT_COLUMN_SPREAD,
    MOMENT_FEATURES,
    MOMENT_COUNT = MOMENT_FEATURES + TEXTURE_COUNT
};

struct texture_block {
    const uint64_t *counts;
    size_t side, pitch;
};

SHARED_INLINE struct texture_block texture_block_at(const struct texture_problem *problem,
                                                    const uint64_t *matrices, size_t index)
{
    size_t bins = (size_t)problem->starts[problem->block_count],
           blocks = (size_t)problem->block_count;
    size_t start = (size_t)problem->starts[index % blocks];
    struct texture_block block = {matrices + (index / blocks * bins + start) * bins + start,
                                  (size_t)problem->starts[index % blocks + 1] - start, bins};
    return block;
}

SHARED_INLINE void texture_add_means(double count, double row, double column, double *moments)
{
    moments[MOMENT_TOTAL] += count;
    moments[MOMENT_ROW] += count * row;
    moments[MOMENT_COLUMN] += count * column;
}

SHARED_INLINE void texture_add_features(double count, double row, double column, double *moments)
{
    double share = count / moments[MOMENT_TOTAL], apart = (row - column) * (row - column);
    row -= moments[MOMENT_ROW] / moments[MOMENT_TOTAL];
    column -= moments[MOMENT_COLUMN] / moments[MOMENT_TOTAL];
    moments[MOMENT_ROW_SPREAD] += share * row * row;
    moments[MOMENT_COLUMN_SPREAD] += share * column * column;
    double *features = moments + MOMENT_FEATURES;
    features[TEXTURE_CONTRAST] += share * apart;
    features[TEXTURE_HOMOGENEITY] += share / (1 + apart);
    features[TEXTURE_ENERGY] += share * share;
    features[TEXTURE_CORRELATION] += share * row * column;
    features[TEXTURE_ENTROPY] -= share * log(share);
}

/* Over every `step`th cell from `first`. */
SHARED_INLINE void texture_walk(struct texture_block block, uint32_t first, uint32_t step,
                                bool is_second, double *moments)
{
    uint32_t side = (uint32_t)block.side;
    for (uint32_t i = first; i < side * side; i += step) {
        uint32_t row = i / side, column = i % side;
        double count = (double)block.counts[row * block.pitch + column];
        if (count > 0 && is_second)
            texture_add_features(count, row, column, moments);
        else if (count > 0)
            texture_add_means(count, row, column, moments);
    }
}

SHARED_INLINE void texture_publish(double *moments, size_t index, float *const *outputs)
{
    double *features = moments + MOMENT_FEATURES,
           spread = sqrt(moments[MOMENT_ROW_SPREAD] * moments[MOMENT_COLUMN_SPREAD]);
    features[TEXTURE_ENERGY] = sqrt(features[TEXTURE_ENERGY]);
    features[TEXTURE_CORRELATION] = spread > 0 ? features[TEXTURE_CORRELATION] / spread : NAN;
    for (int i = 0; i < TEXTURE_COUNT; i++)
        outputs[i][index] = moments[MOMENT_TOTAL] > 0 ? (float)features[i] : NAN;
}

END_C_DECLARATIONS

#endif
