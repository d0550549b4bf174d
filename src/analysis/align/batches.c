/* What a device does with a batch, in each kind of pass. */
#include "analysis/align/align.h"
#include "refine/refine.h"

static struct error *open_measuring(struct align_worker *worker, struct workshop *workshop)
{
    const struct align_plan *plan = worker->plan;
    struct arena *arena = &workshop->arena;
    size_t streams = workshop->site.stream_count, image_bytes = plan->pixels * sizeof(float);
    size_t frames = workshop->site.capacity + (plan->course->steps[0] == STEP_PREVIOUS);
    arena_reserve(arena, &worker->images, streams, size_multiply(frames, image_bytes));
    arena_reserve(arena, &worker->levels, streams, frames * sizeof(struct clean_level));
    workshop_reserve(workshop, &worker->starts, sizeof(struct placing));
    workshop_reserve(workshop, &worker->placings, sizeof(struct placing));
    struct error *error =
        workshop_open_stage(workshop, STAGE_CLEAN, &plan->cleaning, &worker->clean);
    if (!error)
        error = workshop_open_stage(workshop, STAGE_COARSE, &plan->registration, &worker->coarse);
    if (!error)
        error = workshop_open_stage(workshop, STAGE_REFINE, &plan->registration, &worker->refine);
    if (error || !plan->reference)
        return error;
    arena_reserve_constant(arena, &worker->reference, plan->reference, image_bytes);
    arena_reserve(arena, &worker->shared_image, streams, image_bytes);
    arena_reserve(arena, &worker->shared_level, streams, sizeof(struct clean_level));
    return workshop_open_stage(workshop, STAGE_CLEAN, &plan->reference_cleaning,
                               &worker->clean_reference);
}

static struct error *open_drafting(struct align_worker *worker, struct workshop *workshop)
{
    const struct align_plan *plan = worker->plan;
    workshop_reserve(workshop, &worker->others, plan->pixels * sizeof(float));
    workshop_reserve(workshop, &worker->other_images, plan->pixels * sizeof(float));
    workshop_reserve(workshop, &worker->other_levels, sizeof(struct clean_level));
    struct error *error =
        workshop_open_stage(workshop, STAGE_MOVE, &plan->drafting, &worker->draft);
    if (!error)
        error = workshop_open_stage(workshop, STAGE_MOVE, &plan->leaving_out, &worker->leave_out);
    return error ? error
                 : workshop_open_stage(workshop, STAGE_CLEAN, &plan->others_cleaning,
                                       &worker->clean_others);
}

struct error *align_open(const void *state, struct workshop *workshop, void *opaque)
{
    const struct align_plan *plan = state;
    struct align_worker *worker = opaque;
    worker->plan = plan;
    worker->device = workshop->device;
    arena_reserve_constant(&workshop->arena, &worker->known_placings, plan->placings,
                           plan->input->frame_count * sizeof *plan->placings);
    struct error *error = workshop_open_stage(workshop, STAGE_MOVE, &plan->moving, &worker->move);
    if (!error && !plan->settings->shifts)
        error = open_measuring(worker, workshop);
    if (!error && has_draft(plan))
        error = open_drafting(worker, workshop);
    if (error || plan->settings->interpolation != INTERPOLATION_FOURIER)
        return error;
    workshop_reserve(workshop, &worker->subshifted, plan->pixels * sizeof(double));
    return workshop_open_stage(workshop, STAGE_SUBSHIFT, &plan->subshifting, &worker->subshift);
}

bool align_omits(const void *state, int pass, size_t output)
{
    enum step step = ((const struct align_plan *)state)->course->steps[pass];
    if (output == ALIGN_IMAGES)
        return step != STEP_FIXED && step != STEP_APPLY;
    return output != ALIGN_STATUS && !measures(step);
}

static struct error *clean(struct open_stage stage, size_t stream, size_t count, const void *frames,
                           const struct block *images, const struct block *levels)
{
    return stage_run(
        stage, (struct kernel_call){
                   stream, count, frames, {block_at(images, stream), block_at(levels, stream)}});
}

/* Points the call at its references, and makes them if need be. */
static struct error *supply_references(struct align_worker *worker, enum step step,
                                       const struct placing *known, struct kernel_call *call)
{
    size_t stream = call->stream;
    if (step == STEP_PREVIOUS) {
        call->extras[EXTRA_REFERENCES] = call->input;
        call->extras[EXTRA_REFERENCE_LEVELS] = call->extras[EXTRA_LEVELS];
        call->input = (const float *)call->input + worker->plan->pixels;
        call->extras[EXTRA_LEVELS] = (const struct clean_level *)call->extras[EXTRA_LEVELS] + 1;
        return NULL;
    }
    bool is_shared = step != STEP_OTHERS;
    const struct block *images = is_shared ? &worker->shared_image : &worker->other_images;
    const struct block *levels = is_shared ? &worker->shared_level : &worker->other_levels;
    call->extras[EXTRA_REFERENCES] = block_at(images, stream);
    call->extras[EXTRA_REFERENCE_LEVELS] = block_at(levels, stream);
    if (is_shared) {
        bool is_ready = worker->has_shared[stream];
        worker->has_shared[stream] = true;
        call->numbers[NUMBER_SHARING] = is_ready ? REFERENCE_SHARED_AGAIN : REFERENCE_SHARED;
        return is_ready ? NULL
                        : clean(worker->clean_reference, stream, 1, worker->reference.base, images,
                                levels);
    }
    void *others = block_at(&worker->others, stream);
    struct error *error =
        stage_run(worker->leave_out,
                  (struct kernel_call){stream, call->count, call->input, {others}, {known}});
    return error ? error : clean(worker->clean_others, stream, call->count, others, images, levels);
}

