/* How a device measures a batch: it prepares the frames and their references, searches for a start,
 * and refines or fits from there. */
#include "analysis/align/worker.h"
#include "coarse/coarse.h"
#include "refine/refine.h"
#include "resample/resample.h"

/* The seed may itself be as far from the middle as any frame. */
#define SEED_SLACK 2

static void reserve_pyramid(const struct align_plan *plan, struct workspace *workspace,
                            struct pyramid *pyramid, size_t count)
{
    size_t streams = workspace->site.stream_count;
    for (int level = 0; level < plan->fitting.level_count; level++)
        arena_reserve(
            &workspace->arena, &pyramid->images[level], streams,
            size_multiply(count, shape_volume(plan->fitting.levels[level].shape) * sizeof(float)));
    arena_reserve(&workspace->arena, &pyramid->levels, streams, count * sizeof(struct clean_level));
}

static struct error *open_matching(struct align_worker *worker, struct workspace *workspace)
{
    const struct align_plan *plan = worker->plan;
    bool turns = has_matrix(plan->model);
    size_t starts = turns ? (size_t)turns_to_search(plan, SEED_SLACK).count : 1;
    workspace_reserve(workspace, &worker->starts, starts * sizeof(struct frame_shift));
    workspace_reserve(workspace, &worker->frame_shifts, sizeof(struct frame_shift));
    arena_reserve_constant(&workspace->arena, &worker->known_starts, plan->starts,
                           plan->input->frame_count * sizeof *plan->starts);
    if (turns)
        workspace_reserve(workspace, &worker->turned,
                          shape_volume(plan->turn_search.shape) * sizeof(float));
    struct error *error = workspace_open_stage(
        workspace, STAGE_COARSE, turns ? &plan->turn_search : &plan->registration, &worker->coarse);
    if (error || plan->model == MODEL_TRANSLATION)
        return error ? error
                     : workspace_open_stage(workspace, STAGE_REFINE, &plan->registration,
                                            &worker->refine);
    error = workspace_open_stage(workspace, STAGE_RESAMPLE, NULL, &worker->resample);
    return error ? error : workspace_open_stage(workspace, STAGE_FIT, &plan->fitting, &worker->fit);
}

static struct error *open_references(struct align_worker *worker, struct workspace *workspace)
{
    const struct align_plan *plan = worker->plan;
    if (!plan->reference)
        return NULL;
    arena_reserve_constant(&workspace->arena, &worker->reference, plan->reference,
                           plan->pixels * sizeof(float));
    reserve_pyramid(plan, workspace, &worker->shared, 1);
    struct error *error = workspace_open_stage(workspace, STAGE_CLEAN, &plan->reference_cleaning,
                                               &worker->clean_reference);
    if (error || !plan->interim_mean)
        return error;
    workspace_reserve(workspace, &worker->left_out, plan->pixels * sizeof(float));
    reserve_pyramid(plan, workspace, &worker->others, workspace->site.capacity);
    error = workspace_open_stage(workspace, STAGE_MOVE, &plan->leaving_out, &worker->leave_out);
    return error ? error
                 : workspace_open_stage(workspace, STAGE_CLEAN, &plan->others_cleaning,
                                        &worker->clean_others);
}

struct error *measuring_open(struct align_worker *worker, struct workspace *workspace)
{
    const struct align_plan *plan = worker->plan;
    size_t frames = workspace->site.capacity + (first_measurement(plan) == STEP_PREVIOUS);
    reserve_pyramid(plan, workspace, &worker->frames, frames);
    struct error *error =
        workspace_open_stage(workspace, STAGE_CLEAN, &plan->cleaning, &worker->clean);
    if (!error && filters_frames(plan)) {
        arena_reserve(&workspace->arena, &worker->unfiltered, workspace->site.stream_count,
                      size_multiply(frames, plan->pixels * sizeof(float)));
        error = workspace_open_stage(workspace, STAGE_FILTER, &plan->filtering, &worker->filter);
    }
    if (!error && plan->input->is_corrected)
        error =
            blank_finder_open(&worker->blanks, plan->input, plan->cleaning.frame.mask, workspace);
    if (!error)
        error = open_matching(worker, workspace);
    return error ? error : open_references(worker, workspace);
}

/* The interim mean is of filtered frames already. */
enum filtering { FILTER_NOTHING, FILTER_IMAGE, FILTER_FRAMES };

