/* One frame's probabilities by bin and distance, or its co-occurrence matrix. */
#include <stdlib.h>

#include "analysis/correlogram/correlogram.h"
#include "tools/correlogram/tools.h"

enum { STRIP = 24, STRIP_ROOM = STRIP + 6 };
enum { WIDTH = 1200, HISTOGRAM_HEIGHT = 150, TABLE_HEIGHT = 330, MATRIX_SIDE = 600 };

struct counts {
    size_t bins, components, relations;
    bool is_hsv, is_by_channel, has_offsets;
    size_t shown_count;
    size_t *shown; /* the bin of each column */
    double *edges, *lengths, *histogram, *probabilities;
};

static struct error *load_counts(const struct figure *figure, struct counts *counts, bool is_full)
{
    struct result_dataset edges, lengths;
    counts->has_offsets = result_reader_has(figure->result, "offset");
    struct error *error = figure_describe(figure, "bin_edges", 3, &edges);
    if (!error)
        error = figure_describe(figure, counts->has_offsets ? "offset" : "distance", 1, &lengths);
    if (error)
        return error;
    size_t bins = counts->bins = edges.extents[0], item = figure->choices.item;
    counts->components = edges.extents[1];
    counts->relations = lengths.extents[0];
    if (figure->choices.relation >= counts->relations)
        return error_refused("--relation is %zu, but the last %s of %s is number %zu",
                             figure->choices.relation, lengths.name, figure->result->name,
                             counts->relations - 1);
    error =
        figure_load(figure, "bin_edges", size_multiply(size_multiply(bins, counts->components), 2),
                    0, &counts->edges);
    if (!error)
        error = figure_load(figure, lengths.name,
                            size_multiply(counts->relations, 1 + (size_t)counts->has_offsets), 0,
                            &counts->lengths);
    if (!error)
        error = figure_load(figure, "histogram", bins, item, &counts->histogram);
    if (!error)
        error = figure_load(figure, "probability",
                            size_multiply(bins, is_full ? bins : counts->relations),
                            is_full ? item * counts->relations + figure->choices.relation : item,
                            &counts->probabilities);
    return error;
}

/* Most colours are absent from any one frame, and would crowd out the rest. The bins of one channel
 * are a scale, whose gaps mean something. */
static struct error *choose_shown(struct counts *counts)
{
    counts->shown = calloc(counts->bins, sizeof *counts->shown);
    if (!counts->shown)
        return error_out_of_memory();
    bool has_pixels = false;
    for (size_t bin = 0; bin < counts->bins; bin++)
        has_pixels |= counts->histogram[bin] > 0;
    bool keeps_all = counts->components == 1 || counts->is_by_channel || !has_pixels;
    for (size_t bin = 0; bin < counts->bins; bin++)
        if (keeps_all || counts->histogram[bin] > 0)
            counts->shown[counts->shown_count++] = bin;
    return NULL;
}

/* Closes the gaps in place, since no value moves to a later place. */
static void keep_shown(struct counts *counts, bool is_full)
{
    double *next = counts->probabilities;
    for (size_t row = 0; row < (is_full ? counts->shown_count : counts->relations); row++) {
        const double *values =
            counts->probabilities + (is_full ? counts->shown[row] : row) * counts->bins;
        for (size_t column = 0; column < counts->shown_count; column++)
            *next++ = values[counts->shown[column]];
    }
}

static const char *say_what_is_left_out(const struct counts *counts)
{
    return counts->shown_count < counts->bins ? "Empty bins are left out." : "Empty bins are grey.";
}

static struct short_text name_bin(const void *context, double column)
{
    const struct counts *counts = context;
    return format_short("%zu", counts->shown[(size_t)column]);
}

static struct panel_axis axis_of_bins(const struct counts *counts, const char *label)
{
    struct panel_axis axis = axis_of_cells(label, 0, 1, counts->shown_count);
    axis.name_tick = name_bin;
    axis.context = counts;
    return axis;
}

