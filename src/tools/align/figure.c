/* The curves of the drift, its uncertainty and any turn, over the mean before and after. */
#include <stdlib.h>
#include <string.h>

#include "tools/align/curves.h"
#include "tools/align/tools.h"

enum { WIDTH = 1200, CURVE_TOP = FIGURE_TOP + 14, CURVE_HEIGHT = 210, MEAN_SIDE = 460 };
enum { LESSER_HEIGHT = 120, CURVES_GAP = 20, MEANS_GAP = 30, MOST_CURVES = 3, FIELD_LINES = 16 };

struct motion {
    size_t count;
    struct curves curves[MOST_CURVES];
};

struct means {
    size_t rows, columns, plane;
    double origin[AXIS_COUNT];
    double *before, *after;
    size_t frames_before;
};

/* One frame's, in the middle layer of its nodes. */
struct field {
    size_t rows, columns, axis_count;
    double *positions, *shifts;
};

static struct error *load_drift(const struct figure *figure, struct drift *drift)
{
    struct result_dataset shift;
    struct error *error = figure_describe(figure, "shift", 2, &shift);
    if (error)
        return error;
    drift->axis_count = extent_from_end(&shift, 0);
    if (drift->axis_count != 2 && drift->axis_count != 3)
        return figure_refuse_shape(figure, "shift");
    drift->count = shift.value_count / drift->axis_count;
    error = figure_check_item(figure, drift->count);
    if (!error)
        error = figure_load(figure, "status", drift->count, 0, &drift->statuses);
    if (!error)
        error = figure_load(figure, "frame_index", drift->count, 0, &drift->indices);
    for (size_t i = 0; !error && i < drift->count; i++)
        drift->flagged += drift->statuses[i] != 0;
    return error;
}

static struct error *load_turns(const struct figure *figure, const struct drift *drift,
                                struct curves *curves)
{
    size_t side = drift->axis_count + 1;
    *curves = (struct curves){"turn (°)", 1};
    struct error *error =
        figure_load(figure, "matrix", drift->count * side * side, 0, &curves->values);
    for (size_t frame = 0; !error && frame < drift->count; frame++) {
        const double *yy = curves->values + frame * side * side + (side - 3) * (side + 1);
        struct matrix linear = {{{1, 0, 0}, {0, yy[0], yy[1]}, {0, yy[side], yy[side + 1]}}};
        curves->values[frame] = angle_of(&linear) * 180 / M_PI;
    }
    return error;
}

static struct error *load_motion(const struct figure *figure, const struct drift *drift,
                                 enum model model, struct motion *motion)
{
    size_t values = drift->count * drift->axis_count;
    struct curves *curves = &motion->curves[motion->count++];
    *curves = (struct curves){"shift (pixel)", drift->axis_count};
    struct error *error = figure_load(figure, "shift", values, 0, &curves->values);
    if (error || !result_reader_has(figure->result, "uncertainty"))
        return error;
    curves = &motion->curves[motion->count++];
    *curves = (struct curves){"σ (pixel)", drift->axis_count, true};
    error = figure_load(figure, "uncertainty", values, 0, &curves->values);
    return error || !has_matrix(model)
               ? error
               : load_turns(figure, drift, &motion->curves[motion->count++]);
}

static struct error *load_field(const struct figure *figure, size_t axis_count, struct field *field)
{
    struct result_dataset position;
    struct error *error = figure_describe(figure, "position", (int)axis_count + 1, &position);
    if (error || extent_from_end(&position, 0) != axis_count)
        return error ? error : figure_refuse_shape(figure, "position");
    *field =
        (struct field){extent_from_end(&position, 2), extent_from_end(&position, 1), axis_count};
    size_t layer = field->rows * field->columns * axis_count, layers = position.value_count / layer;
    error = figure_load(figure, "position", layer, layers / 2, &field->positions);
    return error ? error
                 : figure_load(figure, "local_shift", layer,
                               figure->choices.item * layers + layers / 2, &field->shifts);
}

static struct error *load_means(struct figure *figure, struct means *means)
{
    struct result_dataset mean;
    struct error *error = figure_describe(figure, "mean", 2, &mean);
    if (error)
        return error;
    means->rows = extent_from_end(&mean, 1);
    means->columns = extent_from_end(&mean, 0);
    size_t area = size_multiply(means->rows, means->columns);
    means->plane = mean.rank > 2 ? extent_from_end(&mean, 2) / 2 : 0;
    memcpy(means->origin + AXIS_COUNT - mean.origin_count, mean.origin,
           (size_t)mean.origin_count * sizeof *mean.origin);
    struct shape frame = figure->frames.stack.region.shape;
    if (!figure->frames.problem && (shape_volume(frame) != mean.value_count ||
                                    (size_t)frame.size[AXIS_Z] * area != mean.value_count))
        return figure_refuse_shape(figure, "mean");
    means->before = input_frames_average(&figure->frames, means->plane, &means->frames_before);
    figure->lacks_frames = !means->before;
    return figure_load(figure, "mean", area, means->plane, &means->after);
}

/* Of a node's y and x. */
static struct spot node_vector(const struct field *field, const double *values, size_t node)
{
    const double *end = values + (node + 1) * field->axis_count;
    return (struct spot){end[-1], end[-2]};
}