static struct error *clean(const struct align_worker *worker, struct open_stage stage,
                           enum filtering filtering, size_t stream, size_t count,
                           const void *frames, const struct pyramid *pyramid)
{
    bool filters = filtering != FILTER_NOTHING && worker->filter.kernel;
    float *images = block_at(&pyramid->images[0], stream);
    struct clean_arguments cleaning = {count, frames,
                                       filters ? block_at(&worker->unfiltered, stream) : images,
                                       block_at(&pyramid->levels, stream)};
    struct error *error = clean_run(stage, stream, &cleaning);
    if (error || !filters)
        return error;
    return filter_run(worker->filter, stream,
                      &(struct filter_arguments){count, cleaning.images, cleaning.levels,
                                                 filtering == FILTER_IMAGE, images});
}

static struct error *bin_levels(const struct align_worker *worker, size_t stream, size_t count,
                                const struct pyramid *pyramid)
{
    const struct fit_problem *fitting = &worker->plan->fitting;
    struct error *error = NULL;
    for (int level = 1; !error && level < fitting->level_count; level++) {
        struct resample_arguments call = {count, fitting->levels[level - 1].shape,
                                          fitting->levels[level].shape,
                                          .frames = block_at(&pyramid->images[level - 1], stream),
                                          .images = block_at(&pyramid->images[level], stream)};
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            bool is_halved = call.to.size[axis] < call.from.size[axis];
            call.map[axis][axis] = is_halved ? 2 : 1;
            call.map[axis][AXIS_COUNT] = is_halved ? 0.5F : 0;
        }
        error = resample_run(worker->resample, stream, &call);
    }
    return error;
}

static size_t frames_with_overlap(const struct align_plan *plan, enum step step,
                                  const struct batch *batch)
{
    return batch->item_count + (referred_step(plan, step) == STEP_PREVIOUS);
}

struct error *measuring_prepare(struct align_worker *worker, enum step step,
                                const struct batch *batch)
{
    size_t count = frames_with_overlap(worker->plan, step, batch);
    struct error *error = clean(worker, worker->clean, FILTER_FRAMES, batch->stream, count,
                                batch->frames, &worker->frames);
    /* Frames that the host read itself come without the stored ones, and are flat if they are
     * blank. */
    if (error || !measures(step) || !worker->plan->input->is_corrected || !batch->stored_frames)
        return error;
    return find_blank_frames(
        &worker->blanks, batch, 0, count,
        (struct blank_outputs){.levels = block_at(&worker->frames.levels, batch->stream)});
}

static struct error *make_shared(struct align_worker *worker, size_t stream)
{
    bool is_image = worker->plan->settings->reference.kind == ONTO_IMAGE;
    struct error *error =
        clean(worker, worker->clean_reference, is_image ? FILTER_IMAGE : FILTER_FRAMES, stream, 1,
              worker->reference.base, &worker->shared);
    return error ? error : bin_levels(worker, stream, 1, &worker->shared);
}

static struct error *make_others(struct align_worker *worker, const struct batch *batch,
                                 struct known_motion known)
{
    size_t stream = batch->stream, count = batch->item_count;
    struct move_arguments leaving = {count, block_at(&worker->frames.images[0], stream),
                                     known.frame_shifts, .fields = known.fields,
                                     .images = block_at(&worker->left_out, stream)};
    struct error *error = move_run(worker->leave_out, stream, &leaving);
    if (!error)
        error = clean(worker, worker->clean_others, FILTER_NOTHING, stream, count, leaving.images,
                      &worker->others);
    return error ? error : bin_levels(worker, stream, count, &worker->others);
}

/* `step` is the one that names the reference. */
static void point_at_images(const struct align_worker *worker, enum step step, size_t stream,
                            struct fit_arguments *call)
{
    const struct fit_problem *fitting = &worker->plan->fitting;
    const struct pyramid *references = step == STEP_PREVIOUS ? &worker->frames
                                       : step == STEP_OTHERS ? &worker->others
                                                             : &worker->shared;
    size_t overlap = step == STEP_PREVIOUS;
    for (int level = 0; level < fitting->level_count; level++) {
        call->frames[level] = (float *)block_at(&worker->frames.images[level], stream) +
                              overlap * shape_volume(fitting->levels[level].shape);
        call->references[level] = block_at(&references->images[level], stream);
    }
    call->registration = (struct registration){
        call->frames[0],
        call->references[0],
        (struct clean_level *)block_at(&worker->frames.levels, stream) + overlap,
        block_at(&references->levels, stream),
        references != &worker->shared,
        .least_score = worker->plan->pass_state->least_score,
    };
}

