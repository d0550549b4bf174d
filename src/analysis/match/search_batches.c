/* A search's work on the devices, and between its passes on the host. */
#include <stdlib.h>

#include "analysis/common/host_stages.h"
#include "analysis/match/match.h"

static size_t keys_per_frame(const struct search_problem *problem)
{
    return shape_volume(problem->parts.tiles) * shape_volume(problem->parts.step);
}

static size_t sums_per_frame(const struct search_problem *problem)
{
    return shape_volume(problem->parts.tiles) * (size_t)problem->template_count * SCORE_SUMS;
}

/* For a task that is a whole frame. */
static struct error *open_choosing(struct search_worker *own, struct workspace *workspace)
{
    const struct search_problem *problem = &own->problem;
    workspace_reserve(workspace, &own->keys, keys_per_frame(problem) * sizeof(int64_t));
    workspace_reserve(workspace, &own->sums, sums_per_frame(problem) * sizeof(int64_t));
    workspace_reserve(workspace, &own->found, problem->peaks.wanted * sizeof(struct winner));
    return workspace_open_stage(workspace, STAGE_CHOOSE, problem, &own->choose);
}

struct error *search_open(struct match_worker *worker)
{
    const struct match_plan *match = worker->match;
    const struct search_plan *search = &match->search;
    struct search_worker *own = &worker->search;
    struct workspace *workspace = worker->workspace;
    size_t frames = workspace->site.capacity;
    size_t bank_bytes = match->bank.count * shape_volume(match->bank.images.shape) * sizeof(double);
    own->problem = search->problem;
    own->whitening = search->whitening;
    own->problem.most_frames = own->whitening.most_frames =
        search->frames_per_pass ? size_min(frames, search->frames_per_pass) : frames;
    arena_reserve_constant(&workspace->arena, &own->bank, match->bank.images.pixels, bank_bytes);

    struct error *error = NULL;
    if (search->frames_per_pass)
        arena_reserve_constant(&workspace->arena, &own->found, search->winners,
                               search->frames_per_pass * match->peaks.wanted *
                                   sizeof *search->winners);
    else
        error = open_choosing(own, workspace);
    if (!error && match->settings->whiten) {
        arena_reserve(&workspace->arena, &own->white_banks, workspace->site.stream_count,
                      own->problem.most_frames * bank_bytes);
        error = workspace_open_stage(workspace, STAGE_WHITEN, &own->whitening, &own->whiten);
    }
    if (!error)
        error = workspace_open_stage(workspace, STAGE_SEARCH, &own->problem, &own->search);
    return error ? error
                 : workspace_open_stage(workspace, STAGE_WINNERS, &own->problem, &own->winners);
}

static size_t pair_count(const struct search_problem *problem)
{
    return size_divide_up((size_t)search_variants(problem), 2);
}

static struct error *search_some_variants(struct search_worker *own, const struct batch *batch,
                                          struct search_arguments call)
{
    call.part = batch->variants.first / pair_count(&own->problem);
    call.first_pair = batch->variants.first % pair_count(&own->problem);
    call.pair_count = batch->variants.count;
    call.is_prepared = batch->has_same_frames && call.part == own->last_part;
    call.parts_held = 1;
    call.keys = batch->reductions[REDUCED_KEYS];
    call.sums = batch->reductions[REDUCED_SUMS];
    own->last_part = call.part;
    return search_run(own->search, batch->stream, &call);
}

static struct error *search_whole_frames(const struct match_worker *worker,
                                         const struct batch *batch, struct search_arguments call)
{
    const struct match_plan *match = worker->match;
    const struct search_worker *own = &worker->search;
    const struct search_problem *problem = &own->problem;
    int64_t *keys = block_at(&own->keys, batch->stream),
            *sums = block_at(&own->sums, batch->stream);
    call.pair_count = pair_count(problem);
    call.parts_held = shape_volume(problem->parts.tiles);
    struct device *device = worker->workspace->device;
    struct error *error =
        error_first(device->ops->clear(device, batch->stream, keys,
                                       call.frame_count * keys_per_frame(problem) * sizeof *keys),
                    device->ops->clear(device, batch->stream, sums,
                                       call.frame_count * sums_per_frame(problem) * sizeof *sums));
    for (; !error && call.part < call.parts_held; call.part++) {
        call.keys = keys + call.part * keys_per_frame(problem) / call.parts_held;
        call.sums = sums + call.part * sums_per_frame(problem) / call.parts_held;
        error = search_run(own->search, batch->stream, &call);
    }
    struct choose_arguments choosing = {call.frame_count,
                                        keys,
                                        sums,
                                        block_at(&own->found, batch->stream),
                                        match_output(match, batch, OUTPUT_HISTOGRAM),
                                        match_output(match, batch, OUTPUT_CUT),
                                        match_output(match, batch, OUTPUT_MAP),
                                        match_output(match, batch, OUTPUT_MAP_TEMPLATE),
                                        match_output(match, batch, OUTPUT_MAP_ROTATION)};
    return error ? error : choose_run(own->choose, batch->stream, &choosing);
}

