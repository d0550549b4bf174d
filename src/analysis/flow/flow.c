#include "analysis/flow/flow.h"

#include <assert.h>
#include <stdlib.h>

#include "analysis/common/contrast.h"
#include "analysis/flow/worker.h"
#include "base/host.h"

/* Along each axis, of the guesses for --pairs first. Every checkpoint holds those of all pairs. */
enum { GUESS_NODES = 24, GUESS_NODES_IN_VOLUME = 10 };
enum { WIDEST_SMOOTHING = 16 };

/* The first with this sampling kernel, and these rules for when subsets and windows converge. */
enum { LEAST_METHOD_VERSION = 7 };

/* The engine's three copies of the sums, and at least one stream's. */
enum { COPIES_OF_SUMS = 4 };

static bool gathers_background(const struct flow_settings *settings)
{
    return settings->background &&
           (is_word(settings->background, "min") || is_word(settings->background, "mean"));
}

static struct error *check_request(const struct flow_plan *plan)
{
    const struct flow_settings *settings = plan->settings;
    int axis_count = plan->input->frame.axis_count;
    if (settings->ensemble && settings->method == METHOD_DIC)
        return error_refused("--ensemble sums correlations, so it needs --method piv");
    if (settings->ensemble && settings->statistics)
        return error_refused("--ensemble gives one field for all pairs, so it has no --statistics");
    if (settings->shape != SHAPE_AUTO && settings->method != METHOD_DIC)
        return error_refused("--shape is that of a subset, so it needs --method dic");
    if (settings->background_per_pulse && settings->pairs != PAIRS_AB)
        return error_refused("--background-per-pulse is for double frames, so it needs --pairs ab");
    if (settings->background_per_pulse && !gathers_background(settings))
        return error_refused("--background-per-pulse needs --background min or mean");
    if (settings->derived && settings->method == METHOD_PIV && settings->strain_window == 1)
        return error_refused("--derive needs a --strain-window of 3 or more, since piv's windows "
                             "have no gradient of their own");
    if (settings->mask_moves && plan->input->has_mask_stack)
        return error_refused("--mask-moves takes one mask, not a stack of them");
    if (settings->mask_moves && !plan->input->frame.mask)
        return error_refused("--mask-moves needs a --mask that covers something");
    if (settings->pixel_size.count > 1 && settings->pixel_size.count != axis_count)
        return error_refused("--pixel-size has %d sizes, but the frames have %d axes",
                             settings->pixel_size.count, axis_count);
    if (settings->strain_window % 2 == 0)
        return error_refused("--strain-window must be odd");
    if (settings->least_score > 1)
        return error_refused("--min-score: no score is above 1");
    int step = int_min(last_grid(plan)->step.size[AXIS_X], last_grid(plan)->step.size[AXIS_Y]);
    if (settings->smooth < 0 || settings->smooth > (double)WIDEST_SMOOTHING * step)
        return error_refused("--smooth must be from 0 to %d pixels, which is %d steps",
                             WIDEST_SMOOTHING * step, WIDEST_SMOOTHING);
    return NULL;
}

/* The engine weighs all that a run needs, but only after some frames have been read. */
static struct error *check_pair_fits(const struct analysis_input *input)
{
    const struct frame_format *frame = &input->frame;
    size_t pixel_bytes = pixel_size(input->stored_type) +
                         (frame->type == input->stored_type ? 0 : pixel_size(frame->type));
    size_t bytes = 2 * shape_volume(frame->shape) * pixel_bytes;
    if (bytes <= host_available_memory())
        return NULL;
    return error_refused(
        "a pair of frames of %s needs %s, but only %s of memory is free; use --roi",
        format_shape(frame->shape, frame->axis_count).text, format_bytes(bytes).text,
        format_bytes(host_available_memory()).text);
}

static void plan_sweeps(struct flow_plan *plan)
{
    const struct flow_settings *settings = plan->settings;
    size_t frames = plan->input->frame_count;
    plan->pairing = (struct item_frames){settings->pairs == PAIRS_AB ? 2 : 1, 2};
    if (settings->pairs == PAIRS_FIRST && frames > 2)
        plan->pairing = (struct item_frames){1, 1, .with_first = true};
    plan->pair_count = settings->pairs == PAIRS_AB ? frames / 2 : frames - 1;
    if (gathers_background(settings))
        plan->sweeps[plan->pass_count++] = SWEEP_BACKGROUND;
    bool deforms = plan->grid_count > 1 || settings->method == METHOD_DIC;
    if (plan->pairing.with_first && deforms && !settings->ensemble)
        plan->sweeps[plan->pass_count++] = SWEEP_INCREMENTS;
    for (size_t i = 0; i < (settings->ensemble ? plan->grid_count : 1); i++)
        plan->sweeps[plan->pass_count++] = settings->ensemble ? SWEEP_ENSEMBLE : SWEEP_PAIRS;
}

