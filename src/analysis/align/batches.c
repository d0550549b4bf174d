/* What a device does with a batch, in each kind of pass. */
#include "analysis/align/align.h"
#include "coarse/coarse.h"
#include "refine/refine.h"

static struct error *open_measuring(struct align_worker *worker, struct workspace *workspace)
{
    const struct align_plan *plan = worker->plan;
    struct arena *arena = &workspace->arena;
    size_t streams = workspace->site.stream_count, image_bytes = plan->pixels * sizeof(float);
    size_t frames = workspace->site.capacity + (plan->pass_state->steps[0] == STEP_PREVIOUS);
    arena_reserve(arena, &worker->images, streams, size_multiply(frames, image_bytes));
    arena_reserve(arena, &worker->levels, streams, frames * sizeof(struct clean_level));
    workspace_reserve(workspace, &worker->starts, sizeof(struct frame_shift));
    workspace_reserve(workspace, &worker->frame_shifts, sizeof(struct frame_shift));
    struct error *error =
        workspace_open_stage(workspace, STAGE_CLEAN, &plan->cleaning, &worker->clean);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_COARSE, &plan->registration, &worker->coarse);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_REFINE, &plan->registration, &worker->refine);
    if (!error && plan->input->is_corrected)
        error =
            blank_finder_open(&worker->blanks, plan->input, plan->cleaning.frame.mask, workspace);
    if (error || !plan->reference)
        return error;
    arena_reserve_constant(arena, &worker->reference, plan->reference, image_bytes);
    arena_reserve(arena, &worker->shared_image, streams, image_bytes);
    arena_reserve(arena, &worker->shared_level, streams, sizeof(struct clean_level));
    return workspace_open_stage(workspace, STAGE_CLEAN, &plan->reference_cleaning,
                                &worker->clean_reference);
}

static struct error *open_interim_mean(struct align_worker *worker, struct workspace *workspace)
{
    const struct align_plan *plan = worker->plan;
    workspace_reserve(workspace, &worker->others, plan->pixels * sizeof(float));
    workspace_reserve(workspace, &worker->other_images, plan->pixels * sizeof(float));
    workspace_reserve(workspace, &worker->other_levels, sizeof(struct clean_level));
    struct error *error =
        workspace_open_stage(workspace, STAGE_MOVE, &plan->interim_summing, &worker->interim_mean);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_MOVE, &plan->leaving_out, &worker->leave_out);
    return error ? error
                 : workspace_open_stage(workspace, STAGE_CLEAN, &plan->others_cleaning,
                                        &worker->clean_others);
}

struct error *align_open(const void *state, struct workspace *workspace, void *opaque)
{
    const struct align_plan *plan = state;
    struct align_worker *worker = opaque;
    worker->plan = plan;
    worker->device = workspace->device;
    arena_reserve_constant(&workspace->arena, &worker->known_shifts, plan->frame_shifts,
                           plan->input->frame_count * sizeof *plan->frame_shifts);
    struct error *error = workspace_open_stage(workspace, STAGE_MOVE, &plan->moving, &worker->move);
    if (!error && !plan->settings->shifts)
        error = open_measuring(worker, workspace);
    if (!error && has_interim_mean(plan))
        error = open_interim_mean(worker, workspace);
    if (error || plan->settings->interpolation != INTERPOLATION_FOURIER)
        return error;
    workspace_reserve(workspace, &worker->subshifted, plan->pixels * sizeof(double));
    return workspace_open_stage(workspace, STAGE_SUBSHIFT, &plan->subshifting, &worker->subshift);
}

static struct error *clean(struct open_stage stage, size_t stream, size_t count, const void *frames,
                           const struct block *images, const struct block *levels)
{
    return clean_run(stage, stream,
                     &(struct clean_arguments){count, frames, block_at(images, stream),
                                               block_at(levels, stream)});
}

/* Points the call at its references, and makes them if need be. */
static struct error *point_at_references(struct align_worker *worker, enum step step, size_t stream,
                                         const struct frame_shift *known,
                                         struct coarse_arguments *call)
{
    struct registration *own = &call->registration;
    bool is_shared = step != STEP_PREVIOUS && step != STEP_OTHERS;
    own->reference_step = !is_shared;
    if (step == STEP_PREVIOUS) {
        own->references = own->frames;
        own->reference_levels = own->levels;
        own->frames += worker->plan->pixels;
        own->levels++;
        return NULL;
    }
    const struct block *images = is_shared ? &worker->shared_image : &worker->other_images;
    const struct block *levels = is_shared ? &worker->shared_level : &worker->other_levels;
    own->references = block_at(images, stream);
    own->reference_levels = block_at(levels, stream);
    if (is_shared) {
        call->keeps_reference = worker->has_shared[stream];
        worker->has_shared[stream] = true;
        return call->keeps_reference ? NULL
                                     : clean(worker->clean_reference, stream, 1,
                                             worker->reference.base, images, levels);
    }
    void *others = block_at(&worker->others, stream);
    struct error *error =
        move_run(worker->leave_out, stream,
                 &(struct move_arguments){call->frame_count, own->frames, known, .images = others});
    return error ? error
                 : clean(worker->clean_others, stream, call->frame_count, others, images, levels);
}

