/* The last pass of the paired way: transforms each row back, and keeps the best score at each place
 * and the sums of all. The scores never reach memory. */
#ifndef SLABCORR_KERNELS_BEST_H
#define SLABCORR_KERNELS_BEST_H

#include "search/turn.h"

BEGIN_C_DECLARATIONS

/* One part's, for some frames. */
struct search_totals {
    int64_t *keys, *sums;
    struct shape step;
    size_t parts_held;
    int template_count, rotation_count;
    double fixed_point;
};

SHARED_INLINE int64_t *totals_keys(const struct search_totals *totals, size_t frame)
{
    return totals->keys + frame * totals->parts_held * shape_volume(totals->step);
}

SHARED_INLINE int64_t *totals_sums(const struct search_totals *totals, size_t frame, int pattern)
{
    return totals->sums +
           SCORE_SUMS *
               (frame * totals->parts_held * (size_t)totals->template_count + (size_t)pattern);
}

struct best_pass {
    struct fields dots; /* [frame][pair] */
    size_t frame_count;
    struct kernel_choice pairs;
    int first_variant;
    const float *scales; /* [frame][place]: a score is its dot times this, where this is above 0 */
    struct search_totals totals;
};

SHARED_INLINE bool has_scores(const struct best_pass *pass, size_t frame, int member)
{
    const struct kernel_choice *pairs = &pass->pairs;
    return pairs->copies.levels[frame * pairs->per_frame + pairs->first + (size_t)member].scale > 0;
}

void cpu_keep_best(struct queue queue, const struct line_plan *plan, const struct best_pass *pass);
void cuda_keep_best(struct queue queue, const struct line_plan *plan, const struct best_pass *pass);

END_C_DECLARATIONS

#endif