static void plan_guesses(struct flow_plan *plan)
{
    if (plan->settings->ensemble)
        plan->guess_count = plan->most_nodes;
    if (plan->pass_count < 2 || plan->sweeps[plan->pass_count - 2] != SWEEP_INCREMENTS)
        return;
    struct window_grid *grid = &plan->guess_grid;
    *grid = *last_grid(plan);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int every =
            int_divide_up(grid->nodes.size[axis],
                          plan->input->frame.axis_count == 3 ? GUESS_NODES_IN_VOLUME : GUESS_NODES);
        grid->step.size[axis] *= every;
        grid->nodes.size[axis] = (grid->nodes.size[axis] - 1) / every + 1;
    }
    plan->guess_count = size_multiply(plan->pair_count, shape_volume(grid->nodes));
}

static struct reduction reduction_of(const struct flow_plan *plan, int pass)
{
    if (plan->sweeps[pass] == SWEEP_BACKGROUND)
        return (struct reduction){
            "background", background_count(plan) * background_sum_count(&plan->background_problem),
            plan->background_problem.keeps_least ? REDUCE_GREATEST : REDUCE_ADD};
    if (plan->sweeps[pass] != SWEEP_ENSEMBLE)
        return (struct reduction){0};
    const struct window_grid *grid = &plan->grids[ensemble_window(plan, pass)];
    return (struct reduction){"ensemble",
                              shape_volume(grid->nodes) * ensemble_stride(grid->window)};
}

static void declare_passes(const struct flow_plan *flow, struct analysis_plan *plan)
{
    static_assert(ARRAY_LENGTH(flow->sweeps) <= MAX_PASS_KINDS, "each pass has a kind");
    plan->item = flow->pairing;
    plan->kind_count = (size_t)flow->pass_count;
    plan->rereads_frames = flow->pass_count > 1 && !flow->pairing.with_first;
    for (int pass = 0; pass < flow->pass_count; pass++) {
        struct pass_kind *kind = &plan->kinds[pass];
        /* An increment is from the frame before. */
        kind->overlap = flow->pairing.with_first;
        if (flow->outputs[FLOW_REFERENCE] >= 0)
            kind->omits = OUTPUT_BIT(flow->outputs[FLOW_REFERENCE]);
        if (flow->sweeps[pass] == SWEEP_BACKGROUND)
            kind->omits = ALL_OUTPUTS;
        if (flow->sweeps[pass] == SWEEP_INCREMENTS)
            kind->omits = ALL_OUTPUTS << (FLOW_STATUS + 1);
        kind->reductions[0] = reduction_of(flow, pass);
    }
}

static struct error *make_carried(struct flow_plan *flow, struct analysis_plan *plan)
{
    const struct frame_format *frame = &flow->input->frame;
    size_t guess_bytes = size_multiply(flow->guess_count, sizeof *flow->guesses);
    size_t background_bytes = background_count(flow) * shape_volume(frame->shape) * sizeof(float);
    size_t nodes = shape_volume(last_grid(flow)->nodes);
    size_t series_bytes =
        flow->pairing.with_first && flow->settings->method == METHOD_DIC
            ? sizeof *flow->series + nodes * (sizeof *flow->origin + sizeof *flow->first_scores)
            : 0;
    size_t sum_count = 0;
    for (size_t i = 0; i < plan->kind_count; i++)
        sum_count = size_max(sum_count, plan->kinds[i].reductions[0].count);
    size_t bytes = size_add(size_add(guess_bytes, series_bytes + background_bytes),
                            size_multiply(sum_count, COPIES_OF_SUMS * sizeof(int64_t)));
    if (bytes > host_available_memory())
        return error_refused("these options need over %s for frames of %s, but only %s of memory "
                             "is free; use --roi or a larger --step",
                             format_bytes(bytes).text,
                             format_shape(frame->shape, frame->axis_count).text,
                             format_bytes(host_available_memory()).text);
    char *next = plan->carried = flow->carried =
        calloc(series_bytes + guess_bytes + background_bytes + 1, 1);
    if (!next)
        return error_out_of_memory();
    plan->carried_bytes =
        series_bytes + guess_bytes + (flow->sweeps[0] == SWEEP_BACKGROUND ? background_bytes : 0);
    if (series_bytes) {
        flow->series = flow->carried;
        flow->origin = (struct vector *)(flow->series + 1);
        flow->first_scores = (float *)(flow->origin + nodes);
    }
    flow->guesses = guess_bytes ? (struct vector *)(next + series_bytes) : NULL;
    flow->background = background_bytes ? (float *)(next + series_bytes + guess_bytes) : NULL;
    return NULL;
}

