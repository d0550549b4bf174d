/* One pair's vectors over their speed, or a map of another quantity. */
#include <stdlib.h>

#include "analysis/flow/flow.h"
#include "plot/figure.h"

enum { ARROW_SPACING = 22, LONE_NODE_STEP = 16 };

/* In the order of QUANTITY_NAMES. */
enum {
    SHOW_AUTO,
    SHOW_SPEED,
    SHOW_SCORE,
    SHOW_UZ,
    SHOW_UY,
    SHOW_UX,
    SHOW_EZZ,
    SHOW_EYY,
    SHOW_EXX,
    SHOW_EYZ,
    SHOW_EXZ,
    SHOW_EXY
};

static const struct quantity {
    const char *title, *label, *dataset;
    int rank;
    enum axis axes[2]; /* of the component; the first is the least */
} quantities[] = {
    [SHOW_SPEED] = {"Flow", "speed", "velocity", 1, {AXIS_Y}},
    [SHOW_SCORE] = {"Correlation", "score", "score", 0, {AXIS_Y}},
    [SHOW_UZ] = {"Displacement along z", "uz", "displacement", 1, {AXIS_Z}},
    [SHOW_UY] = {"Displacement along y", "uy", "displacement", 1, {AXIS_Y}},
    [SHOW_UX] = {"Displacement along x", "ux", "displacement", 1, {AXIS_X}},
    [SHOW_EZZ] = {"Strain Ezz", "Green-Lagrange strain Ezz", "strain", 2, {AXIS_Z, AXIS_Z}},
    [SHOW_EYY] = {"Strain Eyy", "Green-Lagrange strain Eyy", "strain", 2, {AXIS_Y, AXIS_Y}},
    [SHOW_EXX] = {"Strain Exx", "Green-Lagrange strain Exx", "strain", 2, {AXIS_X, AXIS_X}},
    [SHOW_EYZ] = {"Strain Eyz", "Green-Lagrange strain Eyz", "strain", 2, {AXIS_Z, AXIS_Y}},
    [SHOW_EXZ] = {"Strain Exz", "Green-Lagrange strain Exz", "strain", 2, {AXIS_Z, AXIS_X}},
    [SHOW_EXY] = {"Strain Exy", "Green-Lagrange strain Exy", "strain", 2, {AXIS_Y, AXIS_X}},
};

/* One pair's nodes; in a volume, those of the middle layer. */
struct layer {
    size_t axis_count, rows, columns, node_count;
    size_t index; /* among the layers of all pairs */
    double *positions, *displacements, *statuses;
    int shown;
    double *values;
    struct short_text label;
};

static size_t component_of(const struct layer *layer, enum axis axis)
{
    return layer->axis_count - (AXIS_COUNT - axis);
}

static double along(const struct layer *layer, const double *vectors, size_t node, enum axis axis)
{
    return vectors[node * layer->axis_count + component_of(layer, axis)];
}

static struct error *load_layer(const struct figure *figure, struct layer *layer)
{
    struct result_dataset field;
    struct error *error = figure_describe(figure, "displacement", 4, &field);
    if (error)
        return error;
    layer->axis_count = extent_from_end(&field, 0);
    if (field.rank > 5 || (size_t)field.rank != layer->axis_count + 2)
        return figure_refuse_shape(figure, "displacement");
    layer->columns = extent_from_end(&field, 1);
    layer->rows = extent_from_end(&field, 2);
    layer->node_count = size_multiply(layer->rows, layer->columns);
    size_t depth = layer->axis_count == AXIS_COUNT ? field.extents[1] : 1;
    size_t components = size_multiply(layer->node_count, layer->axis_count);
    layer->index = figure->choices.item * depth + depth / 2;
    error = figure_check_item(figure, field.extents[0]);
    if (!error)
        error = figure_load(figure, "position", components, depth / 2, &layer->positions);
    if (!error)
        error =
            figure_load(figure, "displacement", components, layer->index, &layer->displacements);
    return error ? error
                 : figure_load(figure, "status", layer->node_count, layer->index, &layer->statuses);
}

