/* The step of a rigid or affine fit, and the uncertainty of any model's shift. `axes` is a constant
 * throughout. */
#ifndef SLABCORR_KERNELS_FIT_MATRIX_H
#define SLABCORR_KERNELS_FIT_MATRIX_H

#include "common/cholesky.h"
#include "fit/fit_nodes.h"

enum { MAX_PARAMETERS = 12, PACKED_PARAMETERS = PRODUCT_INDEX(MAX_PARAMETERS, 0) };

/* Of the trace. It keeps a direction without detail, as along stripes, where it started. */
#define FIT_DAMPING 1e-6

/* In the level's pixels, for each of blur. Newton's step overshoots if it is longer. */
#define LONGEST_NEWTON_STEP 0.8
#define LONGEST_SAFE_STEP 1.5

/* A parameter moves along the axis `to`, by 1 or by the place along the axis `from`. A turn also
 * moves the opposite way with those two swapped. */
struct parameter {
    int to, from; /* `from` is -1 for a shift */
    bool is_turn;
};

SHARED_INLINE int fit_parameter_count(enum model model, int axes)
{
    return axes + (model == MODEL_AFFINE ? axes * axes : model == MODEL_RIGID ? 2 * axes - 3 : 0);
}

SHARED_INLINE struct parameter parameter_at(enum model model, int axes, int index)
{
    int rest = index - axes;
    struct parameter shift = {index, -1, false}, stretch = {rest / axes, rest % axes, false};
    struct parameter turn = {(rest + 1) % axes, rest, true};
    return rest < 0 ? shift : model == MODEL_AFFINE ? stretch : turn;
}

/* Places are divided by this, so that all parameters are in pixels. */
SHARED_INLINE double fit_radius(const struct fit_problem *problem)
{
    const int *size = problem->whole.shape.size;
    return int_max(size[AXIS_Z], int_max(size[AXIS_Y], size[AXIS_X])) / 2.0;
}

/* The motion that a unit of the parameter makes at a place. */
SHARED_INLINE void parameter_motion(const struct fit_problem *problem, int axes, int index,
                                    const double *place, float *motion)
{
    struct parameter own = parameter_at(problem->model, axes, index);
    const double *along = place + AXIS_COUNT - axes;
    float scale = (float)(1 / fit_radius(problem));
    UNROLLED
    for (int i = 0; i < axes; i++)
        motion[i] = i == own.to ? (own.from < 0 ? 1 : (float)along[own.from] * scale)
                    : own.is_turn && i == own.from ? -(float)along[own.to] * scale
                                                   : 0;
}

struct normal_equations {
    int count;
    double pulls[MAX_PARAMETERS];
    double curvatures[PACKED_PARAMETERS], safe_curvatures[PACKED_PARAMETERS];
};

SHARED_INLINE void sum_equations(const struct fit_problem *problem, int axes,
                                 const struct node_sums *nodes, struct normal_equations *system)
{
    memset(system, 0, sizeof *system);
    system->count = fit_parameter_count(problem->model, axes);
    SHARE_OUT(node, fit_node_count(problem)) {
        const struct node_sums own = nodes[node];
        double place[AXIS_COUNT];
        float motions[MAX_PARAMETERS][AXIS_COUNT];
        node_from_centre(problem, node, place);
        for (int p = 0; p < system->count; p++) {
            parameter_motion(problem, axes, p, place, motions[p]);
            for (int i = 0; i < axes; i++) {
                float bent = 0, safely = 0;
                for (int j = 0; j < axes; j++) {
                    bent += own.curvature[i][j] * motions[p][j];
                    safely += own.safe_curvature[i][j] * motions[p][j];
                }
                system->pulls[p] += own.pull[i] * motions[p][i];
                for (int q = 0; q <= p; q++) {
                    system->curvatures[PRODUCT_INDEX(p, q)] += bent * motions[q][i];
                    system->safe_curvatures[PRODUCT_INDEX(p, q)] += safely * motions[q][i];
                }
            }
        }
    }
    for (int p = 0; p < system->count; p++)
        system->pulls[p] = cooperative_sum(system->pulls[p]);
    for (int i = 0; i < PRODUCT_INDEX(system->count, 0); i++) {
        system->curvatures[i] = cooperative_sum(system->curvatures[i]);
        system->safe_curvatures[i] = cooperative_sum(system->safe_curvatures[i]);
    }
}

/* `caution` goes from Newton's method at 0 to Gauss's at 1. */
SHARED_INLINE bool solve_equations(const struct normal_equations *system, double caution,
                                   double *factored, double *step)
{
    double trace = 0;
    for (int p = 0; p < system->count; p++)
        trace += system->safe_curvatures[PRODUCT_INDEX(p, p)];
    for (int p = 0; p < system->count; p++) {
        for (int q = 0; q <= p; q++) {
            int i = PRODUCT_INDEX(p, q);
            factored[i] =
                (1 - caution) * system->curvatures[i] + caution * system->safe_curvatures[i];
        }
        factored[PRODUCT_INDEX(p, p)] += FIT_DAMPING * trace;
        step[p] = system->pulls[p];
    }
    if (!cholesky_factor(factored, 0, system->count, 0))
        return false;
    cholesky_solve(factored, 0, system->count, step);
    return true;
}

