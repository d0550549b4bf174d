#ifndef SLABCORR_KERNELS_CHOOSE_MATH_H
#define SLABCORR_KERNELS_CHOOSE_MATH_H

#include "common/rows.h"
#include "search/search.h"

/* Of one template's scores in one frame. */
struct score_spread {
    double mean, deviation;
    double least; /* significance that is kept */
};

struct choose_call {
    struct choose_arguments arguments;
    struct search_problem problem;
    double fixed_point;
    struct score_spread *spreads;
    uint8_t *barred; /* NULL unless false alarms are limited */
    const uint32_t *places;
};

/* What a normal variable exceeds with this chance. */
SHARED_INLINE double normal_level(double chance)
{
    if (chance >= 1)
        return -INFINITY;
    double low = -40, high = 40;
    for (int i = 0; i < 40; i++) {
        double middle = (low + high) / 2;
        if (erfc(middle * M_SQRT1_2) / 2 > chance)
            low = middle;
        else
            high = middle;
    }
    return high;
}

SHARED_INLINE double sum_over_parts(const struct choose_call *call, size_t frame, int pattern,
                                    int sum)
{
    size_t parts = shape_volume(call->problem.parts.tiles);
    double total = 0;
    for (size_t part = frame * parts; part < (frame + 1) * parts; part++)
        total +=
            (double)call->arguments
                .sums[(part * (size_t)call->problem.template_count + (size_t)pattern) * SCORE_SUMS +
                      (size_t)sum];
    return total;
}

SHARED_INLINE void find_cut(const struct choose_call *call, size_t frame)
{
    const struct search_problem *problem = &call->problem;
    double draws = 0;
    SHARE_OUT(pattern, problem->template_count)
        draws += sum_over_parts(call, frame, pattern, SCORES_COUNTED);
    draws = cooperative_sum(draws);
    double least = call->barred && COOPERATIVE_RANK < problem->template_count
                       ? normal_level(problem->false_alarms / draws)
                       : -INFINITY;
    SHARE_OUT(pattern, problem->template_count) {
        double units = sum_over_parts(call, frame, pattern, SCORES_COUNTED) * call->fixed_point;
        double mean = sum_over_parts(call, frame, pattern, SCORES_SUMMED) / units;
        double variance =
            sum_over_parts(call, frame, pattern, SCORES_SQUARED) / units - mean * mean;
        /* Less is the rounding of equal scores. */
        struct score_spread spread = {mean, variance > 1e-6 * mean * mean ? sqrt(variance) : NAN,
                                      least};
        size_t own = frame * (size_t)problem->template_count + (size_t)pattern;
        float cut = fmaxf(problem->peaks.threshold, (float)(mean + least * spread.deviation));
        call->spreads[own] = spread;
        if (call->arguments.cuts)
            call->arguments.cuts[own] = cut > -INFINITY ? cut : NAN;
    }
}

/* The keys of a row of the map, as far as they lie in one part. */
SHARED_INLINE const int64_t *keys_at(const struct choose_call *call, size_t frame,
                                     struct point place)
{
    const struct tiling *parts = &call->problem.parts;
    struct point part;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        part.at[axis] = place.at[axis] / parts->step.size[axis];
        place.at[axis] -= part.at[axis] * parts->step.size[axis];
    }
    return call->arguments.keys +
           (frame * shape_volume(parts->tiles) + shape_index(parts->tiles, part)) *
               shape_volume(parts->step) +
           shape_index(parts->step, place);
}

/* Equal templates differ by their partners' rounding, so the first of them gets the credit. */
SHARED_INLINE struct winner winner_of(const struct choose_call *call, size_t frame, int64_t key)
{
    const struct search_problem *problem = &call->problem;
    struct winner winner = {NO_PLACE, -1, key_score(key), NAN};
    if (!key)
        return winner;
    int pattern = problem->first_alike[key_variant(key) / problem->rotation_count];
    const struct score_spread *spread =
        call->spreads + frame * (size_t)problem->template_count + pattern;
    winner.variant = pattern * problem->rotation_count + key_variant(key) % problem->rotation_count;
    winner.significance = (float)((winner.score - spread->mean) / spread->deviation);
    return winner;
}

SHARED_INLINE void decode_place(const struct choose_call *call, size_t frame, int64_t key,
                                size_t at)
{
    const struct choose_arguments *out = &call->arguments;
    int rotations = call->problem.rotation_count;
    struct winner winner = winner_of(call, frame, key);
    double least = call->spreads[frame * (size_t)call->problem.template_count].least;
    if (call->barred)
        call->barred[at] = least > -INFINITY && !(winner.significance >= least);
    if (out->map_templates) {
        out->map_templates[at] = key ? winner.variant / rotations : -1;
        out->map_rotations[at] = key ? winner.variant % rotations : -1;
    }
}

SHARED_INLINE void decode_key(const struct choose_call *call, size_t index)
{
    COOPERATIVE_SHARED uint32_t bins[HISTOGRAM_BINS];
    const struct choose_arguments *out = &call->arguments;
    struct shape map = call->problem.parts.map;
    struct row_share share = row_share_at(map, index);
    int run = call->problem.parts.step.size[AXIS_X];
    SHARE_OUT(bin, HISTOGRAM_BINS)
        bins[bin] = 0;
    cooperative_wait();
    SHARE_ROWS(row, share.first, share.end)
        for (struct point start = shape_row_start(map, (size_t)row);
             start.at[AXIS_X] < map.size[AXIS_X]; start.at[AXIS_X] += run) {
            const int64_t *keys = keys_at(call, share.image, start);
            size_t first = share.image * shape_volume(map) + shape_index(map, start);
            SHARE_LANES(x, int_min(run, map.size[AXIS_X] - start.at[AXIS_X])) {
                float score = out->maps[first + (size_t)x] = key_score(keys[x]);
                if (keys[x])
                    cooperative_count(&bins[int_min((int)((score + 1) * (HISTOGRAM_BINS / 2.0F)),
                                                    HISTOGRAM_BINS - 1)]);
                if (call->barred || out->map_templates)
                    decode_place(call, share.image, keys[x], first + (size_t)x);
            }
        }
    cooperative_wait();
    SHARE_OUT(bin, HISTOGRAM_BINS)
        if (bins[bin] && out->histograms)
            reduce_count_shared(out->histograms + share.image * HISTOGRAM_BINS + bin, bins[bin]);
}

SHARED_INLINE void name_winner(const struct choose_call *call, size_t frame)
{
    size_t wanted = call->problem.peaks.wanted;
    SHARE_OUT(rank, (int)wanted) {
        size_t slot = frame * wanted + (size_t)rank;
        uint32_t place = call->places[slot];
        int64_t key = place == NO_PLACE
                          ? 0
                          : *keys_at(call, frame, shape_point(call->problem.parts.map, place));
        call->arguments.winners[slot] = winner_of(call, frame, key);
        call->arguments.winners[slot].place = place;
    }
}

#endif
