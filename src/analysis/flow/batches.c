/* What a device does with a batch of pairs. Each pass goes over the frame tile by tile, and the
 * vectors of the whole grid are validated between passes, so no result depends on the tiles. */
#include "analysis/common/tiles.h"
#include "analysis/flow/flow.h"
#include "deform/deform.h"
#include "subsets/subsets.h"

/* On the CPU, larger tiles only push each other out of the cache. */
#define MAX_HOST_TILE_BYTES (64 * MEBIBYTE)

struct flow_batch {
    const struct flow_worker *worker;
    const struct batch *batch;
    struct pair_source source;
    struct validation validation;
    struct vector *third; /* the buffer that the validation does not have */
};

static size_t choose_tile_pixels(const struct flow_plan *plan, const struct workspace *workspace)
{
    bool is_dic = plan->settings->method == METHOD_DIC;
    if (!flow_resamples(plan))
        return 0;
    size_t bytes = workspace->site.spare_bytes;
    if (workspace->device->is_host)
        bytes = size_min(bytes, MAX_HOST_TILE_BYTES);
    size_t wanted = bytes / workspace->site.capacity / (2 * sizeof(float)), needed = 0;
    for (size_t i = 0; i < plan->grid_count; i++) {
        struct tiling tiling = tiling_make(&plan->grids[i], plan->input->frame.axis_count,
                                           is_dic ? SUBSET_MARGIN : 0, wanted);
        needed =
            size_max(needed, shape_volume(tiling_region(&tiling, tiling_nodes(&tiling, 0)).shape));
    }
    return needed;
}

static struct error *open_correlating(struct flow_worker *worker, struct workspace *workspace)
{
    const struct flow_plan *plan = worker->plan;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < plan->grid_count; i++) {
        if (i > 0 && shape_equal(plan->grids[i].window, plan->grids[i - 1].window))
            worker->correlate[i] = worker->correlate[i - 1];
        else
            error = workspace_open_stage(workspace, STAGE_CORRELATE, &plan->correlating[i],
                                         &worker->correlate[i]);
    }
    return error;
}

struct error *flow_open(const void *state, struct workspace *workspace, void *opaque)
{
    const struct flow_plan *plan = state;
    const struct frame_format *frame = &plan->input->frame;
    struct flow_worker *worker = opaque;
    worker->plan = plan;
    worker->tile_pixels = choose_tile_pixels(plan, workspace);
    struct arena *arena = &workspace->arena;
    arena_reserve_constant(arena, &worker->mask, frame->mask, shape_volume(frame->shape));
    arena_reserve_constant(arena, &worker->background, plan->background,
                           shape_volume(frame->shape) * sizeof(float));
    arena_reserve_constant(arena, &worker->guesses, plan->guesses,
                           plan->guess_count * sizeof *plan->guesses);
    workspace_reserve(workspace, &worker->tile, worker->tile_pixels * 2 * sizeof(float));
    for (size_t i = 0; !plan->settings->ensemble && i < ARRAY_LENGTH(worker->vectors); i++)
        workspace_reserve(workspace, &worker->vectors[i], plan->most_nodes * sizeof(struct vector));
    struct error *error = open_correlating(worker, workspace);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_FIELD, NULL, &worker->field);
    if (!error && worker->tile_pixels)
        error = workspace_open_stage(workspace, STAGE_DEFORM, frame, &worker->deform);
    if (!error && flow_corrects(plan))
        error = blank_finder_open(&worker->blanks, plan->input, frame->mask, workspace);
    /* A pair has two frames at most. */
    if (plan->sweeps[0] == SWEEP_BACKGROUND)
        workspace_reserve(workspace, &worker->frame_statuses, 2 * sizeof(uint16_t));
    if (!error && plan->sweeps[0] == SWEEP_BACKGROUND)
        error = workspace_open_stage(workspace, STAGE_BACKGROUND, &plan->background_problem,
                                     &worker->background_stage);
    if (error || plan->settings->method != METHOD_DIC)
        return error;
    workspace_reserve(workspace, &worker->gradients,
                      shape_volume(last_grid(plan)->nodes) * sizeof(struct gradient));
    return workspace_open_stage(workspace, STAGE_SUBSETS, frame, &worker->subsets);
}

