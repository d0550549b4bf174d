#include "tools/flow/layer.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/flow/flow.h"

/* How a node's values become the one that is shown. */
enum form {
    SCALAR,
    LENGTH,    /* of a vector */
    COMPONENT, /* of a vector */
    TENSOR,    /* one of its components */
    TURN,      /* a scalar in images; in volumes a vector, whose z is the turn in the layer */
    PRINCIPAL, /* one of a list that goes by size */
};

static const struct quantity {
    const char *title, *label, *dataset;
    enum form form;
    enum axis axes[2]; /* of a component; the first is the least */
    size_t place;      /* in a list */
    bool is_signed;
} quantities[] = {
    [SHOW_SPEED] = {"Flow", "speed", "velocity", LENGTH},
    [SHOW_SCORE] = {"Correlation", "score", "score", SCALAR},
    [SHOW_UZ] = {"Displacement along z", "uz", "displacement", COMPONENT, {AXIS_Z}},
    [SHOW_UY] = {"Displacement along y", "uy", "displacement", COMPONENT, {AXIS_Y}},
    [SHOW_UX] = {"Displacement along x", "ux", "displacement", COMPONENT, {AXIS_X}},
    [SHOW_EZZ] = {"Strain Ezz", "Green-Lagrange strain Ezz", "strain", TENSOR, {AXIS_Z, AXIS_Z}},
    [SHOW_EYY] = {"Strain Eyy", "Green-Lagrange strain Eyy", "strain", TENSOR, {AXIS_Y, AXIS_Y}},
    [SHOW_EXX] = {"Strain Exx", "Green-Lagrange strain Exx", "strain", TENSOR, {AXIS_X, AXIS_X}},
    [SHOW_EYZ] = {"Strain Eyz", "Green-Lagrange strain Eyz", "strain", TENSOR, {AXIS_Z, AXIS_Y}},
    [SHOW_EXZ] = {"Strain Exz", "Green-Lagrange strain Exz", "strain", TENSOR, {AXIS_Z, AXIS_X}},
    [SHOW_EXY] = {"Strain Exy", "Green-Lagrange strain Exy", "strain", TENSOR, {AXIS_Y, AXIS_X}},
    [SHOW_UNCERTAINTY] = {"Uncertainty", "uncertainty", "uncertainty", LENGTH},
    [SHOW_VORTICITY] = {"Vorticity", "anticlockwise vorticity", "vorticity", TURN,
                        .is_signed = true},
    [SHOW_DIVERGENCE] = {"Divergence", "divergence", "divergence", SCALAR, .is_signed = true},
    [SHOW_SWIRL] = {"Swirl", "swirling strength", "swirl", SCALAR},
    [SHOW_ROTATION] = {"Rotation", "anticlockwise rotation", "rotation", TURN, .is_signed = true},
    [SHOW_E1] = {"Principal strain E1", "Green-Lagrange strain E1", "principal_strain", PRINCIPAL,
                 .place = 0},
    [SHOW_E2] = {"Principal strain E2", "Green-Lagrange strain E2", "principal_strain", PRINCIPAL,
                 .place = 1},
    [SHOW_E3] = {"Principal strain E3", "Green-Lagrange strain E3", "principal_strain", PRINCIPAL,
                 .place = 2},
    [SHOW_HZZ] = {"Log strain Hzz", "Hencky strain Hzz", "log_strain", TENSOR, {AXIS_Z, AXIS_Z}},
    [SHOW_HYY] = {"Log strain Hyy", "Hencky strain Hyy", "log_strain", TENSOR, {AXIS_Y, AXIS_Y}},
    [SHOW_HXX] = {"Log strain Hxx", "Hencky strain Hxx", "log_strain", TENSOR, {AXIS_X, AXIS_X}},
    [SHOW_HYZ] = {"Log strain Hyz", "Hencky strain Hyz", "log_strain", TENSOR, {AXIS_Z, AXIS_Y}},
    [SHOW_HXZ] = {"Log strain Hxz", "Hencky strain Hxz", "log_strain", TENSOR, {AXIS_Z, AXIS_X}},
    [SHOW_HXY] = {"Log strain Hxy", "Hencky strain Hxy", "log_strain", TENSOR, {AXIS_Y, AXIS_X}},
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

static size_t values_per_node(const struct layer *layer, enum form form)
{
    if (form == SCALAR || (form == TURN && layer->axis_count < AXIS_COUNT))
        return 1;
    return form == TENSOR ? layer->axis_count * layer->axis_count : layer->axis_count;
}

static double value_of(const struct layer *layer, int shown, const double *values, size_t node)
{
    const struct quantity *quantity = &quantities[shown];
    /* A flagged vector may keep values that mean nothing. Its score helps to say why. */
    if (layer->statuses[node] != 0 && shown != SHOW_SCORE)
        return NAN;
    const double *own = values + node * values_per_node(layer, quantity->form);
    if (quantity->form == LENGTH) {
        double length = 0;
        for (size_t i = 0; i < layer->axis_count; i++)
            length = hypot(length, own[i]);
        return length;
    }
    if (quantity->form == COMPONENT)
        return own[component_of(layer, quantity->axes[0])];
    if (quantity->form == TENSOR)
        return own[component_of(layer, quantity->axes[0]) * layer->axis_count +
                   component_of(layer, quantity->axes[1])];
    return own[quantity->place];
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

static struct error *check_quantity(const struct figure *figure, const struct layer *layer)
{
    const struct quantity *quantity = &quantities[layer->shown];
    const char *result = figure->result->name, *dataset = quantity->dataset;
    bool has_axes = quantity->form == COMPONENT || quantity->form == TENSOR;
    if (has_axes && quantity->axes[0] == AXIS_Z && layer->axis_count < AXIS_COUNT)
        return error_refused("%s is of images, so --quantity cannot be along z", result);
    if (quantity->place >= layer->axis_count)
        return error_refused("%s is of images, whose principal strains are e1 and e2", result);
    if (result_reader_has(figure->result, dataset))
        return NULL;
    if (strcmp(dataset, "strain") == 0)
        return error_refused("%s has no strain; run flow with --method dic", result);
    if (layer->shown == SHOW_UNCERTAINTY)
        return error_refused("%s has no uncertainty; run flow again, without --no-uncertainty",
                             result);
    for (size_t i = 0; i < ARRAY_LENGTH(flow_derived_names); i++)
        if (strcmp(dataset, flow_derived_names[i]) == 0)
            return error_refused("%s has no %s; run flow with --derive %s", result, dataset,
                                 dataset);
    return NULL;
}

static struct error *load_quantity(const struct figure *figure, struct layer *layer)
{
    bool has_strain = result_reader_has(figure->result, "strain");
    int chosen = figure->choices.quantity;
    layer->shown = chosen != SHOW_AUTO ? chosen : has_strain ? SHOW_EXX : SHOW_SPEED;
    const struct quantity *quantity = &quantities[layer->shown];
    bool is_unscaled = layer->shown == SHOW_SPEED && !result_reader_has(figure->result, "velocity");
    size_t count = layer->node_count * values_per_node(layer, quantity->form);
    struct result_dataset source;
    struct error *error = check_quantity(figure, layer);
    if (!error)
        error =
            figure_describe(figure, is_unscaled ? "displacement" : quantity->dataset, 1, &source);
    if (!error)
        error = result_reader_load(figure->result, &source, count, layer->index, 1, &layer->values);
    if (error)
        return error;
    if (chosen == SHOW_AUTO && has_strain)
        layer->shown = largest_strain(layer, layer->values);
    for (size_t node = 0; node < layer->node_count; node++)
        layer->values[node] = value_of(layer, layer->shown, layer->values, node);
    quantity = &quantities[layer->shown];
    bool is_about_z = quantity->form == TURN && layer->axis_count == AXIS_COUNT;
    layer->subject = format_short("%s%s", quantity->title, is_about_z ? " about z" : "");
    layer->is_signed = quantity->is_signed;
    const char *label = is_unscaled ? "displacement" : quantity->label;
    layer->label = strcmp(source.units, "1") != 0 ? format_short("%s (%s)", label, source.units)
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
