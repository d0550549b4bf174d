/* Second chances for subsets. They come in numbered attempts: one stage proposes where some subsets
 * might be, and the subsets stage tries that. All attempts are enqueued, and a pair that has no
 * proposal for one returns at once. */
#ifndef SLABCORR_KERNELS_PROPOSAL_H
#define SLABCORR_KERNELS_PROPOSAL_H

#include "common/evidence.h"
#include "common/pair_gate.h"
#include "common/vectors.h"

/* A correlation with a second peak so high may have chosen the wrong cell of a grid. */
#define RIVAL_SCORE 0.55F

/* Of two convincing fits, one is better only if it leaves under this share of the other's mismatch.
 * The sampling's own error is no guide, so every mismatch has the second added to it. */
#define BETTER_MISMATCH 0.65F
#define LEAST_MISMATCH 1e-3F

/* In pixels. A subset's fits that are further apart are twins. */
#define SAME_FIT 1.5F

/* A straight edge has twins too, but with less. */
#define TWIN_EVIDENCE (1.25F * SURE_EVIDENCE)

/* With so many twins the pattern repeats; fewer may be a marker that occurs twice. A fit must then
 * leave under the given share of the mismatch that the worse twins do. */
enum { REPEATING_TWINS = 8 };
#define RIGHT_CELL_MISMATCH 0.45F

struct proposal {
    float displacement[AXIS_COUNT];
    struct gradient gradient;
    int32_t attempt; /* that it is for */
    int32_t taken;   /* the attempt that the node's vector is from */
};

/* Integers, so that their order cannot matter. */
struct twins {
    uint64_t count, mismatches;
};
#define MISMATCH_UNITS 0x1p24F

struct proposals {
    struct proposal *of_nodes;

    /* For each pair. */
    int32_t *latest; /* the last attempt that it has any for */
    struct twins *twins;
};

SHARED_INLINE void proposals_clear(struct proposals proposals, size_t pair)
{
    proposals.latest[pair] = 0;
    proposals.twins[pair].count = proposals.twins[pair].mismatches = 0;
}

SHARED_INLINE void proposal_announce(struct proposals proposals, size_t pair,
                                     struct proposal *proposal, int32_t attempt)
{
    proposal->attempt = attempt;
    mark_pair(proposals.latest, pair, attempt);
}

/* Enough for its neighbours to start from. */
SHARED_INLINE bool is_convincing(const struct vector *vector)
{
    return !vector->status && vector->evidence >= SURE_EVIDENCE / 2 &&
           is_determined(vector->uncertainty);
}

SHARED_INLINE float mismatch_of(const struct vector *vector)
{
    return 1 - vector->score + LEAST_MISMATCH;
}

SHARED_INLINE bool beats(const struct vector *one, const struct vector *other)
{
    return mismatch_of(one) < BETTER_MISMATCH * mismatch_of(other);
}

/* Only the first attempt has a peak ratio to go by. */
SHARED_INLINE bool may_have_slipped(const struct vector *vector, const struct proposal *own)
{
    return own->taken || vector->score > RIVAL_SCORE * vector->peak_ratio ||
           vector->coarse_rival > RIVAL_SCORE;
}

/* Whether the pair's pattern repeats, and the fit is no better than those of wrong cells. */
SHARED_INLINE bool is_like_twins(struct twins twins, size_t nodes, const struct vector *vector)
{
    return twins.count >= size_min(REPEATING_TWINS, nodes / 4 + 1) &&
           mismatch_of(vector) * MISMATCH_UNITS * (float)twins.count >
               RIGHT_CELL_MISMATCH * (float)twins.mismatches;
}

SHARED_INLINE void add_from_any_thread(uint64_t *total, uint64_t term)
{
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<unsigned long long *>(total), term);
#else
    __atomic_fetch_add(total, term, __ATOMIC_RELAXED);
#endif
}

/* Of two convincing fits. Where neither beats the other, the old one is spoilt. */
SHARED_INLINE bool weigh_twins(struct twins *twins, const struct vector *fresh, struct vector *old)
{
    bool are_apart = false;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        are_apart |= fabsf(fresh->displacement[axis] - old->displacement[axis]) > SAME_FIT;
    if (!are_apart)
        return false;
    if (float_min(fresh->evidence, old->evidence) >= TWIN_EVIDENCE) {
        add_from_any_thread(&twins->count, 1);
        add_from_any_thread(
            &twins->mismatches,
            (uint64_t)(float_max(mismatch_of(fresh), mismatch_of(old)) * MISMATCH_UNITS));
    }
    if (!beats(fresh, old) && !beats(old, fresh))
        old->uncertainty[AXIS_X] = INFINITY;
    return beats(fresh, old);
}

/* Returns whether a later attempt's fit takes the place of the old. */
SHARED_INLINE bool weigh_fit(struct proposals proposals, size_t pair, const struct vector *fresh,
                             struct vector *old, const struct proposal *own)
{
    if (is_convincing(old))
        return is_convincing(fresh) && weigh_twins(proposals.twins + pair, fresh, old);
    if (is_convincing(fresh))
        return true;
    /* There is nothing to see, or a neighbour has already shown that it is out of view. */
    if (old->status == FLAG_BLANK || (old->status == FLAG_OUT_OF_RANGE && own->taken))
        return false;
    return fresh->status ? fresh->status == FLAG_OUT_OF_RANGE
                         : old->status || fresh->score > old->score;
}

#endif