SHARED_INLINE struct affine_map map_of_step(const struct fit_problem *problem, int axes,
                                            const double *step, double share)
{
    const int first = AXIS_COUNT - axes;
    struct matrix gradient = {{{0}}};
    struct affine_map map = {gradient, {0, 0, 0}};
    for (int p = 0; p < fit_parameter_count(problem->model, axes); p++) {
        struct parameter own = parameter_at(problem->model, axes, p);
        if (own.from < 0) {
            map.shift[first + own.to] = share * step[p];
            continue;
        }
        gradient.at[first + own.to][first + own.from] = share * step[p] / fit_radius(problem);
        if (own.is_turn)
            gradient.at[first + own.from][first + own.to] = -share * step[p] / fit_radius(problem);
    }
    /* Cayley's transform, which makes a turn an exact rotation. */
    struct matrix ahead = matrix_scaled(&gradient, 0.5, 1),
                  back = matrix_scaled(&gradient, -0.5, 1);
    back = matrix_inverse(&back);
    map.linear = matrix_multiply(&back, &ahead);
    return map;
}

/* The most that it moves a corner along an axis, in the level's pixels and for each of blur. */
SHARED_INLINE double step_length(const struct fit_problem *problem, int level,
                                 const struct affine_map *step)
{
    double longest = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        double length = fabs(step->shift[i]);
        for (int j = 0; j < AXIS_COUNT; j++)
            length +=
                fabs(step->linear.at[i][j] - (i == j)) * frame_centre(problem->whole.shape, j);
        longest = fmax(longest, length / fmax((double)problem->levels[level].bin.size[i],
                                              (double)problem->whole.blur));
    }
    return longest;
}

/* Returns the length of the step, or infinity if there is none. */
SHARED_INLINE double step_matrix(const struct fit_problem *problem, int axes,
                                 const struct node_sums *nodes, struct frame_fit *fit)
{
    struct normal_equations system;
    sum_equations(problem, axes, nodes, &system);
    const double cautions[] = {0, 0.25, 1};
    double factored[PACKED_PARAMETERS], step[MAX_PARAMETERS] = {0};
    NOT_UNROLLED
    for (int attempt = 0; attempt < 3; attempt++) {
        if (!solve_equations(&system, cautions[attempt], factored, step))
            continue;
        struct affine_map map = map_of_step(problem, axes, step, 1);
        double length = step_length(problem, fit->level, &map);
        if (!(length <= LONGEST_NEWTON_STEP) && (attempt < 2 || !isfinite(length)))
            continue;
        map = map_of_step(problem, axes, step, fmin(LONGEST_SAFE_STEP / length, 1.0));
        fit->map = map_compose(&map, &fit->map);
        return length;
    }
    return INFINITY;
}

/* From the scatter of the nodes' pulls on the shift, which holds for noise of any colour. */
SHARED_INLINE void find_uncertainty(const struct fit_problem *problem, int axes,
                                    const struct node_sums *nodes, struct frame_fit *fit)
{
    struct normal_equations system;
    sum_equations(problem, axes, nodes, &system);
    double factored[PACKED_PARAMETERS], step[MAX_PARAMETERS], yields[AXIS_COUNT][MAX_PARAMETERS];
    bool is_solved = false;
    NOT_UNROLLED
    for (int attempt = 0; !is_solved && attempt < 2; attempt++)
        is_solved = solve_equations(&system, attempt * 0.25, factored, step);
    for (int p = 0; p < system.count; p++) {
        float motion[AXIS_COUNT];
        parameter_motion(problem, axes, p, fit->map.shift, motion);
        for (int i = 0; i < axes; i++)
            yields[i][p] = motion[i];
    }
    /* Nodes share their pixels, and the fit has taken up some of their scatter. */
    double overlap = axes == 3 ? 3.375 : 2.25, samples = fit_node_count(problem) / overlap;
    double factor = overlap / fmax(1 - system.count / (axes * samples), 0.25);
    NOT_UNROLLED
    for (int axis = 0; is_solved && axis < axes; axis++) {
        cholesky_solve(factored, 0, system.count, yields[axis]);
        double squares = 0;
        SHARE_OUT(node, fit_node_count(problem)) {
            double place[AXIS_COUNT], influence[AXIS_COUNT] = {0}, moved[AXIS_COUNT] = {0},
                                      pull = 0;
            node_from_centre(problem, node, place);
            for (int p = 0; p < system.count; p++) {
                float motion[AXIS_COUNT];
                parameter_motion(problem, axes, p, place, motion);
                for (int i = 0; i < axes; i++) {
                    influence[i] += yields[axis][p] * motion[i];
                    moved[i] += step[p] * motion[i];
                }
            }
            for (int i = 0; i < axes; i++) {
                pull += influence[i] * nodes[node].pull[i];
                for (int j = 0; j < axes; j++)
                    pull -= influence[i] * nodes[node].curvature[i][j] * moved[j];
            }
            squares += pull * pull;
        }
        fit->frame_shift.uncertainty[AXIS_COUNT - axes + axis] =
            float_max((float)sqrt(factor * cooperative_sum(squares)), LEAST_UNCERTAINTY);
    }
    fit->frame_shift.status |= is_solved ? 0 : (uint32_t)FLAG_UNCONVERGED;
}

/* The nodes' shifts, from the map. */
SHARED_INLINE void spread_matrix(const struct fit_problem *problem, int axes,
                                 const struct affine_map *map, float *field)
{
    struct affine_map back = map_inverse(map);
    SHARE_OUT(node, fit_node_count(problem)) {
        double place[AXIS_COUNT];
        node_from_centre(problem, node, place);
        UNROLLED
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
            field[(node + 1) * axes + axis - AXIS_COUNT] =
                (float)(place[axis] - map_along(&back, axis, place));
    }
}

#endif
