/* One pair's vectors over their speed, or a map of another quantity. */
#include <stdlib.h>

#include "analysis/flow/flow.h"
#include "tools/flow/layer.h"
#include "tools/flow/tools.h"

enum { ARROW_SPACING = 22, LONE_NODE_STEP = 16, KEY_TEXT_ROOM = 170 };

static struct panel panel_over(const struct layer *layer)
{
    double x = layer_along(layer, layer->positions, 0, AXIS_X);
    double y = layer_along(layer, layer->positions, 0, AXIS_Y);
    double across = layer->columns > 1 ? layer_along(layer, layer->positions, 1, AXIS_X) - x : 0;
    double down =
        layer->rows > 1 ? layer_along(layer, layer->positions, layer->columns, AXIS_Y) - y : 0;
    double other = across > 0 ? across : down > 0 ? down : LONE_NODE_STEP;
    return (struct panel){
        .x = axis_of_cells("x (pixel)", x, across > 0 ? across : other, layer->columns),
        .y = axis_of_cells("y (pixel)", y, down > 0 ? down : other, layer->rows)};
}

static bool has_sound_value(const struct layer *layer)
{
    for (size_t node = 0; node < layer->node_count; node++)
        if (layer->statuses[node] == 0 && isfinite(layer->values[node]))
            return true;
    return false;
}

/* A flagged vector may be wild, so it has no say in a scale. Scores are shown even if all are. */
static struct error *fit_to_sound(const struct layer *layer, struct colour_scale *scale,
                                  enum colour_map map, double tail, const double *values)
{
    double *sound = calloc(layer->node_count, sizeof *sound);
    if (!sound)
        return error_out_of_memory();
    size_t count = 0;
    for (size_t node = 0; node < layer->node_count; node++)
        if (layer->statuses[node] == 0)
            sound[count++] = values[node];
    struct error *error = count ? colour_scale_fit(scale, map, tail, sound, count)
                                : colour_scale_fit(scale, map, tail, values, layer->node_count);
    free(sound);
    return error;
}

static struct spot node_spot(const struct panel *panel, const struct layer *layer, size_t node)
{
    return panel_spot(panel, layer_along(layer, layer->positions, node, AXIS_X),
                      layer_along(layer, layer->positions, node, AXIS_Y));
}

/* Outlined, so that it shows on every colour of the map. */
static void draw_arrow(struct canvas *canvas, struct spot centre, struct spot vector,
                       uint32_t colour)
{
    double length = hypot(vector.x, vector.y);
    if (!(length > 0.5))
        return;
    double head = fmin(0.42, 14 / length), barb = 0.45 * head, shaft = 0.13 * head;
    struct spot outline[] = {{-0.5, shaft},  {0.5 - head, shaft}, {0.5 - head, barb},
                             {0.5, 0},       {0.5 - head, -barb}, {0.5 - head, -shaft},
                             {-0.5, -shaft}, {-0.5, shaft}};
    for (size_t i = 0; i < ARRAY_LENGTH(outline); i++)
        outline[i] = (struct spot){centre.x + outline[i].x * vector.x - outline[i].y * vector.y,
                                   centre.y + outline[i].x * vector.y + outline[i].y * vector.x};
    canvas_line(canvas, outline, ARRAY_LENGTH(outline), COLOUR_INK, 1.1);
    canvas_polygon(canvas, outline, ARRAY_LENGTH(outline), colour);
}

/* How the arrows are laid out. */
struct quiver {
    size_t across, down; /* from one to the next, in nodes */
    double room;         /* for each on the page */
    double long_arrow;   /* the length of a vector that fills it */
};

static struct spot arrow_at(const struct layer *layer, size_t node, double scale)
{
    return (struct spot){scale * layer_along(layer, layer->arrows, node, AXIS_X),
                         scale * layer_along(layer, layer->arrows, node, AXIS_Y)};
}

