#include "blank/blank.h"

struct window {
    const struct blank_problem *problem;
    const struct blank_arguments *call;
    const struct blank_image *image;
    size_t item;
    struct point corner;
};

/* The pixel's place in the frame, or -1 if it takes no part. */
static ptrdiff_t valid_place(const struct window *window, size_t pixel)
{
    struct frame_format format = window->problem->frame;
    format.mask = window->image->mask;
    struct point at = point_add(window->corner, shape_point(window->call->grid.window, pixel));
    const char *frame = (const char *)window->image->frames +
                        window->item * window->image->stride * pixel_size(format.type);
    return isnan(frame_pixel(&format, frame, 0, at)) ? -1
                                                     : (ptrdiff_t)shape_index(format.shape, at);
}

/* 0, 1, or 2 for more. */
static int count_values(const struct window *window)
{
    double first = NAN;
    for (size_t i = 0; i < shape_volume(window->call->grid.window); i++) {
        ptrdiff_t place = valid_place(window, i);
        if (place < 0)
            continue;
        double value = pixel_load(window->image->stored, window->problem->stored_type,
                                  window->item * window->image->stride + (size_t)place);
        if (!isnan(first) && value != first)
            return 2;
        first = value;
    }
    return !isnan(first);
}

/* The sum of squared deviations, with this share of the background subtracted. */
static double energy(const struct window *window, double share)
{
    double count = 0, mean = 0, squares = 0;
    for (size_t i = 0; i < shape_volume(window->call->grid.window); i++) {
        ptrdiff_t place = valid_place(window, i);
        if (place < 0 || isnan(window->image->background[place]))
            continue;
        double value = pixel_load(window->image->frames, window->problem->frame.type,
                                  window->item * window->image->stride + (size_t)place) *
                           window->call->scale -
                       share * window->image->background[place];
        double deviation = value - mean;
        mean += deviation / ++count;
        squares += deviation * (value - mean);
    }
    return squares;
}

static void examine(const struct blank_problem *problem, const struct blank_arguments *call,
                    size_t item, struct point node)
{
    const struct window_grid *grid = &call->grid;
    float centre[AXIS_COUNT], moved[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        centre[axis] = window_centre(grid, axis, node.at[axis]);
    field_at(&call->prediction, problem->frame.axis_count, item, centre, AXIS_COUNT, moved);
    bool is_blank = false, is_empty = false;
    for (int image = 0; image < call->image_count; image++) {
        struct window window = {problem, call, &call->images[image], item,
                                window_corner(grid, node)};
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            window.corner.at[axis] += (int)rintf(window.image->share * moved[axis]);
        int values = count_values(&window);
        is_empty |= values == 0;
        is_blank |= values == 1 || (window.image->background &&
                                    energy(&window, 1) > UNLIT_VARIANCE_RATIO * energy(&window, 0));
    }
    struct blank_outputs to = call->outputs;
    size_t index = item * shape_volume(grid->nodes) + shape_index(grid->nodes, node);
    if (to.statuses)
        to.statuses[index] = is_blank || is_empty ? FLAG_BLANK : 0;
    if (!is_blank)
        return;
    if (to.levels)
        to.levels[index].is_blank = 1;
    if (to.vectors && to.vectors[index].status != FLAG_MASKED)
        to.vectors[index] = vector_unmeasured(FLAG_BLANK);
    size_t pixels = shape_volume(call->region.shape);
    for (size_t i = 0; to.deformed && i < pixels; i++) {
        struct point at = point_add(call->region.corner, shape_point(call->region.shape, i));
        if (shape_contains(grid->window, point_subtract(at, window_corner(grid, node))))
            to.deformed[2 * item * pixels + i] = NAN;
    }
}

void blank_reference(const struct blank_problem *problem, const struct blank_arguments *call)
{
    for (size_t item = 0; item < call->item_count; item++)
        for (size_t i = 0; i < shape_volume(call->nodes.shape); i++)
            examine(problem, call, item,
                    point_add(call->nodes.corner, shape_point(call->nodes.shape, i)));
}
