#include "tools/flow/layer.h"

#include <stdlib.h>

#include "analysis/flow/flow.h"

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

static size_t component_of(const struct layer *layer, enum axis axis)
{
    return layer->axis_count - (AXIS_COUNT - axis);
}

double layer_along(const struct layer *layer, const double *vectors, size_t node, enum axis axis)
{
    return vectors[node * layer->axis_count + component_of(layer, axis)];
}

static struct error *load_nodes(const struct figure *figure, struct layer *layer)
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
    return error ? error
                 : figure_load(figure, "status", layer->node_count, layer->index, &layer->statuses);
}

/* Velocities, so that the key has the colour bar's unit. But the axes are in pixels, and if those
 * are oblong a velocity would point the wrong way. */
static struct error *load_arrows(const struct figure *figure, struct layer *layer)
{
    const struct flow_settings *settings = figure->analysis_settings;
    const struct measure_choice *pixel = &settings->pixel_size;
    bool is_square =
        pixel->count < 2 || pixel->values[pixel->count - 1] == pixel->values[pixel->count - 2];
    const char *name =
        is_square && result_reader_has(figure->result, "velocity") ? "velocity" : "displacement";
    struct result_dataset source;
    struct error *error = figure_describe(figure, name, 1, &source);
    if (error)
        return error;
    layer->arrow_units = format_short("%s", source.units);
    return result_reader_load(figure->result, &source, layer->node_count * layer->axis_count,
                              layer->index, 1, &layer->arrows);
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
    layer->subject = quantities[layer->shown].title;
    const char *label = is_unscaled ? "displacement" : quantities[layer->shown].label;
    layer->label = quantity->rank == 1 ? format_short("%s (%s)", label, source.units)
                                       : format_short("%s", label);
    return NULL;
}

struct error *layer_load(const struct figure *figure, struct layer *layer)
{
    struct error *error = load_nodes(figure, layer);
    if (!error)
        error = load_quantity(figure, layer);
    return error || layer->shown != SHOW_SPEED ? error : load_arrows(figure, layer);
}

void layer_release(struct layer *layer)
{
    free(layer->positions);
    free(layer->statuses);
    free(layer->arrows);
    free(layer->values);
}
