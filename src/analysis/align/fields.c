/* The fields of a non-rigid model on the host. They stay in the result, and come a frame at a time.
 */
#include <stdlib.h>

#include "analysis/align/align.h"

void field_compose(const struct align_plan *plan, const float *outer, const float *inner,
                   float *both)
{
    int axes = plan->input->frame.axis_count, first = AXIS_COUNT - axes;
    for (size_t node = 0; node < shape_volume(plan->grid.nodes); node++, outer += axes) {
        struct point at = shape_point(plan->grid.nodes, node);
        float place[AXIS_COUNT] = {0}, shift[AXIS_COUNT];
        for (int axis = first; axis < AXIS_COUNT; axis++)
            place[axis] = node_place(&plan->grid, axis, at.at[axis]) - outer[axis - first];
        if (axes == 3)
            node_field_at(&plan->grid, 3, inner, place, shift);
        else
            node_field_at(&plan->grid, 2, inner, place, shift);
        for (int axis = first; axis < AXIS_COUNT; axis++)
            *both++ = outer[axis - first] + shift[axis];
    }
}

void field_take_mean(const struct align_plan *plan, const float *field, float shift[AXIS_COUNT])
{
    size_t axes = (size_t)plan->input->frame.axis_count, nodes = shape_volume(plan->grid.nodes);
    for (size_t axis = 0; axis < axes; axis++) {
        double sum = 0;
        for (size_t node = 0; node < nodes; node++)
            sum += field[node * axes + axis];
        shift[AXIS_COUNT - axes + axis] = (float)(sum / (double)nodes);
    }
}

struct error *fields_pass_on(const struct align_plan *plan, const struct result_view *result,
                             const float *outer, bool keeps)
{
    size_t floats = field_floats(plan);
    if (!floats)
        return NULL;
    float *measured = calloc(2 * floats, sizeof *measured);
    if (!measured)
        return error_out_of_memory();
    struct error *error = NULL;
    for (size_t frame = 0; !error && frame < result->item_count; frame++) {
        if (keeps)
            error = result->read(result->context, ALIGN_LOCAL_SHIFT, frame, 1, measured);
        if (outer)
            field_compose(plan, outer, measured, measured + floats);
        if (!error)
            error = result->write(result->context, ALIGN_INTERIM_SHIFT, frame, 1,
                                  outer ? measured + floats : measured);
    }
    free(measured);
    return error;
}

struct error *fields_finish(const struct align_plan *plan, const struct result_view *result)
{
    size_t floats = field_floats(plan), axes = (size_t)plan->input->frame.axis_count;
    if (!floats)
        return NULL;
    float *field = calloc(floats, sizeof *field);
    uint16_t *statuses = calloc(floats / axes, sizeof *statuses);
    struct error *error = field && statuses ? NULL : error_out_of_memory();
    for (size_t i = 0; !error && i < floats; i++) {
        int axis = (int)(AXIS_COUNT - axes + i % axes);
        field[i] = (float)plan->input->corner.at[axis] +
                   node_place(&plan->grid, axis, shape_point(plan->grid.nodes, i / axes).at[axis]);
    }
    if (!error)
        error = result->write(result->context, ALIGN_POSITION, 0, 1, field);
    for (size_t frame = 0; !error && frame < result->item_count; frame++) {
        uint16_t status = (uint16_t)plan->frame_shifts[frame].status;
        if (!status)
            continue;
        for (size_t i = 0; i < floats; i++) {
            field[i] = NAN;
            statuses[i / axes] = status;
        }
        error = result->write(result->context, ALIGN_LOCAL_SHIFT, frame, 1, field);
        if (!error)
            error = result->write(result->context, ALIGN_LOCAL_STATUS, frame, 1, statuses);
    }
    free(statuses);
    free(field);
    return error;
}
