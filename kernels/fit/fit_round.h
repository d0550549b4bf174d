/* What is done for a frame before its first round and after each. Every thread that cooperates
 * keeps its own copy of the fit. `axes` is a constant throughout. */
#ifndef SLABCORR_KERNELS_FIT_ROUND_H
#define SLABCORR_KERNELS_FIT_ROUND_H

#include "fit/fit_field.h"
#include "fit/fit_matrix.h"

/* In a level's pixels, for each of blur: the steps that end a binned level and the last, and one
 * that leaves a frame unconverged. */
#define SETTLED_BINNED_STEP 0.2
#define SETTLED_LAST_STEP 0.03
#define UNSETTLED_STEP 0.25

/* The most that a level may take. */
SHARED_INLINE int fit_rounds(const struct fit_problem *problem, int level)
{
    return (level == problem->level_count - 1 ? 3 : 0) + (level == 0 ? 6 : 3);
}

/* The turn whose peak stands out most. If none has one, the start is flagged. */
SHARED_INLINE struct frame_shift best_start(const struct fit_work *work, size_t frame)
{
    const struct fit_arguments *call = &work->call;
    struct frame_shift best =
        call->starts[(size_t)(call->turn_count / 2) * call->frame_count + frame];
    int chosen = call->turn_count / 2;
    for (int turn = 0; turn < call->turn_count; turn++) {
        const struct frame_shift *own = &call->starts[(size_t)turn * call->frame_count + frame];
        if (own->score > best.score) {
            best = *own;
            chosen = turn;
        }
    }
    if (!call->turn_count)
        return best;
    struct affine_map map = {turn_by(fit_turn_angle(chosen, call->turn_count, call->turn_step)),
                             {0, 0, 0}};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        map.shift[axis] = (double)best.shift[axis] *
                          work->problem.levels[work->problem.level_count - 1].bin.size[axis];
    frame_set_map(&best, &map);
    return best;
}

SHARED_INLINE void fit_keep(const struct fit_work *work, int axes, size_t frame,
                            struct frame_fit *fit)
{
    const struct fit_arguments *call = &work->call;
    cooperative_wait();
    frame_set_map(&fit->frame_shift, &fit->map);
    if (COOPERATIVE_RANK == 0)
        work->fits[frame] = *fit;
    if (fit->level >= 0)
        return;
    if (COOPERATIVE_RANK == 0)
        registration_publish(&work->problem.whole, &fit->frame_shift, frame, &call->outputs);
    size_t nodes = (size_t)fit_node_count(&work->problem);
    uint32_t status = fit->frame_shift.status;
    SHARE_OUT(i, work->problem.model == MODEL_NONRIGID ? axes * (int)nodes : 0) {
        call->fields[frame * nodes * (size_t)axes + (size_t)i] =
            status ? NAN : fit_field(work, axes, frame)[i];
        if (status && i % axes == 0)
            call->local_statuses[frame * nodes + (size_t)(i / axes)] = (uint16_t)status;
    }
}

SHARED_INLINE void fit_start(const struct fit_work *work, int axes, size_t frame)
{
    const struct fit_problem *problem = &work->problem;
    struct frame_shift start = best_start(work, frame);
    struct frame_fit fit = {start,
                            map_of_frame(&start),
                            start.score,
                            (float)int_max(work->call.turn_count, 1),
                            start.status ? -1 : problem->level_count - 1,
                            0};
    fit.frame_shift.score = NAN;
    spread_matrix(problem, axes, &fit.map, fit_field(work, axes, frame));
    if (problem->model == MODEL_NONRIGID) {
        struct field_fit field = field_fit_of(work, axes, frame);
        start_field(&field, axes, fit.map.shift);
    }
    fit_keep(work, axes, frame, &fit);
}

SHARED_INLINE void fit_judge(const struct fit_work *work, double pixels, struct frame_fit *fit)
{
    const struct registration *given = &work->call.registration;
    uint32_t *status = &fit->frame_shift.status;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (!(fabs(fit->map.shift[axis]) < given->reach[axis]))
            *status = FLAG_OUT_OF_RANGE;
    if (fabs(angle_of(&fit->map.linear)) > work->call.max_angle)
        *status = FLAG_OUT_OF_RANGE;
    if (is_weak_match(&work->problem.whole, given, fit->frame_shift.score, pixels, fit->prominence,
                      fit->places))
        *status = FLAG_WEAK;
}