static struct error *measure(struct align_worker *worker, enum step step, const struct batch *batch,
                             const struct placing *known)
{
    size_t stream = batch->stream;
    struct kernel_call call = {stream,
                               batch->item_count,
                               block_at(&worker->images, stream),
                               {block_at(&worker->starts, stream)},
                               {block_at(&worker->levels, stream)}};
    /* The seed may itself be as far from the middle as any frame. */
    call.numbers[NUMBER_SLACK] = step == STEP_SEED ? 2 : 1;
    call.numbers[NUMBER_LEAST_SCORE] = worker->plan->course->least_score;
    struct error *error = supply_references(worker, step, known, &call);
    if (!error)
        error = stage_run(worker->coarse, call);
    call.extras[EXTRA_STARTS] = call.outputs[0];
    call.outputs[REFINE_PLACINGS] = block_at(&worker->placings, stream);
    call.outputs[REFINE_SHIFTS] = batch->outputs[ALIGN_SHIFT];
    call.outputs[REFINE_SCORES] = batch->outputs[ALIGN_SCORE];
    call.outputs[REFINE_STATUSES] = batch->outputs[ALIGN_STATUS];
    return error ? error : stage_run(worker->refine, call);
}

static struct kernel_call summing(const struct align_plan *plan, const struct batch *batch,
                                  const void *frames, const struct placing *placings, int totals)
{
    return (struct kernel_call){batch->stream,
                                batch->item_count,
                                frames,
                                {[MOVE_TOTALS] = batch->sums + align_sum_index(plan, totals),
                                 [MOVE_COUNTS] = batch->sums + align_sum_index(plan, SUMS_COUNTS),
                                 [MOVE_OVERFLOWS] = batch->sums},
                                {placings},
                                {totals == SUMS_DRAFT ? plan->draft_units : plan->course->units}};
}

static struct error *add_to_mean(const struct align_worker *worker, const struct batch *batch,
                                 const struct placing *placings)
{
    const struct align_plan *plan = worker->plan;
    size_t lead = plan->course->steps[0] == STEP_PREVIOUS;
    const char *frames =
        (const char *)batch->frames + lead * plan->pixels * pixel_size(plan->input->frame.type);
    struct kernel_call call = summing(plan, batch, frames, placings, SUMS_TOTALS);
    call.outputs[MOVE_IMAGES] = batch->outputs[ALIGN_IMAGES];
    struct error *error = NULL;
    if (worker->subshift.kernel) {
        void *subshifted = block_at(&worker->subshifted, batch->stream);
        error = stage_run(worker->subshift,
                          (struct kernel_call){
                              batch->stream, batch->item_count, frames, {subshifted}, {placings}});
        call.input = subshifted;
    }
    return error ? error : stage_run(worker->move, call);
}

struct error *align_enqueue(void *opaque, const struct batch *batch)
{
    struct align_worker *worker = opaque;
    const struct align_plan *plan = worker->plan;
    enum step step = plan->course->steps[batch->pass];
    const struct placing *placings =
        (const struct placing *)worker->known_placings.base + batch->first_item;
    struct error *error = NULL;
    if (step != STEP_APPLY)
        error = clean(worker->clean, batch->stream, batch->item_count + (step == STEP_PREVIOUS),
                      batch->frames, &worker->images, &worker->levels);
    if (!error && measures(step)) {
        error = measure(worker, step, batch, placings);
        placings = block_at(&worker->placings, batch->stream);
    } else if (!error) {
        /* The engine marks what it could not read, and the host adds what is known. */
        error =
            worker->device->ops->clear(worker->device, batch->stream, batch->outputs[ALIGN_STATUS],
                                       batch->item_count * sizeof(uint16_t));
    }
    if (!error && (step == STEP_SEED || step == STEP_DRAFT || step == STEP_OTHERS))
        error =
            stage_run(worker->draft, summing(plan, batch, block_at(&worker->images, batch->stream),
                                             placings, SUMS_DRAFT));
    if (!error && (step == STEP_FIXED || step == STEP_OTHERS || step == STEP_APPLY))
        error = add_to_mean(worker, batch, placings);
    return error;
}
