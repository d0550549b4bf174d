/* A grid of windows over a frame, a vector at each, and the smooth field through them. */
#ifndef SLABCORR_KERNELS_VECTORS_H
#define SLABCORR_KERNELS_VECTORS_H

#include "base/shape.h"
#include "base/status.h"
#include "common/float_bits.h"
#include "common/spline.h"

/* Node i's window starts at i * step. */
struct window_grid {
    struct shape window, step, nodes;
};

/* The displacement is always finite, so that a field can be drawn through it; the status says
 * whether it was measured. */
struct vector {
    float displacement[AXIS_COUNT];
    float score, peak_ratio;
    uint32_t status;
    float uncertainty[AXIS_COUNT]; /* one sigma */
    float evidence;                /* as match_evidence gives it */
    float coarse_rival;            /* the highest score of a second peak, in the passes before */
};

enum {
    FLAGS_UNMEASURED =
        FLAG_UNREADABLE | FLAG_BLANK | FLAG_OUT_OF_RANGE | FLAG_UNCONVERGED | FLAG_MASKED,
    /* A result's status has no room for these. */
    VECTOR_FILLED = 1 << 16,   /* from its neighbours */
    VECTOR_BROAD = 1 << 17,    /* it waits for the polish stage */
    VECTOR_CONVERGED = 1 << 18 /* the next pass would find the same, and need not look */
};

/* du_i/dx_j, in pixels. */
struct gradient {
    float of[AXIS_COUNT][AXIS_COUNT];
};

/* Of each pair of a batch. */
struct field {
    struct window_grid grid;
    const struct vector *vectors; /* NULL is no displacement */
    size_t stride;                /* from pair to pair; 0 if they share it */
};

SHARED_INLINE struct vector vector_unmeasured(uint32_t status)
{
    struct vector vector = {{0, 0, 0}, NAN, NAN, status, {0, 0, 0}, 0, 0};
    return vector;
}

SHARED_INLINE struct point window_corner(const struct window_grid *grid, struct point node)
{
    return point_make(node.at[AXIS_Z] * grid->step.size[AXIS_Z],
                      node.at[AXIS_Y] * grid->step.size[AXIS_Y],
                      node.at[AXIS_X] * grid->step.size[AXIS_X]);
}

SHARED_INLINE float window_centre(const struct window_grid *grid, int axis, int node)
{
    return (float)(node * grid->step.size[axis]) + (float)(grid->window.size[axis] - 1) / 2;
}

/* The nodes whose windows reach into a region. There may be none. */
SHARED_INLINE struct box nodes_over(const struct window_grid *grid, struct box region)
{
    struct box nodes;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int step = grid->step.size[axis], start = region.corner.at[axis];
        int first = int_divide_up(int_max(start - grid->window.size[axis] + 1, 0), step);
        int end = int_divide_up(start + region.shape.size[axis], step);
        nodes.corner.at[axis] = first;
        nodes.shape.size[axis] = int_max(int_min(end, grid->nodes.size[axis]) - first, 0);
    }
    return nodes;
}

/* `measured` may be NULL. */
SHARED_INLINE bool has_converged(const struct vector *measured, size_t index)
{
    return measured && measured[index].status & VECTOR_CONVERGED;
}

/* Along one axis, the nodes that a place depends on. */
struct field_taps {
    int nodes[SPLINE_TAPS];
    float weights[SPLINE_TAPS];
};

/* The vectors are the coefficients of a cubic B-spline, which smooths them a little and so keeps
 * repeated passes stable. Past the outer nodes it goes on straight. With `is_slope`, the weights
 * give its derivative by the pixel. */
SHARED_INLINE struct field_taps field_taps_at(const struct window_grid *grid, int axis, float place,
                                              bool is_slope)
{
    int last = grid->nodes.size[axis] - 1;
    float step = (float)grid->step.size[axis];
    float at = (place - window_centre(grid, axis, 0)) / step;
    float inside = float_min(float_max(at, 0), (float)last);
    int cell = int_clamp((int)inside, 0, int_max(last - 1, 0));
    struct field_taps taps;
    float slopes[SPLINE_TAPS];
    spline_weights(inside - (float)cell, taps.weights);
    spline_slopes(inside - (float)cell, slopes);
    for (int i = 0; i < SPLINE_TAPS; i++) {
        taps.nodes[i] = int_clamp(cell + i - 1, 0, last);
        taps.weights[i] = is_slope ? slopes[i] / step : taps.weights[i] + (at - inside) * slopes[i];
    }
    if (cell == 0) {
        taps.weights[1] += 2 * taps.weights[0];
        taps.weights[2] -= taps.weights[0];
        taps.weights[0] = 0;
    }
    if (cell + 1 >= last) {
        taps.weights[2] += 2 * taps.weights[3];
        taps.weights[1] -= taps.weights[3];
        taps.weights[3] = 0;
    }
    return taps;
}

/* `slope_axis` is AXIS_COUNT for the displacement itself, or the axis to differentiate it by. */
SHARED_INLINE void field_at(const struct field *field, int axis_count, size_t pair,
                            const float place[AXIS_COUNT], int slope_axis, float value[AXIS_COUNT])
{
    value[AXIS_Z] = value[AXIS_Y] = value[AXIS_X] = 0;
    if (!field->vectors)
        return;
    struct field_taps by_z =
        field_taps_at(&field->grid, AXIS_Z, place[AXIS_Z], slope_axis == AXIS_Z);
    struct field_taps by_y =
        field_taps_at(&field->grid, AXIS_Y, place[AXIS_Y], slope_axis == AXIS_Y);
    struct field_taps by_x =
        field_taps_at(&field->grid, AXIS_X, place[AXIS_X], slope_axis == AXIS_X);
    for (int z = 0; z < (axis_count == 3 ? SPLINE_TAPS : 1); z++)
        for (int y = 0; y < SPLINE_TAPS; y++) {
            const struct vector *row =
                field->vectors + pair * field->stride +
                shape_index(field->grid.nodes, point_make(by_z.nodes[z], by_y.nodes[y], 0));
            float share = by_y.weights[y] * (axis_count == 3 ? by_z.weights[z] : 1);
            for (int x = 0; x < SPLINE_TAPS; x++)
                for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
                    value[axis] += share * by_x.weights[x] * row[by_x.nodes[x]].displacement[axis];
        }
}

/* At a node of any grid. */
SHARED_INLINE struct gradient field_gradient_at(const struct field *field, int axis_count,
                                                size_t pair, const struct window_grid *grid,
                                                struct point node)
{
    float centre[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        centre[axis] = window_centre(grid, axis, node.at[axis]);
    struct gradient gradient = {{{0}}};
    for (int along = AXIS_COUNT - axis_count; field->vectors && along < AXIS_COUNT; along++) {
        float slopes[AXIS_COUNT];
        field_at(field, axis_count, pair, centre, along, slopes);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            gradient.of[axis][along] = slopes[axis];
    }
    return gradient;
}

#endif