static struct error *load_background(struct flow_plan *plan)
{
    struct image image = {0};
    struct error *error = analysis_load_frame(plan->input, plan->settings->background, &image);
    /* Its own level is left out, or the frames would lose their digits to it. */
    struct clean_problem own = {plan->levels.frame};
    own.frame.type = PIXEL_F64;
    if (!error)
        error = contrast_measure(&own, image.pixels, 0, NULL);
    own.scale = plan->levels.scale;
    for (size_t i = 0; !error && i < shape_volume(image.shape); i++)
        plan->background[i] = clean_load(&own, image.pixels, PIXEL_F64, i);
    free(image.pixels);
    return error_add_context(error, "--background");
}

static void warn_of_double_frames(const struct flow_plan *plan)
{
    const struct analysis_input *input = plan->input;
    bool crosses_pairs = input->frame_step % 2 && input->frame_count + input->first_frame % 2 > 2;
    if (input->last_leading == 2 && crosses_pairs && !plan->settings->pairs_are_given)
        warnings_add(input->warnings,
                     "the frames come in twos, and each is also paired with the first of the next "
                     "two; for double frames give --pairs ab, or else --pairs sequence");
}

static void plan_stages(struct flow_plan *plan)
{
    const struct flow_settings *settings = plan->settings;
    /* Room for every frame at the largest value, and for the square of twice that. */
    double room = fixed_point_room(plan->input->frame_count);
    plan->background_problem = (struct background_problem){
        plan->levels, settings->background && is_word(settings->background, "min"),
        room / CLEAN_LARGEST};
    plan->ensemble_units = room / (4 * CLEAN_LARGEST * CLEAN_LARGEST);
    plan->correlated = plan->input->frame;
    if (settings->equalise)
        plan->correlated.type = PIXEL_F32;
    plan->fitting = (struct subsets_problem){plan->correlated, settings->shape == SHAPE_QUADRATIC};
    plan->seeking = (struct features_problem){plan->correlated, *last_grid(plan)};
}

static struct error *plan_flow(const void *settings, const struct analysis_input *input,
                               struct analysis_plan *plan)
{
    struct flow_plan *flow = plan->state;
    *flow = (struct flow_plan){settings, input};
    flow->finds_hot_pixels = input->frame.axis_count == 2 && !flow->settings->keep_hot_pixels;
    struct error *error = flow_plan_grids(flow);
    if (!error)
        error = check_request(flow);
    if (!error)
        error = check_pair_fits(input);
    if (!error)
        error = flow_plan_scale(flow, plan);
    if (!error)
        error = flow_find_levels(flow);
    if (error)
        return error;
    flow_settle_grids(flow, plan);
    if (isnan(flow->settings->least_score))
        analysis_settle(plan, "min-score",
                        flow->settings->method == METHOD_DIC ? format_exactly(MIN_SUBSET_SCORE)
                                                             : (struct short_text){"none"});
    warn_of_double_frames(flow);
    plan->least_method_version = LEAST_METHOD_VERSION;
    plan_sweeps(flow);
    plan_guesses(flow);
    plan_stages(flow);
    error = flow_declare_outputs(flow, plan);
    if (error)
        return error;
    declare_passes(flow, plan);
    plan->works_in_tiles = true;
    error = make_carried(flow, plan);
    if (!error && flow->settings->background && flow->sweeps[0] != SWEEP_BACKGROUND)
        error = load_background(flow);
    return error;
}

static void release_flow(void *state)
{
    struct flow_plan *plan = state;
    free(plan->carried);
    free(plan->velocity_units);
    free(plan->stress_units);
    free(plan->rate_units);
    free(plan->holes);
}

const struct analysis flow_analysis = {
    .name = "flow",
    .purpose = "Measure the displacement field between frames: PIV, DIC, DVC",
    .example = "jet.h5 --pairs ab --pixel-size 12um --time-step 0.4ms",
    .options = flow_options,
    .settings_bytes = sizeof(struct flow_settings),
    .plan_bytes = sizeof(struct flow_plan),
    .worker_bytes = sizeof(struct flow_worker),
    .compares_frames = true,
    .takes_mask_stack = true,
    .plan = plan_flow,
    .release = release_flow,
    .open = flow_open,
    .enqueue = flow_enqueue,
    .choose_pass = flow_choose_pass,
    .finish_pass = flow_finish_pass,
    .summarise = flow_summarise,
};
