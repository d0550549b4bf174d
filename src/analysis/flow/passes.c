/* The step on the host after each pass. */
#include <stdlib.h>

#include "analysis/flow/flow.h"

static struct error *take_background(struct flow_plan *plan, const int64_t *sums,
                                     const struct result_view *result)
{
    size_t pixels = shape_volume(plan->input->frame.shape);
    float *image = calloc(background_count(plan) * pixels, sizeof *image);
    if (!image)
        return error_out_of_memory();
    const uint8_t *mask = plan->input->frame.mask;
    for (size_t pulse = 0; pulse < background_count(plan); pulse++)
        for (size_t i = 0; i < pixels; i++) {
            float value = plan->background[pulse * pixels + i] =
                background_value(&plan->background_problem,
                                 sums + pulse * background_sum_count(&plan->background_problem), i);
            image[pulse * pixels + i] =
                mask && mask[i] ? NAN : (float)(value / plan->levels.scale + plan->levels.offset);
        }
    struct error *error =
        result->write(result->context, (size_t)plan->outputs[FLOW_BACKGROUND], 0, 1, image);
    free(image);
    return error;
}

static struct error *publish_ensemble(const struct flow_plan *plan, struct validation *validation,
                                      const struct result_view *result)
{
    size_t floats = shape_volume(last_grid(plan)->nodes) * AXIS_COUNT * AXIS_COUNT, count = 0;
    for (size_t kind = 0; kind < FLOW_FIELD_KINDS; kind++)
        count += plan->outputs[kind] >= 0;
    float *values = calloc(floats * count + 1, sizeof *values);
    if (!values)
        return error_out_of_memory();
    void *outputs[FLOW_FIELD_KINDS];
    for (size_t kind = 0; kind < FLOW_FIELD_KINDS; kind++)
        outputs[kind] = plan->outputs[kind] < 0 ? NULL : values + --count * floats;
    struct error *error = flow_publish(plan, SWEEP_ENSEMBLE, validation, outputs);
    for (size_t kind = 0; !error && kind < FLOW_FIELD_KINDS; kind++)
        if (outputs[kind])
            error =
                result->write(result->context, (size_t)plan->outputs[kind], 0, 1, outputs[kind]);
    free(values);
    return error;
}

/* A window that was erased from every pair looks masked. */
static void name_blank_windows(const struct flow_plan *plan, const struct window_grid *grid,
                               const uint8_t *mask, struct vector *vectors)
{
    size_t pixels = shape_volume(grid->window);
    for (size_t node = 0; node < shape_volume(grid->nodes); node++) {
        struct point corner = window_corner(grid, shape_point(grid->nodes, node));
        size_t masked = 0;
        for (size_t i = 0; mask && vectors[node].status == FLAG_MASKED && i < pixels; i++)
            masked += mask[shape_index(plan->input->frame.shape,
                                       point_add(corner, shape_point(grid->window, i)))];
        if (vectors[node].status == FLAG_MASKED && 2 * masked < pixels)
            vectors[node].status = FLAG_BLANK;
    }
}

static struct error *read_ensemble(struct flow_plan *plan, size_t window, const int64_t *sums,
                                   const struct result_view *result)
{
    size_t nodes = shape_volume(plan->grids[window].nodes);
    struct vector *vectors = calloc(2 * nodes, sizeof *vectors);
    if (!vectors)
        return error_out_of_memory();
    const uint8_t *mask = plan->holes ? plan->holes : plan->input->frame.mask;
    struct validation validation = {.current = vectors,
                                    .spare = vectors + nodes,
                                    .arguments =
                                        flow_field_arguments(plan, SWEEP_ENSEMBLE, mask, 0, 1)};
    if (window > 0)
        validation.arguments.prediction = (struct field){plan->grids[window - 1], plan->guesses, 0};
    bool is_last = window + 1 == plan->grid_count;
    struct vector *predicted = NULL;
    struct error *error = ensemble_vectors(&plan->correlating[window], sums, nodes, vectors);
    if (!error && flow_corrects(plan))
        name_blank_windows(plan, &plan->grids[window], mask, vectors);
    if (!error)
        error = flow_validate_peaks(plan, SWEEP_ENSEMBLE, &validation, window, is_last);
    if (!error)
        error = is_last ? publish_ensemble(plan, &validation, result)
                        : validation_predict(&validation, &predicted);
    if (predicted)
        memcpy(plan->guesses, predicted, nodes * sizeof *predicted);
    free(vectors);
    return error;
}

static struct error *write_positions(const struct flow_plan *plan, const struct result_view *result)
{
    const struct window_grid *grid = last_grid(plan);
    int axes = plan->input->frame.axis_count;
    float *positions = calloc(shape_volume(grid->nodes) * (size_t)axes, sizeof *positions),
          *next = positions;
    if (!positions)
        return error_out_of_memory();
    for (size_t i = 0; i < shape_volume(grid->nodes); i++)
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
            *next++ = window_centre(grid, axis, shape_point(grid->nodes, i).at[axis]) +
                      (float)plan->input->corner.at[axis];
    struct error *error =
        result->write(result->context, (size_t)plan->outputs[FLOW_POSITION], 0, 1, positions);
    free(positions);
    return error;
}

struct error *flow_finish_pass(void *state, int pass, const int64_t *const *reductions,
                               const struct result_view *result, bool *again)
{
    struct flow_plan *plan = state;
    *again = pass + 1 < plan->pass_count;
    struct error *error = NULL;
    enum sweep sweep = sweep_of(plan, pass);
    if (sweep == SWEEP_BACKGROUND)
        error = take_background(plan, reductions[0], result);
    else if (sweep == SWEEP_INCREMENTS)
        error = flow_track(plan, result);
    else if (sweep == SWEEP_ENSEMBLE)
        error = read_ensemble(plan, ensemble_window(plan, pass), reductions[0], result);
    else if (plan->settings->method == METHOD_DIC)
        error = flow_follow_references(plan, pass, result, again);
    if (!error && !*again && plan->settings->statistics)
        error = flow_write_statistics(plan, result);
    return error || *again ? error : write_positions(plan, result);
}
