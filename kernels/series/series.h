/* Correlates columns with their own past. A column is one pixel through time, or the real or
 * imaginary part of one frequency.
 *
 * Unlike other stages, it remembers its calls: frames come in order, and one call must be over
 * before the next starts. A device owns whole *parts* of regions, and a *sweep* through the frames
 * takes as many of them as it has room for. Each column's sums go through time in order, in double,
 * so they depend neither on the batches nor on who owns it, and are exact for counts below 2^53. */
#ifndef SLABCORR_KERNELS_SERIES_H
#define SLABCORR_KERNELS_SERIES_H

#include <float.h>

#include "common/frames.h"
#include "common/kernel.h"
#include "series/lags.h"

BEGIN_C_DECLARATIONS

/* Columns lie side by side in cells, and no cell spans two parts. */
enum { CELL = 32 };
#define NO_SOURCE UINT32_MAX

/* A larger value is invalid, so that no sum of products overflows. */
#define SERIES_MOST_VALUE FLT_MAX

/* A float's sums are split into integers of so many bits each, which add up in any order. */
enum { LIMB_BITS = 56, FLOAT_LIMBS = 9, LEAST_LIMB_EXPONENT = -4 * LIMB_BITS };

SHARED_INLINE int limb_exponent(int limbs, int limb)
{
    return limbs == 1 ? 0 : LEAST_LIMB_EXPONENT + limb * LIMB_BITS;
}

/* What is known of a frame is 0, this, or the flags of its status. */
enum { FRAME_IS_LIVE = 1 << 7 };

/* What each device adds to a frame's votes. */
#define VOTE_EMPTY ((int64_t)1)
#define VOTE_UNREADABLE ((int64_t)1 << 32)

/* Over a lag's pairs and a part's columns. For spectra there is only the squared difference. */
enum { SUM_OF_PRODUCTS, SUM_OF_EARLIER, SUM_OF_LATER, LAG_SUMS };

/* Products of blocks that are no small counts are in multiples of 1 over this. */
#define BLOCK_FIXED_POINT 0x1p61

struct series_part {
    uint32_t first_cell, cell_count, region;
};

struct series_problem {
    struct frame_format frame; /* of images; its mask is not used */
    struct lag_scheme lags;
    size_t region_count, part_count, cell_count;
    const struct series_part *parts; /* in the order of their regions */
    const uint32_t *sources;         /* [cell][CELL]: a pixel, or a float of the half spectrum */
    const double *gains;             /* optional: a factor for each frame */
    int limbs;                       /* 1 for whole numbers */
    uint32_t block_frames;           /* for two-time; or 0 */
    bool is_saved;                   /* so that a sweep may begin after the first frame */

    /* If not NULL, the columns are of the spectrum of (frame - background) * taper. */
    const double *background, *taper;
    uint32_t lone_frequencies[2]; /* which stand for no conjugate; or NO_SOURCE */
};

static inline bool series_holds_counts(const struct series_problem *problem)
{
    return problem->block_frames && problem->limbs == 1;
}

static inline uint32_t series_blocks(const struct series_problem *problem)
{
    return problem->block_frames ? problem->lags.frames / problem->block_frames : 0;
}

static inline size_t series_lag_sums(const struct series_problem *problem)
{
    return problem->background ? 1 : LAG_SUMS;
}

/* A checkpoint's state is in slices. The last are the sums of each pixel over the frames. */
enum slice_content { SLICE_OF_CELLS, SLICE_OF_SIDES, SLICE_OF_PIXELS, SLICE_NONE };

struct series_slice {
    enum slice_content content;
    size_t first, count;
    size_t offset, bytes;
};

/* After the last there is SLICE_NONE, whose offset is the size of all. */
struct series_slice series_slice(const struct series_problem *problem, bool pixels_only,
                                 size_t index);
size_t series_slice_bytes(const struct series_problem *problem, bool pixels_only); /* the most */

/* The least memory that a device needs for its largest part. */
size_t series_least_bytes(const struct series_problem *problem);

/* What one device does. */
struct series_share {
    const struct series_problem *problem;
    const uint8_t *owns;    /* for each part; it is read only while the stage opens */
    int first_row, end_row; /* of the pixels that it sums over the frames */
};

struct series_sweep {
    size_t first_part, end_part;
    bool surveys;      /* it also judges frames, and sums all regions and pixels */
    bool holds_floats; /* it holds blocks for two-time, and takes no lags */

    /* These are the host's. */
    const uint8_t *mask, *verdicts;
    const double *block_scales; /* [region][block], for floats: they make a block's sum at most 1 */
    const void *saved;          /* all slices, if it begins after the first frame */
};

enum series_action {
    SERIES_REACH,  /* says how many parts, from the last back, the sweep has no room for, and votes
                    */
    SERIES_BEGIN,  /* the sweep, at frame `first` */
    SERIES_FRAMES, /* takes `count` from `first` */
    SERIES_SLICE,  /* gives its share of `slice`; the rest stays 0 */
    SERIES_LAGS,   /* gives [part][lag][sum] as doubles, of its own among `count` from `first` */
    SERIES_PRODUCTS, /* adds the lower triangle of region `first`'s products of blocks */
};

struct series_arguments {
    enum series_action action;
    size_t first, count;
    struct series_sweep sweep;
    struct series_slice slice;
    const void *frames;
    struct box pixels; /* whole rows */
    bool is_unreadable;
    bool ends_window; /* so all of `sums` is due */

    /* The first three start at frame `first`. Values for earlier frames of the window may be added.
     */
    int64_t *votes;
    int64_t *sums,
        *magnitudes;    /* [frame][region][limb]; the latter, of absolute values, is optional */
    int64_t *overflows; /* of blocks that are held as small counts */
    int64_t *results;   /* of the other actions */
};

static inline struct error *series_run(struct open_stage stage, size_t stream,
                                       const struct series_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

END_C_DECLARATIONS

#endif
