/* dic's subsets. Those that the prediction fails get further attempts: from their neighbours' maps,
 * and in images from a search for their features. */
#include "analysis/flow/worker.h"

/* Each attempt can reach 16 nodes further. The second search is for what the first left, and only
 * follows one that found something. */
enum { FIRST_SEARCH = 4, SECOND_SEARCH = 16, LAST_ATTEMPT = 24, LAST_IN_VOLUME = 8 };

static struct error *fit_tiles(const struct flow_batch *own, struct subsets_arguments *fitting)
{
    const struct flow_worker *worker = own->worker;
    struct deform_arguments deforming = flow_first_images(own);
    if (fitting->attempt)
        deforming.gate = (struct pair_gate){fitting->proposals.latest, fitting->attempt};
    fitting->firsts = deforming.images;
    struct tiling tiling = tiling_make(&fitting->start.grid, own->source.levels.frame.axis_count,
                                       SUBSET_MARGIN, worker->tile_pixels);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < shape_volume(tiling.tiles); i++) {
        fitting->nodes = tiling_nodes(&tiling, i);
        fitting->region = deforming.region = tiling_region(&tiling, fitting->nodes);
        if (!fitting->attempt || shape_volume(tiling.tiles) > 1)
            error = deform_run(worker->deform, own->batch->stream, &deforming);
        if (!error)
            error = subsets_run(worker->subsets, own->batch->stream, fitting);
    }
    return error;
}

static struct error *propose(struct flow_batch *own, const struct subsets_arguments *fitting)
{
    bool searches = fitting->attempt == FIRST_SEARCH || fitting->attempt == SECOND_SEARCH;
    struct error *error = validation_spread(&own->validation, fitting->gradients,
                                            fitting->proposals, fitting->attempt);
    if (error || !searches || !own->worker->features.kernel)
        return error;
    struct features_arguments call = {
        own->source,
        own->origin,
        own->outline,
        {fitting->proposals.latest, fitting->attempt == SECOND_SEARCH ? FIRST_SEARCH + 1 : 0},
        fitting->attempt,
        fitting->attempt == FIRST_SEARCH,
        fitting->pair_count,
        fitting->vectors,
        fitting->proposals};
    return features_run(own->worker->features, own->batch->stream, &call);
}

struct error *flow_fit_subsets(struct flow_batch *own)
{
    const struct flow_worker *worker = own->worker;
    size_t stream = own->batch->stream;
    struct subsets_arguments fitting = {own->source,
                                        .start = own->validation.arguments.prediction,
                                        .pair_count = own->batch->item_count,
                                        .vectors = own->validation.current,
                                        .gradients = block_at(&worker->gradients, stream),
                                        .proposals = {block_at(&worker->proposals, stream),
                                                      block_at(&worker->latest_attempts, stream),
                                                      block_at(&worker->twins, stream)}};
    struct error *error = fit_tiles(own, &fitting);
    if (!error)
        error = flow_flag_blank_windows(own, &fitting.start.grid);
    while (!error &&
           ++fitting.attempt <= (worker->features.kernel ? LAST_ATTEMPT : LAST_IN_VOLUME)) {
        error = propose(own, &fitting);
        if (!error)
            error = fit_tiles(own, &fitting);
    }
    own->validation.arguments.origin = own->origin.vectors;
    return error ? error : flow_validate_subsets(worker->plan, &own->validation, fitting.gradients);
}
