/* FIELD_SPREAD, for one node: a subset in doubt is proposed the map of the nearest that the last
 * attempt fitted well. */
#ifndef SLABCORR_KERNELS_FIELD_SPREADING_H
#define SLABCORR_KERNELS_FIELD_SPREADING_H

#include "field/neighbours.h"

/* In nodes. What the first fit missed is mostly bare or broken, so that gets a short reach. */
enum { SPREADING_REACH = 16, FIRST_SPREADING_REACH = 2 };

/* A start so close to the subset's own fit would only repeat it: in pixels, and of the gradient. */
#define SAME_PLACE 0.5F
#define SAME_SLOPE 0.05F

/* In pixels. A blank window that has hardly moved would lock on to the pattern of a correction. */
#define LEAST_BLANK_MOVE 3.0F

/* Sets `source` to the node, if there is one in line with this. A convincing subset heeds only its
 * neighbours, and those that beat it. */
SHARED_INLINE bool find_source(const struct field_arguments *own, size_t first, struct point node,
                               struct point *source)
{
    int reach = own->attempt > 1 ? SPREADING_REACH : FIRST_SPREADING_REACH;
    const struct vector *vector = own->vectors + first + shape_index(own->grid.nodes, node);
    float best = -INFINITY;
    for (int distance = 1; distance <= reach && best == -INFINITY; distance++)
        for (int i = 0; i < neighbour_steps(own->frame.axis_count); i++) {
            struct point step = neighbour_step(own->frame.axis_count, i), at = node;
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                at.at[axis] += distance * step.at[axis];
            if (2 * i + 1 == neighbour_steps(own->frame.axis_count) ||
                !shape_contains(own->grid.nodes, at))
                continue;
            size_t index = first + shape_index(own->grid.nodes, at);
            const struct vector *other = own->vectors + index;
            if (own->proposals.of_nodes[index].taken == own->attempt - 1 && is_convincing(other) &&
                other->score > best &&
                (distance == 1 || !is_convincing(vector) || beats(other, vector))) {
                best = other->score;
                *source = at;
            }
        }
    return best > -INFINITY;
}

SHARED_INLINE void field_spread(const struct field_arguments *own, size_t pair, struct point node)
{
    size_t first = pair * shape_volume(own->grid.nodes),
           index = first + shape_index(own->grid.nodes, node);
    const struct vector *vector = own->vectors + index;
    struct proposal *proposal = own->proposals.of_nodes + index;
    struct point source = node;
    struct pair_gate gate = {own->proposals.latest, own->attempt - 1};
    if (!gate_admits(gate, pair) ||
        (is_convincing(vector) && (own->attempt == 1 || !may_have_slipped(vector, proposal))) ||
        !find_source(own, first, node, &source))
        return;
    size_t from = first + shape_index(own->grid.nodes, source);
    struct point distance = window_corner(&own->grid, point_subtract(node, source));
    proposal->gradient = own->gradients[from];
    bool is_same = true;
    float longest = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        float moved = own->vectors[from].displacement[i];
        for (int j = 0; j < AXIS_COUNT; j++) {
            moved += proposal->gradient.of[i][j] * (float)distance.at[j];
            is_same &=
                fabsf(proposal->gradient.of[i][j] - own->gradients[index].of[i][j]) < SAME_SLOPE;
        }
        is_same &= fabsf(moved - vector->displacement[i]) < SAME_PLACE;
        longest = float_max(longest, fabsf(moved));
        proposal->displacement[i] = moved;
    }
    if (!is_same && (vector->status != FLAG_BLANK || longest > LEAST_BLANK_MOVE))
        proposal_announce(own->proposals, pair, proposal, own->attempt);
}

#endif
