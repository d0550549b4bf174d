/* The field from the first frame to a later reference, along which that frame is drawn back. */
#include <stdlib.h>

#include "analysis/flow/flow.h"

/* The spline reaches so many nodes from the edge of a subset. */
enum { EXTENDED_RINGS = 2 };

/* In pixels, at the edge of a subset. */
#define LARGEST_TEAR 0.75F

struct origin_work {
    const struct flow_plan *plan;
    size_t nodes, axes;
    float *values;
    struct vector *vectors; /* twice the nodes */
    struct gradient *gradients;
};

static struct error *read_row(const struct origin_work *work, const struct result_view *result,
                              int kind, size_t pair)
{
    return result->read(result->context, (size_t)work->plan->outputs[kind], pair, 1, work->values);
}

/* Flagged vectors keep only their status. */
static struct error *read_pair(const struct origin_work *work, const struct result_view *result,
                               size_t pair, const float pixel_size[AXIS_COUNT])
{
    size_t axes = work->axes, first = AXIS_COUNT - axes;
    struct vector *vectors = work->vectors;
    struct error *error = read_row(work, result, FLOW_STATUS, pair);
    for (size_t i = 0; i < work->nodes; i++) {
        uint16_t status = 0;
        memcpy(&status, (const char *)work->values + i * sizeof status, sizeof status);
        vectors[i].status = status;
    }
    const int kinds[] = {FLOW_DISPLACEMENT, FLOW_UNCERTAINTY};
    for (size_t k = 0; !error && k < ARRAY_LENGTH(kinds) && work->plan->outputs[kinds[k]] >= 0;
         k++) {
        error = read_row(work, result, kinds[k], pair);
        for (size_t i = 0; i < work->nodes; i++)
            if (!vectors[i].status)
                memcpy((k ? vectors[i].uncertainty : vectors[i].displacement) + first,
                       work->values + i * axes, axes * sizeof(float));
    }
    if (!error)
        error = read_row(work, result, FLOW_GRADIENT, pair);
    for (size_t at = 0; at < work->nodes * axes * axes; at++) {
        size_t i = first + at / axes % axes, j = first + at % axes;
        work->gradients[at / (axes * axes)].of[i][j] =
            work->values[at] * pixel_size[j] / pixel_size[i];
    }
    return error;
}

/* Carries the neighbours' maps on to a flagged node. A kink there would bend the subsets beside it.
 */
static struct vector extend(const struct origin_work *work, size_t index)
{
    const struct window_grid *grid = last_grid(work->plan);
    struct vector vector = work->vectors[index];
    if (!vector.status || vector.status & VECTOR_FILLED)
        return vector;
    struct gradient *mean = &work->gradients[index];
    float count = 0;
    memset(mean, 0, sizeof *mean);
    for (int k = 0; k < neighbour_steps((int)work->axes); k++) {
        struct point step = neighbour_step((int)work->axes, k),
                     at = point_subtract(shape_point(grid->nodes, index), step);
        size_t other = shape_index(grid->nodes, at);
        if (!shape_contains(grid->nodes, at) ||
            (work->vectors[other].status && !(work->vectors[other].status & VECTOR_FILLED)))
            continue;
        count++;
        vector.status |= VECTOR_FILLED;
        for (int i = 0; i < AXIS_COUNT; i++) {
            float moved = work->vectors[other].displacement[i];
            for (int j = 0; j < AXIS_COUNT; j++) {
                moved += work->gradients[other].of[i][j] * (float)(step.at[j] * grid->step.size[j]);
                mean->of[i][j] += (work->gradients[other].of[i][j] - mean->of[i][j]) / count;
            }
            vector.displacement[i] += (moved - vector.displacement[i]) / count;
        }
    }
    return vector;
}

/* The spline bridges a crack, and so draws the subsets beside it otherwise than their own maps do.
 * Opposite edges are taken together, so that a bend does not count. */
static bool is_torn(const struct origin_work *work, size_t index)
{
    const struct field spline = {*last_grid(work->plan), work->plan->origin};
    struct point node = shape_point(spline.grid.nodes, index);
    for (size_t along = AXIS_COUNT - work->axes; along < AXIS_COUNT; along++) {
        float reach = (float)spline.grid.window.size[along] / 2, place[AXIS_COUNT],
              edges[2][AXIS_COUNT], squares = 0;
        for (int side = 0; side < 2; side++) {
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                place[axis] = window_centre(&spline.grid, axis, node.at[axis]);
            place[along] += side ? reach : -reach;
            field_at(&spline, (int)work->axes, 0, place, AXIS_COUNT, edges[side]);
        }
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            float tear = (edges[1][axis] - edges[0][axis]) / 2 -
                         reach * work->gradients[index].of[axis][along];
            squares += tear * tear;
        }
        if (sqrtf(squares) > LARGEST_TEAR)
            return true;
    }
    return false;
}

static struct error *make_origin(const struct origin_work *work, const struct result_view *result,
                                 size_t pair)
{
    const struct window_grid *grid = last_grid(work->plan);
    struct validation validation = {.current = work->vectors,
                                    .spare = work->vectors + work->nodes,
                                    .arguments =
                                        flow_field_arguments(work->plan, SWEEP_PAIRS, NULL, 0, 1)};
    validation.arguments.grid = *grid;
    struct error *error = read_pair(work, result, pair, validation.arguments.pixel_size);
    for (int ring = 0; !error && ring < EXTENDED_RINGS; ring++) {
        for (size_t i = 0; i < work->nodes; i++)
            validation.spare[i] = extend(work, i);
        memcpy(work->vectors, validation.spare, work->nodes * sizeof *work->vectors);
    }
    if (!error)
        error = validation_fill(&validation, true);
    memcpy(work->plan->origin, validation.current, work->nodes * sizeof *work->vectors);
    for (size_t i = 0; !error && i < work->nodes; i++)
        if (!work->plan->origin[i].status && is_torn(work, i))
            work->plan->origin[i].status = FLAG_UNMATCHED | VECTOR_FILLED;
    return error;
}

struct error *flow_take_origin(const struct flow_plan *plan, const struct result_view *result,
                               size_t pair)
{
    size_t nodes = shape_volume(last_grid(plan)->nodes),
           axes = (size_t)plan->input->frame.axis_count;
    struct origin_work work = {plan,
                               nodes,
                               axes,
                               calloc(nodes * axes * axes, sizeof(float)),
                               calloc(2 * nodes, sizeof(struct vector)),
                               calloc(nodes, sizeof(struct gradient))};
    struct error *error = work.values && work.vectors && work.gradients
                              ? make_origin(&work, result, pair)
                              : error_out_of_memory();
    free(work.values);
    free(work.vectors);
    free(work.gradients);
    return error;
}
