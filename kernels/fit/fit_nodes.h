/* A frame's fit between rounds, and its sums at the nodes. `axes` is a constant throughout. */
#ifndef SLABCORR_KERNELS_FIT_NODES_H
#define SLABCORR_KERNELS_FIT_NODES_H

#include "common/cooperative.h"
#include "fit/fit_modes.h"
#include "fit/fit_pixel.h"

struct frame_fit {
    struct frame_shift frame_shift;
    struct affine_map map;
    float prominence, places; /* of the start's peak, and the share of all shifts searched for it */
    int level;                /* -1 once it is over */
    int round;                /* of that level */
};

/* In the whole image's pixels, with the image's axes counted from 0. The pull is about the product
 * of the curvature and the shift that is still missing. */
struct node_sums {
    float weight, frame_slopes;
    float pull[AXIS_COUNT];
    float curvature[AXIS_COUNT][AXIS_COUNT]; /* of both images, so that noise adds nothing to it */

    /* Of the reference alone, times the gain. It is too large, but never negative. */
    float safe_curvature[AXIS_COUNT][AXIS_COUNT];
};

/* Arrays of a non-rigid fit, each with a value for every node or mode of every component. */
enum { FIELD_MODES, FIELD_STEP, FIELD_REST, FIELD_WAY, FIELD_IMAGE, FIELD_SPARE, FIELD_ARRAYS };

/* All that a round needs. The buffers have each frame's part in turn. */
struct fit_work {
    struct fit_problem problem;
    struct fit_arguments call;
    struct mode_tables modes;
    struct frame_fit *fits;
    float *fields;     /* every model's, as node_grid.h has them */
    float *strip_sums; /* for each strip: its lower nodes' terms, and then its upper ones' */
    struct node_sums *node_sums;
    float *field_arrays;
};

SHARED_INLINE int fit_node_count(const struct fit_problem *problem)
{
    return (int)shape_volume(problem->grid.nodes);
}

/* A strip is the rows of one plane of a level that lie between two rows of nodes. */
SHARED_INLINE int fit_strip_count(const struct fit_problem *problem, int level)
{
    return problem->levels[level].shape.size[AXIS_Z] * (problem->grid.nodes.size[AXIS_Y] - 1);
}

SHARED_INLINE size_t fit_strip_floats(const struct fit_problem *problem, int axes)
{
    return 2 * (size_t)problem->grid.nodes.size[AXIS_X] * (size_t)FIT_TERMS(axes);
}

SHARED_INLINE float *fit_strip_sums(const struct fit_work *work, int axes, size_t frame, int strip)
{
    size_t index = frame * (size_t)fit_strip_count(&work->problem, 0) + (size_t)strip;
    return work->strip_sums + index * fit_strip_floats(&work->problem, axes);
}

SHARED_INLINE float *fit_field(const struct fit_work *work, int axes, size_t frame)
{
    return work->fields + frame * (size_t)(fit_node_count(&work->problem) * axes);
}

/* The first pixel of a level from a node on, but for those on the level's edges. The node may lie
 * beyond the grid. */
SHARED_INLINE int pixel_from_node(const struct fit_problem *problem, int level, int axis, int node)
{
    const struct fit_level *own = &problem->levels[level];
    float pixel = (node_place(&problem->grid, axis, node) + 0.5F) / (float)own->bin.size[axis];
    return int_clamp((int)ceilf(pixel - 0.5F), 1, own->shape.size[axis] - 1);
}

/* Of the way from a node to the next, at a pixel of a level. */
SHARED_INLINE float share_past_node(const struct fit_problem *problem, int level, int axis,
                                    int node, int pixel)
{
    return level_place(&problem->levels[level], axis, pixel) / problem->grid.spacing[axis] -
           (float)node;
}

SHARED_INLINE struct level_pair fit_pair(const struct fit_work *work, int level, size_t frame)
{
    const struct registration *given = &work->call.registration;
    struct shape shape = work->problem.levels[level].shape;
    size_t other = frame * given->reference_step;
    struct level_pair pair = {work->call.frames[level] + frame * shape_volume(shape),
                              work->call.references[level] + other * shape_volume(shape), shape,
                              given->levels[frame].mean, given->reference_levels[other].mean};
    return pair;
}

/* In the level's pixels, where a column of a plane meets a row of nodes. */
SHARED_INLINE void shift_at_node_row(const struct fit_work *work, int axes, int level, size_t frame,
                                     int z, int node_row, int x, float *shift)
{
    const struct fit_level *own = &work->problem.levels[level];
    const float place[] = {level_place(own, AXIS_Z, z),
                           node_place(&work->problem.grid, AXIS_Y, node_row),
                           level_place(own, AXIS_X, x)};
    node_field_at(&work->problem.grid, axes, fit_field(work, axes, frame), place, shift);
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        shift[axis] /= (float)own->bin.size[axis];
}

