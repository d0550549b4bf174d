#include "analysis/match/match.h"

#include <stdlib.h>

#include "base/host.h"
#include "base/limits.h"
#include "score/score_tiling.h"

/* Earlier ones have no amplitudes or shapes, and place phase peaks otherwise. */
enum { SEARCH_METHOD_VERSION = 5 };

/* A quadratic needs so many places along an axis. */
enum { FEW_PLACES = 3 };

/* The smallest float that is not below the threshold, so that floats compare as doubles would. */
static float float_threshold(double threshold)
{
    float rounded = (float)threshold;
    return rounded < threshold ? nextafterf(rounded, INFINITY) : rounded;
}

/* The least that the stages fill in host memory as they open, which is before the engine can weigh
 * their buffers against what is free. */
static size_t table_bytes(const struct match_plan *match)
{
    const struct score_problem *score = &match->scoring.score;
    if (match->scoring.power > 0) /* the template's whole spectrum, and half of it */
        return shape_volume(phase_field_shape(&match->scoring)) * sizeof(struct complex_double) /
               2 * 3;
    bool has_covers = score->frame.axis_count == 2 &&
                      (score->frame.mask || score->padding.at[AXIS_Y] || score->padding.at[AXIS_X]);
    return 2 * shape_volume(score->pattern.shape) * sizeof(struct complex_double) +
           (has_covers ? shape_volume(match->peaks.map) * COVER_PLANES * sizeof(float) : 0);
}

static struct error *check_size(const struct match_plan *match)
{
    const struct frame_format *frame = &match->scoring.score.frame;
    struct short_text shape = format_shape(frame->shape, frame->axis_count);
    if (shape_volume(phase_field_shape(&match->scoring)) > LIMIT_IMAGE_PIXELS)
        return error_refused("with --edges partial, frames of %s grow past %zu pixels; use --roi",
                             shape.text, LIMIT_IMAGE_PIXELS);
    size_t available = host_available_memory();
    if (!match->searches && table_bytes(match) > available)
        return error_refused("matching frames of %s in this way needs over %s, but only %s of "
                             "memory is free; use --roi",
                             shape.text, format_bytes(table_bytes(match)).text,
                             format_bytes(available).text);
    return NULL;
}

/* In a sum of products, a pixel of 0 takes no part. A ZNCC needs weights. */
static bool needs_weights(struct match_plan *match)
{
    bool has_gaps = false;
    for (size_t i = 0; i < shape_volume(match->bank.images.shape); i++) {
        double *pixel = &match->bank.images.pixels[i];
        if (match->settings->method.method != SCORE_ZNCC && isnan(*pixel))
            *pixel = 0;
        has_gaps |= isnan(*pixel);
    }
    return has_gaps;
}

static void describe_map(struct match_plan *match)
{
    const struct match_settings *settings = match->settings;
    const struct analysis_input *input = match->input;
    struct score_problem *score = &match->scoring.score;
    *score =
        (struct score_problem){input->frame, match->bank.images, .method = settings->method.method};
    match->scoring.power = settings->method.phase_power;
    match->amplitudes = (struct amplitude_problem){score, settings->peaks};
    match->peaks = (struct peaks_problem){
        .axis_count = input->frame.axis_count,
        .distance = (int)settings->min_distance,
        .threshold = float_threshold(settings->threshold),
        .wanted = settings->peaks,
        .are_sharp = match->scoring.power > 0,
    };
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int size = score->pattern.shape.size[axis];
        score->padding.at[axis] = settings->edges == EDGES_PARTIAL ? size / 2 : 0;
        match->peaks.origin[axis] =
            input->corner.at[axis] - score->padding.at[axis] + (size - 1) / 2.0;
    }
    match->peaks.map = score_map_shape(score);
}

static void warn_of_few_places(const struct match_plan *match)
{
    const struct analysis_input *input = match->input;
    const int *places = match->peaks.map.size;
    if (int_max(places[AXIS_Z], int_max(places[AXIS_Y], places[AXIS_X])) < FEW_PLACES)
        warnings_add(input->warnings,
                     "the template is %s, which leaves only %s places in a frame; crop --template "
                     "to its feature",
                     format_shape(match->bank.images.shape, input->frame.axis_count).text,
                     format_shape(match->peaks.map, input->frame.axis_count).text);
}

static struct error *plan_match(const void *opaque_settings, const struct analysis_input *input,
                                struct analysis_plan *plan)
{
    const struct match_settings *settings = opaque_settings;
    struct match_plan *match = plan->state;
    const char *search_option = match_search_option(settings);
    match->settings = settings;
    match->input = input;
    plan->least_method_version = SEARCH_METHOD_VERSION;
    if (search_option && settings->method.method != SCORE_ZNCC)
        return error_refused("%s makes a search, whose --method is zncc", search_option);
    struct error *error = match_make_bank(settings, input, &match->bank);
    if (error)
        return error;
    describe_map(match);
    match->searches = search_option || needs_weights(match);
    error = check_size(match);
    if (!error && match->searches)
        error = search_plan_make(match);
    if (error)
        return error;
    warn_of_few_places(match);
    match_declare_outputs(match, plan);
    return match->searches ? search_plan_passes(match, plan) : NULL;
}

static void release_match(void *state)
{
    struct match_plan *match = state;
    free(match->bank.images.pixels);
    search_plan_release(&match->search);
}

