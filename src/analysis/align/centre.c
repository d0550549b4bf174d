/* The seed is one frame, with a turn and a shape of its own. The mean is to have the typical ones.
 */
#include <stdlib.h>

#include "analysis/align/align.h"

enum { POLAR_STEPS = 12 };

/* Frames that are turned every way have no typical turn, and their matrices' mean is this small. */
#define LEAST_MEAN_VOLUME 0.05

static struct matrix matrix_blend(const struct matrix *a, const struct matrix *b, double share)
{
    struct matrix blended;
    for (int i = 0; i < AXIS_COUNT * AXIS_COUNT; i++)
        blended.at[i / 3][i % 3] = (1 - share) * a->at[i / 3][i % 3] + share * b->at[i / 3][i % 3];
    return blended;
}

/* By Newton's iteration for the polar decomposition. */
static struct matrix nearest_rotation(struct matrix matrix)
{
    for (int step = 0; step < POLAR_STEPS; step++) {
        struct matrix inverse = matrix_inverse(&matrix), mirrored = matrix_transposed(&inverse);
        matrix = matrix_blend(&matrix, &mirrored, 0.5);
    }
    return matrix;
}

/* Turns and stretches are averaged apart, since a mean of turns shrinks. */
static struct matrix typical_matrix(const struct align_plan *plan)
{
    struct matrix turns = turn_by(0), stretches = turns;
    for (size_t i = 0, good = 0; i < plan->input->frame_count; i++) {
        if (plan->frame_shifts[i].status)
            continue;
        struct matrix linear = map_of_frame(&plan->frame_shifts[i]).linear;
        struct matrix turn = nearest_rotation(linear), back = matrix_transposed(&turn);
        struct matrix stretch = matrix_multiply(&linear, &back);
        turns = matrix_blend(&turns, &turn, 1 / (double)++good);
        stretches = matrix_blend(&stretches, &stretch, 1 / (double)good);
    }
    turns = matrix_determinant(&turns) > LEAST_MEAN_VOLUME ? nearest_rotation(turns) : turn_by(0);
    return plan->model == MODEL_RIGID ? turns : matrix_multiply(&stretches, &turns);
}

/* `shift` is the frames' median. */
static struct error *centre_fields(const struct align_plan *plan, const struct result_view *result,
                                   const double *shift)
{
    size_t floats = field_floats(plan), axes = (size_t)plan->input->frame.axis_count, good = 0;
    float *outer = calloc(2 * floats, sizeof *outer);
    if (!outer)
        return error_out_of_memory();
    float *field = outer + floats;
    struct error *error = NULL;
    for (size_t frame = 0; !error && frame < result->item_count; frame++) {
        const struct frame_shift *own = &plan->frame_shifts[frame];
        if (own->status)
            continue;
        error = result->read(result->context, ALIGN_LOCAL_SHIFT, frame, 1, field);
        good++;
        for (size_t i = 0; i < floats; i++) {
            size_t axis = AXIS_COUNT - axes + i % axes;
            outer[i] =
                blend(outer[i], own->shift[axis] - field[i] - (float)shift[axis], 1 / (float)good);
        }
    }
    if (!error)
        error = fields_pass_on(plan, result, outer, true);
    free(outer);
    return error;
}

struct error *align_centre(struct align_plan *plan, const struct result_view *result)
{
    struct affine_map typical = {has_matrix(plan->model) ? typical_matrix(plan) : turn_by(0)};
    struct error *error = NULL;
    for (int axis = 0; !error && axis < AXIS_COUNT; axis++) {
        float median = 0;
        error = shifts_median(plan->frame_shifts, result->item_count, axis, &median);
        typical.shift[axis] = median;
    }
    if (!error && plan->model == MODEL_NONRIGID)
        error = centre_fields(plan, result, typical.shift);
    struct affine_map back = map_inverse(&typical);
    for (size_t i = 0; !error && i < result->item_count; i++) {
        struct affine_map map = map_of_frame(&plan->frame_shifts[i]);
        map = map_compose(&back, &map);
        if (!plan->frame_shifts[i].status)
            frame_set_map(&plan->frame_shifts[i], &map);
    }
    return error;
}
