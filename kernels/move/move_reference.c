#include "move/move.h"

static void shift_at(const struct move_problem *problem, const struct move_arguments *call,
                     size_t frame, struct point at, float *shift)
{
    int axes = problem->frame.axis_count;
    const float place[] = {(float)at.at[AXIS_Z], (float)at.at[AXIS_Y], (float)at.at[AXIS_X]};
    if (problem->model == MODEL_NONRIGID) {
        node_field_at(&problem->grid, axes,
                      call->fields + frame * shape_volume(problem->grid.nodes) * (size_t)axes,
                      place, shift);
        return;
    }
    struct affine_map map = map_of_frame(&call->frame_shifts[frame]), back = map_inverse(&map);
    double from_centre[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        from_centre[axis] = place[axis] - frame_centre(problem->frame.shape, axis);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        shift[axis] = (float)(from_centre[axis] - map_along(&back, axis, from_centre));
}

/* NaN where the frame does not cover the place. */
static double moved_pixel(const struct move_problem *problem, const struct move_arguments *call,
                          size_t frame, struct point at)
{
    struct frame_shift frame_shift = call->frame_shifts[frame];
    if (frame_shift.status)
        return NAN;
    shift_at(problem, call, frame, at, frame_shift.shift);
    struct shape shape = problem->frame.shape;
    struct move_taps taps[AXIS_COUNT];
    struct point nearest;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        taps[axis] = move_taps_of(problem->interpolation, frame_shift.shift[axis]);
        nearest.at[axis] = at.at[axis] + move_nearest_lag(&taps[axis]);
    }
    if (!shape_contains(shape, nearest))
        return NAN;
    struct shape box = {{problem->frame.axis_count == 3 ? MOVE_TAPS : 1, MOVE_TAPS, MOVE_TAPS}};
    double sum = 0;
    for (size_t i = 0; i < shape_volume(box); i++) {
        struct point tap = shape_point(box, i), from = at;
        double weight = 1;
        for (int axis = AXIS_COUNT - problem->frame.axis_count; axis < AXIS_COUNT; axis++) {
            weight *= taps[axis].weights[tap.at[axis]];
            from.at[axis] =
                int_clamp(at.at[axis] + taps[axis].lag + tap.at[axis] - 1, 0, shape.size[axis] - 1);
        }
        sum += weight * move_source(problem, call->frames, frame, from);
    }
    return isfinite(sum) ? sum
                         : move_beside_hole(problem, call->frames, frame, frame_shift.shift, at);
}

static void add_to_sums(const struct move_problem *problem, const struct move_arguments *call,
                        size_t index, double value)
{
    double term = (value - problem->offset) * call->units;
    if (fabs(term) > problem->largest_term) {
        ++*call->overflows;
        return;
    }
    call->totals[index] += llrint(term);
    call->counts[index] += problem->count_step;
}

void move_reference(const struct move_problem *problem, const struct move_arguments *call)
{
    size_t pixels = shape_volume(problem->frame.shape);
    void *images = call->images;
    for (size_t place = 0; place < call->frame_count * pixels; place++) {
        size_t index = place % pixels;
        double value =
            moved_pixel(problem, call, place / pixels, shape_point(problem->frame.shape, index));
        if (images && problem->whole_mean)
            ((float *)images)[place] = mean_of_others(problem->whole_mean[index], (float)value);
        else if (images)
            move_store(images, problem->image_type, place, value, problem->fill);
        if (call->totals && !isnan(value))
            add_to_sums(problem, call, index, value);
    }
}
