/* What a device does with a batch of pairs. */
#include "analysis/flow/worker.h"
#include "equalise/equalise.h"
#include "hot/hot.h"

static struct pair_source source_of(const struct flow_worker *worker, const struct batch *batch)
{
    const struct flow_plan *plan = worker->plan;
    size_t pixels = shape_volume(plan->levels.frame.shape),
           bytes = pixels * pixel_size(plan->levels.frame.type);
    size_t stride = plan->pairing.step * pixels;
    const uint8_t *mask = block_at(&worker->mask, 0);
    const float *background = block_at(&worker->background, 0);
    struct pair_source source = {
        plan->levels,
        {batch->frames, (const char *)batch->frames + bytes},
        {stride, stride},
        {mask, plan->settings->mask_moves ? NULL : mask},
        {background, background_count(plan) == 2 ? background + pixels : background}};
    bool is_increment = sweep_of(plan, batch->pass) == SWEEP_INCREMENTS;
    if (is_increment || has_later_reference(plan, batch->pass))
        source.masks[0] = source.masks[1];
    if (!is_increment && plan->pairing.with_first) {
        source.frames[0] = batch->first_frame;
        source.strides[0] = 0;
    }
    return source;
}

/* Makes the source of the frames. */
static struct error *prepare_pairs(struct flow_batch *own)
{
    const struct flow_worker *worker = own->worker;
    size_t stream = own->batch->stream, pair_count = own->batch->item_count;
    struct error *error = NULL;
    own->source = own->frames;
    if (worker->plan->finds_hot_pixels) {
        struct hot_arguments call = {own->frames, pair_count, block_at(&worker->hot_marks, stream),
                                     block_at(&worker->hot_pairs, stream)};
        error = hot_run(worker->hot, stream, &call);
        own->source.hot_marks = call.marks;
        own->source.hot_pairs = call.found;
    }
    if (error || !worker->plan->settings->equalise)
        return error;
    struct equalise_arguments call = {own->source, pair_count,
                                      block_at(&worker->equalised, stream)};
    size_t pixels = shape_volume(worker->plan->correlated.shape);
    own->source = (struct pair_source){{worker->plan->correlated, 0, 1},
                                       {call.images, call.images + pixels},
                                       {2 * pixels, 2 * pixels}};
    return equalise_run(worker->equalise, stream, &call);
}

static struct error *measure_pairs(struct flow_batch *own, enum sweep sweep)
{
    const struct flow_plan *plan = own->worker->plan;
    struct validation *validation = &own->validation;
    bool fits_subsets = plan->settings->method == METHOD_DIC && sweep == SWEEP_PAIRS;
    size_t guess_nodes = shape_volume(plan->guess_grid.nodes);
    if (plan->guesses && sweep == SWEEP_PAIRS)
        validation->arguments.prediction = (struct field){
            plan->guess_grid,
            (const struct vector *)own->worker->guesses.base + own->batch->first_item * guess_nodes,
            guess_nodes};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < plan->grid_count; i++) {
        bool is_last = i + 1 == plan->grid_count && !fits_subsets;
        bool may_converge = flow_may_converge(plan, i);
        validation->arguments.kept =
            may_converge ? block_at(&own->worker->kept, own->batch->stream) : NULL;
        error = flow_correlate_windows(own, i, is_last);
        if (!error)
            error = flow_validate_peaks(plan, sweep, validation, i, is_last);
        if (!error && !is_last)
            error = validation_predict(validation, &own->third);
        if (!error && may_converge)
            error = validation_mark_converged(validation);
    }
    if (!error && fits_subsets)
        error = flow_fit_subsets(own);
    void *outputs[FLOW_FIELD_KINDS];
    for (int kind = 0; kind < FLOW_FIELD_KINDS; kind++)
        outputs[kind] = plan->outputs[kind] < 0 ? NULL : own->batch->outputs[plan->outputs[kind]];
    return error ? error : flow_publish(plan, sweep, validation, outputs);
}

/* Each frame counts once: as the second of its pair, or as the first of all. */
static struct error *gather_background(const struct flow_batch *own)
{
    const struct batch *batch = own->batch;
    const struct flow_plan *plan = own->worker->plan;
    bool is_separate = plan->settings->pairs == PAIRS_AB;
    bool takes_first = is_separate || batch->first_item == 0;
    uint16_t *statuses = block_at(&own->worker->frame_statuses, batch->stream);
    struct background_arguments gathering = {
        batch->item_count + (is_separate ? batch->item_count : takes_first),
        takes_first ? batch->frames : own->frames.frames[1], statuses, background_count(plan) - 1,
        batch->reductions[0]};
    struct error *error =
        find_blank_frames(&own->worker->blanks, batch, !takes_first, gathering.frame_count,
                          (struct blank_outputs){statuses});
    if (!error)
        error = background_run(own->worker->background_stage, batch->stream, &gathering);
    if (error || !gathering.skipped)
        return error;
    gathering = (struct background_arguments){
        gathering.frame_count - 1, own->frames.frames[1], statuses + 1, 1,
        gathering.sums + background_sum_count(&plan->background_problem)};
    return background_run(own->worker->background_stage, batch->stream, &gathering);
}

struct error *flow_enqueue(void *opaque, const struct batch *batch)
{
    const struct flow_worker *worker = opaque;
    const struct flow_plan *plan = worker->plan;
    enum sweep sweep = sweep_of(plan, batch->pass);
    struct flow_batch own = {worker, batch, source_of(worker, batch),
                             .validation = {worker->field, batch->stream,
                                            block_at(&worker->vectors[0], batch->stream),
                                            block_at(&worker->vectors[1], batch->stream)},
                             .third = block_at(&worker->vectors[2], batch->stream)};
    if (sweep == SWEEP_BACKGROUND)
        return gather_background(&own);
    struct field_arguments *known = &own.validation.arguments;
    *known = flow_field_arguments(plan, sweep, own.frames.masks[0], batch->first_item,
                                  batch->item_count);
    if (has_later_reference(plan, batch->pass)) {
        own.origin = (struct field){*last_grid(plan), block_at(&worker->origin, 0), 0};
        own.outline = known->frame.mask = block_at(&worker->mask, 0);
    } else {
        known->firsts = own.frames.frames[0];
        known->first_stride = own.frames.strides[0];
    }
    struct error *error = prepare_pairs(&own);
    if (error || sweep != SWEEP_ENSEMBLE)
        return error ? error : measure_pairs(&own, sweep);
    size_t window = ensemble_window(plan, batch->pass);
    if (window > 0)
        known->prediction =
            (struct field){plan->grids[window - 1], (const struct vector *)worker->guesses.base, 0};
    return flow_correlate_windows(&own, window, false);
}