/* From 0 to 1; NaN if the bin says nothing of that component. */
static double middle_of(const struct counts *counts, size_t bin, size_t component)
{
    const double *edges = counts->edges + 2 * (bin * counts->components + component);
    double middle = edges[0] / 2 + edges[1] / 2;
    if (counts->is_hsv && component < 2)
        return component == 0 ? middle / 360 : middle;
    double low = counts->edges[counts->is_hsv ? 4 : 0];
    return (middle - low) / (counts->edges[2 * counts->bins * counts->components - 1] - low);
}

static uint32_t colour_of_bin(const struct counts *counts, double fraction)
{
    size_t bin = counts->shown[(size_t)(fraction * (double)counts->shown_count)];
    double parts[3] = {0};
    for (size_t i = 0; i < counts->components; i++)
        for (size_t part = 0; part < 3; part++)
            if (counts->components != 3 || part == i)
                parts[part] = fmax(parts[part], middle_of(counts, bin, i));
    return (counts->is_hsv ? colour_from_hsv : colour_from_rgb)(parts[0], parts[1], parts[2]);
}

static uint32_t shade_bins_across(const void *counts, struct rectangle part)
{
    return colour_of_bin(counts, part.x + part.width / 2);
}

static uint32_t shade_bins_down(const void *counts, struct rectangle part)
{
    return colour_of_bin(counts, part.y + part.height / 2);
}

static struct short_text name_relation(const void *context, double place)
{
    const struct counts *counts = context;
    size_t relation = (size_t)place;
    return counts->has_offsets ? format_short("%.0f, %.0f", counts->lengths[2 * relation],
                                              counts->lengths[2 * relation + 1])
                               : format_short("%.0f", counts->lengths[relation]);
}

static struct error *draw_probabilities(struct panel *panel, const struct counts *counts,
                                        size_t rows, bool is_root)
{
    struct colour_scale scale;
    struct error *error =
        colour_scale_fit(&scale, MAP_VIRIDIS, 0, counts->probabilities, rows * counts->shown_count);
    if (error)
        return error;
    scale.low = 0;
    scale.is_root = is_root;
    scale.high = fmin(scale.high, 1);
    struct rectangle box = panel->box;
    panel->x.gap = STRIP_ROOM;
    panel_draw_sheet(panel, (struct sheet){rows, counts->shown_count, counts->probabilities},
                     &scale);
    canvas_raster(
        panel->canvas,
        (struct rectangle){box.x, box.y + box.height + STRIP_ROOM - STRIP, box.width, STRIP},
        shade_bins_across, counts);
    panel_draw_axes(panel);
    panel_draw_colour_bar(panel, &scale, "probability");
    return NULL;
}

static void draw_histogram(const struct panel *table, const struct counts *counts)
{
    double total = 0, most = 0;
    for (size_t bin = 0; bin < counts->bins; bin++) {
        total += counts->histogram[bin];
        most = fmax(most, counts->histogram[bin]);
    }
    if (counts->is_by_channel)
        total /= (double)counts->components;
    struct panel panel = {table->canvas,
                          {table->box.x, FIGURE_TOP, table->box.width, HISTOGRAM_HEIGHT},
                          {table->x.from, table->x.to},
                          {total > 0 ? 108 * most / total : 100, 0, "pixels (%)"}};
    panel_draw_grid(&panel);
    double width = panel.box.width / (double)counts->shown_count, rim = width > 5 ? 0.8 : 0;
    for (size_t column = 0; column < counts->shown_count; column++) {
        double pixels = counts->histogram[counts->shown[column]];
        if (!(pixels > 0))
            continue;
        struct spot top = panel_spot(&panel, (double)column, 100 * pixels / total);
        double half = rim > 0 ? 0.43 * width : fmax(width, 1) / 2;
        double height = FIGURE_TOP + HISTOGRAM_HEIGHT - top.y;
        draw_rectangle(panel.canvas, (struct rectangle){top.x - half, top.y, 2 * half, height},
                       COLOUR_FAINT_INK);
        if (height > rim)
            draw_rectangle(
                panel.canvas,
                (struct rectangle){top.x - half + rim, top.y + rim, 2 * (half - rim), height - rim},
                colour_of_bin(counts, ((double)column + 0.5) / (double)counts->shown_count));
    }
    panel_draw_axes(&panel);
}

