#include "analysis/correlogram/correlogram.h"

#include <stdlib.h>

#include "base/host.h"
#include "texture/texture.h"

enum {
    OUTPUT_HISTOGRAM,
    OUTPUT_COUNT,
    OUTPUT_PAIRS,
    OUTPUT_PROBABILITY,
    OUTPUT_EDGES,
    OUTPUT_RELATIONS,
    OUTPUT_FEATURES
};

struct correlogram_plan {
    const struct correlogram_settings *settings;
    struct quantise_problem quantising;
    struct count_problem counting;
    struct texture_problem describing;
};

struct correlogram_worker {
    struct open_stage quantise, count, describe;
    struct block planes;
};

static struct error *check_request(const struct correlogram_settings *settings,
                                   const struct analysis_input *input)
{
    if (input->frame.axis_count != 2)
        return error_refused(
            "a correlogram is of images, not volumes; name the z axis t in --axes");
    if (settings->distances.count && settings->offsets.count)
        return error_refused("give --distances or --offsets, not both; --distances auto or "
                             "--offsets none undoes a config's");
    if (settings->features && settings->kind != KIND_FULL)
        return error_refused("--features are those of the co-occurrence matrix; add --kind full");
    return NULL;
}

static void declare_features(const struct correlogram_plan *own, struct analysis_plan *plan)
{
    static const char *const names[TEXTURE_COUNT][2] = {
        {"contrast", "The mean of (i - j)^2 over the pairs, whose bins are i and j"},
        {"homogeneity", "The mean of 1 / (1 + (i - j)^2) over the pairs"},
        {"energy", "The root of the sum of the squares of the pairs' shares"},
        {"correlation", "Pearson's, of the pairs' two bins; NaN if either is constant"},
        {"entropy", "Of the pairs' shares, by the natural logarithm"}};
    for (int i = 0; i < TEXTURE_COUNT; i++)
        plan->outputs[plan->output_count++] = (struct output){
            names[i][0],
            "1",
            names[i][1],
            PIXEL_F32,
            .axis_count = 1 + (own->quantising.space == SPACE_CHANNELS),
            .extents = {own->counting.relation_count, (size_t)own->counting.planes}};
}

static void declare_outputs(const struct correlogram_plan *own, struct analysis_plan *plan)
{
    size_t bins = (size_t)own->counting.bins, relations = own->counting.relation_count;
    bool is_full = own->counting.is_full, has_offsets = own->settings->offsets.count > 0;
    struct output *outputs = plan->outputs;
    outputs[OUTPUT_HISTOGRAM] = (struct output){
        "histogram", "1", "The pixels in each bin", PIXEL_U64, .axis_count = 1, .extents = {bins}};
    outputs[OUTPUT_COUNT] = (struct output){
        "count",
        "1",
        is_full ? "Ordered pairs of pixels, by the bin of the first and that of the second"
                : "Ordered pairs of pixels that are both in the bin",
        PIXEL_U64,
        .axis_count = 2 + is_full,
        .extents = {relations, bins, bins}};
    outputs[OUTPUT_PAIRS] = (struct output){"pairs",
                                            "1",
                                            "Ordered pairs of pixels whose first is in the bin",
                                            PIXEL_U64,
                                            .axis_count = 2,
                                            .extents = {relations, bins}};
    outputs[OUTPUT_PROBABILITY] = (struct output){"probability",
                                                  "1",
                                                  "count / pairs; NaN where there are no pairs",
                                                  PIXEL_F32,
                                                  .axis_count = 2 + is_full,
                                                  .extents = {relations, bins, bins}};
    outputs[OUTPUT_EDGES] =
        (struct output){"bin_edges",
                        "arbitrary",
                        "For each bin and component, its low edge and its high, which is excluded; "
                        "hue is in degrees",
                        PIXEL_F64,
                        .once = true,
                        .axis_count = 3,
                        .extents = {bins, (size_t)own->quantising.component_count, 2}};
    outputs[OUTPUT_RELATIONS] =
        (struct output){has_offsets ? "offset" : "distance",
                        "pixel",
                        has_offsets ? "From a pair's first pixel to its second, in array order"
                                    : "Between a pair's pixels, along the axis where it is longer",
                        PIXEL_I32,
                        .once = true,
                        .axis_count = 1 + has_offsets,
                        .extents = {relations, 2}};
    plan->output_count = OUTPUT_FEATURES;
    if (own->settings->features)
        declare_features(own, plan);
}

