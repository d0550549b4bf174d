/* One device's share of the series, and its call for each step. */
#include <stdlib.h>

#include "analysis/dynamics/dynamics.h"

struct placed_part {
    int middle;
    uint32_t part;
};

static int compare_places(const void *a, const void *b)
{
    const struct placed_part *first = a, *second = b;
    return first->middle != second->middle
               ? first->middle - second->middle
               : (first->part > second->part) - (first->part < second->part);
}

/* Devices take equal runs of the parts from the top down, so that each reads few rows. */
static struct error *own_rows(struct dynamics_worker *worker, const struct workspace *workspace,
                              uint8_t *owns)
{
    const struct dynamics_plan *plan = worker->plan;
    size_t count = plan->problem.part_count, cells = 0;
    struct placed_part *order = calloc(count, sizeof *order);
    if (!order)
        return error_out_of_memory();
    for (uint32_t i = 0; i < count; i++)
        order[i] = (struct placed_part){plan->extents[i].first_row + plan->extents[i].end_row, i};
    qsort(order, count, sizeof *order, compare_places);
    int first = worker->share.first_row, end = int_max(worker->share.end_row, first + 1);
    for (size_t i = 0; i < count; cells += plan->parts[order[i++].part].cell_count) {
        uint32_t part = order[i].part;
        owns[part] = (cells + plan->parts[part].cell_count / 2) * workspace->peers /
                         plan->problem.cell_count ==
                     workspace->place;
        first = owns[part] ? int_min(first, plan->extents[part].first_row) : first;
        end = owns[part] ? int_max(end, plan->extents[part].end_row) : end;
    }
    worker->pixels.corner.at[AXIS_Y] = first;
    worker->pixels.shape.size[AXIS_Y] = end - first;
    free(order);
    return NULL;
}

struct error *batches_open(const void *state, struct workspace *workspace, void *opaque)
{
    struct dynamics_worker *worker = opaque;
    const struct dynamics_plan *plan = worker->plan = state;
    size_t rows = (size_t)plan->problem.frame.shape.size[AXIS_Y];
    uint8_t *owns = calloc(plan->problem.part_count, 1);
    if (!owns)
        return error_out_of_memory();
    worker->share = (struct series_share){&plan->problem, owns,
                                          (int)(rows * workspace->place / workspace->peers),
                                          (int)(rows * (workspace->place + 1) / workspace->peers)};
    worker->pixels = (struct box){.shape = plan->problem.frame.shape};
    for (size_t i = workspace->place; is_ddm(plan) && i < plan->problem.part_count;
         i += workspace->peers)
        owns[i] = true;
    struct error *error = is_ddm(plan) ? NULL : own_rows(worker, workspace, owns);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_SERIES, &worker->share, &worker->series);
    free(owns);
    worker->share.owns = NULL;
    return error;
}

struct box batches_pixels(const void *worker)
{
    return ((const struct dynamics_worker *)worker)->pixels;
}

static struct error *enqueue_frames(struct dynamics_worker *worker, const struct batch *batch,
                                    struct series_arguments call)
{
    const struct dynamics_progress *progress = worker->plan->progress;
    call.action = SERIES_BEGIN;
    call.first = batch->first_item;
    call.count = batch->item_count;
    struct error *error =
        worker->sweep == progress->sweep ? NULL : series_run(worker->series, batch->stream, &call);
    worker->sweep = progress->sweep;
    call.action = SERIES_FRAMES;
    call.frames = batch->frames;
    call.pixels = batch->pixels;
    call.is_unreadable = batch->is_unreadable;
    call.ends_window = call.first + call.count == progress->frame + progress->window;
    return error ? error : series_run(worker->series, batch->stream, &call);
}

struct error *batches_enqueue(void *opaque, const struct batch *batch)
{
    struct dynamics_worker *worker = opaque;
    const struct dynamics_plan *plan = worker->plan;
    const struct dynamics_progress *progress = plan->progress;
    struct series_arguments call = {
        SERIES_REACH,
        progress->next,
        .sweep = {progress->first_part, progress->end_part, progress->surveys,
                  progress->holds_floats, plan->mask, plan->verdicts, plan->block_scales,
                  plan->saved},
        .votes = batch->reductions[REDUCED_VOTES],
        .sums = batch->reductions[REDUCED_INTENSITIES],
        .magnitudes = batch->reductions[REDUCED_MAGNITUDES],
        .overflows = batch->reductions[REDUCED_OVERFLOWS],
        .results = batch->reductions[REDUCED_RESULTS],
    };
    if (progress->step == STEP_FRAMES)
        return enqueue_frames(worker, batch, call);
    if (progress->step == STEP_SAVE || progress->step == STEP_PIXELS) {
        call.action = SERIES_SLICE;
        call.slice = series_slice(&plan->problem, progress->step == STEP_PIXELS, progress->next);
    } else if (progress->step == STEP_LAGS) {
        call.action = SERIES_LAGS;
        call.count = sweep_parts_now(plan);
    } else if (progress->step == STEP_PRODUCTS) {
        call.action = SERIES_PRODUCTS;
    }
    return series_run(worker->series, batch->stream, &call);
}