static struct error *place_winners(const struct match_worker *worker, const struct batch *batch,
                                   const struct search_arguments *searched,
                                   const struct winner *winners)
{
    const struct match_plan *match = worker->match;
    struct winners_arguments call = {batch->item_count,
                                     searched->frames,
                                     searched->bank,
                                     winners,
                                     match_output(match, batch, OUTPUT_POSITION),
                                     match_output(match, batch, OUTPUT_SCORE),
                                     match_output(match, batch, OUTPUT_AMPLITUDE),
                                     match_output(match, batch, OUTPUT_COUNT),
                                     match_output(match, batch, OUTPUT_TEMPLATE),
                                     match_output(match, batch, OUTPUT_ANGLES),
                                     match_output(match, batch, OUTPUT_SIGNIFICANCE)};
    struct error *error = winners_run(worker->search.winners, batch->stream, &call);
    return error ? error
                 : find_blank_frames(&worker->blanks, batch, 0, batch->item_count,
                                     (struct blank_outputs){
                                         .statuses = match_output(match, batch, OUTPUT_STATUS)});
}

struct error *search_enqueue(struct match_worker *worker, const struct batch *batch)
{
    const struct match_plan *match = worker->match;
    struct search_worker *own = &worker->search;
    struct search_arguments call = {batch->item_count, batch->frames, block_at(&own->bank, 0)};
    struct error *error = NULL;
    if (own->whiten.kernel) {
        struct whiten_arguments whitening = {call.frame_count, call.frames, call.bank,
                                             batch->spare_frames,
                                             block_at(&own->white_banks, batch->stream)};
        error = batch->has_same_frames ? NULL : whiten_run(own->whiten, batch->stream, &whitening);
        call.frames = whitening.white_frames;
        call.bank = whitening.white_banks;
    }
    size_t frames_per_pass = match->search.frames_per_pass;
    if (error)
        return error;
    if (frames_per_pass == 0) {
        error = search_whole_frames(worker, batch, call);
        return error ? error
                     : place_winners(worker, batch, &call, block_at(&own->found, batch->stream));
    }
    if (batch->pass % PASSES_PER_FRAME == PASS_OF_VARIANTS)
        return search_some_variants(own, batch, call);
    const struct winner *winners = block_at(&own->found, 0);
    return place_winners(worker, batch, &call,
                         winners + batch->first_item % frames_per_pass * match->peaks.wanted);
}

/* The outputs that choosing fills, in the order of its arguments. */
static const enum match_output chosen[] = {OUTPUT_HISTOGRAM, OUTPUT_CUT, OUTPUT_MAP,
                                           OUTPUT_MAP_TEMPLATE, OUTPUT_MAP_ROTATION};

struct error *search_choose_on_host(const struct match_plan *match, int pass,
                                    const int64_t *const *reductions,
                                    const struct result_view *result)
{
    struct search_problem problem = match->search.problem;
    struct host_stages host = {0};
    struct open_stage stage = {0};
    struct block blocks[ARRAY_LENGTH(chosen)] = {{0}};
    const size_t values[] = {HISTOGRAM_BINS, match->bank.count, shape_volume(problem.parts.map)};
    problem.most_frames = 1;
    struct error *error = host_stages_start(&host, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(chosen); i++)
        if (match->outputs[chosen[i]] >= 0)
            workspace_reserve(&host.workspace, &blocks[i], values[size_min(i, 2)] * sizeof(float));
    if (!error)
        error = workspace_open_stage(&host.workspace, STAGE_CHOOSE, &problem, &stage);
    if (!error)
        error = workspace_allocate(&host.workspace);

    size_t first = search_choose_pass(match, pass).first_item;
    size_t count = size_min(match->search.frames_per_pass, result->item_count - first);
    for (size_t frame = 0; !error && frame < count; frame++) {
        error = choose_run(stage, 0,
                           &(struct choose_arguments){
                               1, reductions[REDUCED_KEYS] + frame * keys_per_frame(&problem),
                               reductions[REDUCED_SUMS] + frame * sums_per_frame(&problem),
                               match->search.winners + frame * problem.peaks.wanted,
                               block_at(&blocks[0], 0), block_at(&blocks[1], 0),
                               block_at(&blocks[2], 0), block_at(&blocks[3], 0),
                               block_at(&blocks[4], 0)});
        for (size_t i = 0; !error && i < ARRAY_LENGTH(chosen); i++)
            if (blocks[i].base)
                error = result->write(result->context, (size_t)match->outputs[chosen[i]],
                                      first + frame, 1, blocks[i].base);
    }
    host_stages_close(&host);
    return error;
}
