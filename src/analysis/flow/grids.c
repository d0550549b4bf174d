/* From --window and --step to a grid for each pass. */
#include "analysis/flow/flow.h"

enum { MIN_WINDOW_SIDE = 4 };

static struct window_choice default_windows(const struct flow_plan *plan)
{
    struct window_choice choice = {0};
    if (plan->input->frame.axis_count == 2)
        choice.sizes[choice.count++] = (struct size_choice){1, {64}};
    for (int i = 0; i < (plan->settings->method == METHOD_PIV ? 3 : 1); i++)
        choice.sizes[choice.count++] = (struct size_choice){1, {32}};
    return choice;
}

/* A window that only leads up to the last, or that nobody asked for, shrinks to fit a narrow frame.
 */
static struct error *fit_window(const struct frame_format *frame, bool may_shrink,
                                struct shape *window)
{
    struct shape asked = *window;
    bool fits = true;
    for (int axis = AXIS_COUNT - frame->axis_count; axis < AXIS_COUNT; axis++) {
        window->size[axis] = int_min(asked.size[axis], frame->shape.size[axis]);
        fits &= window->size[axis] >= (may_shrink ? MIN_WINDOW_SIDE : asked.size[axis]);
    }
    if (!fits)
        return error_refused("a window of %s does not fit frames of %s",
                             format_shape(asked, frame->axis_count).text,
                             format_shape(frame->shape, frame->axis_count).text);
    return shape_volume(*window) <= LIMIT_WINDOW_PIXELS
               ? NULL
               : error_refused("a window may have at most %d pixels", LIMIT_WINDOW_PIXELS);
}

struct error *flow_plan_grids(struct flow_plan *plan)
{
    const struct flow_settings *settings = plan->settings;
    const struct frame_format *frame = &plan->input->frame;
    struct window_choice windows =
        settings->windows.count ? settings->windows : default_windows(plan);
    for (; plan->grid_count < windows.count; plan->grid_count++) {
        struct window_grid *grid = &plan->grids[plan->grid_count];
        bool is_last = plan->grid_count + 1 == windows.count;
        struct error *error = take_size(windows.sizes[plan->grid_count], frame->axis_count,
                                        MIN_WINDOW_SIDE, &grid->window);
        if (!error)
            error = fit_window(frame, !is_last || !settings->windows.count, &grid->window);
        if (error)
            return error_add_context(error, "--window");
        /* Closer windows in a pass that others build on would let short waves grow from pass to
         * pass. */
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            grid->step.size[axis] = int_max(grid->window.size[axis] / 2, 1);
        if (is_last && settings->step.count)
            error = take_size(settings->step, frame->axis_count, 1, &grid->step);
        if (error)
            return error_add_context(error, "--step");
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            grid->nodes.size[axis] =
                (frame->shape.size[axis] - grid->window.size[axis]) / grid->step.size[axis] + 1;
        if (shape_volume(grid->nodes) > LIMIT_NODES)
            return error_refused("a pair may have at most %d windows; raise --step, or use --roi",
                                 LIMIT_NODES);
        plan->most_nodes = size_max(plan->most_nodes, shape_volume(grid->nodes));
        plan->correlating[plan->grid_count] =
            (struct correlate_problem){frame->axis_count, grid->window, settings->ensemble};
    }
    return NULL;
}

bool flow_may_converge(const struct flow_plan *plan, size_t window)
{
    bool may = plan->settings->method == METHOD_PIV && !plan->settings->ensemble && window > 0 &&
               window + 1 < plan->grid_count;
    for (size_t i = window; may && i < plan->grid_count; i++)
        may = shape_equal(plan->grids[i].window, last_grid(plan)->window) &&
              shape_equal(plan->grids[i].step, last_grid(plan)->step);
    return may;
}

/* As the options take it. */
static struct short_text format_size(struct shape shape, int axis_count)
{
    bool are_equal = true;
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_X; axis++)
        are_equal &= shape.size[axis] == shape.size[AXIS_X];
    return format_shape(shape, are_equal ? 1 : axis_count);
}

void flow_settle_grids(const struct flow_plan *flow, struct analysis_plan *plan)
{
    int axis_count = flow->input->frame.axis_count;
    struct short_text windows = {""};
    for (size_t i = 0; i < flow->grid_count; i++)
        windows = format_short("%.150s%s%.32s", windows.text, i ? "," : "",
                               format_size(flow->grids[i].window, axis_count).text);
    if (!flow->settings->windows.count)
        analysis_settle(plan, "window", windows);
    if (!flow->settings->step.count)
        analysis_settle(plan, "step", format_size(last_grid(flow)->step, axis_count));
}