static struct error *check_size(const struct analysis_input *input,
                                const struct analysis_plan *plan)
{
    size_t bytes = size_add(output_bytes(&plan->outputs[OUTPUT_COUNT]),
                            output_bytes(&plan->outputs[OUTPUT_PROBABILITY]));
    if (bytes <= host_available_memory())
        return NULL;
    return error_refused("the result needs %s, of which one frame's %s must fit in memory, but "
                         "only %s is free; use fewer --bins or --distances",
                         format_bytes(size_multiply(bytes, input->frame_count)).text,
                         format_bytes(bytes).text, format_bytes(host_available_memory()).text);
}

static struct error *plan_correlogram(const void *opaque, const struct analysis_input *input,
                                      struct analysis_plan *plan)
{
    static const struct relation usual[] = {{1}, {3}, {5}, {7}};
    const struct correlogram_settings *settings = opaque;
    struct correlogram_plan *own = plan->state;
    own->settings = settings;
    int bins = 0;
    struct error *error = check_request(settings, input);
    if (!error)
        error = correlogram_plan_bins(settings, input, &own->quantising, &bins);
    if (error)
        return error;
    const struct relation_choice *chosen =
        settings->offsets.count ? &settings->offsets : &settings->distances;
    own->counting = (struct count_problem){input->frame.shape,
                                           quantise_planes(&own->quantising),
                                           bins,
                                           settings->kind == KIND_FULL,
                                           chosen->count ? chosen->count : ARRAY_LENGTH(usual),
                                           chosen->count ? chosen->relations : usual};
    own->describing = (struct texture_problem){own->counting.relation_count, own->counting.planes};
    for (int plane = 1; plane < own->counting.planes; plane++)
        own->describing.starts[plane] =
            own->describing.starts[plane - 1] + own->quantising.bins[plane - 1];
    own->describing.starts[own->counting.planes] = bins;

    correlogram_settle_bins(settings, &own->quantising, plan);
    if (!chosen->count)
        analysis_settle(plan, "distances", (struct short_text){"1,3,5,7"});
    declare_outputs(own, plan);
    return check_size(input, plan);
}

static struct error *open_correlogram(const void *state, struct workspace *workspace, void *opaque)
{
    const struct correlogram_plan *own = state;
    struct correlogram_worker *worker = opaque;
    workspace_reserve(workspace, &worker->planes,
                      (size_t)own->counting.planes * shape_volume(own->counting.shape) *
                          sizeof(uint16_t));
    struct error *error =
        workspace_open_stage(workspace, STAGE_QUANTISE, &own->quantising, &worker->quantise);
    if (!error)
        error = workspace_open_stage(workspace, STAGE_COUNT_PAIRS, &own->counting, &worker->count);
    if (!error && own->settings->features)
        error = workspace_open_stage(workspace, STAGE_TEXTURE, &own->describing, &worker->describe);
    return error;
}

static struct error *enqueue_correlogram(void *opaque, const struct batch *batch)
{
    const struct correlogram_worker *worker = opaque;
    void *const *outputs = batch->outputs;
    size_t stream = batch->stream, count = batch->item_count;
    struct quantise_arguments quantising = {count, batch->frames,
                                            block_at(&worker->planes, stream)};
    struct count_arguments counting = {.frame_count = count,
                                       .planes = quantising.planes,
                                       .histograms = outputs[OUTPUT_HISTOGRAM],
                                       .counts = outputs[OUTPUT_COUNT],
                                       .pairs = outputs[OUTPUT_PAIRS],
                                       .probabilities = outputs[OUTPUT_PROBABILITY]};
    struct texture_arguments describing = {count, counting.counts};
    for (int i = 0; i < TEXTURE_COUNT; i++)
        describing.features[i] = outputs[OUTPUT_FEATURES + i];
    struct error *error = quantise_run(worker->quantise, stream, &quantising);
    if (!error)
        error = count_run(worker->count, stream, &counting);
    return error || !worker->describe.kernel ? error
                                             : texture_run(worker->describe, stream, &describing);
}

