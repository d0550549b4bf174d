#include "analysis/match/match.h"

#include <stdlib.h>

#include "analysis/common/blanks.h"
#include "base/host.h"
#include "base/limits.h"
#include "peaks/peaks.h"
#include "phase/phase.h"
#include "score/score_tiling.h"

enum { OUTPUT_POSITION, OUTPUT_SCORE, OUTPUT_COUNT, OUTPUT_STATUS, OUTPUT_MAP };

struct match_plan {
    const struct analysis_input *input;
    struct phase_problem scoring;
    struct peaks_problem peaks;
    bool write_map;
};

struct match_worker {
    struct open_stage score, phase, peaks;
    struct blank_finder blanks;
    struct block maps; /* unless they are an output */
};

/* The smallest float that is not below the threshold, so that floats compare as doubles would. */
static float float_threshold(double threshold)
{
    float rounded = (float)threshold;
    return rounded < threshold ? nextafterf(rounded, INFINITY) : rounded;
}

static void declare_outputs(const struct match_plan *match, struct analysis_plan *plan)
{
    const struct peaks_problem *peaks = &match->peaks;
    const char *units = match->scoring.score.method == SCORE_ZNCC ? "1" : "arbitrary";
    plan->outputs[OUTPUT_POSITION] = (struct output){
        "position",
        "pixel",
        "The template's centre in the whole frame, in array order; best first; NaN after count",
        .type = PIXEL_F32,
        .axis_count = 2,
        .extents = {peaks->wanted, (size_t)peaks->axis_count},
    };
    plan->outputs[OUTPUT_SCORE] = (struct output){
        "score",
        units,
        "The score at the whole-pixel peak; NaN after count",
        .type = PIXEL_F32,
        .is_plotted = true,
        .axis_count = 1,
        .extents = {peaks->wanted},
    };
    plan->outputs[OUTPUT_COUNT] = (struct output){"count", "1", "Peaks found", .type = PIXEL_U64};
    plan->outputs[OUTPUT_STATUS] = status_output();
    plan->output_count = OUTPUT_MAP + match->write_map;

    struct output *map = &plan->outputs[OUTPUT_MAP];
    *map = (struct output){
        "map",
        units,
        "The score with the template's centre at origin plus the index; NaN where undefined",
        .type = PIXEL_F32,
    };
    for (int axis = AXIS_COUNT - peaks->axis_count; axis < AXIS_COUNT; axis++) {
        map->extents[map->axis_count++] = (size_t)peaks->map.size[axis];
        map->origin[map->origin_count++] = peaks->origin[axis];
    }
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
    if (table_bytes(match) > available)
        return error_refused("matching frames of %s in this way needs over %s, but only %s of "
                             "memory is free; use --roi",
                             shape.text, format_bytes(table_bytes(match)).text,
                             format_bytes(available).text);
    return NULL;
}

static struct error *plan_match(const void *opaque_settings, const struct analysis_input *input,
                                struct analysis_plan *plan)
{
    const struct match_settings *settings = opaque_settings;
    struct match_plan *match = plan->state;
    struct score_problem *score = &match->scoring.score;
    struct error *error = match_make_template(settings, input, &score->pattern);
    if (error)
        return error;

    match->input = input;
    score->frame = input->frame;
    score->method = settings->method.method;
    match->scoring.power = settings->method.phase_power;
    match->write_map = settings->write_map;
    match->peaks = (struct peaks_problem){
        .axis_count = input->frame.axis_count,
        .distance = (int)settings->min_distance,
        .threshold = float_threshold(settings->threshold),
        .wanted = settings->peaks,
    };
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int size = score->pattern.shape.size[axis];
        score->padding.at[axis] = settings->edges == EDGES_PARTIAL ? size / 2 : 0;
        match->peaks.origin[axis] =
            input->corner.at[axis] - score->padding.at[axis] + (size - 1) / 2.0;
    }
    match->peaks.map = score_map_shape(score);

    declare_outputs(match, plan);
    return check_size(match);
}

static void release_match(void *state)
{
    free(((struct match_plan *)state)->scoring.score.pattern.pixels);
}

static struct error *open_match(const void *state, struct workspace *workspace, void *opaque_worker)
{
    const struct match_plan *match = state;
    struct match_worker *worker = opaque_worker;
    if (!match->write_map)
        workspace_reserve(workspace, &worker->maps, shape_volume(match->peaks.map) * sizeof(float));
    struct error *error =
        match->scoring.power > 0
            ? workspace_open_stage(workspace, STAGE_PHASE, &match->scoring, &worker->phase)
            : workspace_open_stage(workspace, STAGE_SCORE, &match->scoring.score, &worker->score);
    if (!error)
        error =
            blank_finder_open(&worker->blanks, match->input, match->input->frame.mask, workspace);
    return error ? error
                 : workspace_open_stage(workspace, STAGE_PEAKS, &match->peaks, &worker->peaks);
}

static struct error *enqueue_match(void *opaque_worker, const struct batch *batch)
{
    const struct match_worker *worker = opaque_worker;
    void *const *outputs = batch->outputs;
    size_t stream = batch->stream, count = batch->item_count;
    float *maps = worker->maps.base ? block_at(&worker->maps, stream) : outputs[OUTPUT_MAP];
    struct error *error = worker->phase.kernel
                              ? phase_run(worker->phase, stream,
                                          &(struct phase_arguments){count, batch->frames, maps})
                              : score_run(worker->score, stream,
                                          &(struct score_arguments){count, batch->frames, maps});
    if (!error)
        error = find_blank_frames(&worker->blanks, batch, 0, count,
                                  (struct blank_outputs){.statuses = outputs[OUTPUT_STATUS]});
    struct peaks_arguments finding = {count, maps, outputs[OUTPUT_POSITION], outputs[OUTPUT_SCORE],
                                      outputs[OUTPUT_COUNT]};
    return error ? error : peaks_run(worker->peaks, stream, &finding);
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
    .summarise = summarise_match,
};