static double value_of(const struct layer *layer, int shown, const double *values, size_t node)
{
    const struct quantity *quantity = &quantities[shown];
    if (shown == SHOW_SPEED) {
        double length = 0;
        for (size_t i = 0; i < layer->axis_count; i++)
            length = hypot(length, values[node * layer->axis_count + i]);
        return length;
    }
    for (int i = 0; i < quantity->rank; i++)
        node = node * layer->axis_count + component_of(layer, quantity->axes[i]);
    return values[node];
}

static int largest_strain(const struct layer *layer, const double *strains)
{
    static const int in_plane[] = {SHOW_EXX, SHOW_EYY, SHOW_EXY};
    int largest = SHOW_EXX;
    double most = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(in_plane); i++) {
        double total = 0;
        for (size_t node = 0; node < layer->node_count; node++)
            total += fmax(fabs(value_of(layer, in_plane[i], strains, node)), 0);
        largest = total > most ? in_plane[i] : largest;
        most = fmax(most, total);
    }
    return largest;
}

static struct error *load_quantity(const struct figure *figure, struct layer *layer)
{
    bool has_strain = result_reader_has(figure->result, "strain");
    int chosen = figure->choices.quantity;
    layer->shown = chosen != SHOW_AUTO ? chosen : has_strain ? SHOW_EXX : SHOW_SPEED;
    const struct quantity *quantity = &quantities[layer->shown];
    if (quantity->rank == 2 && !has_strain)
        return error_refused("%s has no strain; run flow with --method dic", figure->result->name);
    if (quantity->axes[0] == AXIS_Z && layer->axis_count < AXIS_COUNT)
        return error_refused("%s is of images, so --quantity cannot be along z",
                             figure->result->name);
    bool is_unscaled = layer->shown == SHOW_SPEED && !result_reader_has(figure->result, "velocity");
    size_t count = layer->node_count;
    for (int i = 0; i < quantity->rank; i++)
        count *= layer->axis_count;
    struct result_dataset source;
    struct error *error =
        figure_describe(figure, is_unscaled ? "displacement" : quantity->dataset, 1, &source);
    if (!error)
        error = result_reader_load(figure->result, &source, count, layer->index, 1, &layer->values);
    if (error)
        return error;
    if (chosen == SHOW_AUTO && has_strain)
        layer->shown = largest_strain(layer, layer->values);
    for (size_t node = 0; node < layer->node_count; node++)
        layer->values[node] = value_of(layer, layer->shown, layer->values, node);
    const char *label = is_unscaled ? "displacement" : quantities[layer->shown].label;
    layer->label = quantity->rank == 1 ? format_short("%s (%s)", label, source.units)
                                       : format_short("%s", label);
    return NULL;
}

static struct panel panel_over(const struct layer *layer)
{
    double x = along(layer, layer->positions, 0, AXIS_X);
    double y = along(layer, layer->positions, 0, AXIS_Y);
    double across = layer->columns > 1 ? along(layer, layer->positions, 1, AXIS_X) - x : 0;
    double down = layer->rows > 1 ? along(layer, layer->positions, layer->columns, AXIS_Y) - y : 0;
    double other = across > 0 ? across : down > 0 ? down : LONE_NODE_STEP;
    return (struct panel){
        .x = axis_of_cells("x (pixel)", x, across > 0 ? across : other, layer->columns),
        .y = axis_of_cells("y (pixel)", y, down > 0 ? down : other, layer->rows)};
}

/* A flagged vector may be wild, so it has no say in a scale. */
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
    return panel_spot(panel, along(layer, layer->positions, node, AXIS_X),
                      along(layer, layer->positions, node, AXIS_Y));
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