static struct error *measure(struct align_worker *worker, enum step step, const struct batch *batch,
                             const struct frame_shift *known)
{
    size_t stream = batch->stream;
    struct coarse_arguments locating = {batch->item_count,
                                        {.frames = block_at(&worker->images, stream),
                                         .levels = block_at(&worker->levels, stream),
                                         .least_score = worker->plan->pass_state->least_score},
                                        .frame_shifts = block_at(&worker->starts, stream)};
    /* The seed may itself be as far from the middle as any frame. */
    registration_set_reach(&locating.registration, &worker->plan->registration,
                           step == STEP_SEED ? 2 : 1);
    struct error *error = point_at_references(worker, step, stream, known, &locating);
    if (!error)
        error = coarse_run(worker->coarse, stream, &locating);
    struct refine_arguments refining = {batch->item_count,
                                        locating.registration,
                                        locating.frame_shifts,
                                        {block_at(&worker->frame_shifts, stream),
                                         batch->outputs[ALIGN_SHIFT], batch->outputs[ALIGN_SCORE],
                                         batch->outputs[ALIGN_STATUS]}};
    return error ? error : refine_run(worker->refine, stream, &refining);
}

static struct move_arguments summing(const struct align_plan *plan, const struct batch *batch,
                                     const void *frames, const struct frame_shift *frame_shifts,
                                     int totals)
{
    return (struct move_arguments){
        .frame_count = batch->item_count,
        .frames = frames,
        .frame_shifts = frame_shifts,
        .units = totals == SUMS_INTERIM ? plan->interim_units : plan->pass_state->units,
        .totals = batch->reductions[totals],
        .counts = batch->reductions[SUMS_COUNTS],
        .overflows = batch->reductions[SUMS_OVERFLOWS],
    };
}

static struct error *add_to_interim_mean(const struct align_worker *worker,
                                         const struct batch *batch,
                                         const struct frame_shift *frame_shifts)
{
    struct move_arguments moving = summing(
        worker->plan, batch, block_at(&worker->images, batch->stream), frame_shifts, SUMS_INTERIM);
    return move_run(worker->interim_mean, batch->stream, &moving);
}

static struct error *add_to_mean(const struct align_worker *worker, const struct batch *batch,
                                 const struct frame_shift *frame_shifts)
{
    const struct align_plan *plan = worker->plan;
    struct move_arguments moving = summing(plan, batch, batch->frames, frame_shifts, SUMS_TOTALS);
    moving.images = batch->outputs[ALIGN_IMAGES];
    struct error *error = NULL;
    if (worker->subshift.kernel) {
        struct subshift_arguments shifting = {batch->item_count, batch->frames, frame_shifts,
                                              block_at(&worker->subshifted, batch->stream)};
        error = subshift_run(worker->subshift, batch->stream, &shifting);
        moving.frames = shifting.shifted;
    }
    return error ? error : move_run(worker->move, batch->stream, &moving);
}

struct error *align_enqueue(void *opaque, const struct batch *batch)
{
    struct align_worker *worker = opaque;
    const struct align_plan *plan = worker->plan;
    enum step step = plan->pass_state->steps[batch->pass];
    const struct frame_shift *frame_shifts =
        (const struct frame_shift *)worker->known_shifts.base + batch->first_item;
    struct error *error = NULL;
    size_t count = batch->item_count + (step == STEP_PREVIOUS);
    if (step != STEP_APPLY)
        error = clean(worker->clean, batch->stream, count, batch->frames, &worker->images,
                      &worker->levels);
    /* Frames that the host read itself come without the stored ones, and are flat if they are
     * blank. */
    if (!error && measures(step) && plan->input->is_corrected && batch->stored_frames)
        error = find_blank_frames(
            &worker->blanks, batch, 0, count,
            (struct blank_outputs){.levels = block_at(&worker->levels, batch->stream)});
    if (!error && measures(step)) {
        error = measure(worker, step, batch, frame_shifts);
        frame_shifts = block_at(&worker->frame_shifts, batch->stream);
    } else if (!error) {
        /* The engine marks what it could not read, and the host adds what is known. */
        error =
            worker->device->ops->clear(worker->device, batch->stream, batch->outputs[ALIGN_STATUS],
                                       batch->item_count * sizeof(uint16_t));
    }
    if (!error && (step == STEP_SEED || step == STEP_INTERIM_MEAN || step == STEP_OTHERS))
        error = add_to_interim_mean(worker, batch, frame_shifts);
    if (!error && (step == STEP_FIXED || step == STEP_OTHERS || step == STEP_APPLY))
        error = add_to_mean(worker, batch, frame_shifts);
    return error;
}