/* Terms from `first` on. */
SHARED_INLINE void gather_terms(const struct fit_work *work, int axes, int level, size_t frame,
                                int index, int first, int count, float *terms)
{
    const struct fit_problem *problem = &work->problem;
    struct point node = shape_point(problem->grid.nodes, (size_t)index);
    int rows = problem->grid.nodes.size[AXIS_Y] - 1, plane = node.at[AXIS_Z];
    int end = axes == 3 ? pixel_from_node(problem, level, AXIS_Z, plane + 1) : 1;
    for (int term = 0; term < count; term++)
        terms[term] = 0;
    for (int z = axes == 3 ? pixel_from_node(problem, level, AXIS_Z, plane - 1) : 0; z < end; z++)
        for (int half = 0; half < 2; half++) {
            int row = node.at[AXIS_Y] - half;
            if (row < 0 || row >= rows)
                continue;
            float weight = 1 - fabsf(share_past_node(problem, level, AXIS_Z, plane, z));
            const float *sums = fit_strip_sums(work, axes, frame, z * rows + row) + first +
                                (ptrdiff_t)(2 * node.at[AXIS_X] + half) * FIT_TERMS(axes);
            for (int term = 0; term < count; term++)
                terms[term] += weight * sums[term];
        }
}

/* Over the whole overlap. The frame is about the gain times the reference, plus the offset. */
struct overall_match {
    double weight, score, gain, offset;
};

SHARED_INLINE struct overall_match match_overall(const struct fit_work *work, int axes, int level,
                                                 size_t frame)
{
    double sums[TERM_EE] = {0};
    SHARE_OUT(node, fit_node_count(&work->problem)) {
        float terms[TERM_EE];
        gather_terms(work, axes, level, frame, node, 0, TERM_EE, terms);
        for (int term = 0; term < TERM_EE; term++)
            sums[term] += terms[term];
    }
    for (int term = 0; term < TERM_EE; term++)
        sums[term] = cooperative_sum(sums[term]);
    double weight = sums[TERM_W], f = sums[TERM_F] / weight, r = sums[TERM_R] / weight;
    double of_frame = sums[TERM_FF] / weight - f * f, of_reference = sums[TERM_RR] / weight - r * r;
    double covariance = sums[TERM_FR] / weight - f * r, gain = covariance / of_reference;
    struct overall_match match = {weight, NAN, gain, f - gain * r};
    if (of_frame > 0 && of_reference > 0)
        match.score = fmax(-1.0, fmin(covariance / sqrt(of_frame * of_reference), 1.0));
    return match;
}

SHARED_INLINE void sum_nodes(const struct fit_work *work, int axes, size_t frame,
                             const struct frame_fit *fit, struct overall_match match,
                             struct node_sums *nodes)
{
    const int first = AXIS_COUNT - axes, *bin = work->problem.levels[fit->level].bin.size + first;
    struct matrix back = matrix_inverse(&fit->map.linear);
    float gain = (float)match.gain, offset = (float)match.offset;
    SHARE_OUT(node, fit_node_count(&work->problem)) {
        float terms[FIT_TERMS(3)];
        gather_terms(work, axes, fit->level, frame, node, 0, FIT_TERMS(axes), terms);
        struct node_sums own = {terms[TERM_W], terms[TERM_EE], {0}, {{0}}, {{0}}};
        UNROLLED
        for (int i = 0; i < axes; i++) {
            own.pull[i] =
                (terms[TERM_DF(i)] - gain * terms[TERM_DR(i)] - offset * terms[TERM_D(i)]) /
                (float)bin[i];
            UNROLLED
            for (int j = 0; j < axes; j++) {
                float scale = 1 / (float)(bin[i] * bin[j]);
                own.safe_curvature[i][j] =
                    gain * scale * terms[TERM_DD(axes, int_max(i, j), int_min(i, j))];
                UNROLLED
                for (int k = 0; k < axes; k++) {
                    float part = terms[TERM_DE(axes, i, j)] * scale *
                                 (float)back.at[first + j][first + k] / 2;
                    own.curvature[i][k] += part;
                    own.curvature[k][i] += part;
                }
            }
        }
        nodes[node] = own;
    }
    cooperative_wait();
}

SHARED_INLINE float trace_of(const float matrix[AXIS_COUNT][AXIS_COUNT])
{
    return matrix[0][0] + matrix[1][1] + matrix[2][2];
}

/* From the frame's centre. */
SHARED_INLINE void node_from_centre(const struct fit_problem *problem, int index, double *place)
{
    struct point node = shape_point(problem->grid.nodes, (size_t)index);
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        place[axis] = node_place(&problem->grid, axis, node.at[axis]) -
                      frame_centre(problem->whole.shape, axis);
}

#endif
