/* One pass of windows over a batch's pairs. It goes over the frame tile by tile, and the vectors of
 * the whole grid are validated afterwards, so no result depends on the tiles. */
#include "analysis/flow/worker.h"
#include "polish/polish.h"

/* For all of a grid's windows, where the prediction puts them. */
static struct blank_arguments seeking_blanks(const struct flow_batch *own,
                                             const struct window_grid *grid)
{
    const struct flow_plan *plan = own->worker->plan;
    const struct pair_source *source = &own->frames;
    const struct field_arguments *known = &own->validation.arguments;
    const char *stored = own->batch->stored_frames;
    const void *both[] = {source->strides[0] ? stored : own->batch->first_stored_frame,
                          stored + shape_volume(plan->input->frame.shape) *
                                       pixel_size(plan->input->stored_type)};
    struct blank_arguments call = {
        .grid = *grid,
        .nodes = {.shape = grid->nodes},
        .prediction = known->prediction,
        .scale = plan->levels.scale,
        .item_count = own->batch->item_count,
    };
    /* A later reference frame's windows were examined when it was a second image. */
    for (int image = own->origin.vectors != NULL; image < 2; image++)
        call.images[call.image_count++] = (struct blank_image){
            source->frames[image], both[image],          source->strides[image],
            source->masks[image],  known->shares[image], source->backgrounds[image]};
    return call;
}

struct error *flow_flag_blank_windows(const struct flow_batch *own, const struct window_grid *grid)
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
                                         struct box region)
{
    struct blank_arguments call = seeking_blanks(own, &tiling->grid);
    call.nodes = nodes_over(&tiling->grid, region);
    call.region = region;
    call.outputs.deformed = block_at(&own->worker->tile, own->batch->stream);
    return blank_run(own->worker->blanks.stage, own->batch->stream, &call);
}

struct deform_arguments flow_first_images(const struct flow_batch *own)
{
    return (struct deform_arguments){own->source,
                                     .image_count = 1,
                                     .field = own->origin,
                                     .shares = {1},
                                     .pair_count = own->batch->item_count,
                                     .outline = own->outline,
                                     .images = block_at(&own->worker->tile, own->batch->stream)};
}

/* Each image follows a field of its own, so the firsts fill half of the tile and the seconds the
 * rest. */
static struct error *deform_apart(const struct flow_batch *own, struct window_images *images)
{
    struct deform_arguments call = flow_first_images(own);
    size_t pixels = shape_volume(images->region.shape), stream = own->batch->stream;
    call.region = images->region;
    *images = (struct window_images){PIXEL_F32,
                                     call.region,
                                     {call.images, call.images + call.pair_count * pixels},
                                     {pixels, pixels}};
    struct error *error = deform_run(own->worker->deform, stream, &call);
    call.source.frames[0] = call.source.frames[1];
    call.source.strides[0] = call.source.strides[1];
    call.field = own->validation.arguments.prediction;
    call.outline = NULL;
    call.images += call.pair_count * pixels;
    return error ? error : deform_run(own->worker->deform, stream, &call);
}

/* Of the images' region. */
static struct error *deform_pairs(const struct flow_batch *own, const struct window_grid *grid,
                                  struct pair_gate gate, struct window_images *images)
{
    if (own->origin.vectors)
        return deform_apart(own, images);
    const struct field_arguments *known = &own->validation.arguments;
    struct deform_arguments call = {own->source,
                                    images->region,
                                    .image_count = 2,
                                    .only_copies = !known->prediction.vectors,
                                    .field = known->prediction,
                                    .shares = {known->shares[0], known->shares[1]},
                                    .pair_count = own->batch->item_count,
                                    .gate = gate,
                                    .measured = {*grid, known->measured, shape_volume(grid->nodes)},
                                    .images = block_at(&own->worker->tile, own->batch->stream)};
    size_t pixels = shape_volume(call.region.shape);
    *images = (struct window_images){
        PIXEL_F32, call.region, {call.images, call.images + pixels}, {2 * pixels, 2 * pixels}};
    return deform_run(own->worker->deform, own->batch->stream, &call);
}

struct error *flow_correlate_windows(const struct flow_batch *own, size_t window, bool is_last)
{
    const struct flow_worker *worker = own->worker;
    const struct flow_plan *plan = worker->plan;
    const struct frame_format *frame = &plan->correlated;
    const struct pair_source *source = &own->source;
    struct correlate_arguments call = {{frame->type,
                                        {.shape = frame->shape},
                                        {source->frames[0], source->frames[1]},
                                        {source->strides[0], source->strides[1]}},
                                       plan->grids[window],
                                       .units = plan->ensemble_units,
                                       .pair_count = own->batch->item_count,
                                       .judges = is_last || flow_may_converge(plan, window),
                                       .measured = own->validation.arguments.measured,
                                       .vectors = own->validation.current,
                                       .sums = own->batch->reductions[0]};
    /* Then only the pairs with hot pixels are copied. */
    bool is_direct =
        !own->validation.arguments.prediction.vectors && flow_takes_frames_as_they_are(plan);
    bool deforms = !is_direct || source->hot_pairs;
    call.copied_pairs = is_direct ? source->hot_pairs : NULL;
    struct window_images *deformed = is_direct ? &call.copies : &call.images;
    struct tiling tiling = tiling_make(&plan->grids[window], frame->axis_count, 0,
                                       deforms ? worker->tile_pixels : SIZE_MAX);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < shape_volume(tiling.tiles); i++) {
        call.nodes = tiling_nodes(&tiling, i);
        deformed->region = tiling_region(&tiling, call.nodes);
        if (deforms)
            error =
                deform_pairs(own, &call.grid, (struct pair_gate){call.copied_pairs, 1}, deformed);
        if (!error && plan->settings->ensemble && flow_corrects(plan))
            error = erase_blank_windows(own, &tiling, deformed->region);
        if (!error)
            error = correlate_run(worker->correlate[window], own->batch->stream, &call);
        if (!error && is_last)
            error = polish_run(worker->polish, own->batch->stream, &call);
    }
    return error || plan->settings->ensemble ? error
                                             : flow_flag_blank_windows(own, &plan->grids[window]);
}