static struct pair_source source_of(const struct flow_worker *worker, const struct batch *batch)
{
    const struct flow_plan *plan = worker->plan;
    size_t pixels = shape_volume(plan->levels.frame.shape),
           bytes = pixels * pixel_size(plan->levels.frame.type);
    size_t stride = plan->pairing.step * pixels;
    const uint8_t *mask = block_at(&worker->mask, 0);
    struct pair_source source = {plan->levels,
                                 {batch->frames, (const char *)batch->frames + bytes},
                                 {stride, stride},
                                 {mask, plan->settings->mask_moves ? NULL : mask},
                                 block_at(&worker->background, 0)};
    if (plan->sweeps[batch->pass] == SWEEP_INCREMENTS) {
        source.masks[0] = source.masks[1];
    } else if (plan->pairing.with_first) {
        source.frames[0] = batch->first_frame;
        source.strides[0] = 0;
    }
    return source;
}

/* For all of a grid's windows, where the prediction puts them. */
static struct blank_arguments seeking_blanks(const struct flow_batch *own,
                                             const struct window_grid *grid)
{
    const struct flow_plan *plan = own->worker->plan;
    const struct pair_source *source = &own->source;
    const struct field_arguments *known = &own->validation.arguments;
    const char *stored = own->batch->stored_frames;
    const void *firsts = source->strides[0] ? stored : own->batch->first_stored_frame;
    const void *seconds =
        stored + shape_volume(plan->input->frame.shape) * pixel_size(plan->input->stored_type);
    return (struct blank_arguments){
        {{source->frames[0], firsts, source->strides[0], source->masks[0], known->shares[0]},
         {source->frames[1], seconds, source->strides[1], source->masks[1], known->shares[1]}},
        .image_count = 2,
        .grid = *grid,
        .nodes = {.shape = grid->nodes},
        .prediction = known->prediction,
        .background = source->background,
        .scale = plan->levels.scale,
        .item_count = own->batch->item_count,
    };
}

static struct error *flag_blank_windows(const struct flow_batch *own,
                                        const struct window_grid *grid)
{
    if (!flow_corrects(own->worker->plan))
        return NULL;
    struct blank_arguments call = seeking_blanks(own, grid);
    call.outputs.vectors = own->validation.current;
    return blank_run(own->worker->blanks.stage, own->batch->stream, &call);
}

/* Keeps them out of an ensemble's sums. Those that only reach into the tile count too, or the
 * result would depend on the tiles. */
static struct error *erase_blank_windows(const struct flow_batch *own, const struct tiling *tiling,
                                         const struct deform_arguments *deformed)
{
    struct blank_arguments call = seeking_blanks(own, &tiling->grid);
    call.nodes = tiling_nodes_over(tiling, deformed->region);
    call.region = deformed->region;
    call.outputs.deformed = deformed->images;
    return blank_run(own->worker->blanks.stage, own->batch->stream, &call);
}

/* Into the validation's current vectors, or an ensemble's sums. */
static struct error *correlate_windows(const struct flow_batch *own, size_t window)
{
    const struct flow_worker *worker = own->worker;
    const struct flow_plan *plan = worker->plan;
    const struct frame_format *frame = &plan->input->frame;
    const struct field_arguments *known = &own->validation.arguments;
    const struct pair_source *source = &own->source;
    size_t stream = own->batch->stream, pair_count = own->batch->item_count;
    struct deform_arguments deforming = {*source,
                                         .image_count = 2,
                                         .only_copies = !known->prediction.vectors,
                                         .field = known->prediction,
                                         .shares = {known->shares[0], known->shares[1]},
                                         .pair_count = pair_count,
                                         .images = block_at(&worker->tile, stream)};
    struct correlate_arguments correlating = {{frame->type,
                                               {.shape = frame->shape},
                                               {source->frames[0], source->frames[1]},
                                               {source->strides[0], source->strides[1]}},
                                              plan->grids[window],
                                              .units = plan->ensemble_units,
                                              .pair_count = pair_count,
                                              .vectors = own->validation.current,
                                              .sums = own->batch->reductions[0]};
    bool is_direct = deforming.only_copies && flow_takes_frames_as_they_are(plan);
    struct tiling tiling = tiling_make(&plan->grids[window], frame->axis_count, 0,
                                       is_direct ? SIZE_MAX : worker->tile_pixels);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < shape_volume(tiling.tiles); i++) {
        correlating.nodes = tiling_nodes(&tiling, i);
        if (!is_direct) {
            deforming.region = tiling_region(&tiling, correlating.nodes);
            size_t pixels = shape_volume(deforming.region.shape);
            const float *tile = deforming.images;
            correlating.images = (struct window_images){
                PIXEL_F32, deforming.region, {tile, tile + pixels}, {2 * pixels, 2 * pixels}};
            error = deform_run(worker->deform, stream, &deforming);
        }
        if (!error && plan->settings->ensemble && flow_corrects(plan))
            error = erase_blank_windows(own, &tiling, &deforming);
        if (!error)
            error = correlate_run(worker->correlate[window], stream, &correlating);
    }
    return error || plan->settings->ensemble ? error
                                             : flag_blank_windows(own, &plan->grids[window]);
}