/* Writes what the axes of the result mean. */
static struct error *finish_correlogram(void *state, int pass, const int64_t *const *reductions,
                                        const struct result_view *result, bool *again)
{
    (void)pass, (void)reductions;
    *again = false;
    const struct correlogram_plan *own = state;
    int32_t lengths[2 * LIMIT_RELATIONS], *next = lengths;
    for (size_t i = 0; i < own->counting.relation_count; i++) {
        struct relation relation = own->counting.relations[i];
        *next++ = relation.distance ? relation.distance : relation.offset.dy;
        if (!relation.distance)
            *next++ = relation.offset.dx;
    }
    double *edges = calloc((size_t)own->counting.bins * (size_t)own->quantising.component_count,
                           2 * sizeof *edges);
    if (!edges)
        return error_out_of_memory();
    correlogram_edges(&own->quantising, own->counting.bins, edges);
    struct error *error = result->write(result->context, OUTPUT_EDGES, 0, 1, edges);
    free(edges);
    return error ? error : result->write(result->context, OUTPUT_RELATIONS, 0, 1, lengths);
}

static struct error *total_histogram(const struct result_view *result, size_t bins,
                                     uint64_t *totals)
{
    size_t at_once = size_divide_up(MEBIBYTE / sizeof(uint64_t), bins);
    uint64_t *histograms = calloc(at_once * bins, sizeof *histograms);
    struct error *error = histograms ? NULL : error_out_of_memory();
    for (size_t first = 0; !error && first < result->item_count; first += at_once) {
        size_t count = size_min(at_once, result->item_count - first);
        error = result->read(result->context, OUTPUT_HISTOGRAM, first, count, histograms);
        for (size_t frame = 0; !error && frame < count; frame++)
            for (size_t bin = 0; bin < bins; bin++)
                totals[bin] += histograms[frame * bins + bin];
    }
    free(histograms);
    return error;
}

static struct error *summarise_correlogram(const void *state, const struct result_view *result,
                                           const struct flag_counts *flags, FILE *stream)
{
    (void)flags;
    const struct correlogram_plan *own = state;
    const struct frame_format *frame = &own->quantising.frame;
    size_t bins = (size_t)own->counting.bins, used = 0, counted = 0,
           unmasked = shape_volume(frame->shape);
    uint64_t *totals = calloc(bins, sizeof *totals);
    struct error *error = totals ? total_histogram(result, bins, totals) : error_out_of_memory();
    for (size_t bin = 0; !error && bin < bins; bin++) {
        used += totals[bin] > 0;
        counted += totals[bin];
    }
    free(totals);
    for (size_t i = 0; frame->mask && i < shape_volume(frame->shape); i++)
        unmasked -= frame->mask[i] != 0;
    size_t all = unmasked * (size_t)own->counting.planes * result->item_count;
    fprintf(stream, "Counted pairs in %zu of %zu bins.", used, bins);
    if (counted < all)
        fprintf(stream, " Pixels left out, as outside %g:%g or without a value: %zu (%s).",
                own->quantising.low, own->quantising.high, all - counted,
                format_percent(all - counted, all).text);
    else if (used == 1 && bins > 1 && !own->settings->range.given)
        fputs(" --range would spread the values over more.", stream);
    fputc('\n', stream);
    return error;
}

const struct analysis correlogram_analysis = {
    .name = "correlogram",
    .purpose = "Count how colours or grey levels neighbour each other",
    .example = "photos.h5 --space hsv --distances 1,3,5,7",
    .options = correlogram_options,
    .settings_bytes = sizeof(struct correlogram_settings),
    .plan_bytes = sizeof(struct correlogram_plan),
    .worker_bytes = sizeof(struct correlogram_worker),
    .takes_colour = true,
    .plan = plan_correlogram,
    .open = open_correlogram,
    .enqueue = enqueue_correlogram,
    .finish_pass = finish_correlogram,
    .summarise = summarise_correlogram,
};