/* A dense grid is thinned, and all but the longest arrows fit between their neighbours. */
static struct error *plan_quiver(const struct panel *panel, const struct layer *layer,
                                 struct quiver *quiver)
{
    double width = panel->box.width / (double)layer->columns;
    double height = panel->box.height / (double)layer->rows;
    double across = ceil(ARROW_SPACING / width), down = ceil(ARROW_SPACING / height);
    double *lengths = calloc(layer->node_count, sizeof *lengths);
    if (!lengths)
        return error_out_of_memory();
    for (size_t node = 0; node < layer->node_count; node++) {
        struct spot arrow = arrow_at(layer, node, 1);
        lengths[node] = hypot(arrow.x, arrow.y);
    }
    struct colour_scale span = {0};
    struct error *error = fit_to_sound(layer, &span, MAP_VIRIDIS, 0.03, lengths);
    free(lengths);
    *quiver = (struct quiver){(size_t)across, (size_t)down,
                              0.95 * fmin(fmin(width * across, height * down), 90), span.high};
    return error;
}

/* A flagged vector may be wild, and then gets only its cross. */
static void draw_arrows(const struct panel *panel, const struct layer *layer, struct quiver quiver)
{
    for (size_t row = (layer->rows - 1) % quiver.down / 2; row < layer->rows; row += quiver.down)
        for (size_t column = (layer->columns - 1) % quiver.across / 2; column < layer->columns;
             column += quiver.across) {
            size_t node = row * layer->columns + column;
            struct spot arrow = arrow_at(layer, node, quiver.room / quiver.long_arrow);
            bool is_sound = layer->statuses[node] == 0;
            if (is_sound || hypot(arrow.x, arrow.y) < 1.5 * quiver.room)
                draw_arrow(panel->canvas, node_spot(panel, layer, node), arrow,
                           is_sound ? COLOUR_PAPER : COLOUR_MARK);
        }
}

/* An arrow of a round length near that of the long ones, in the corner under the colour bar. */
static void draw_key(const struct figure *figure, const struct panel *panel,
                     const struct layer *layer, struct quiver quiver)
{
    double value = round_up_plainly(0.63 * quiver.long_arrow);
    double length = quiver.room * value / quiver.long_arrow;
    struct short_text text = format_short("%g %s", value, layer->arrow_units.text);
    struct lettering style = {TICK_TEXT_SIZE, COLOUR_INK, ANCHOR_END};
    struct spot end = {figure->right, panel->box.y + panel->box.height + 54};
    double width = fmin(canvas_text_width(panel->canvas, style, text.text), KEY_TEXT_ROOM);
    draw_fitted_text(panel->canvas, end, style, KEY_TEXT_ROOM, text.text);
    draw_arrow(panel->canvas, (struct spot){end.x - width - 10 - length / 2, end.y - 6},
               (struct spot){length, 0}, COLOUR_INK);
}

/* A masked node is no failure, and is simply left empty. */
static bool is_flagged(const struct layer *layer, size_t node)
{
    double status = layer->statuses[node];
    return status > 0 && status <= UINT16_MAX && !((unsigned)status & FLAG_MASKED);
}

static void draw_crosses(const struct panel *panel, const struct layer *layer, uint32_t colour)
{
    double arm = fmin(0.28 * fmin(panel->box.width / (double)layer->columns,
                                  panel->box.height / (double)layer->rows),
                      8);
    for (size_t node = 0; node < layer->node_count; node++) {
        struct spot at = node_spot(panel, layer, node);
        for (int side = -1; is_flagged(layer, node) && side <= 1; side += 2)
            canvas_line(
                panel->canvas,
                (struct spot[]){{at.x - arm, at.y - side * arm}, {at.x + arm, at.y + side * arm}},
                2, colour, 0.6 + arm / 4);
    }
}