/* A dense grid is thinned, and all but the longest arrows fit between their neighbours. */
static struct error *draw_arrows(const struct panel *panel, const struct layer *layer)
{
    double width = panel->box.width / (double)layer->columns;
    double height = panel->box.height / (double)layer->rows;
    size_t across = (size_t)ceil(ARROW_SPACING / width),
           down = (size_t)ceil(ARROW_SPACING / height);
    double *lengths = calloc(layer->node_count, sizeof *lengths);
    if (!lengths)
        return error_out_of_memory();
    for (size_t node = 0; node < layer->node_count; node++)
        lengths[node] = hypot(along(layer, layer->displacements, node, AXIS_X),
                              along(layer, layer->displacements, node, AXIS_Y));
    struct colour_scale span = {0};
    struct error *error = fit_to_sound(layer, &span, MAP_VIRIDIS, 0.03, lengths);
    free(lengths);
    double scale = 0.95 * fmin(fmin(width * (double)across, height * (double)down), 90) / span.high;
    for (size_t row = (layer->rows - 1) % down / 2; !error && row < layer->rows; row += down)
        for (size_t column = (layer->columns - 1) % across / 2; column < layer->columns;
             column += across) {
            size_t node = row * layer->columns + column;
            draw_arrow(panel->canvas, node_spot(panel, layer, node),
                       (struct spot){scale * along(layer, layer->displacements, node, AXIS_X),
                                     scale * along(layer, layer->displacements, node, AXIS_Y)},
                       layer->statuses[node] != 0 ? COLOUR_MARK : COLOUR_PAPER);
        }
    return error;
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
    const char *subject = quantities[layer->shown].title;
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

static struct short_text describe_layer(const struct layer *layer)
{
    size_t flagged = 0;
    for (size_t node = 0; node < layer->node_count; node++)
        flagged += is_flagged(layer, node);
    struct short_text slice = {""};
    if (layer->axis_count == AXIS_COUNT)
        slice = format_short(" The slice z = %g%s.", along(layer, layer->positions, 0, AXIS_Z),
                             layer->shown == SHOW_SPEED ? "; arrows are in its plane" : "");
    return format_short("%zu × %zu windows, %zu flagged%s.%s", layer->rows, layer->columns, flagged,
                        flagged ? " and crossed" : "", slice.text);
}

static struct error *draw_layer(struct figure *figure, const struct layer *layer)
{
    struct panel panel = panel_over(layer);
    struct short_text title;
    struct colour_scale scale = {0};
    struct error *error = fit_to_sound(layer, &scale, MAP_VIRIDIS, 0.005, layer->values);
    /* Zero is the middle only of values that lie well to both sides of it. */
    if (!error && fmin(-scale.low, scale.high) > 0.2 * (scale.high - scale.low))
        error = fit_to_sound(layer, &scale, MAP_DIVERGING, 0.005, layer->values);
    if (!error)
        error = name_layer(figure, layer, &title);
    if (!error)
        error = figure_begin_map(figure, &panel, title.text, describe_layer(layer).text);
    if (error)
        return error;
    panel_draw_sheet(&panel, (struct sheet){layer->rows, layer->columns, layer->values}, &scale);
    canvas_clip(panel.canvas, &panel.box);
    if (layer->shown == SHOW_SPEED)
        error = draw_arrows(&panel, layer);
    draw_crosses(&panel, layer, scale.map == MAP_DIVERGING ? COLOUR_INK : COLOUR_MARK);
    canvas_clip(panel.canvas, NULL);
    panel_draw_axes(&panel);
    panel_draw_colour_bar(&panel, &scale, layer->label.text);
    return error;
}

struct error *draw_flow(struct figure *figure)
{
    struct layer layer = {0};
    struct error *error = load_layer(figure, &layer);
    if (!error)
        error = load_quantity(figure, &layer);
    if (!error)
        error = draw_layer(figure, &layer);
    free(layer.positions);
    free(layer.displacements);
    free(layer.statuses);
    free(layer.values);
    return error;
}
