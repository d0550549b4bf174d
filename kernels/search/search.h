/* The three stages of a search. A *variant* is one template at one rotation.
 *
 *   search   keeps the best weighted ZNCC at each place of a part of the map, and sums all scores;
 *   choose   finds the peaks of those, once every variant is in;
 *   winners  places each peak by its own variant's scores, and measures its amplitude.
 *
 * What `search` gathers is integers, so its calls may come in any order and from any device. */
#ifndef SLABCORR_KERNELS_SEARCH_H
#define SLABCORR_KERNELS_SEARCH_H

#include "common/float_bits.h"
#include "common/reduce.h"
#include "peaks/peaks.h"
#include "search/euler.h"
#include "tiles/tiling.h"

BEGIN_C_DECLARATIONS

/* A smaller weight counts as 0, so that a sum of weights tells one pixel from none. */
#define LEAST_WEIGHT 0x1p-20

enum { SCORES_COUNTED, SCORES_SUMMED, SCORES_SQUARED, SCORE_SUMS };
enum { HISTOGRAM_BINS = 512 }; /* from -1 to 1 */

struct search_problem {
    struct frame_format frame;
    struct tiling parts; /* from search_divide */
    size_t most_frames;  /* in a call */
    bool expects_gaps;   /* in every frame */

    int template_count, rotation_count;
    bool has_bank_per_frame;
    const float *angles; /* [rotation][ANGLE_COUNT], in degrees */
    bool has_wedge;
    double tilt_range[2];

    /* From 0 to 1. If they vary, each template has its own, which turn with it. */
    const double *weights;
    bool weights_vary;
    const double *core; /* about the least that each weight is in any variant */

    const uint8_t *within; /* optional: a bit for each place of the map */

    struct peaks_problem peaks;
    double false_alarms;        /* or 0 */
    const int32_t *first_alike; /* the lowest template that equals each */
    const double *units;        /* what each template was divided by */
};

/* Sets the step and the number of the parts. Returns false if the window is too large. */
bool search_divide(struct search_problem *problem);

SHARED_INLINE int search_variants(const struct search_problem *problem)
{
    return problem->template_count * problem->rotation_count;
}

/* Scores are summed in multiples of 1 over this. */
SHARED_INLINE double search_fixed_point(const struct search_problem *problem)
{
    return fmin(0x1p30, fixed_point_room(shape_volume(problem->parts.step) *
                                         (size_t)problem->rotation_count));
}

/* The greatest key is that of the best score, and among equals of the lowest variant. 0 is none. */
SHARED_INLINE int64_t score_key(float score, int variant)
{
    return (int64_t)(rank_key(score, 0) >> 32 << 31 | (uint32_t)(INT32_MAX - variant));
}

SHARED_INLINE float key_score(int64_t key)
{
    uint32_t bits = (uint32_t)(key >> 31);
    return key ? float_from_bits(bits >> 31 ? bits & INT32_MAX : ~bits) : NAN;
}

SHARED_INLINE int key_variant(int64_t key)
{
    return INT32_MAX - (int)(key & INT32_MAX);
}

/* Templates are doubles of at most about 1, whose background is 0. Variants go in pairs, which
 * share a transform; the last may be alone. */
struct search_arguments {
    size_t frame_count;
    const void *frames;
    const double *bank;
    size_t part;
    size_t first_pair, pair_count;
    bool is_prepared;  /* the stream's last call had the same frames and part */
    size_t parts_held; /* from one frame's keys and sums to the next's */
    int64_t *keys;     /* the part's: one for each place of a step */
    int64_t *sums;     /* likewise: [template][SCORE_SUMS] */
};

struct winner {
    uint32_t place;
    int32_t variant; /* -1 for none */
    float score, significance;
};

/* All outputs but the first are optional, and the last two go together. */
struct choose_arguments {
    size_t frame_count;
    const int64_t *keys, *sums; /* [frame][part] */
    struct winner *winners;     /* [frame][wanted], best first */
    uint32_t *histograms;       /* [frame][HISTOGRAM_BINS], of the map */
    float *cuts;                /* [frame][template]: the least score that is kept, or NaN */
    float *maps;
    int32_t *map_templates, *map_rotations;
};

/* The last three outputs are optional, together. */
struct winners_arguments {
    size_t frame_count;
    const void *frames;
    const double *bank;
    const struct winner *winners;
    float *positions, *scores, *amplitudes;
    uint64_t *counts;
    int32_t *templates;
    float *angles, *significances;
};

static inline struct error *search_run(struct open_stage stage, size_t stream,
                                       const struct search_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

static inline struct error *choose_run(struct open_stage stage, size_t stream,
                                       const struct choose_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

static inline struct error *winners_run(struct open_stage stage, size_t stream,
                                        const struct winners_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* For right angles and no wedge: a variant's score with its window's corner at a pixel. */
double search_reference(const struct search_problem *problem, const void *frames,
                        const double *bank, size_t frame, int variant, struct point corner);

END_C_DECLARATIONS

#endif
