/* Correlates a frame with one variant's weights, values and squares at a time, in small tiles of a
 * part. That finds each window's spread, and scores the places that the paired way cannot: where
 * the weights turn, pixels are missing, or float32 is not enough. */
#ifndef SLABCORR_KERNELS_SUMS_H
#define SLABCORR_KERNELS_SUMS_H

#include "search/best.h"
#include "tiles/levels.h"

/* How a place is scored. Its scale is above 0 for the paired way, 0 for none, and else minus this.
 */
enum way { WAY_PAIRED, WAY_FLOAT, WAY_DOUBLE, WAY_COUNT };

/* What a tile's places need. */
struct tile_verdict {
    bool takes[WAY_COUNT];
    bool has_gaps;
};

/* One part of some frames, on the device. */
struct search_part {
    struct tile_set set;
    const struct tile_level *levels;
    const uint8_t *within;
    float *scales; /* [frame][place] */
    struct search_totals totals;
    void *work; /* scratch */
    size_t work_bytes;
};

/* It starts zeroed, and must not move. */
struct sums_path {
    const struct search_problem *problem;
    struct tiling tiling;           /* of a part */
    struct transform transforms[2]; /* in float and in double */
    struct leveller leveller;
    struct copy_level core_level;
    struct block core;
};

BEGIN_C_DECLARATIONS

/* What a field is loaded with. The pixels are levelled, and 0 where they are missing. */
enum term {
    TERM_MOMENTS, /* the pixels, and their squares */
    TERM_DOTS,    /* the pixels, and a mark on the gaps */
    TERM_COVERS,  /* 1 on the gaps, and 1 on pixels that are off the plateau */
    TERM_PIXELS,  /* those alone */
};

void transform_term(struct queue queue, const struct transform *transform,
                    const struct tile_set *set, const struct tile_level *levels, enum term term,
                    void *spectra);

/* These two open it. Close it after an error too. */
struct error *sums_plan(struct sums_path *sums, const struct search_problem *problem,
                        const struct kernel_site *site);
void sums_reserve(struct sums_path *sums, size_t frames, const struct kernel_site *site);
void sums_close(struct sums_path *sums);

/* The scratch for one frame and so many variants at once. */
size_t sums_work_bytes(const struct sums_path *sums, size_t variants);

/* Fills the scales, and a verdict on the device for each tile. */
void sums_choose_ways(struct queue queue, const struct sums_path *sums,
                      const struct search_part *part, struct tile_verdict *verdicts);

/* For the places of one tile that take one way. */
void sums_score(struct queue queue, const struct sums_path *sums, const struct search_part *part,
                size_t tile, enum way way, bool has_gaps, struct kernel_choice variants,
                int first_variant);

END_C_DECLARATIONS

#endif