/* From a pixel of the last level's turned frame to its source. */
static void set_turn(const struct fit_problem *fitting, double angle,
                     struct resample_arguments *call)
{
    const struct fit_level *level = &fitting->levels[fitting->level_count - 1];
    struct matrix back = turn_by(-angle);
    for (int i = 0; i < AXIS_COUNT; i++) {
        double first = frame_centre(fitting->whole.shape, i) - level_place(level, i, 0);
        for (int j = 0; j < AXIS_COUNT; j++) {
            call->map[i][j] = (float)(back.at[i][j] * level->bin.size[j] / level->bin.size[i]);
            first +=
                back.at[i][j] * (level_place(level, j, 0) - frame_centre(fitting->whole.shape, j));
        }
        call->map[i][AXIS_COUNT] = (float)(first / level->bin.size[i]);
    }
}

static struct error *search_turns(const struct align_worker *worker, size_t stream,
                                  const struct fit_arguments *fitting, struct coarse_arguments call)
{
    const struct fit_problem *problem = &worker->plan->fitting;
    int last = problem->level_count - 1;
    struct fit_level level = problem->levels[last];
    struct resample_arguments turning = {call.frame_count, level.shape, level.shape,
                                         .frames = fitting->frames[last],
                                         .images = block_at(&worker->turned, stream)};
    struct registration *own = &call.registration;
    own->frames = turning.images;
    own->references = fitting->references[last];
    for (int axis = AXIS_COUNT - problem->whole.axis_count; axis < AXIS_COUNT; axis++)
        own->reach[axis] = fminf(own->reach[axis] / (float)level.bin.size[axis] + 1,
                                 (float)level.shape.size[axis] / 2);
    struct error *error = NULL;
    for (int turn = 0; !error && turn < fitting->turn_count; turn++) {
        set_turn(problem, fit_turn_angle(turn, fitting->turn_count, fitting->turn_step), &turning);
        error = resample_run(worker->resample, stream, &turning);
        if (!error)
            error = coarse_run(worker->coarse, stream, &call);
        call.frame_shifts += call.frame_count;
        call.keeps_reference = own->reference_step == 0;
    }
    return error;
}

static struct error *search(const struct align_worker *worker, size_t stream, bool keeps_reference,
                            struct turns turns, struct fit_arguments *fitting)
{
    struct coarse_arguments call = {fitting->frame_count, fitting->registration, keeps_reference,
                                    block_at(&worker->starts, stream)};
    fitting->starts = call.frame_shifts;
    fitting->turn_count = turns.count;
    fitting->turn_step = turns.step;
    return turns.count ? search_turns(worker, stream, fitting, call)
                       : coarse_run(worker->coarse, stream, &call);
}

struct error *measuring_run(struct align_worker *worker, enum step step, const struct batch *batch,
                            struct known_motion known, const struct frame_shift *starts)
{
    const struct align_plan *plan = worker->plan;
    enum step onto = referred_step(plan, step);
    size_t stream = batch->stream;
    void *const *outputs = batch->outputs;
    double slack = onto == STEP_SEED ? SEED_SLACK : 1;
    struct turns turns = turns_to_search(plan, slack);
    struct fit_arguments call = {
        batch->item_count,
        .max_angle = turns.limit,
        .starts = starts,
        .outputs = {block_at(&worker->frame_shifts, stream), outputs[ALIGN_SHIFT],
                    outputs[ALIGN_UNCERTAINTY], outputs[ALIGN_MATRIX], outputs[ALIGN_SCORE],
                    outputs[ALIGN_STATUS]},
        .fields = outputs[measured_field_output(step)],
        .local_statuses = outputs[ALIGN_LOCAL_STATUS],
    };
    point_at_images(worker, onto, stream, &call);
    registration_set_reach(&call.registration, &plan->registration, slack);

    bool is_shared = call.registration.reference_step == 0;
    bool keeps_reference = is_shared && worker->has_shared[stream];
    struct error *error =
        bin_levels(worker, stream, frames_with_overlap(plan, step, batch), &worker->frames);
    if (!error && is_shared && !keeps_reference)
        error = make_shared(worker, stream);
    worker->has_shared[stream] |= is_shared;
    if (!error && onto == STEP_OTHERS)
        error = make_others(worker, batch, known);
    if (!error && !starts)
        error = search(worker, stream, keeps_reference, turns, &call);
    if (error || plan->model != MODEL_TRANSLATION)
        return error ? error : fit_run(worker->fit, stream, &call);
    return refine_run(worker->refine, stream,
                      &(struct refine_arguments){call.frame_count, call.registration, call.starts,
                                                 step == STEP_SEED || step == STEP_LOCATE,
                                                 call.outputs});
}
