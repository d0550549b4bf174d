#include <stdlib.h>

#include "analysis/match/match.h"

static struct output for_each_peak(const struct match_plan *match, struct output output,
                                   size_t components)
{
    output.extents[output.axis_count++] = match->peaks.wanted;
    if (components)
        output.extents[output.axis_count++] = components;
    return output;
}

static struct output for_each_place(const struct match_plan *match, struct output output)
{
    const struct peaks_problem *peaks = &match->peaks;
    for (int axis = AXIS_COUNT - peaks->axis_count; axis < AXIS_COUNT; axis++) {
        output.extents[output.axis_count++] = (size_t)peaks->map.size[axis];
        output.origin[output.origin_count++] = peaks->origin[axis];
    }
    return output;
}

static size_t angle_count(const struct match_plan *match)
{
    return match->peaks.axis_count == 3 ? ANGLE_COUNT : 1;
}

static void describe_peaks(const struct match_plan *match, struct output *outputs)
{
    bool is_zncc = match->scoring.score.method == SCORE_ZNCC;
    const char *units = is_zncc ? "1" : "arbitrary";
    size_t axes = (size_t)match->peaks.axis_count;
    outputs[OUTPUT_POSITION] = for_each_peak(
        match,
        (struct output){
            "position", "pixel",
            "The template's centre in the whole frame, in array order; best first; NaN after count",
            PIXEL_F32},
        axes);
    outputs[OUTPUT_SCORE] = for_each_peak(
        match,
        (struct output){"score", units, "The score at the whole-pixel peak; NaN after count",
                        PIXEL_F32, .is_plotted = true},
        0);
    outputs[OUTPUT_COUNT] = (struct output){"count", "1", "Peaks found", PIXEL_U64};
    outputs[OUTPUT_STATUS] = status_output();
    if (match->settings->write_map)
        outputs[OUTPUT_MAP] =
            for_each_place(match, (struct output){"map", units,
                                                  "The score with the template's centre at origin "
                                                  "plus the index; NaN where undefined",
                                                  PIXEL_F32});
    if (is_zncc)
        outputs[OUTPUT_AMPLITUDE] = for_each_peak(
            match,
            (struct output){
                "amplitude", "arbitrary",
                "The least-squares gain of the template at the whole-pixel peak; NaN after count",
                PIXEL_F32},
            0);
    outputs[OUTPUT_TEMPLATE_SHAPE] =
        (struct output){"template_shape", "pixel",      "The template's sides, in array order",
                        PIXEL_I32,        .once = true, .axis_count = 1,
                        .extents = {axes}};
}

static void describe_search(const struct match_plan *match, struct output *outputs)
{
    size_t angles = angle_count(match);
    outputs[OUTPUT_ROTATIONS] = (struct output){
        "rotations",
        "degree",
        angles > 1 ? "Those tried, as RELION's rot, tilt and psi" : "Those tried, as RELION's psi",
        PIXEL_F32,
        .once = true,
        .axis_count = 2,
        .extents = {match->search.rotations.count, angles}};
    outputs[OUTPUT_TEMPLATE] = for_each_peak(
        match,
        (struct output){"template", "1", "The winning template, counted from 0; -1 after count",
                        PIXEL_I32, .is_index = true},
        0);
    outputs[OUTPUT_ANGLES] =
        for_each_peak(match,
                      (struct output){"angles", "degree",
                                      "The winning row of rotations; NaN after count", PIXEL_F32},
                      angles);
    outputs[OUTPUT_SIGNIFICANCE] =
        for_each_peak(match,
                      (struct output){"significance", "1",
                                      "Standard deviations above the mean, of all that template's "
                                      "scores in the frame; NaN after count",
                                      PIXEL_F32},
                      0);
    outputs[OUTPUT_HISTOGRAM] =
        (struct output){"histogram",
                        "1",
                        "Places by their best score, in equal bins from -1 to 1",
                        PIXEL_U32,
                        .axis_count = 1,
                        .extents = {HISTOGRAM_BINS}};
    outputs[OUTPUT_CUT] =
        (struct output){"cut",
                        "1",
                        "The least score that is kept, for each template; NaN for any",
                        PIXEL_F32,
                        .axis_count = 1,
                        .extents = {match->bank.count}};
    if (!match->settings->write_map)
        return;
    outputs[OUTPUT_MAP_TEMPLATE] = for_each_place(
        match, (struct output){"map_template", "1",
                               "The template that gave map its score; -1 where undefined",
                               PIXEL_I32, .is_index = true});
    outputs[OUTPUT_MAP_ROTATION] = for_each_place(
        match, (struct output){"map_rotation", "1",
                               "The row of rotations that gave map its score; -1 where undefined",
                               PIXEL_I32, .is_index = true});
}

void match_declare_outputs(struct match_plan *match, struct analysis_plan *plan)
{
    struct output outputs[OUTPUT_KINDS] = {{0}};
    describe_peaks(match, outputs);
    if (match_search_option(match->settings))
        describe_search(match, outputs);
    for (int i = 0; i < OUTPUT_KINDS; i++) {
        match->outputs[i] = outputs[i].name ? (int)plan->output_count : -1;
        if (outputs[i].name)
            plan->outputs[plan->output_count++] = outputs[i];
    }
}

static struct error *write_once(const struct match_plan *match, const struct result_view *result,
                                enum match_output output, const void *values)
{
    return result->write(result->context, (size_t)match->outputs[output], 0, 1, values);
}

struct error *match_write_constants(const struct match_plan *match,
                                    const struct result_view *result)
{
    int first = AXIS_COUNT - match->peaks.axis_count;
    struct error *error =
        write_once(match, result, OUTPUT_TEMPLATE_SHAPE, match->bank.images.shape.size + first);
    if (error || match->outputs[OUTPUT_ROTATIONS] < 0)
        return error;
    const struct rotations *rotations = &match->search.rotations;
    size_t count = angle_count(match);
    float *rows = calloc(rotations->count * count, sizeof *rows);
    if (!rows)
        return error_out_of_memory();
    for (size_t i = 0; i < rotations->count * count; i++)
        rows[i] = rotations->angles[i / count][ANGLE_COUNT - count + i % count];
    error = write_once(match, result, OUTPUT_ROTATIONS, rows);
    free(rows);
    return error;
}
