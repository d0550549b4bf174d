/* The drift curve, over the mean before and after. */
#include <stdlib.h>
#include <string.h>

#include "tools/align/tools.h"

enum { WIDTH = 1200, CURVE_TOP = FIGURE_TOP + 14, CURVE_HEIGHT = 210, MEAN_SIDE = 460 };
enum { MEANS_TOP = CURVE_TOP + CURVE_HEIGHT + PANEL_BELOW + 36, MEANS_GAP = 30 };
enum { CURVE_COLUMNS = 1024, MAX_DOTS = 100 };
enum { COLOUR_FLAGGED = 0xF6B8B4, COLOUR_CHOSEN = 0xC8C8C8 };

/* From Okabe and Ito's palette, which the colour-blind can tell apart. */
static const uint32_t axis_colours[AXIS_COUNT] = {0x009E73, 0x0072B2, 0xE69F00};
static const char *const axis_names[AXIS_COUNT] = {"z", "y", "x"};

struct drift {
    size_t count, axis_count, flagged;
    double *shifts, *statuses, *indices;
};

struct means {
    size_t rows, columns, plane;
    double origin[AXIS_COUNT];
    double *before, *after;
    size_t frames_before;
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
        error = figure_load(figure, "shift", shift.value_count, 0, &drift->shifts);
    if (!error)
        error = figure_load(figure, "status", drift->count, 0, &drift->statuses);
    if (!error)
        error = figure_load(figure, "frame_index", drift->count, 0, &drift->indices);
    for (size_t i = 0; !error && i < drift->count; i++)
        drift->flagged += drift->statuses[i] != 0;
    return error;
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

static void draw_band(const struct panel *panel, const struct drift *drift, size_t item,
                      uint32_t colour)
{
    double width = fmin(fmax(panel->box.width / (double)drift->count, 1.5), 14);
    double x = panel_spot(panel, drift->indices[item], 0).x;
    draw_rectangle(panel->canvas,
                   (struct rectangle){x - width / 2, panel->box.y, width, panel->box.height},
                   colour);
}

static void draw_flagged(const struct panel *panel, const struct drift *drift)
{
    size_t stride = size_divide_up(drift->count, CURVE_COLUMNS);
    for (size_t item = 0; item < drift->count; item++)
        if (drift->statuses[item] != 0) {
            draw_band(panel, drift, item, COLOUR_FLAGGED);
            item += stride - 1 - item % stride;
        }
}

static void draw_run(const struct panel *panel, const struct spot *spots, size_t count, bool dotted,
                     uint32_t colour)
{
    canvas_line(panel->canvas, spots, count, colour, dotted ? 2.2 : 1.6);
    for (size_t i = 0; (dotted || count == 1) && i < count; i++)
        canvas_ring(panel->canvas, spots[i], 1.7, colour, 3.4);
}

/* Frames that share a column of the picture are drawn as their least and greatest shifts. */
static void draw_component(const struct panel *panel, const struct drift *drift, size_t component,
                           uint32_t colour)
{
    struct spot spots[2 * CURVE_COLUMNS];
    size_t stride = size_divide_up(drift->count, CURVE_COLUMNS), count = 0;
    for (size_t first = 0; first < drift->count; first += stride) {
        double least = NAN, most = NAN;
        for (size_t i = first; i < size_min(first + stride, drift->count); i++) {
            least = fmin(least, drift->shifts[i * drift->axis_count + component]);
            most = fmax(most, drift->shifts[i * drift->axis_count + component]);
        }
        if (isfinite(least))
            spots[count++] = panel_spot(panel, drift->indices[first], least);
        if (most > least)
            spots[count++] = panel_spot(panel, drift->indices[first], most);
        if (!isfinite(least) || first + stride >= drift->count) {
            draw_run(panel, spots, count, drift->count <= MAX_DOTS, colour);
            count = 0;
        }
    }
}

/* The legend grows leftwards from `right`. */
static void add_to_legend(const struct panel *panel, double *right, const char *name,
                          uint32_t colour, double thickness)
{
    struct lettering style = {TICK_TEXT_SIZE + 1, COLOUR_INK, ANCHOR_END};
    canvas_text(panel->canvas, (struct spot){*right, panel->box.y - 10}, style, name);
    *right -= canvas_text_width(panel->canvas, style, name) + 32;
    draw_rectangle(panel->canvas,
                   (struct rectangle){*right, panel->box.y - 16 - thickness / 2, 24, thickness},
                   colour);
    *right -= 24;
}

static struct error *draw_curve(const struct figure *figure, const struct drift *drift)
{
    struct colour_scale span;
    struct error *error =
        colour_scale_fit(&span, MAP_GREY, 0, drift->shifts, drift->count * drift->axis_count);
    if (error)
        return error;
    double margin = fmax(0.08 * (span.high - span.low), 0.01), first = drift->indices[0];
    double step = drift->count > 1
                      ? (drift->indices[drift->count - 1] - first) / (double)(drift->count - 1)
                      : 1;
    struct panel panel = {figure->canvas,
                          {PANEL_LEFT, CURVE_TOP, WIDTH - PANEL_LEFT - 50, CURVE_HEIGHT},
                          axis_of_cells("frame", first, fmax(step, 1), drift->count),
                          {span.high + margin, span.low - margin, "shift (pixel)"}};
    double right = panel.box.x + panel.box.width;
    draw_flagged(&panel, drift);
    if (drift->flagged)
        add_to_legend(&panel, &right, "flagged", COLOUR_FLAGGED, 14);
    if (figure->choices.names_item) {
        draw_band(&panel, drift, figure->choices.item, COLOUR_CHOSEN);
        add_to_legend(&panel, &right,
                      format_short("frame %.0f", drift->indices[figure->choices.item]).text,
                      COLOUR_CHOSEN, 14);
    }
    panel_draw_grid(&panel);
    for (size_t component = drift->axis_count; component-- > 0;) {
        size_t axis = AXIS_COUNT - drift->axis_count + component;
        draw_component(&panel, drift, component, axis_colours[axis]);
        add_to_legend(&panel, &right, axis_names[axis], axis_colours[axis], 3.5);
    }
    if (drift->flagged == drift->count)
        panel_draw_remark(&panel, "Every frame is flagged");
    panel_draw_axes(&panel);
    return NULL;
}

/* Both have one scale, so that the blur of the first is not stretched away. */
static struct error *draw_means(const struct figure *figure, const struct drift *drift,
                                const struct means *means, struct panel panel)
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
    panel_draw_axes(&panel);
    panel_draw_heading(&panel, "Mean after");
    panel_draw_colour_bar(&panel, &scale, "pixel value");
    return NULL;
}

