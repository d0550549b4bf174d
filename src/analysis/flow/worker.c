/* The stages and buffers of one device. */
#include "analysis/flow/worker.h"

/* On the CPU, larger tiles only push each other out of the cache. */
#define MAX_HOST_TILE_BYTES (64 * MEBIBYTE)

static size_t choose_tile_pixels(const struct flow_plan *plan, const struct workspace *workspace)
{
    bool is_dic = plan->settings->method == METHOD_DIC;
    if (!flow_resamples(plan) && !plan->finds_hot_pixels)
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
    if (!error && !plan->settings->ensemble)
        error = workspace_open_stage(workspace, STAGE_POLISH,
                                     &plan->correlating[plan->grid_count - 1], &worker->polish);
    return error;
}

/* What comes between the frames and their windows. */
static struct error *open_preparing(struct flow_worker *worker, struct workspace *workspace)
{
    const struct flow_plan *plan = worker->plan;
    const struct frame_format *frame = &plan->input->frame;
    struct error *error = NULL;
    if (flow_corrects(plan))
        error = blank_finder_open(&worker->blanks, plan->input, frame->mask, workspace);
    if (!error && plan->sweeps[0] == SWEEP_BACKGROUND) {
        /* A pair has two frames at most. */
        workspace_reserve(workspace, &worker->frame_statuses, 2 * sizeof(uint16_t));
        error = workspace_open_stage(workspace, STAGE_BACKGROUND, &plan->background_problem,
                                     &worker->background_stage);
    }
    if (!error && plan->finds_hot_pixels) {
        workspace_reserve(workspace, &worker->hot_marks,
                          hot_words(frame->shape) * sizeof(uint32_t));
        workspace_reserve(workspace, &worker->hot_pairs, sizeof(int32_t));
        error = workspace_open_stage(workspace, STAGE_HOT, frame, &worker->hot);
    }
    if (!error && plan->settings->equalise) {
        workspace_reserve(workspace, &worker->equalised,
                          2 * shape_volume(frame->shape) * sizeof(float));
        error = workspace_open_stage(workspace, STAGE_EQUALISE, frame, &worker->equalise);
    }
    if (!error && worker->tile_pixels)
        error = workspace_open_stage(workspace, STAGE_DEFORM, &plan->correlated, &worker->deform);
    return error;
}

static struct error *open_fitting(struct flow_worker *worker, struct workspace *workspace)
{
    const struct flow_plan *plan = worker->plan;
    size_t nodes = shape_volume(last_grid(plan)->nodes);
    arena_reserve_constant(&workspace->arena, &worker->origin, plan->origin,
                           nodes * sizeof *plan->origin);
    workspace_reserve(workspace, &worker->gradients, nodes * sizeof(struct gradient));
    workspace_reserve(workspace, &worker->proposals, nodes * sizeof(struct proposal));
    workspace_reserve(workspace, &worker->latest_attempts, sizeof(int32_t));
    workspace_reserve(workspace, &worker->twins, sizeof(struct twins));
    struct error *error =
        workspace_open_stage(workspace, STAGE_SUBSETS, &plan->fitting, &worker->subsets);
    if (!error && plan->correlated.axis_count == 2)
        error = workspace_open_stage(workspace, STAGE_FEATURES, &plan->seeking, &worker->features);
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
                           background_count(plan) * shape_volume(frame->shape) * sizeof(float));
    arena_reserve_constant(arena, &worker->guesses, plan->guesses,
                           plan->guess_count * sizeof *plan->guesses);
    workspace_reserve(workspace, &worker->tile, worker->tile_pixels * 2 * sizeof(float));
    for (size_t i = 0; !plan->settings->ensemble && i < ARRAY_LENGTH(worker->vectors); i++)
        workspace_reserve(workspace, &worker->vectors[i], plan->most_nodes * sizeof(struct vector));
    if (plan->grid_count > 1 && flow_may_converge(plan, plan->grid_count - 2))
        workspace_reserve(workspace, &worker->kept, plan->most_nodes * sizeof(struct vector));
    struct error *error = open_correlating(worker, workspace);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_FIELD, NULL, &worker->field);
    if (!error)
        error = open_preparing(worker, workspace);
    return error || plan->settings->method != METHOD_DIC ? error : open_fitting(worker, workspace);
}