static struct error *fit_subsets(struct flow_batch *own)
{
    const struct flow_worker *worker = own->worker;
    size_t stream = own->batch->stream, pair_count = own->batch->item_count;
    struct deform_arguments deforming = {own->source, .image_count = 1, .pair_count = pair_count,
                                         .images = block_at(&worker->tile, stream)};
    struct subsets_arguments fitting = {own->source,
                                        .start = own->validation.arguments.prediction,
                                        .pair_count = pair_count,
                                        .firsts = deforming.images,
                                        .vectors = own->validation.current,
                                        .gradients = block_at(&worker->gradients, stream)};
    struct tiling tiling = tiling_make(&fitting.start.grid, own->source.levels.frame.axis_count,
                                       SUBSET_MARGIN, worker->tile_pixels);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < shape_volume(tiling.tiles); i++) {
        fitting.nodes = tiling_nodes(&tiling, i);
        fitting.region = deforming.region = tiling_region(&tiling, fitting.nodes);
        error = deform_run(worker->deform, stream, &deforming);
        if (!error)
            error = subsets_run(worker->subsets, stream, &fitting);
    }
    if (!error)
        error = flag_blank_windows(own, &fitting.start.grid);
    return error ? error : flow_validate_subsets(worker->plan, &own->validation, fitting.gradients);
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
        error = correlate_windows(own, i);
        if (!error)
            error = flow_validate_peaks(plan, sweep, validation, i, is_last);
        if (!error && !is_last)
            error = validation_predict(validation, &own->third);
    }
    if (!error && fits_subsets)
        error = fit_subsets(own);
    void *outputs[FLOW_FIELD_KINDS];
    for (int kind = 0; kind < FLOW_FIELD_KINDS; kind++)
        outputs[kind] = plan->outputs[kind] < 0 ? NULL : own->batch->outputs[plan->outputs[kind]];
    return error ? error : flow_publish(plan, sweep, validation, outputs);
}

/* Each frame counts once: as the second of its pair, or as the first of all. */
static struct error *gather_background(const struct flow_batch *own)
{
    const struct batch *batch = own->batch;
    bool is_separate = own->worker->plan->settings->pairs == PAIRS_AB;
    bool takes_first = is_separate || batch->first_item == 0;
    uint16_t *statuses = block_at(&own->worker->frame_statuses, batch->stream);
    struct background_arguments gathering = {
        batch->item_count + (is_separate ? batch->item_count : takes_first),
        takes_first ? batch->frames : own->source.frames[1], statuses, batch->reductions[0]};
    struct error *error =
        find_blank_frames(&own->worker->blanks, batch, !takes_first, gathering.frame_count,
                          (struct blank_outputs){statuses});
    return error ? error : background_run(own->worker->background_stage, batch->stream, &gathering);
}

struct error *flow_enqueue(void *opaque, const struct batch *batch)
{
    const struct flow_worker *worker = opaque;
    const struct flow_plan *plan = worker->plan;
    enum sweep sweep = plan->sweeps[batch->pass];
    struct flow_batch own = {worker,
                             batch,
                             source_of(worker, batch),
                             {worker->field, batch->stream,
                              block_at(&worker->vectors[0], batch->stream),
                              block_at(&worker->vectors[1], batch->stream)},
                             block_at(&worker->vectors[2], batch->stream)};
    own.validation.arguments = flow_field_arguments(plan, sweep, own.source.masks[0],
                                                    batch->first_item, batch->item_count);
    own.validation.arguments.firsts = own.source.frames[0];
    own.validation.arguments.first_stride = own.source.strides[0];
    if (sweep == SWEEP_BACKGROUND)
        return gather_background(&own);
    if (sweep != SWEEP_ENSEMBLE)
        return measure_pairs(&own, sweep);
    size_t window = ensemble_window(plan, batch->pass);
    if (window > 0)
        own.validation.arguments.prediction =
            (struct field){plan->grids[window - 1], (const struct vector *)worker->guesses.base, 0};
    return correlate_windows(&own, window);
}