static struct error *draw_all(struct figure *figure, const struct drift *drift,
                              const struct means *means)
{
    struct panel panel = {.x = axis_of_cells("x (pixel)", means->origin[AXIS_X], 1, means->columns),
                          .y = axis_of_cells("y (pixel)", means->origin[AXIS_Y], 1, means->rows)};
    panel.box = panel_fit(&panel, (struct rectangle){PANEL_LEFT, MEANS_TOP, MEAN_SIDE, MEAN_SIDE});
    struct short_text slice = {""};
    if (drift->axis_count == AXIS_COUNT)
        slice = format_short(" The means show the slice z = %.0f.",
                             means->origin[AXIS_Z] + (double)means->plane);
    struct error *error = figure_begin(
        figure, WIDTH, MEANS_TOP + panel.box.height + PANEL_BELOW,
        format_short("Drift of %zu frame%s", drift->count, drift->count == 1 ? "" : "s").text,
        format_short("The shift moves a frame onto the reference. %zu flagged.%s", drift->flagged,
                     slice.text)
            .text);
    if (!error)
        error = draw_curve(figure, drift);
    return error ? error : draw_means(figure, drift, means, panel);
}

struct error *draw_align(struct figure *figure)
{
    struct drift drift = {0};
    struct means means = {0};
    struct error *error = load_drift(figure, &drift);
    if (!error)
        error = load_means(figure, &means);
    if (!error)
        error = draw_all(figure, &drift, &means);
    free(drift.shifts);
    free(drift.statuses);
    free(drift.indices);
    free(means.before);
    free(means.after);
    return error;
}