/* A line from each of some nodes, for the field less its mean. Returns the longest, in pixels. */
static double draw_field(const struct panel *panel, const struct field *field)
{
    size_t count = field->rows * field->columns;
    struct spot mean = {0, 0};
    double longest = 0;
    for (size_t node = 0; node < count; node++) {
        mean.x += node_vector(field, field->shifts, node).x / (double)count;
        mean.y += node_vector(field, field->shifts, node).y / (double)count;
    }
    for (size_t node = 0; node < count; node++) {
        struct spot shift = node_vector(field, field->shifts, node);
        longest = fmax(longest, hypot(shift.x - mean.x, shift.y - mean.y));
    }
    double scale = 1.5 * MEAN_SIDE / FIELD_LINES / longest;
    canvas_clip(panel->canvas, &panel->box);
    for (size_t node = 0; longest > 0 && isfinite(longest) && node < count; node++) {
        struct spot place = node_vector(field, field->positions, node),
                    shift = node_vector(field, field->shifts, node);
        if (node / field->columns % size_divide_up(field->rows, FIELD_LINES) ||
            node % field->columns % size_divide_up(field->columns, FIELD_LINES) ||
            !isfinite(place.x + place.y))
            continue;
        struct spot from = panel_spot(panel, place.x, place.y);
        const struct spot line[] = {
            from, {from.x + scale * (shift.x - mean.x), from.y + scale * (shift.y - mean.y)}};
        canvas_line(panel->canvas, line, 2, COLOUR_MARK, 2);
        canvas_ring(panel->canvas, from, 1.3, COLOUR_MARK, 2.6);
    }
    canvas_clip(panel->canvas, NULL);
    return longest;
}

/* Both have one scale, so that the blur of the first is not stretched away. */
static struct error *draw_means(const struct figure *figure, const struct drift *drift,
                                const struct means *means, const struct field *field,
                                struct panel panel)
{
    const double *sharpest =
        means->before && drift->flagged == drift->count ? means->before : means->after;
    struct colour_scale scale;
    struct error *error =
        colour_scale_fit(&scale, MAP_GREY, 0.002, sharpest, means->rows * means->columns);
    if (error)
        return error;
    panel.canvas = figure->canvas;
    panel.box.x += round(MEAN_SIDE - panel.box.width);
    if (means->before)
        panel_draw_sheet(&panel, (struct sheet){means->rows, means->columns, means->before},
                         &scale);
    else
        panel_draw_remark(&panel, "The input could not be read");
    panel_draw_axes(&panel);
    panel_draw_heading(&panel,
                       means->before && means->frames_before < drift->count
                           ? format_short("Mean before (%zu frames)", means->frames_before).text
                           : "Mean before");
    panel.box.x += panel.box.width + MEANS_GAP;
    panel.y.label = NULL;
    panel_draw_sheet(&panel, (struct sheet){means->rows, means->columns, means->after}, &scale);
    double bend = field->shifts ? draw_field(&panel, field) : NAN;
    panel_draw_axes(&panel);
    panel_draw_heading(&panel, bend > 0 ? format_short("Mean after; frame %.0f bends by %.2g px",
                                                       drift->indices[figure->choices.item], bend)
                                              .text
                                        : "Mean after");
    panel_draw_colour_bar(&panel, &scale, "pixel value");
    return NULL;
}

static struct error *draw_all(struct figure *figure, const struct drift *drift,
                              const struct motion *motion, const struct means *means,
                              const struct field *field)
{
    double top = CURVE_TOP + CURVE_HEIGHT +
                 (double)(motion->count - 1) * (CURVES_GAP + LESSER_HEIGHT) + PANEL_BELOW + 36;
    struct panel panel = {.x = axis_of_cells("x (pixel)", means->origin[AXIS_X], 1, means->columns),
                          .y = axis_of_cells("y (pixel)", means->origin[AXIS_Y], 1, means->rows)};
    panel.box = panel_fit(&panel, (struct rectangle){PANEL_LEFT, top, MEAN_SIDE, MEAN_SIDE});
    struct short_text slice = {""};
    if (drift->axis_count == AXIS_COUNT)
        slice = format_short(" The means show the slice z = %.0f.",
                             means->origin[AXIS_Z] + (double)means->plane);
    struct error *error = figure_begin(
        figure, WIDTH, top + panel.box.height + PANEL_BELOW,
        format_short("Drift of %zu frame%s", drift->count, drift->count == 1 ? "" : "s").text,
        format_short("The shift moves a frame onto the reference. %zu flagged.%s", drift->flagged,
                     slice.text)
            .text);
    struct rectangle box = {PANEL_LEFT, CURVE_TOP, WIDTH - PANEL_LEFT - 50, CURVE_HEIGHT};
    for (size_t i = 0; !error && i < motion->count; i++) {
        error = draw_curves(figure, drift, motion->curves[i], box, i == 0, i + 1 == motion->count);
        box.y += box.height + CURVES_GAP;
        box.height = LESSER_HEIGHT;
    }
    return error ? error : draw_means(figure, drift, means, field, panel);
}

struct error *draw_align(struct figure *figure)
{
    struct drift drift = {0};
    struct motion motion = {0};
    struct means means = {0};
    struct field field = {0};
    enum model model = MODEL_TRANSLATION;
    struct error *error = read_model(figure->result, &model);
    if (!error)
        error = load_drift(figure, &drift);
    if (!error)
        error = load_motion(figure, &drift, model, &motion);
    if (!error)
        error = load_means(figure, &means);
    if (!error && model == MODEL_NONRIGID)
        error = load_field(figure, drift.axis_count, &field);
    if (!error)
        error = draw_all(figure, &drift, &motion, &means, &field);
    for (size_t i = 0; i < motion.count; i++)
        free(motion.curves[i].values);
    free(drift.statuses);
    free(drift.indices);
    free(means.before);
    free(means.after);
    free(field.positions);
    free(field.shifts);
    return error;
}