/* Once the strips have their sums. */
SHARED_INLINE void fit_advance(const struct fit_work *work, int axes, size_t frame,
                               struct stiffness_scratch *scratch)
{
    const struct fit_problem *problem = &work->problem;
    struct frame_fit fit = work->fits[frame];
    struct node_sums *nodes = work->node_sums + frame * (size_t)fit_node_count(problem);
    struct overall_match match = match_overall(work, axes, fit.level, frame);
    fit.frame_shift.score = (float)match.score;
    if (!(match.score > 0)) {
        fit.frame_shift.status = FLAG_WEAK;
        fit.level = -1;
        fit_keep(work, axes, frame, &fit);
        return;
    }
    sum_nodes(work, axes, frame, &fit, match, nodes);
    double length = problem->model == MODEL_NONRIGID
                        ? step_field(work, axes, frame, (float)match.gain, &fit, scratch)
                        : step_matrix(problem, axes, nodes, &fit);
    if (problem->model != MODEL_NONRIGID)
        spread_matrix(problem, axes, &fit.map, fit_field(work, axes, frame));
    if (++fit.round == fit_rounds(problem, fit.level) ||
        length <= (fit.level ? SETTLED_BINNED_STEP : SETTLED_LAST_STEP)) {
        fit.level--;
        fit.round = 0;
    }
    if (fit.level < 0) {
        fit.frame_shift.status = length <= UNSETTLED_STEP ? 0 : (uint32_t)FLAG_UNCONVERGED;
        find_uncertainty(problem, axes, nodes, &fit);
        fit_judge(work, match.weight, &fit);
    }
    fit_keep(work, axes, frame, &fit);
}

/* The buffers of a stream, for each frame. */
enum { FIT_FITS, FIT_FIELDS, FIT_STRIPS, FIT_NODES, FIT_ARRAYS, FIT_BUFFERS };

struct fit_state {
    const struct fit_problem *problem;
    const struct kernel_site *site;
    struct mode_tables modes;
    struct block bases, traits, buffers[FIT_BUFFERS];
};

/* The same for every kind of device. */
static inline struct error *fit_open(struct fit_state *state, const struct fit_problem *problem,
                                     const struct kernel_site *site)
{
    state->problem = problem;
    state->site = site;
    struct error *error = mode_tables_make(problem, &state->modes);
    int axes = problem->whole.axis_count;
    size_t nodes = (size_t)fit_node_count(problem), field = nodes * (size_t)axes * sizeof(float);
    const size_t bytes[FIT_BUFFERS] = {sizeof(struct frame_fit), field,
                                       (size_t)fit_strip_count(problem, 0) *
                                           fit_strip_floats(problem, axes) * sizeof(float),
                                       nodes * sizeof(struct node_sums),
                                       problem->model == MODEL_NONRIGID ? FIELD_ARRAYS * field : 0};
    for (int i = 0; i < FIT_BUFFERS; i++)
        arena_reserve(site->arena, &state->buffers[i], site->stream_count,
                      size_multiply(site->capacity, bytes[i]));
    arena_reserve_constant(site->arena, &state->bases, state->modes.bases,
                           mode_basis_start(problem->grid.nodes, AXIS_COUNT) * sizeof(float));
    arena_reserve_constant(site->arena, &state->traits, state->modes.traits,
                           nodes * sizeof(struct mode_traits));
    return error;
}

static inline struct fit_work fit_work_of(const struct fit_state *state, size_t stream,
                                          const struct fit_arguments *call)
{
    struct fit_work work = {*state->problem,
                            *call,
                            state->modes,
                            (struct frame_fit *)block_at(&state->buffers[FIT_FITS], stream),
                            (float *)block_at(&state->buffers[FIT_FIELDS], stream),
                            (float *)block_at(&state->buffers[FIT_STRIPS], stream),
                            (struct node_sums *)block_at(&state->buffers[FIT_NODES], stream),
                            (float *)block_at(&state->buffers[FIT_ARRAYS], stream)};
    work.modes.bases = (float *)block_at(&state->bases, 0);
    work.modes.traits = (struct mode_traits *)block_at(&state->traits, 0);
    return work;
}

static inline void fit_close(void *state)
{
    mode_tables_release(&((struct fit_state *)state)->modes);
}

#endif
