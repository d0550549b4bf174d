/* The map's neighbours of a peak are other variants' scores, whose summit is far from its own. */
#ifndef SLABCORR_KERNELS_WINNERS_MATH_H
#define SLABCORR_KERNELS_WINNERS_MATH_H

#include "peaks/peaks_math.h"
#include "search/fit_math.h"
#include "search/turn.h"

/* Of one copy. */
struct neighbourhood {
    float scores[27];
    double gain;
};

struct winners_call {
    struct winners_arguments arguments;
    struct search_problem problem;
    struct copies copies;
    size_t first, count; /* of the slots that the copies are for */
    struct neighbourhood *around;
};

SHARED_INLINE void score_neighbour(const struct winners_call *call, size_t index)
{
    const struct search_problem *problem = &call->problem;
    const struct copies *copies = &call->copies;
    int steps = neighbour_steps(problem->frame.axis_count), own = (int)(index % (size_t)steps);
    size_t copy = index / (size_t)steps, slot = call->first + copy;
    struct winner winner = call->arguments.winners[slot];
    struct point step = neighbour_step(problem->frame.axis_count, own);
    /* A quadratic has no use for a cube's corners. */
    if (winner.variant < 0 || (step.at[AXIS_Z] && step.at[AXIS_Y] && step.at[AXIS_X]))
        return;
    struct point place = point_add(shape_point(problem->parts.map, winner.place), step);
    struct window_view view = {&problem->frame,
                               call->arguments.frames,
                               slot / problem->peaks.wanted,
                               point_add(place, problem->parts.origin),
                               copies->window,
                               copies->weights + copy * copies->weight_stride,
                               copies->values + copy * shape_volume(copies->window),
                               copies->levels[copy].total};
    struct window_fit fit = fit_window(&view, true);
    if (COOPERATIVE_RANK > 0)
        return;
    call->around[copy].scores[own] =
        shape_contains(problem->parts.map, place) ? (float)fit.score : NAN;
    if (own == steps / 2)
        call->around[copy].gain = fit.gain;
}

SHARED_INLINE void place_winner(const struct winners_call *call, size_t copy, double *offset)
{
    int axes = call->problem.frame.axis_count, steps = neighbour_steps(axes);
    float *scores = call->around[copy].scores;
    /* A neighbour that ties may come out a little higher here than it did in the map. */
    for (int i = 0; i < steps; i++)
        if (scores[i] > scores[steps / 2] && scores[i] < scores[steps / 2] + 2 * SCORE_TOLERANCE)
            scores[i] = scores[steps / 2];
    struct point middle = point_make(axes == 3, 1, 1);
    refine_peak(shape_around(middle), scores, middle, offset);
}

SHARED_INLINE void publish_slot(const struct winners_call *call, size_t copy)
{
    const struct search_problem *problem = &call->problem;
    const struct winners_arguments *out = &call->arguments;
    size_t slot = call->first + copy, wanted = problem->peaks.wanted, rank = slot % wanted;
    struct winner winner = out->winners[slot];
    bool is_found = winner.variant >= 0;
    int pattern = is_found ? winner.variant / problem->rotation_count : -1;
    double offset[AXIS_COUNT] = {NAN, NAN, NAN};
    if (is_found)
        place_winner(call, copy, offset);
    write_position(&problem->peaks, shape_point(problem->parts.map, is_found ? winner.place : 0),
                   offset, out->positions, slot);
    out->scores[slot] = winner.score;
    out->amplitudes[slot] =
        is_found ? (float)(call->around[copy].gain / problem->units[pattern]) : NAN;
    if (is_found ? rank + 1 == wanted || out->winners[slot + 1].variant < 0 : rank == 0)
        out->counts[slot / wanted] = rank + is_found;
    if (!out->templates)
        return;
    out->templates[slot] = pattern;
    out->significances[slot] = winner.significance;
    size_t count = problem->frame.axis_count == 3 ? ANGLE_COUNT : 1;
    size_t end = (size_t)(winner.variant % problem->rotation_count + 1) * ANGLE_COUNT;
    for (size_t i = 0; i < count; i++)
        out->angles[slot * count + i] = is_found ? problem->angles[end - count + i] : NAN;
}

SHARED_INLINE void publish_winner(const struct winners_call *call, size_t index)
{
    size_t first = index * COOPERATING_THREADS;
    SHARE_OUT(i, (int)size_min(COOPERATING_THREADS, call->count - first))
        publish_slot(call, first + (size_t)i);
}

#endif
