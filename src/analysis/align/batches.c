/* What a device does with a batch, in each kind of pass. */
#include "analysis/align/worker.h"

struct error *align_open(const void *state, struct workspace *workspace, void *opaque)
{
    const struct align_plan *plan = state;
    struct align_worker *worker = opaque;
    worker->plan = plan;
    worker->device = workspace->device;
    arena_reserve_constant(&workspace->arena, &worker->known_shifts, plan->frame_shifts,
                           plan->input->frame_count * sizeof *plan->frame_shifts);
    struct error *error = workspace_open_stage(workspace, STAGE_MOVE, &plan->moving, &worker->move);
    if (!error && measures_frames(plan))
        error = measuring_open(worker, workspace);
    if (!error && plan->interim_mean)
        error = workspace_open_stage(workspace, STAGE_MOVE, &plan->interim_summing,
                                     &worker->interim_mean);
    if (error || plan->settings->interpolation != INTERPOLATION_FOURIER)
        return error;
    workspace_reserve(workspace, &worker->subshifted, plan->pixels * sizeof(double));
    return workspace_open_stage(workspace, STAGE_SUBSHIFT, &plan->subshifting, &worker->subshift);
}

static struct move_arguments summing(const struct align_plan *plan, const struct batch *batch,
                                     const void *frames, struct known_motion motion, int totals)
{
    return (struct move_arguments){
        .frame_count = batch->item_count,
        .frames = frames,
        .frame_shifts = motion.frame_shifts,
        .fields = motion.fields,
        .units = totals == SUMS_INTERIM ? plan->interim_units : plan->pass_state->units,
        .totals = batch->reductions[totals],
        .counts = batch->reductions[SUMS_COUNTS],
        .overflows = batch->reductions[SUMS_OVERFLOWS],
    };
}

static struct error *add_to_interim_mean(const struct align_worker *worker,
                                         const struct batch *batch, struct known_motion motion)
{
    const float *images = block_at(&worker->frames.images[0], batch->stream);
    struct move_arguments moving = summing(worker->plan, batch, images, motion, SUMS_INTERIM);
    return move_run(worker->interim_mean, batch->stream, &moving);
}

static struct error *add_to_mean(const struct align_worker *worker, const struct batch *batch,
                                 struct known_motion motion)
{
    const struct align_plan *plan = worker->plan;
    struct move_arguments moving = summing(plan, batch, batch->frames, motion, SUMS_TOTALS);
    moving.images = batch->outputs[images_output(plan)];
    struct error *error = NULL;
    if (worker->subshift.kernel) {
        struct subshift_arguments shifting = {batch->item_count, batch->frames, motion.frame_shifts,
                                              block_at(&worker->subshifted, batch->stream)};
        error = subshift_run(worker->subshift, batch->stream, &shifting);
        moving.frames = shifting.shifted;
    }
    return error ? error : move_run(worker->move, batch->stream, &moving);
}

static const struct frame_shift *of_batch(const struct block *constant, const struct batch *batch)
{
    return constant->base ? (const struct frame_shift *)constant->base + batch->first_item : NULL;
}

struct error *align_enqueue(void *opaque, const struct batch *batch)
{
    struct align_worker *worker = opaque;
    const struct align_plan *plan = worker->plan;
    enum step step = plan->pass_state->steps[batch->pass];
    struct known_motion motion = {of_batch(&worker->known_shifts, batch),
                                  batch->inputs[known_field_output(step)]};
    struct error *error =
        step == STEP_APPLY || step == STEP_COPY ? NULL : measuring_prepare(worker, step, batch);
    if (!error && measures(step)) {
        error = measuring_run(worker, step, batch, motion,
                              step == STEP_LOCATE ? NULL : of_batch(&worker->known_starts, batch));
        motion = (struct known_motion){block_at(&worker->frame_shifts, batch->stream),
                                       batch->outputs[measured_field_output(step)]};
    } else if (!error) {
        /* The engine marks what it could not read, and the host adds what is known. */
        error =
            worker->device->ops->clear(worker->device, batch->stream, batch->outputs[ALIGN_STATUS],
                                       batch->item_count * sizeof(uint16_t));
    }
    bool sums_seed = step == STEP_SEED && plan->model == MODEL_TRANSLATION;
    if (!error && (sums_seed || step == STEP_INTERIM_MEAN || step == STEP_OTHERS))
        error = add_to_interim_mean(worker, batch, motion);
    if (!error && (step == STEP_FIXED || step == STEP_OTHERS || step == STEP_APPLY))
        error = add_to_mean(worker, batch, motion);
    return error;
}