static struct error *open_single(struct match_worker *worker)
{
    const struct match_plan *match = worker->match;
    struct workspace *workspace = worker->workspace;
    if (!match->settings->write_map)
        workspace_reserve(workspace, &worker->maps, shape_volume(match->peaks.map) * sizeof(float));
    workspace_reserve(workspace, &worker->places, match->peaks.wanted * sizeof(uint32_t));
    struct error *error =
        match->scoring.power > 0
            ? workspace_open_stage(workspace, STAGE_PHASE, &match->scoring, &worker->phase)
            : workspace_open_stage(workspace, STAGE_SCORE, &match->scoring.score, &worker->score);
    if (!error && match->outputs[OUTPUT_AMPLITUDE] >= 0)
        error = workspace_open_stage(workspace, STAGE_AMPLITUDE, &match->amplitudes,
                                     &worker->amplitude);
    return error ? error
                 : workspace_open_stage(workspace, STAGE_PEAKS, &match->peaks, &worker->peaks);
}

static struct error *open_match(const void *state, struct workspace *workspace, void *opaque_worker)
{
    const struct match_plan *match = state;
    struct match_worker *worker = opaque_worker;
    worker->match = match;
    worker->workspace = workspace;
    struct error *error = match->searches ? search_open(worker) : open_single(worker);
    return error ? error
                 : blank_finder_open(&worker->blanks, match->input, match->input->frame.mask,
                                     workspace);
}

static struct error *enqueue_match(void *opaque_worker, const struct batch *batch)
{
    struct match_worker *worker = opaque_worker;
    const struct match_plan *match = worker->match;
    if (match->searches)
        return search_enqueue(worker, batch);
    size_t stream = batch->stream, count = batch->item_count;
    float *maps = worker->maps.base ? block_at(&worker->maps, stream)
                                    : match_output(match, batch, OUTPUT_MAP);
    struct error *error = worker->phase.kernel
                              ? phase_run(worker->phase, stream,
                                          &(struct phase_arguments){count, batch->frames, maps})
                              : score_run(worker->score, stream,
                                          &(struct score_arguments){count, batch->frames, maps});
    if (!error)
        error = find_blank_frames(
            &worker->blanks, batch, 0, count,
            (struct blank_outputs){.statuses = match_output(match, batch, OUTPUT_STATUS)});
    struct peaks_arguments finding = {count,
                                      maps,
                                      NULL,
                                      match_output(match, batch, OUTPUT_POSITION),
                                      match_output(match, batch, OUTPUT_SCORE),
                                      match_output(match, batch, OUTPUT_COUNT),
                                      block_at(&worker->places, stream)};
    if (!error)
        error = peaks_run(worker->peaks, stream, &finding);
    if (error || !worker->amplitude.kernel)
        return error;
    return amplitude_run(
        worker->amplitude, stream,
        &(struct amplitude_arguments){count, batch->frames, finding.places,
                                      match_output(match, batch, OUTPUT_AMPLITUDE)});
}

static struct pass_choice choose_pass(const void *state, int pass)
{
    return search_choose_pass(state, pass);
}

static struct error *finish_pass(void *state, int pass, const int64_t *const *reductions,
                                 const struct result_view *result, bool *again)
{
    const struct match_plan *match = state;
    bool shares_frames = match->search.frames_per_pass > 0;
    *again = shares_frames && search_choose_pass(match, pass + 1).first_item < result->item_count;
    if (shares_frames && pass % PASSES_PER_FRAME == PASS_OF_VARIANTS)
        return search_choose_on_host(match, pass, reductions, result);
    return *again ? NULL : match_write_constants(match, result);
}

static struct error *summarise_match(const void *state, const struct result_view *result,
                                     const struct flag_counts *flags, FILE *stream)
{
    const struct match_plan *match = state;
    size_t total = 0, empty = 0, full = 0;
    uint64_t counts[4096];
    for (size_t first = 0; first < result->item_count; first += ARRAY_LENGTH(counts)) {
        size_t count = size_min(ARRAY_LENGTH(counts), result->item_count - first);
        struct error *error = result->read(result->context, OUTPUT_COUNT, first, count, counts);
        if (error)
            return error;
        for (size_t i = 0; i < count; i++) {
            total += counts[i];
            empty += counts[i] == 0;
            full += counts[i] == match->peaks.wanted;
        }
    }
    if (match_search_option(match->settings))
        fprintf(stream, "Tried %zu template%s at %zu rotation%s. ", match->bank.count,
                match->bank.count == 1 ? "" : "s", match->search.rotations.count,
                match->search.rotations.count == 1 ? "" : "s");
    fprintf(stream, "Found %zu peak%s, %.1f a frame.", total, total == 1 ? "" : "s",
            (double)total / (double)result->item_count);
    if (empty)
        fprintf(stream, " Frames with none: %zu.", empty);
    if (match->scoring.score.method == SCORE_ZNCC && match->peaks.threshold > 1)
        fputs(" A ZNCC is at most 1; lower --threshold.", stream);
    if (full)
        fprintf(stream, " Frames that reached --peaks %zu: %zu.", match->peaks.wanted, full);
    flag_counts_write(flags, stream);
    fputc('\n', stream);
    return NULL;
}

const struct analysis match_analysis = {
    .name = "match",
    .purpose = "Find where a template occurs in each frame",
    .example = "scan.h5:/data --template disk:5 --peaks 50 --threshold 0.5",
    .options = match_options,
    .settings_bytes = sizeof(struct match_settings),
    .plan_bytes = sizeof(struct match_plan),
    .worker_bytes = sizeof(struct match_worker),
    .plan = plan_match,
    .release = release_match,
    .open = open_match,
    .enqueue = enqueue_match,
    .choose_pass = choose_pass,
    .finish_pass = finish_pass,
    .summarise = summarise_match,
};