static struct error *name_layer(const struct figure *figure, const struct layer *layer,
                                struct short_text *title)
{
    const struct flow_settings *settings = figure->analysis_settings;
    const char *subject = layer->subject.text;
    struct result_dataset indices;
    double pair[2] = {0};
    struct error *error = figure_describe(figure, "frame_index", 2, &indices);
    if (!error)
        error = result_reader_read(figure->result, &indices, 2, figure->choices.item, 1, pair);
    *title = settings->ensemble
                 ? format_short("%s, ensemble of %zu pair%s", subject, indices.extents[0],
                                indices.extents[0] == 1 ? "" : "s")
                 : format_short("%s from frame %.0f to frame %.0f", subject, pair[0], pair[1]);
    return error;
}

static size_t count_flagged(const struct layer *layer)
{
    size_t flagged = 0;
    for (size_t node = 0; node < layer->node_count; node++)
        flagged += is_flagged(layer, node);
    return flagged;
}

static struct short_text describe_layer(const struct layer *layer, bool has_arrows)
{
    size_t flagged = count_flagged(layer);
    struct short_text slice = {""};
    if (layer->axis_count == AXIS_COUNT)
        slice =
            format_short(" The slice z = %g%s.", layer_along(layer, layer->positions, 0, AXIS_Z),
                         has_arrows ? "; arrows are in its plane" : "");
    const char *marks = !flagged     ? ""
                        : has_arrows ? " and crossed, with red arrows"
                                     : " and crossed";
    return format_short("%zu × %zu windows, %zu flagged%s.%s", layer->rows, layer->columns, flagged,
                        marks, slice.text);
}

static struct error *choose_scale(const struct layer *layer, struct colour_scale *scale)
{
    struct error *error = fit_to_sound(layer, scale, MAP_VIRIDIS, 0.005, layer->values);
    /* Zero is the middle of the others only if they lie well to both sides of it. */
    bool diverges =
        layer->is_signed || fmin(-scale->low, scale->high) > 0.2 * (scale->high - scale->low);
    return error || !diverges ? error
                              : fit_to_sound(layer, scale, MAP_DIVERGING, 0.005, layer->values);
}

/* With nothing to set their scales, arrows and a colour bar would only mislead. */
static void draw_only_crosses(const struct panel *panel, const struct layer *layer)
{
    bool is_all_flagged = true;
    for (size_t node = 0; node < layer->node_count; node++)
        is_all_flagged &= layer->statuses[node] != 0;
    draw_crosses(panel, layer, COLOUR_MARK);
    panel_draw_remark(panel, is_all_flagged ? "No vector is good" : "Too few good neighbours");
    panel_draw_axes(panel);
}

static struct error *draw_layer(struct figure *figure, const struct layer *layer)
{
    struct panel panel = panel_over(layer);
    struct short_text title;
    struct colour_scale scale = {0};
    bool has_colours = layer->shown == SHOW_SCORE || has_sound_value(layer);
    bool has_arrows = has_colours && layer->arrows != NULL;
    struct error *error = choose_scale(layer, &scale);
    if (!error)
        error = name_layer(figure, layer, &title);
    if (!error)
        error =
            figure_begin_map(figure, &panel, title.text, describe_layer(layer, has_arrows).text);
    struct quiver quiver = {0};
    if (!error && has_arrows)
        error = plan_quiver(&panel, layer, &quiver);
    if (error)
        return error;
    if (!has_colours) {
        draw_only_crosses(&panel, layer);
        return NULL;
    }
    panel_draw_sheet(&panel, (struct sheet){layer->rows, layer->columns, layer->values}, &scale);
    canvas_clip(panel.canvas, &panel.box);
    if (has_arrows)
        draw_arrows(&panel, layer, quiver);
    draw_crosses(&panel, layer, scale.map == MAP_DIVERGING ? COLOUR_INK : COLOUR_MARK);
    canvas_clip(panel.canvas, NULL);
    panel_draw_axes(&panel);
    panel_draw_colour_bar(&panel, &scale, layer->label.text);
    if (has_arrows)
        draw_key(figure, &panel, layer, quiver);
    return NULL;
}

struct error *draw_flow(struct figure *figure)
{
    struct layer layer = {0};
    struct error *error = layer_load(figure, &layer);
    if (!error)
        error = draw_layer(figure, &layer);
    layer_release(&layer);
    return error;
}