static struct error *draw_table(struct figure *figure, const struct counts *counts,
                                const char *frame)
{
    double top = FIGURE_TOP + HISTOGRAM_HEIGHT + 20;
    struct error *error =
        figure_begin(figure, WIDTH, top + TABLE_HEIGHT + STRIP_ROOM + PANEL_BELOW,
                     format_short("Correlogram of %s", frame).text,
                     format_short("The probability that a pixel's neighbour is in the same bin. %s",
                                  say_what_is_left_out(counts))
                         .text);
    if (error)
        return error;
    struct panel panel = {
        figure->canvas,
        {PANEL_LEFT, top, WIDTH - PANEL_LEFT - PANEL_BAR, TABLE_HEIGHT},
        axis_of_bins(counts, "bin"),
        axis_of_cells(counts->has_offsets ? "offset y, x (pixel)" : "distance (pixel)", 0, 1,
                      counts->relations)};
    panel.y.name_tick = name_relation;
    panel.y.context = counts;
    draw_histogram(&panel, counts);
    return draw_probabilities(&panel, counts, counts->relations, false);
}

static struct error *draw_matrix(struct figure *figure, const struct counts *counts,
                                 const char *frame)
{
    struct error *error =
        figure_begin(figure, PANEL_LEFT + STRIP_ROOM + MATRIX_SIDE + PANEL_BAR,
                     FIGURE_TOP + MATRIX_SIDE + STRIP_ROOM + PANEL_BELOW,
                     format_short("Co-occurrence in %s", frame).text,
                     format_short("The second pixel's bin, given the first's, at %s %s. %s",
                                  counts->has_offsets ? "offset" : "distance",
                                  name_relation(counts, (double)figure->choices.relation).text,
                                  say_what_is_left_out(counts))
                         .text);
    if (error)
        return error;
    struct panel panel = {figure->canvas,
                          {PANEL_LEFT + STRIP_ROOM, FIGURE_TOP, MATRIX_SIDE, MATRIX_SIDE},
                          axis_of_bins(counts, "bin of the second pixel"),
                          axis_of_bins(counts, "bin of the first pixel")};
    panel.y.gap = STRIP_ROOM;
    canvas_raster(panel.canvas, (struct rectangle){PANEL_LEFT, FIGURE_TOP, STRIP, MATRIX_SIDE},
                  shade_bins_down, counts);
    /* The diagonal would outshine all else. */
    return draw_probabilities(&panel, counts, counts->shown_count, true);
}

struct error *draw_correlogram(struct figure *figure)
{
    const struct correlogram_settings *settings = figure->analysis_settings;
    bool is_full = settings->kind == KIND_FULL;
    struct counts counts = {0};
    struct short_text frame;
    struct error *error = figure_name_frame(figure, &frame);
    if (!error)
        error = load_counts(figure, &counts, is_full);
    counts.is_hsv = settings->space == SPACE_HSV && counts.components == 3;
    /* A bin of one channel says nothing of the next. */
    counts.is_by_channel = !error && counts.components > 1 && isnan(counts.edges[2]);
    if (!error)
        error = choose_shown(&counts);
    if (!error) {
        keep_shown(&counts, is_full);
        error = (is_full ? draw_matrix : draw_table)(figure, &counts, frame.text);
    }
    free(counts.shown);
    free(counts.edges);
    free(counts.lengths);
    free(counts.histogram);
    free(counts.probabilities);
    return error;
}
